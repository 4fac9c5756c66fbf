import pyarrow as pa
import pytest

from zarengine.api.flat_tables import checked_rows
from zarengine.corpus.writers import write_batches
from zarengine.schema.results import RESULTS

RESULT = {
    "id": "話/1",
    "language": "ja",
    "text": "田中さんは市立図書館で本を借りた。すぐ読み、彼に 返した。表紙は赤い。",
    "sentences": [{"start": 0, "end": 17}, {"start": 17, "end": 29}, {"start": 29, "end": 35}],
    "predicates": [
        {
            "text": "借りた",
            "arguments": [
                {"case": "ga", "kind": "overt", "text": "田中さん"},
                {"case": "o", "kind": "overt", "text": "本"},
            ],
        },
        {
            "text": "読み",
            "arguments": [{"case": "ga", "referent": "author"}, {"case": "o", "kind": "inter", "text": "本"}],
        },
        {
            "text": "返した",
            "arguments": [{"case": "ga", "referent": "author"}, {"case": "ni", "kind": "overt", "text": "彼"}],
        },
    ],
    "bridges": [{"anaphor": {"text": "表紙"}, "antecedent": {"text": "本"}}],
    "clusters": [{"mentions": [{"text": "田中さん"}, {"text": "彼"}]}],
}


@pytest.fixture
def result():
    return RESULT


@pytest.fixture
def write(tmp_path):
    """Write rows that were made by hand as a file of some format."""

    def write_rows(rows, format):
        batch = pa.RecordBatch.from_pylist([row | {"words": []} for row in checked_rows(rows)], RESULTS)
        with (tmp_path / f"out.{format}").open("wb") as stream:
            write_batches([batch], stream, format)
        return tmp_path / f"out.{format}"

    return write_rows


@pytest.fixture
def hard_texts(awkward, stories, jsonl):
    """Records whose ids repeat, and whose texts hold what the formats give a meaning to."""
    texts = [text for text in awkward.values() if len(text) < 2000]
    texts += [*stories, '姉は"<本>"を # * + @ EOS\tと書いた。㍿が買った。\n# newdoc\n売った。']
    return jsonl({"id": "a/b c", "language": "ja", "text": text} for text in texts)

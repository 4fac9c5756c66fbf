import pytest

from zarengine.japanese.corpora import read_labelled
from zarengine.schema.errors import ZarError
from zarengine.schema.relations import CASES

TEXT = "姉が情報を整理していた。姉は疲れた。"


def test_results_read_back_as_their_own_gold(run, jsonl, stories, tmp_path):
    run(
        "resolve",
        jsonl({"id": at, "text": text} for at, text in enumerate(stories)),
        "-o",
        out := tmp_path / "r.parquet",
    )
    report = run("evaluate", out, "--json").rows[0]
    assert [report[name]["f1"] for name in ("all_arguments", "bridging")] == [100, 100]


def test_spans_may_be_given_by_text_alone_and_absent_lists_are_unlabelled(jsonl):
    arguments = [
        {"case": "o", "text": "情報", "start": 0, "end": 2},
        {"case": "ga", "text": "姉", "start": 0, "end": 1},
    ]
    (document,) = read_labelled(
        [str(jsonl([{"text": TEXT, "predicates": [{"text": "整理していた", "arguments": arguments}]}]))]
    )
    assert [TEXT[phrase.start : phrase.head_end] for phrase in document.phrases] == ["姉", "情報", "整理", "姉", "疲れ"]
    assert (document.phrases[2].answers, document.relations) == ({"o": ([1], [1]), "ga": ([0], [0])}, list(CASES))


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ({"case": "ga", "text": "姉"}, "has it 2 times"),
        ({"case": "wo", "text": "情報"}, "none of ga, o"),
        ({"case": "ga", "referent": "me"}, "none of author"),
        ({"text": "情報"}, "lacks 'case'"),
    ],
)
def test_a_wrong_correction_is_named_with_its_row(jsonl, argument, cause):
    with pytest.raises(ZarError, match=f"row 1: .*{cause}"):
        read_labelled([str(jsonl([{"text": TEXT, "predicates": [{"text": "疲れた", "arguments": [argument]}]}]))])

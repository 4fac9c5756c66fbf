import bz2
import gzip
import json
import lzma
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from zarengine.corpus import lines
from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS
from zarengine.corpus.reader import Part, ReadOptions, read_batches
from zarengine.schema.errors import ZarError
from zarengine.schema.records import MAX_CHARACTERS, SPEECH, Fields, error_reason

TEXTS = ['姉が"本",を買った。', "駅で\n落とした。"]
JSONL = "".join(json.dumps({"id": at, "text": text}, ensure_ascii=False) + "\n" for at, text in enumerate(TEXTS, 1))
CSV = 'id,text\n1,"姉が""本"",を買った。"\n2,"駅で\n落とした。"\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        parts = [Part(file, file.size) for file in find_files([name], ENDINGS)[0]]
        return [
            row
            for batch in read_batches(parts, ReadOptions(**options), check=True)
            for row in batch.drop_columns(SPEECH).to_pylist()
        ]

    return call


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.jsonl", JSONL, "utf-8"),
        ("a.JSONL", "\ufeff" + JSONL.replace("\n", "\r\n\r\n"), "utf-8"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode()), "utf-8"),
        ("a.jsonl.bz2", bz2.compress(JSONL.encode()), "utf-8"),
        ("a.jsonl.xz", lzma.compress(JSONL.encode()), "utf-8"),
        ("a.jsonl.zst", pa.compress(JSONL.encode(), "zstd", asbytes=True), "utf-8"),
        ("a.json", JSONL, "utf-8"),
        ("a.json", json.dumps(list(map(json.loads, JSONL.splitlines())), indent=2), "utf-8"),
        ("a.csv", CSV, "utf-8"),
        ("a.csv", CSV.replace("id,", "id, ").replace("1,", "1, ").replace("2,", "2, "), "utf-8"),
        ("a.csv", CSV.encode("cp932"), "cp932"),
        ("a.csv", CSV.encode("utf-16"), "utf-16"),
        ("a.csv", "\ufeff一覧,\n,\n" + CSV.replace("id,text", "ID, Text ,") + ",,\n", "utf-8"),
        ("a.csv", 'id;text\n1;姉が"本",を買った。\n2;"駅で\n落とした。"', "utf-8"),
        ("a.tsv", 'id\ttext\n1\t姉が"本",を買った。\n2\t"駅で\n落とした。"\n', "utf-8"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_every_way_of_saving_gives_the_same_records(read, name, content, encoding):
    rows = read(name, content, encoding=encoding)
    assert [list(row.values())[1:] for row in rows] == [["1", None, TEXTS[0], None], ["2", None, TEXTS[1], None]]


def test_text_is_one_document_or_lines_or_paragraphs(read):
    content = "一。\r\n二。\r\n \r\n三。\r\n"
    assert [(row["id"], row["text"]) for row in read("a.txt", content)] == [("a.txt:1", content)]
    assert [row["id"] for row in read("a.txt", split="lines")] == ["a.txt:1", "a.txt:2", "a.txt:4"]
    assert [row["text"] for row in read("a.txt", split="paragraphs")] == ["一。\r\n二。", "三。"]


def test_each_bad_record_keeps_its_row_and_says_where_and_why(read):
    long = json.dumps({"text": "a" * (MAX_CHARACTERS + 1)}).encode()
    bad = [b"{oops", b"[1]", b'{"id":"x"}', b'{"text":5}', b'{"id":"y","text":"\xff"}', b'{"text":"\\ud800"}', long]
    rows = read("a.jsonl", b"\n".join([*bad, b"[" * 100_000, b'{"text":"ok"}']))
    assert [error_reason(row["error"]) for row in rows[:-1]] == [
        *("Malformed JSON", "Not a JSON object", "Missing text", "Text is not a string", "Invalid bytes"),
        *("Invalid Unicode", "Document too long", "Malformed JSON"),
    ]
    assert all(row["error"].startswith(f"a.jsonl:{at}: ") for at, row in enumerate(rows[:-1], 1))
    assert (rows[4]["id"], rows[-1]["text"], rows[-1]["error"]) == ("y", "ok", None)


def test_a_line_past_the_limit_is_passed_over_without_being_held(read, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST", 100)
    rows = read("a.jsonl", json.dumps({"text": "a" * 1000}) + '\n{"text":"b"}\n')
    assert [(row["id"], row["text"]) for row in rows] == [("a.jsonl:1", None), ("a.jsonl:2", "b")]


def test_a_broken_quote_or_an_extra_comma_costs_one_row(read):
    rows = read("a.csv", 'id,text\n1,"開いたまま\n2,次\n3,a,b\n4,最後\n')
    assert [row["error"] and error_reason(row["error"]) for row in rows] == [
        "Malformed quotes",
        None,
        "Too many cells",
        None,
    ]
    assert [row["text"] for row in rows[1:]] == ["次", "a,b", "最後"]


def test_quotes_in_unquoted_tsv_are_text(read):
    assert [row["text"] for row in read("a.tsv", 'text\n"はい"と言った\n"開いたまま\n次\n')] == [
        '"はい"と言った',
        '"開いたまま',
        "次",
    ]


@pytest.mark.parametrize("encoding", ["cp932", "utf-16"])
@pytest.mark.parametrize(("name", "content"), [("a.csv", CSV), ("a.jsonl", JSONL), ("a.txt", TEXTS[0])])
def test_another_encoding_is_named_and_never_garbled(read, name, content, encoding):
    rows = read(name, content.encode(encoding))
    assert "--encoding" in rows[0]["error"]
    assert all(row["error"] for row in rows)


@pytest.mark.parametrize("compress", [gzip, bz2, lzma])
def test_a_truncated_file_keeps_what_could_be_read(read, compress):
    data = b"".join(compress.compress(JSONL.encode() * 500) for _ in range(2))
    *kept, last = read(f"a.jsonl.{ {gzip: 'gz', bz2: 'bz2', lzma: 'xz'}[compress] }", data[: len(data) * 3 // 4])
    assert len(kept) >= 900
    assert not any(row["error"] for row in kept)
    assert error_reason(last["error"]) == "Damaged file"


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl.gz", "a.jsonl.bz2", "a.jsonl.zst", "a.jsonl.xz"])
def test_a_file_that_is_not_what_its_name_says_gets_a_row(read, name):
    assert [error_reason(row["error"]) for row in read(name, JSONL)] == ["Damaged file"]


def test_json_lines_under_the_name_json_survive_truncation_too(read):
    data = gzip.compress("".join(json.dumps({"text": str(number)}) + "\n" for number in range(5000)).encode())
    assert len(read("a.json.gz", data[:-500])) == len(read("a.jsonl.gz", data[:-500])) > 4000


def test_a_corrupt_row_group_costs_only_its_own_rows(read, tmp_path):
    pq.write_table(pa.table({"text": list("一二三四五六")}), path := tmp_path / "a.parquet", row_group_size=2)
    data, at = bytearray(path.read_bytes()), pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset
    data[at : at + 8] = b"\xff" * 8
    rows = read("a.parquet", bytes(data))
    assert [row["text"] for row in rows] == ["一", "二", None, "五", "六"]
    assert re.match(r"a.parquet:3: Damaged file .* up to 4", rows[2]["error"])


def test_a_cell_that_says_text_is_no_header_and_an_empty_text_is_a_record(read):
    with pytest.raises(ZarError, match="no field 'text'"):
        read("a.csv", "id,type,body\n1,image,写真\n2,text,本\n3,text,皿\n")
    assert [row["text"] for row in read("a.csv", 'text\n本\n""\n皿\n')] == ["本", "", "皿"]


def test_unquoted_tsv_rows_are_never_joined_by_their_quotes(read):
    texts = ['"すごい、と言った。', "本を買った。", '画面は27"', '"はい"']
    assert [row["text"] for row in read("a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts))] == texts


def test_a_wrong_field_name_lists_the_fields(read, tmp_path):
    pq.write_table(pa.table({"body": TEXTS}), tmp_path / "a.parquet")
    for name, content in (("a.parquet", None), ("a.csv", "body\n本\n"), ("a.jsonl", '{"body":"本"}')):
        with pytest.raises(ZarError, match=r"'body'.*--text-field"):
            read(name, content)
        with pytest.raises(ZarError, match="--id-field"):
            read(name, fields=Fields("body", "number"))
        assert read(name, fields=Fields("body"))[0]["error"] is None


def test_folders_are_read_in_order_with_their_partitions(read, tmp_path):
    for year in (2021, 2020):
        (folder := tmp_path / "in" / f"year={year}" / "code=007").mkdir(parents=True)
        pq.write_table(pa.table({"text": ["本"], "error": [1.5]}), folder / "a.parquet")
    (tmp_path / "in" / "_SUCCESS").touch()
    (tmp_path / "in" / "notes.pdf").touch()
    assert find_files(["in"], ENDINGS)[1] == 2
    for name in ("in", "in/*/*/*.parquet"):
        assert [(row["id"], row["year"], row["code"], row["input_error"]) for row in read(name)] == [
            (f"in/year={year}/code=007/a.parquet:1", year, "007", 1.5) for year in (2020, 2021)
        ]

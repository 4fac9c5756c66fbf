import bz2
import csv
import gzip
import json
import lzma
import os
import re
from threading import Thread

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from zarengine.corpus import lines, reader
from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS, json_records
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


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp932", "euc-jp", "iso-2022-jp", "utf-16", "utf-16-le", "utf-32"])
def test_the_encoding_is_detected(read, encoding):
    assert [row["text"] for row in read("a.csv", CSV.encode(encoding))] == TEXTS


def test_what_excel_saves_opens_with_no_option(read):
    texts = ["髙橋さんは①の切符を買った。", "改札で落とした。"]
    assert [row["text"] for row in read("a.csv", "\r\n".join(["本文", *texts]).encode("cp932"))] == texts
    assert read("a.csv", "text\r\nZoë’s café is open.".encode("cp1252"))[0]["text"] == "Zoë’s café is open."


def test_a_named_encoding_wins_and_json_is_utf8(read):
    assert "--encoding" in read("a.txt", TEXTS[0].encode("cp932"), encoding="utf-8")[0]["error"]
    for encoding in ("cp932", "utf-16"):
        assert all("--encoding" in row["error"] for row in read("a.jsonl", JSONL.encode(encoding)))
        assert [row["text"] for row in read("a.jsonl", encoding=encoding)] == TEXTS


def test_utf8_stays_utf8_after_much_ascii_and_around_a_bad_byte(read):
    assert read("a.txt", "plain words\n" * 20_000 + "姉が来た。", split="lines")[-1]["text"] == "姉が来た。"
    rows = read("a.txt", "姉が来た。\n".encode() + b"\xff\n" + "本を読んだ。".encode(), split="lines")
    assert [row["text"] for row in rows] == ["姉が来た。", None, "本を読んだ。"]


@pytest.mark.parametrize("kept", [0, 1 << 20])
def test_no_row_of_a_file_with_a_wrong_checksum_passes_as_good(read, monkeypatch, kept):
    monkeypatch.setattr(reader, "_MOST_KEPT", kept)
    data = gzip.compress(JSONL.encode() * 2000, compresslevel=0)
    (row,) = read("a.jsonl.gz", data.replace("姉".encode(), "妹".encode(), 1))
    assert re.match(r"a.jsonl.gz:1: Damaged file .*CRC.* whole file", row["error"])
    assert [bool(row["error"]) for row in read("a.jsonl.gz", data + b"junk")][-2:] == [False, True]
    assert len(read("a.jsonl.gz", data)) == 4000


def test_a_json_array_is_read_item_by_item_whatever_its_length(read, monkeypatch):
    for module in (lines, json_records):
        monkeypatch.setattr(module, "LONGEST", 1000)
    monkeypatch.setattr(json_records, "_BLOCK", 7)
    records = [{"text": f"本{number}", "n": 10.5**number} for number in range(200)]
    assert [row["text"] for row in read("a.json", json.dumps(records))] == [record["text"] for record in records]
    rows = read("a.json", '[{"text": "a"}, 12345678901, {"text": "b"}, {"text": oops}, {"text": "c"}]')
    assert [row["text"] or error_reason(row["error"]) for row in rows] == [
        "a",
        "Not a JSON object",
        "b",
        "Malformed JSON",
    ]
    assert [row["text"] for row in read("a.json", '[{"text": "a"},')] == ["a", None]


def test_lines_with_broken_quotes_are_each_read_a_bounded_number_of_times(read, monkeypatch):
    fed = []
    parse = csv.reader
    monkeypatch.setattr(csv, "reader", lambda source, **how: parse((fed.append(x) or x for x in source), **how))
    rows = read("a.csv", "id,text\n" + 'a","b\n' * 1000 + "1,本\n")
    assert [row["text"] for row in rows] == [None] * 1000 + ["本"]
    assert len(fed) < 3000


def test_linked_folders_and_pipes_are_read_and_the_rest_is_named(run, tmp_path):
    for folder in ("in/2024", "in/.store", "far/inner"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.txt").write_text(folder)
    for link, target in {"loop": "in", "up": ".", "far": "far", "latest": "in/2024", "kept": "in/.store"}.items():
        (tmp_path / "in" / link).symlink_to(tmp_path / target)
    (tmp_path / "far/back").symlink_to(tmp_path / "in")
    (tmp_path / "in/notes.pdf").touch()
    os.mkfifo(tmp_path / "in/pipe.csv")
    writer = Thread(target=(tmp_path / "in/pipe.csv").write_text, args=("text\nnamed",), daemon=True)
    writer.start()
    source, sink = os.pipe()
    os.write(sink, b'{"text": "substituted"}')
    os.close(sink)
    result = run("resolve", tmp_path / "in", tmp_path / "in/pipe.csv", f"/dev/fd/{source}")
    os.close(source)
    assert [row["text"] for row in result.rows] == ["in/2024", "far/inner", "in/.store", "named", "substituted"]
    assert f"Skipped 1 (other formats): {tmp_path}/in/notes.pdf" in result.err


def test_ids_keep_their_dots(read):
    assert read("talk.1.conllu.gz", gzip.compress(b"1\tHi" + b"\t_" * 8))[0]["id"] == "talk.1"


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
    assert find_files(["in"], ENDINGS)[1] == {"in/_SUCCESS": "hidden", "in/notes.pdf": "other formats"}
    for name in ("in", "in/*/*/*.parquet"):
        assert [(row["id"], row["year"], row["code"], row["input_error"]) for row in read(name)] == [
            (f"in/year={year}/code=007/a.parquet:1", year, "007", 1.5) for year in (2020, 2021)
        ]

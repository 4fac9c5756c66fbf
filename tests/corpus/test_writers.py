import codecs
import csv
import datetime
import decimal
import io
import json
import math
import os

import fsspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from zarengine.corpus import columns, json_writer, sheet_writer
from zarengine.corpus.atomic import atomic, replacing
from zarengine.corpus.writers import write_batches
from zarengine.schema.errors import ZarError
from zarengine.schema.records import COLUMNS, Fields, Record, batch_from_records


def written(batches, format):
    write_batches(batches, stream := io.BytesIO(), format)
    if format == "parquet":
        return pq.read_table(stream)
    return [json.loads(line) for line in stream.getvalue().decode().splitlines()]


def one_batch_each(*records):
    return [batch_from_records([Record("x", {"text": "", **fields})], Fields()) for fields in records]


@given(st.lists(st.none() | st.text(st.sampled_from('"\\\n\0\x85\u2028') | st.characters(codec="utf-8"))))
def test_any_string_survives_json(texts):
    assert written([pa.record_batch({"text": pa.array(texts, pa.string())})], "jsonl") == [
        {"text": text} for text in texts
    ]


@pytest.mark.parametrize("items_at_a_time", [2, 20_000])
def test_results_survive_json(resolver, awkward, monkeypatch, items_at_a_time):
    monkeypatch.setattr(json_writer, "_SLICE", items_at_a_time)
    table = resolver.resolve_table(pa.table({"text": list(awkward.values())}))
    assert written(table.to_batches(), "jsonl") == table.to_pylist()


def test_json_fields_come_back_exactly():
    records = [{"a": 1, "big": 2**70}, {"a": "1", "b": {"c": [None, 1.0]}}, {"a": None}]
    rows = written([batch_from_records([Record("x", fields) for fields in records], Fields())], "jsonl")
    assert json.dumps([dict(list(row.items())[len(COLUMNS) :]) for row in rows]) == json.dumps(
        [records[0], *records[1:]]
    )


def test_parquet_holds_fields_that_come_late_or_change_type():
    records = [{"n": 1, "mixed": 1, "wide": 2**60 + 1}, {"n": 2.5, "mixed": "a", "wide": 0.5, "late": [True], "e": {}}]
    table = written(one_batch_each(*records), "parquet")
    assert table.select(["n", "mixed", "wide", "late", "e"]).to_pydict() == {
        "n": [1.0, 2.5],
        "mixed": ["1", '"a"'],
        "wide": [str(2**60 + 1), "0.5"],
        "late": [None, [True]],
        "e": [None, "{}"],
    }


def test_nested_booleans_and_keys_that_are_data_stay_json():
    records = [Record("x", {"text": "", "m": {"a": [1.5, True][at % 2]}, "votes": {f"u{at}": 1}}) for at in range(300)]
    row = written([batch_from_records(records, Fields())], "parquet").to_pylist()[1]
    assert (row["m"], row["votes"]) == ('{"a": true}', '{"u1": 1}')


def test_nan_is_null_in_json():
    assert written([pa.record_batch({"id": ["a"], "x": [[float("nan"), 1.0]]})], "jsonl")[0]["x"] == [None, 1.0]


def test_arrow_types_that_json_lacks():
    batch = pa.record_batch({"id": ["a"], "day": [datetime.date(2027, 1, 2)], "data": [b"\xff"]})
    assert written([batch], "jsonl") == [{"id": "a", "day": "2027-01-02", "data": "/w=="}]
    assert written([batch], "parquet").to_batches() == [batch]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(fsspec.filesystem("file"), str(path)) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [(found.name, found.read_text()) for found in tmp_path.iterdir()] == [("out.jsonl", "old")]


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


@pytest.mark.parametrize("depth", [17, 60, 300])
def test_a_deep_value_stays_readable_as_json(depth):
    table = written(one_batch_each({"deep": nested(depth), "flat": nested(16)}), "parquet")
    assert (json.loads(table["deep"][0].as_py()), table["flat"][0].as_py()) == (nested(depth), nested(16))


def test_a_deep_arrow_column_does_too():
    table = written([pa.record_batch({"deep": [nested(70)]})], "parquet")
    assert json.loads(table["deep"][0].as_py()) == nested(70)


@pytest.mark.parametrize("wrap", [lambda value: value, lambda value: {"price": [value]}])
def test_a_decimal_is_not_rounded_to_meet_a_float(wrap):
    exact = "12345678901234567890.123456789"
    batches = [pa.record_batch({"a": [wrap(value)]}) for value in (decimal.Decimal(exact), 0.5)]
    assert list(map(json.loads, written(batches, "parquet")["a"].to_pylist())) == [wrap(exact), wrap(0.5)]


def test_decimals_of_two_sizes_stay_decimals():
    values = [decimal.Decimal("1.5"), decimal.Decimal("100.125")]
    assert written([pa.record_batch({"a": [value]}) for value in values], "parquet")["a"].to_pylist() == values


def test_numbers_that_are_not_finite_make_valid_json():
    batches = one_batch_each({"a": [json.loads("1e999"), -math.inf, math.nan, 'NaN " Infinity']})
    valid = '[1e999, -1e999, null, "NaN \\" Infinity"]'
    write_batches(batches, stream := io.BytesIO(), "jsonl")
    assert stream.getvalue().decode().endswith(f'"a":{valid}}}\n')
    assert written(batches, "parquet")["a"].to_pylist() == [valid]


@pytest.mark.parametrize("rows", [[], [0], [2, 0, 1]])
def test_a_json_array_holds_every_row(rows):
    batches = [pa.record_batch({"id": pa.array(["a"] * count, pa.string())}) for count in rows]
    write_batches(batches, stream := io.BytesIO(), "json")
    assert json.loads(stream.getvalue()) == [{"id": "a"}] * sum(rows)


def test_more_columns_than_a_table_holds_are_refused(monkeypatch):
    monkeypatch.setattr(columns, "MOST_COLUMNS", 10)
    batches = one_batch_each(*({f"key{at}": 1} for at in range(10)))
    for format in ("parquet", "csv"):
        with pytest.raises(ZarError, match="different fields"):
            write_batches(batches, io.BytesIO(), format)
    assert len(written(batches, "jsonl")) == 10


FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "{=1}", "<r><t>x</t></r>", "http://a.example"]
PLAIN = ["007", "-5", 'a,"b"\tc\nd', "_x0041_", " 本\x1b", "1e5"]


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_text_in_a_csv_is_never_a_formula(format, delimiter):
    write_batches([pa.record_batch({"=name": FORMULAS[:7] + PLAIN})], stream := io.BytesIO(), format)
    assert stream.getvalue().startswith(codecs.BOM_UTF8)
    rows = csv.reader(io.StringIO(stream.getvalue().decode("utf-8-sig"), newline=""), delimiter=delimiter)
    assert [cell for (cell,) in rows] == [f"'{text}" for text in ["=name", *FORMULAS[:7]]] + PLAIN


def test_text_in_a_workbook_is_never_a_formula():
    write_batches([pa.record_batch({"=name": FORMULAS + PLAIN})], stream := io.BytesIO(), "xlsx")
    assert {cell.data_type for (cell,) in openpyxl.load_workbook(stream).active.iter_rows()} == {"s"}
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(stream.getvalue())).get_sheet_by_index(0)
    assert [cell for (cell,) in sheet.to_python()] == ["=name", *FORMULAS, *PLAIN]


def test_a_workbook_keeps_types_and_goes_on_in_another_sheet(monkeypatch):
    monkeypatch.setattr(sheet_writer, "_EXCEL_ROWS", 3)
    values = [-1.5, True, 2**60, ["本"]]
    batches = [batch.select(["a"]) for batch in one_batch_each(*({"a": value} for value in values))]
    write_batches(batches, stream := io.BytesIO(), "xlsx")
    sheets = [[cell for (cell,) in sheet.values] for sheet in openpyxl.load_workbook(stream)]
    assert sheets == [["a", -1.5, True], ["a", str(2**60), '["本"]']]


def test_a_text_too_long_for_a_cell_is_refused_and_not_cut():
    with pytest.raises(ZarError, match="32,767"):
        write_batches([pa.record_batch({"id": ["a"], "text": ["本" * 32_768]})], io.BytesIO(), "xlsx")


def test_a_file_is_synced_before_it_is_renamed_and_keeps_its_permissions(tmp_path, monkeypatch):
    (path := tmp_path / "out.jsonl").write_text("old")
    path.chmod(0o640)
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.read_text())))
    with replacing(path) as draft:
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0
    assert synced == [(path.stat().st_ino, "old"), (tmp_path.stat().st_ino, "new")]
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_time_that_python_cannot_hold():
    batch = pa.record_batch({"until": pa.array([253402300800], pa.timestamp("s"))})
    assert written([batch], "jsonl") == [{"until": "10000-01-01T00:00:00"}]

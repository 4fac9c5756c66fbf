import datetime
import io
import json

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zarengine.corpus import json_writer
from zarengine.corpus.atomic import atomic
from zarengine.corpus.writers import write_batches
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

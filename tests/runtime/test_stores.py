import gzip
import json

import fsspec
import pyarrow.parquet as pq
import pytest
import s3fs
from moto.server import ThreadedMotoServer


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {"endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}"}
    monkeypatch.setitem(fsspec.config.conf, "s3", options | {"config_kwargs": {"retries": {"max_attempts": 0}}})
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    store = fsspec.filesystem("s3")
    yield store, server
    server.stop()


def test_input_and_output_on_s3_with_a_store_that_fails_for_a_while(run, s3, corpus, monkeypatch):
    store, _ = s3
    store.mkdir("bucket")
    for path in corpus.iterdir():
        store.pipe_file(f"bucket/in/{path.name}.gz", gzip.compress(path.read_bytes()))
    fetch = s3fs.S3File._fetch_range

    def failing(file, start, end):
        if file.path.endswith("4.jsonl.gz"):
            raise OSError("connection reset")
        return fetch(file, start, end)

    with monkeypatch.context() as patch:
        patch.setattr(s3fs.S3File, "_fetch_range", failing)
        failed = run("resolve", "s3://bucket/in", "-o", "s3://bucket/out", "--workers", 1)
    assert (failed.status, "The store failed" in failed.err) == (2, True)
    assert not json.loads(store.cat_file("bucket/out/_manifest.json"))["complete"]

    resumed = run("resolve", "s3://bucket/in", "-o", "s3://bucket/out")
    assert (resumed.status, "were done before" in resumed.err) == (0, True)
    expected = [row["predicates"] for row in run("resolve", corpus).rows]
    assert pq.read_table("bucket/out", filesystem=store)["predicates"].to_pylist() == expected
    assert run("resolve", "s3://bucket/out/*.parquet", "-o", "s3://bucket/again.jsonl").status == 0
    assert [json.loads(line)["predicates"] for line in store.cat_file("bucket/again.jsonl").splitlines()] == expected
    assert "overlaps" in run("resolve", "s3://bucket/in", "-o", "s3://bucket/in/out").err


def test_a_store_that_is_down_gets_one_line(run, s3):
    s3[1].stop()
    result = run("resolve", "s3://bucket/in/a.jsonl")
    assert (result.status, len(result.err.splitlines())) == (2, 1)

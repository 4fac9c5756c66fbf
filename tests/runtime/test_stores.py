import gzip
import json
from datetime import datetime

import fsspec
import pyarrow.parquet as pq
import pytest
import s3fs
from moto.server import ThreadedMotoServer

from zarengine.corpus.files import describe, find_files, require_unchanged
from zarengine.schema.errors import ZarError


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


@pytest.mark.parametrize("name", ["out", "out.jsonl"])
def test_a_mistyped_bucket_is_not_created(run, s3, corpus, name):
    result = run("resolve", corpus, "-o", f"s3://bukcet/{name}")
    assert (result.status, "no bucket bukcet" in result.err) == (2, True)
    assert "bukcet" not in s3[0].ls("", refresh=True)


def test_an_object_that_is_replaced_after_it_was_found_is_noticed(s3):
    store, _ = s3
    store.mkdir("changing")
    store.pipe({"changing/a.txt": b"one", "changing/b.txt": b"one"})
    files, _ = find_files(["s3://changing"], None)
    require_unchanged(files)
    fsspec.filesystem("s3", skip_instance_cache=True).pipe_file("changing/b.txt", b"two")
    with pytest.raises(ZarError, match=r"b\.txt changed"):
        require_unchanged(files)


@pytest.mark.parametrize(
    ("info", "version"),
    [
        ({"etag": "CJXh", "mtime": datetime(2027, 1, 1), "timeStorageClassUpdated": "x"}, "CJXh"),
        ({"etag": '"0x8D"', "last_modified": datetime(2027, 1, 1)}, "0x8D"),
        ({"Last-Modified": "Fri, 01 Jan 2027 00:00:00 GMT"}, "Fri, 01 Jan 2027 00:00:00 GMT"),
    ],
)
def test_the_version_is_the_stores_own(info, version):
    assert describe(fsspec.filesystem("memory"), "a", {"name": "a", "size": 1} | info, {}).version == version


def test_a_partial_file_whose_time_is_a_datetime_as_on_gcs(run, corpus, monkeypatch):
    store = fsspec.filesystem("memory")
    find = type(store).find

    def with_times(self, path, detail=False, **options):
        found = find(self, path, detail=detail, **options)
        return {name: info | {"mtime": datetime(2027, 1, 1)} for name, info in found.items()} if detail else found

    monkeypatch.setattr(type(store), "find", with_times)
    store.pipe_file("/gcs/_partial/left", b"")
    assert run("resolve", corpus, "-o", "memory://gcs").status == 0
    store.rm("/gcs", recursive=True)

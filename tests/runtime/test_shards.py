import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from zarengine.corpus.files import find_files
from zarengine.corpus.formats import ENDINGS
from zarengine.corpus.reader import Part, ReadOptions, read_batches
from zarengine.runtime.shards import plan_shards


def content(name):
    generator = random.Random(0)
    texts = [f"{generator.randbytes(150).hex()}\n本" for _ in range(3000)]
    if name.endswith(".parquet"):
        pq.write_table(pa.table({"text": texts}), stream := io.BytesIO(), row_group_size=int(name.split(".")[0]))
        return stream.getvalue()
    if name.endswith(".csv"):
        csv.writer(stream := io.StringIO()).writerows([["text"], *([text] for text in texts)])
        return stream.getvalue().encode()
    ends = ["\n", "\r\n", "\r", "\n\n"]
    lines = "".join(json.dumps({"text": text}) + generator.choice(ends) for text in texts).encode()
    if name.startswith("cut"):
        return gzip.compress(lines)[:-100_000]
    return gzip.compress(lines) if name.endswith(".gz") else lines


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *(
            (name, None)
            for name in ("a.jsonl", "a.json", "a.jsonl.gz", "cut.jsonl.gz", "a.csv", "70.parquet", "5000.parquet")
        ),
        ("a.txt", "lines"),
        ("a.txt", "paragraphs"),
    ],
)
def test_shards_hold_each_record_once_with_the_id_that_it_has_unsharded(tmp_path, name, split):
    (tmp_path / name).write_bytes(content(name))
    (file,), options = find_files([str(tmp_path)], ENDINGS)[0], ReadOptions(split=split)

    def rows(parts):
        return [row for batch in read_batches(parts, options) for row in batch.to_pylist()]

    shards = plan_shards([file], options, largest=100_000)
    assert len(shards) >= 3
    assert sum(shard.size for shard in shards) == file.size
    assert [row for shard in shards for row in rows(shard.parts)] == rows([Part(file, file.size)])


def test_small_files_share_a_shard(tmp_path):
    for number in range(50):
        (tmp_path / f"{number}.txt").write_text("a" * 100)
    shards = plan_shards(find_files([str(tmp_path)], ENDINGS)[0], ReadOptions(), largest=1000)
    assert [len(shard.parts) for shard in shards] == [10] * 5

"""Whatever fails, and whenever, a run that ends well has exactly one readable row for each record."""

import errno
import gzip
import json
import os
import random
from collections import Counter
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from zarengine.corpus.reader import ReadOptions
from zarengine.corpus.result_files import read_results
from zarengine.runtime import shards
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.schema.errors import ZarError

SEEDS = int(os.environ.get("ZARENGINE_FAULT_SEEDS", 120))
OUTPUTS = [("out", "parquet"), ("out", "jsonl"), ("out", "parquet"), ("out.parquet", None), ("out.jsonl.gz", None)]
EXTRAS = [1, 0.5, "a", None, {}, 2**70, float("nan"), [True, 1], json.loads("[" * 70 + "]" * 70)]


class Echo:
    """A stage that answers each record with itself, which leaves only the runtime to go wrong."""

    needs_gpu = False

    def __init__(self, world):
        self.world = world

    def start(self, cores):
        self.world.tick()

    def settings(self):
        return {"stage": "echo"}

    def __call__(self, records):
        fault = self.world.tick("bug", "drop")
        if fault == "bug":
            raise IndexError("a fault of ours")
        return records[1:] if fault == "drop" else records


class World:
    """Some input files, and a fault that strikes at a random one of a run's steps."""

    def __init__(self, root, seed):
        self.root = root
        self.random = random.Random(seed)
        self.ids = {}
        self.countdown = -1
        (root / "in").mkdir(parents=True)
        for _ in range(self.random.randint(1, 3)):
            self.add_input()

    def add_input(self):
        ending = self.random.choice(["jsonl", "jsonl.gz", "parquet"])
        self.write_input(self.root / "in" / f"{len(self.ids)}.{ending}", self.random.randrange(12))

    def write_input(self, path, count):
        ids = self.ids[path] = [self.random.randbytes(8).hex() for _ in range(count)]
        if path.suffix == ".parquet":
            pq.write_table(pa.table({"id": ids, "text": ids}), path, row_group_size=4)
        else:
            records = ({"id": name, "text": name, "extra": self.random.choice(EXTRAS)} for name in ids)
            data = "".join(json.dumps(record) + "\n" for record in records).encode()
            path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        os.utime(path, (0, self.random.randrange(10**9)))

    def replace_input(self):
        path = self.random.choice(list(self.ids))
        self.write_input(path, self.random.randint(0, len(self.ids[path])))

    def damage_output(self):
        paths = sorted(path for path in self.root.glob("out/**/*") if path.is_file())
        if paths:
            path = self.random.choice(paths)
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
            if self.random.random() < 0.5:
                path.unlink()

    def tick(self, *own_faults):
        """Count a step. At the fatal one, raise, change an input, or return one of the caller's own faults."""
        self.countdown -= 1
        fault = self.countdown == 0 and self.random.choice(["disk", "interrupt", "input", *own_faults])
        if fault == "disk":
            raise OSError(errno.ENOSPC, "No space left on device")
        if fault == "interrupt":
            raise KeyboardInterrupt
        if fault == "input":
            self.replace_input()
        return fault

    def ticking(self, function):
        """Return a function at whose start and end a fault may strike."""

        def call(*arguments, **options):
            self.tick()
            result = function(*arguments, **options)
            self.tick()
            return result

        return call

    def run(self, output, format, workers):
        """Run once. Return the records that the output must have, or None if the status would not be 0."""
        records = [name for path in sorted(self.ids) for name in self.ids[path]]
        with suppress(ZarError, OSError, IndexError, KeyboardInterrupt):
            job = Job(Echo(self), find_inputs([str(self.root / "in")], output, ReadOptions())[0], workers=workers)
            job.write(output, format, retry_errors=True)
            return None if job.tally.rejected else records


def test_a_run_that_ends_well_has_one_row_for_each_record(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "_SMALLEST", 250)
    outcomes = Counter()
    for seed in range(SEEDS):
        world = World(tmp_path / str(seed), seed)
        name, format = world.random.choice(OUTPUTS)
        output = str(world.root / name)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", world.ticking(lambda descriptor: None))
            for function in ("replace", "link"):
                patch.setattr(os, function, world.ticking(getattr(os, function)))
            for _ in range(4):
                world.countdown = world.random.randint(1, 60 if format else 8)
                # Threads would make the faults' order differ between runs, so they get only the faults between runs.
                workers = world.random.choice([1, 1, 1, 2])
                world.countdown *= workers == 1
                expected = world.run(output, format, workers)
                outcomes[expected is not None] += 1
                if expected is not None:
                    assert [row["id"] for row in read_results(output, ["id"])] == expected, seed
                    assert format != "parquet" or pq.read_table(output)["id"].to_pylist() == expected, seed
                world.random.choice([world.damage_output, lambda: None, lambda: None])()
    assert min(outcomes[True], outcomes[False]) > SEEDS // 2


@pytest.mark.parametrize("name", ["out", "out.jsonl"])
@pytest.mark.parametrize("change", [lambda path: path.write_bytes(b""), os.unlink, lambda path: os.utime(path, (1, 1))])
def test_an_input_that_changes_during_a_run_stops_it(jsonl, tmp_path, name, change):
    source = jsonl([{"text": "本" * 1000}] * 30)

    class Meddling(Echo):
        def __call__(self, records):
            if source.exists():
                change(source)
            return records

        def start(self, cores):
            pass

    job = Job(Meddling(None), find_inputs([str(source)], None, ReadOptions())[0], workers=1)
    with pytest.raises(ZarError, match="changed during the run"):
        job.write(str(tmp_path / name))
    assert not list(tmp_path.glob("out/part-*")) + list(tmp_path.glob("out.jsonl"))

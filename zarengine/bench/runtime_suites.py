"""The suites that time the runtime: on a private Ray, and on many files."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from zarengine.bench.base import Bench, Figure, megabytes, timed
from zarengine.corpus.files import locate
from zarengine.corpus.reader import ReadOptions
from zarengine.mine.mining import MineStage
from zarengine.mine.shard_format import MineOptions
from zarengine.resolve.resolving import ResolveOptions, ResolveStage
from zarengine.runtime.cluster import LOCAL, connected
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.runtime.output_folder import OutputFolder
from zarengine.runtime.plans import plan_folder
from zarengine.runtime.stage import Stage

_FILES = 100_000


def _folder(bench: Bench, format: str) -> OutputFolder:
    return OutputFolder(*locate(str(bench.new_path())), format)


def _rates(bench: Bench, name: str, new_stage: Callable[[], Stage], texts: list[str], format: str) -> Iterator[Figure]:
    """Compare several actors with one, and with one process on as many cores."""
    files, _ = find_inputs([str(bench.save(texts))], None, ReadOptions())
    size = megabytes(texts)
    stage = new_stage()
    stage.start(bench.cores)
    job = Job(stage, files, workers=bench.cores, address="none")
    here = size / timed(lambda: job.write(str(bench.new_path()), format))
    rates = {}
    with connected(LOCAL, bench.cores):
        from zarengine.runtime.actors import Actors

        for count in (1, bench.cores):
            with closing(Actors(new_stage(), ReadOptions(), count, count)) as workers:
                workers.wait_until_ready()
                folder = _folder(bench, format)
                started = time.perf_counter()
                shards = plan_folder(folder, files, ReadOptions(), {})
                list(workers.write(shards, folder))
                folder.close(shards, {}, folder.finished())
                rates[count] = size / (time.perf_counter() - started)
    yield Figure(f"{name}, {bench.cores} actors", "MB/s", rates[bench.cores], "one actor", rates[1])
    yield Figure(f"{name}, {bench.cores} actors", "MB/s", rates[bench.cores], f"in-process, {bench.cores} cores", here)


def actors(bench: Bench) -> Iterator[Figure]:
    """Ray past its start-up, from a file to a folder of shards."""
    model = str(bench.folder.path)
    resolving = partial(ResolveStage, ResolveOptions(model, "ja", device="cpu"))
    yield from _rates(bench, "resolve", resolving, bench.sample(800_000), "parquet")
    mining = partial(MineStage, MineOptions(encoder=bench.encoder or model, language="ja"))
    yield from _rates(bench, "mine", mining, bench.texts, "arrow")


def planning(bench: Bench) -> Iterator[Figure]:
    """Memory as the corpus grows, a rerun that has nothing to do, and planning many small files."""
    sample = bench.sample(1_000_000)
    tenth = bench.resolve(bench.save(sample[::10]), "-o", bench.new_path())
    job = (bench.save(sample), "-o", bench.new_path())
    yield Figure("resolve, peak memory", "MB", bench.resolve(*job).megabytes, "a tenth of the input", tenth.megabytes)
    yield Figure("rerun of a finished job", "s", bench.resolve(*job).seconds)

    inputs = bench.new_path()
    for number in range(_FILES):
        path = inputs / str(number // 1000) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("本", "utf-8")

    def plan() -> None:
        output = _folder(bench, "parquet")
        files, _ = find_inputs([str(inputs)], output.path, ReadOptions())
        plan_folder(output, files, ReadOptions(), {})

    yield Figure(f"planning {_FILES:,} files", "s", timed(plan))

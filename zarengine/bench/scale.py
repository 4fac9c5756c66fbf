"""The suites that time the runtime: on a private Ray, and on many files."""

import time
from collections.abc import Iterator
from contextlib import closing

from zarengine.bench.base import Bench, Figure, timed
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


def _rates(bench: Bench, name: str, stages: list[Stage], texts: list[str], format: str) -> Iterator[Figure]:
    """Compare actors with each other and with one process. There are two `stages`: a started one cannot travel."""
    files, size = (
        find_inputs([str(bench.save(texts))], None, ReadOptions())[0],
        sum(len(t.encode()) for t in texts) / 1e6,
    )
    stages[0].start(bench.cores)
    here = size / timed(
        lambda: Job(stages[0], files, workers=bench.cores, address="none").write(str(bench.new_path()), format)
    )
    rates = {}
    with connected(LOCAL, bench.cores) as ray:
        from zarengine.runtime.actors import Actors

        for count in (1, bench.cores):
            with closing(Actors(stages[1], ReadOptions(), count, count)) as workers:
                ray.get([worker.ready.remote() for worker in workers.workers])
                folder, started = _folder(bench, format), time.perf_counter()
                shards = plan_folder(folder, files, ReadOptions(), {})
                list(workers.write(shards, folder))
                folder.close(shards, {}, folder.finished())
                rates[count] = size / (time.perf_counter() - started)
    yield Figure(f"{name}, {bench.cores} actors", "MB/s", rates[bench.cores], "one actor", rates[1])
    yield Figure(f"{name}, {bench.cores} actors", "MB/s", rates[bench.cores], f"in-process, {bench.cores} cores", here)


def actors(bench: Bench) -> Iterator[Figure]:
    """Ray past its start-up, from a file to a folder of shards."""
    model = str(bench.folder.path)
    resolving: list[Stage] = [ResolveStage(ResolveOptions(model, "ja", device="cpu")) for _ in range(2)]
    yield from _rates(bench, "resolve", resolving, bench.sample(800_000), "parquet")
    mining: list[Stage] = [MineStage(MineOptions(encoder=bench.encoder or model, language="ja")) for _ in range(2)]
    yield from _rates(bench, "mine", mining, bench.texts, "arrow")


def planning(bench: Bench) -> Iterator[Figure]:
    """Memory as the corpus grows, a rerun that has nothing to do, and planning many small files."""
    sample, options = bench.sample(1_000_000), ["--model", bench.folder.path, "--language", "ja", "--address", "none"]
    commands = [("resolve", bench.save(texts), "-o", bench.new_path(), *options) for texts in (sample[::10], sample)]
    small, large = (bench.command(*command)[1] for command in commands)
    yield Figure("resolve, peak memory", "MB", large, "a tenth of the input", small)
    yield Figure("rerun of a finished job", "s", bench.command(*commands[1])[0])
    inputs = bench.new_path()
    for number in range(_FILES):
        if number % 1000 == 0:
            (folder := inputs / str(number)).mkdir(parents=True)
        (folder / f"{number}.txt").write_text("本")
    output = _folder(bench, "parquet")
    seconds = timed(
        lambda: plan_folder(output, find_inputs([str(inputs)], output.path, ReadOptions())[0], ReadOptions(), {})
    )
    yield Figure(f"planning {_FILES:,} files", "s", seconds)

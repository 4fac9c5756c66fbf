"""Long-lived Ray actors that load a stage once and take one shard at a time.

Ray places them, and restarts those that die, on another node if need be. An actor gets a shard only when it is ready,
so no shard waits on an actor that has no room. A shard whose actor died is offered again. If that happens twice, its
records go through one at a time, and one that kills its worker twice more gets an error row.
"""

import math
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

import pyarrow as pa
import ray
from ray.exceptions import ObjectLostError, OutOfMemoryError, RayActorError, RayTaskError

from zarengine.corpus.reader import ReadOptions
from zarengine.runtime.output_folder import OutputFolder
from zarengine.runtime.processing import CRASHED, Processor
from zarengine.runtime.shards import Shard
from zarengine.runtime.stage import Stage, Tally
from zarengine.schema.errors import ZarError

_PER_GPU = 12  # workers, since one core cannot keep a GPU busy
_MOST_FAILED_STARTS = 20  # in a row, for each worker
_SUSPICIOUS = 2  # deaths on one shard, after which its records go one at a time
_GUILTY = 2  # deaths on one record, after which it is rejected
_HOPELESS = 8  # deaths on one shard that no record explains
_PATIENCE = 15 * 60  # seconds for a cluster to bring up its first node


@ray.remote(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")
class Worker:
    """One core's worth of a stage."""

    def __init__(self, options: ReadOptions) -> None:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        self.reading = options
        self.stage: Any = None

    def ready(self, stored_stage: list[Any]) -> None:
        """Load the stage, once. Its reference comes in a list, since Ray would fetch a bare one for every call."""
        if self.stage is None:
            stage = ray.get(stored_stage[0])
            stage.start(1)
            self.stage = stage

    def run(
        self, stored_stage: list[Any], shard: Shard, folder: OutputFolder | None, blamed: dict[str, str], journal: Any
    ) -> Tally | list[pa.RecordBatch]:
        """Write a shard into the folder and return its tally, or with no folder return its batches."""

        def announce(origin: str) -> None:
            ray.get(journal.note.remote(shard.number, origin))

        self.ready(stored_stage)  # Ray may have restarted this actor while it was idle
        processor = Processor(self.stage, self.reading, False, blamed, announce if journal else None)
        batches = (piece.batch for piece in processor([shard]))
        return folder.write_shard(shard.number, batches) if folder else list(batches)


@ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)
class Journal:
    """Outlives the workers, and remembers the record that each shard was at."""

    def __init__(self) -> None:
        self.origins: dict[int, str] = {}

    def note(self, shard: int, origin: str) -> None:
        """Remember a record."""
        self.origins[shard] = origin

    def take(self, shard: int) -> str | None:
        """Return a shard's last record, and forget it."""
        return self.origins.pop(shard, None)


class Pool(NamedTuple):
    """How many workers to start with, and the share of a GPU that each asks for."""

    size: int
    gpu_share: float


def first_pool(resources: dict[str, float], needs_gpu: bool, asked: int | None) -> Pool:
    """Return the workers that were asked for, or else those that fill a cluster with these resources, at least one."""
    cores = int(resources.get("CPU", 0))
    gpus = int(resources.get("GPU", 0))
    if not needs_gpu:
        return Pool(asked or max(cores, 1), 0)
    size = asked or max(min(cores, _PER_GPU * gpus), 1)
    per_gpu = min(math.ceil(size / gpus), _PER_GPU) if gpus else _PER_GPU
    return Pool(size, 1 / per_gpu)


class _Call(NamedTuple):
    """What a worker is doing."""

    worker: Any
    shard_index: int | None
    """Of the shard that it has, or None while it waits for room or starts."""


class Actors:
    """The workers for one stage.

    A pool that `grows` doubles whenever all its workers have found room and shards still wait. Workers that wait for
    room are what makes an autoscaling cluster add nodes, and they cost a cluster of fixed size nothing.
    """

    def __init__(self, stage: Stage, options: ReadOptions, count: int | None, most: int, grows: bool = False) -> None:
        resources = ray.cluster_resources()
        pool = first_pool(resources, stage.needs_gpu, count)
        self._stored_stage = [ray.put(stage)]
        self._options = options
        self._kind = Worker.options(num_gpus=pool.gpu_share)  # type: ignore[attr-defined]
        self._grows = grows
        self._journal: Any = None
        self._deaths: defaultdict[int, Counter[str | None]] = defaultdict(Counter)
        self._calls: dict[Any, _Call] = {}
        self._idle: list[Any] = []
        self._failed_starts = 0
        self._lacking = "GPU" if stage.needs_gpu else "CPU"
        self._timeout = None if resources.get(self._lacking) else _PATIENCE
        if self._timeout:
            print(f"The Ray cluster has no {self._lacking} now. Waiting for it to add a node.", file=sys.stderr)
        self._workers: list[Any] = []
        self._hire(min(pool.size, most))

    def close(self) -> None:
        """End the actors."""
        for actor in filter(None, [*self._workers, self._journal]):
            ray.kill(actor)

    def wait_until_ready(self) -> None:
        """Wait until all workers have loaded the stage, as a benchmark does before it starts its clock."""
        ray.get(list(self._calls))

    def write(self, shards: Sequence[Shard], folder: OutputFolder) -> Iterator[tuple[Shard, Tally]]:
        """Write shards, and yield each as it is finished."""
        return ((shards[index], tally) for index, tally in self._run(shards, folder))

    def stream(self, shards: Sequence[Shard]) -> Iterator[tuple[Shard, list[pa.RecordBatch]]]:
        """Yield shards' results in order. Workers run only a little ahead of the reader."""
        waiting = {}
        following = 0
        for index, batches in self._run(shards, None):
            waiting[index] = batches
            while following in waiting:
                yield shards[following], waiting.pop(following)
                following += 1

    def _run(self, shards: Sequence[Shard], folder: OutputFolder | None) -> Iterator[tuple[int, Any]]:
        """Yield each shard's index and its worker's answer, as they come."""
        queue = list(range(len(shards)))  # a heap
        unfinished = set(queue)
        oldest = 0
        while unfinished:
            while oldest not in unfinished:
                oldest += 1
            horizon = len(shards) if folder else oldest + 2 * len(self._workers)
            while self._idle and queue and queue[0] < horizon:
                index = heappop(queue)
                worker = self._idle.pop()
                reference = worker.run.remote(self._stored_stage, shards[index], folder, *self._care(shards[index]))
                self._calls[reference] = _Call(worker, index)
            self._resize(len(queue))
            reference = self._next_answer()
            call = self._calls.pop(reference)
            try:
                answer = ray.get(reference)
            except RayTaskError as error:
                raise error.cause from error
            except (RayActorError, OutOfMemoryError, ObjectLostError) as error:
                if call.shard_index is None:
                    self._note_failed_start(error)
                else:
                    self._note_death(shards[call.shard_index])
                    heappush(queue, call.shard_index)
                self._start(call.worker)
                continue
            self._idle.append(call.worker)
            self._failed_starts = 0
            if call.shard_index is not None:
                unfinished.remove(call.shard_index)
                yield call.shard_index, answer

    def _hire(self, count: int) -> None:
        for _ in range(count):
            worker = self._kind.remote(self._options)
            self._workers.append(worker)
            self._start(worker)

    def _start(self, worker: Any) -> None:
        self._calls[worker.ready.remote(self._stored_stage)] = _Call(worker, None)

    def _resize(self, waiting_shards: int) -> None:
        """Ask for more workers while shards wait for one. Once none does, let go of the spare ones and their nodes."""
        starting = [reference for reference, call in self._calls.items() if call.shard_index is None]
        if not waiting_shards:
            for worker in self._idle + [self._calls.pop(reference).worker for reference in starting]:
                self._workers.remove(worker)
                ray.kill(worker)
            self._idle.clear()
        elif self._grows and not starting and not self._idle:
            self._hire(min(waiting_shards, len(self._workers)))

    def _next_answer(self) -> Any:
        answered, _ = ray.wait(list(self._calls), timeout=self._timeout)
        if not answered:
            remedy = "Add a node that has one" + (", or give --device cpu" if self._lacking == "GPU" else "")
            raise ZarError(f"The Ray cluster got no {self._lacking} in {_PATIENCE // 60} minutes. {remedy}.")
        self._timeout = None
        return answered[0]

    def _care(self, shard: Shard) -> tuple[dict[str, str], Any]:
        """Return the records of a shard to reject, and the journal if the shard is to go one record at a time."""
        deaths = self._deaths.get(shard.number, Counter())
        if deaths.total() < _SUSPICIOUS:
            return {}, None
        self._journal = self._journal or Journal.remote()  # type: ignore[attr-defined]
        return {origin: CRASHED for origin, count in deaths.items() if origin and count >= _GUILTY}, self._journal

    def _note_failed_start(self, error: Exception) -> None:
        self._failed_starts += 1
        if self._failed_starts > _MOST_FAILED_STARTS * len(self._workers):
            cause = " ".join(str(error).split())[-300:]
            raise ZarError(f"A Ray worker cannot start: {cause} Check that nodes can import zarengine.") from error
        time.sleep(0.5)  # while an actor restarts, Ray may fail its calls at once

    def _note_death(self, shard: Shard) -> None:
        origin = ray.get(self._journal.take.remote(shard.number)) if self._journal else None
        self._deaths[shard.number][origin] += 1
        if self._deaths[shard.number][origin] >= _HOPELESS:
            name = shard.parts[0].file.name
            raise ZarError(f"Workers keep dying on {name}. Check the nodes' memory, then run again.")

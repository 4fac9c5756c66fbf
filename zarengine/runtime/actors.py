"""Long-lived Ray actors that load a stage once and take one shard at a time.

Ray places them, and restarts those that die, on another node if need be. An actor asks for a shard when it is ready,
so no shard waits on an actor that has no room. A shard whose actor died is offered again. If that happens twice, its
records go through one at a time, and one that kills its worker twice more gets an error row.
"""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import Any

import pyarrow as pa
import ray
from ray.exceptions import ObjectLostError, OutOfMemoryError, RayActorError, RayTaskError

from zarengine.corpus.reader import ReadOptions
from zarengine.runtime.output_folder import OutputFolder
from zarengine.runtime.processing import CRASHED, Processor
from zarengine.runtime.shards import Shard
from zarengine.runtime.stage import Stage, Tally
from zarengine.schema.errors import ZarError

_PER_GPU, _STARTS = 12, 20
_SUSPICIOUS, _HOPELESS = 2, 8  # deaths on one shard that no record explains


@ray.remote(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")
class Worker:
    """One core's worth of a stage."""

    def __init__(self, stage: Stage, options: ReadOptions) -> None:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        self.stage, self.reading, self.started = stage, options, False

    def ready(self) -> None:
        """Load the stage."""
        if not self.started:
            self.stage.start(1)
            self.started = True

    def run(self, shard: Shard, folder: OutputFolder | None, blamed: dict[str, str], journal: Any) -> Any:
        """Write a shard into the folder and return its `Tally`, or with no folder return its batches."""
        self.ready()
        announce = journal and (lambda origin: ray.get(journal.note.remote(shard.number, origin)))
        pieces = Processor(self.stage, self.reading, False, blamed, announce)([shard])
        batches = (piece.batch for piece in pieces)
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


class Actors:
    """Workers for one stage: by default one per core. Several share each GPU, which one core cannot keep busy."""

    def __init__(self, stage: Stage, options: ReadOptions, count: int | None, most: int) -> None:
        cores, gpus = (int(ray.cluster_resources().get(name, 0)) for name in ("CPU", "GPU"))
        if not (count := count or (min(cores, _PER_GPU * gpus) if stage.needs_gpu else cores)):
            resource, other = ("GPU", ", or else --device cpu") if stage.needs_gpu else ("CPU", "")
            raise ZarError(f"The Ray cluster has no {resource} now. If it scales up on demand, give --workers{other}.")
        share = stage.needs_gpu / (-(-count // gpus) if gpus else 1)
        self._stage = ray.put(stage)  # a restarted actor needs it again, so the reference must live on
        kind = Worker.options(num_gpus=share)  # type: ignore[attr-defined]
        self.workers = [kind.remote(self._stage, options) for _ in range(min(count, most))]
        self._journal: Any = None
        self._deaths: defaultdict[int, Counter[str | None]] = defaultdict(Counter)

    def close(self) -> None:
        """End the actors."""
        for actor in filter(None, [*self.workers, self._journal]):
            ray.kill(actor)

    def write(self, shards: Sequence[Shard], folder: OutputFolder) -> Iterator[tuple[Shard, Tally]]:
        """Write shards, and yield each as it is finished."""
        return ((shards[index], tally) for index, tally in self._run(shards, folder, len(shards)))

    def stream(self, shards: Sequence[Shard]) -> Iterator[tuple[Shard, list[pa.RecordBatch]]]:
        """Yield shards' results in order. Workers run only a little ahead of the reader."""
        waiting, following = {}, 0
        for index, batches in self._run(shards, None, 2 * len(self.workers)):
            waiting[index] = batches
            while following in waiting:
                yield shards[following], waiting.pop(following)
                following += 1

    def _run(self, shards: Sequence[Shard], folder: OutputFolder | None, ahead: int) -> Iterator[tuple[int, Any]]:
        queue, idle, unfinished, oldest = list(range(len(shards))), list[Any](), set(range(len(shards))), 0
        pending: dict[Any, tuple[Any, int | None]] = {worker.ready.remote(): (worker, None) for worker in self.workers}
        failed_starts = 0
        while unfinished:
            while oldest not in unfinished:
                oldest += 1
            while idle and queue and queue[0] < oldest + ahead:
                worker, offered = idle.pop(), heappop(queue)
                pending[worker.run.remote(shards[offered], folder, *self._precautions(shards[offered]))] = (
                    worker,
                    offered,
                )
            (call,), _ = ray.wait(list(pending))
            worker, index = pending.pop(call)
            try:
                result = ray.get(call)
            except RayTaskError as error:
                raise error.cause from error
            except (RayActorError, OutOfMemoryError, ObjectLostError) as error:
                if index is None and (failed_starts := failed_starts + 1) > _STARTS * len(self.workers):
                    cause = " ".join(str(error).split())[-300:]
                    raise ZarError(
                        f"A Ray worker cannot start: {cause} Check that nodes can import zarengine."
                    ) from error
                if index is None:
                    time.sleep(0.5)  # while an actor restarts, Ray may fail its calls at once
                else:
                    self._note_death(shards[index])
                    heappush(queue, index)
                pending[worker.ready.remote()] = worker, None
                continue
            idle.append(worker)
            failed_starts = 0
            if index is not None:
                unfinished.remove(index)
                yield index, result

    def _precautions(self, shard: Shard) -> tuple[dict[str, str], Any]:
        """Return the records to reject, and the journal if the shard is to go one record at a time."""
        deaths = self._deaths.get(shard.number, Counter())
        if deaths.total() < _SUSPICIOUS:
            return {}, None
        self._journal = self._journal or Journal.remote()  # type: ignore[attr-defined]
        return {origin: CRASHED for origin, count in deaths.items() if origin and count >= 2}, self._journal

    def _note_death(self, shard: Shard) -> None:
        origin = ray.get(self._journal.take.remote(shard.number)) if self._journal else None
        self._deaths[shard.number][origin] += 1
        if self._deaths[shard.number][origin] >= _HOPELESS:
            raise ZarError(
                f"Workers keep dying on {shard.parts[0].file.name}. Check the nodes' memory, then run again."
            )

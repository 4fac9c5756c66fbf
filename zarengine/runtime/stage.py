"""What the runtime knows of a stage, and how it keeps one busy."""

import json
import math
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from zarengine.schema.errors import ZarError
from zarengine.schema.records import error_reason

T = TypeVar("T")
U = TypeVar("U")
SETTINGS = b"zarengine"
"""The key, in an output batch's metadata, of the stage's settings as JSON, if each shard is to record them."""
COUNTS = b"counts"
"""The key, in an output batch's metadata, of a JSON object of whatever else its stage counted."""
ALONE = 1 << 20
"""The weight, in bytes, from which `overlapped` reads no further until it has answered."""
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


class Stage(Protocol):
    """Loads once, then maps a batch of records to a batch with a row per record and an `error` column."""

    needs_gpu: bool

    def start(self, cores: int) -> None:
        """Load what cannot be pickled, to run on so many cores. Until then the stage can be sent to a worker."""

    def settings(self) -> dict[str, Any]:
        """Return all that decides the results, as JSON values."""

    def __call__(self, records: pa.RecordBatch) -> pa.RecordBatch:
        """Process a batch. Two threads may do so at once."""


@dataclass
class Tally:
    """What a run, or a shard, has done."""

    records: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    """By reason."""
    counts: Counter[str] = field(default_factory=Counter)
    first_error: str | None = None

    def count(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Count output batches as they pass, and take their COUNTS off them."""
        for batch in batches:
            errors = [error for error in batch["error"].to_pylist() if error]
            metadata = dict(batch.schema.metadata or {})
            counts = Counter(json.loads(metadata.pop(COUNTS, "{}")))
            self.add(Tally(len(batch), Counter(map(error_reason, errors)), counts, next(iter(errors), None)))
            yield batch.replace_schema_metadata(metadata or None)

    def add(self, other: "Tally") -> None:
        """Count another in."""
        self.records += other.records
        self.rejected.update(other.rejected)
        self.counts.update(other.counts)
        self.first_error = self.first_error or other.first_error


def is_gpu(device: str | None) -> bool:
    """Say whether a device that a user named is a GPU."""
    return (device or "").startswith("cuda")


def usable_cores() -> int:
    """Return the number of cores that this process may keep busy. In a Ray worker that is what Ray gave it."""
    if "RAY_RAYLET_PID" in os.environ and os.environ.get("OMP_NUM_THREADS", "").isdigit():
        return int(os.environ["OMP_NUM_THREADS"])
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_cpu_limits()])


def _cpu_limits() -> Iterator[int]:
    """Yield the limits, in cores rounded up, that a container or systemd set on this process's control groups."""
    try:
        memberships = _OWN_CGROUPS.read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:
            root, files = _CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, files = _CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]  # the first version of cgroups
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # where there is no limit, the quota is "max", -1 or absent
                quota, period = map(int, " ".join((root / folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield math.ceil(quota / period)


def count_workers(asked: int | None) -> int:
    """Return the number of workers that was asked for, or else one per core."""
    if asked is not None and asked < 1:
        raise ZarError(f"Cannot run on {asked} workers. Give 1 or more.")
    return asked or usable_cores()


def overlapped(function: Callable[[T], U], items: Iterable[T], weight: Callable[[T], int]) -> Iterator[U]:
    """Map lazily and in order, two items at a time, while the caller reads the next and writes the last.

    An item that weighs ALONE or more is finished, with all before it, before the next is read. That bounds memory by
    the largest document, and answers a source that pauses. If the source raises, the results so far come first.
    """
    pool = ThreadPoolExecutor(2, "zarengine-stage")
    pending: deque[Future[U]] = deque()
    source = iter(items)
    failure = None
    try:
        while True:
            try:
                item = next(source)
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            pending.append(pool.submit(function, item))
            room = 0 if weight(item) >= ALONE else 2
            del item
            while pending and (len(pending) > room or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if failure:
            raise failure
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

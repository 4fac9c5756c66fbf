"""What all suites share: the corpus, the model, ways of timing, and the form of a result."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from zarengine.corpus.reader import ReadOptions, read_batches, whole_files
from zarengine.models.folder import ModelFolder, open_model
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.stage import usable_cores
from zarengine.schema.errors import ZarError
from zarengine.text.items import Item, read_items

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Figure(NamedTuple):
    """Our figure, and a baseline's from the same run."""

    measure: str
    unit: str
    ours: float
    baseline: str | None = None
    theirs: float | None = None

    @property
    def ratio(self) -> float | None:
        """Ours over theirs."""
        return self.ours / self.theirs if self.theirs else None


@dataclass
class Bench:
    """One run's setting."""

    corpus: list[str]
    reading: ReadOptions
    model: str | None
    encoder: str | None
    workers: int | None
    seconds: float
    """How long a slow baseline may sample the corpus."""
    scratch: Path

    @cached_property
    def folder(self) -> ModelFolder:
        """The model."""
        return open_model(self.model or "ja")

    @cached_property
    def cores(self) -> int:
        """The cores that both sides use."""
        return self.workers or usable_cores()

    @cached_property
    def items(self) -> list[Item]:
        """The corpus's records that have a text."""
        files = find_inputs(self.corpus, None, self.reading)[0] if self.corpus else []
        batches = read_batches(whole_files(files), self.reading, check=True)
        return [item for records in batches for item in read_items(records, None) if item.usable]

    @cached_property
    def texts(self) -> list[str]:
        """The corpus, or else a few texts of our own, repeated."""
        if not self.corpus:
            return Path(__file__).with_name("sample.txt").read_text("utf-8").splitlines() * 500
        if not any(item.usable.strip() for item in self.items):
            raise ZarError("The corpus has no text. Give another with --corpus.")
        return [item.usable for item in self.items]

    def save(self, texts: list[str]) -> Path:
        """Write texts as JSON Lines."""
        path = self.new_path(".jsonl")
        path.write_text("".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts), "utf-8")
        return path

    def sample(self, characters: int) -> list[str]:
        """Return documents from all over the corpus, about so many characters in all."""
        return self.texts[:: max(1, sum(map(len, self.texts)) // characters)]

    def new_path(self, suffix: str = "") -> Path:
        """Return a name in the scratch folder that is not in use."""
        return self.scratch / f"{time.monotonic_ns()}{suffix}"

    def command(self, *arguments: object) -> tuple[float, float]:
        """Run zarengine in a new process. Return its seconds, start-up included, and its peak memory in MB."""
        line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "zarengine", *map(str, arguments)]
        finished = subprocess.run(line, capture_output=True, text=True, check=True)
        status, seconds, peak = finished.stdout.split()
        if status != "0":
            raise ZarError(f"zarengine {arguments[0]} failed: {finished.stderr.strip()[-300:]}")
        return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


@contextmanager
def one_core() -> Iterator[None]:
    """Keep all of this process's threads, and its children, on one core, where the system allows that."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return

    def allow(cores: set[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)

    allow({min(before := os.sched_getaffinity(0))})
    try:
        yield
    finally:
        allow(before)


def timed(function: Callable[[], object], repeats: int = 1) -> float:
    """Return the least seconds that a call takes."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - started)
    return min(seconds)

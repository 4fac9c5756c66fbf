"""What all suites share: the corpus, the model, ways of timing, and the form of a result."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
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
        """Our figure divided by the baseline's."""
        return self.ours / self.theirs if self.theirs else None


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    """With its start-up."""
    megabytes: float
    """Its peak memory."""


@dataclass
class Bench:
    """One run's setting."""

    corpus: list[str]
    reading: ReadOptions = field(default_factory=ReadOptions)
    model: str | None = None
    encoder: str | None = None
    workers: int | None = None
    seconds: float = 10
    """How long a slow baseline may sample the corpus."""
    scratch: Path = Path()
    """A folder for the inputs and outputs that suites write."""

    @cached_property
    def folder(self) -> ModelFolder:
        """The folder of the model that is timed."""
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
        """Write texts as JSON Lines, and return the file."""
        return self.save_records({"text": text} for text in texts)

    def save_records(self, records: Iterable[dict]) -> Path:
        """Write records as JSON Lines, and return the file."""
        path = self.new_path(".jsonl")
        path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
        return path

    def sample(self, characters: int) -> list[str]:
        """Return documents from all over the corpus, about so many characters in all."""
        return self.texts[:: max(1, sum(map(len, self.texts)) // characters)]

    def new_path(self, suffix: str = "") -> Path:
        """Return a name in the scratch folder that is not in use."""
        return self.scratch / f"{time.monotonic_ns()}{suffix}"

    def command(self, *arguments: object) -> Cost:
        """Run zarengine in a new process, and return what that took."""
        line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "zarengine", *map(str, arguments)]
        finished = subprocess.run(line, capture_output=True, text=True, check=True)
        status, seconds, peak = finished.stdout.split()
        if status != "0":
            raise ZarError(f"zarengine {arguments[0]} failed: {finished.stderr.strip()[-300:]}")
        peak_bytes = int(peak) * (1 if sys.platform == "darwin" else 1024)
        return Cost(float(seconds), peak_bytes / 1e6)

    def resolve(self, *arguments: object, folder: ModelFolder | None = None) -> Cost:
        """Run `zarengine resolve` on the CPU and without Ray, with the model that is timed or another `folder`."""
        folder = folder or self.folder
        model = ["--model", folder.path, "--language", folder.config.language]
        place = ["--workers", self.cores, "--address", "none", "--device", "cpu"]
        return self.command("resolve", *arguments, *model, *place)


def megabytes(texts: Iterable[str]) -> float:
    """Return the size of some texts in UTF-8."""
    return sum(len(text.encode()) for text in texts) / 1e6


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

    before = os.sched_getaffinity(0)
    allow({min(before)})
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

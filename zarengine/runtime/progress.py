"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from rich.filesize import decimal

_LOG_EVERY = 30  # seconds


@dataclass
class _Meter:
    """How far a run has come."""

    total: int | None
    unit: str
    in_bytes: bool
    units: int = 0
    work: int = 0
    earlier_work: int = 0
    started: float = field(default_factory=time.monotonic)

    def add(self, units: int, work: int) -> None:
        self.units += units
        self.work += work
        if not self.units:
            self.earlier_work = self.work

    def __str__(self) -> str:
        line = f"{self.units:,} {self.unit}"
        if self.total and self.in_bytes:
            line += f", {decimal(self.work)} of {decimal(self.total)}"
        if self.total and self.work > self.earlier_work:
            pace = (time.monotonic() - self.started) / (self.work - self.earlier_work)
            left = timedelta(seconds=round(pace * max(0, self.total - self.work)))
            line += f", {min(self.work / self.total, 1):.0%}, {left} left"
        return line


@contextmanager
def progress_bar(
    total: int | None, unit: str, shown: bool = True, in_bytes: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that is told of more `unit`s done, and of how much of the `total` work they were.

    Work that is reported before any unit was done by an earlier run, and does not count towards the speed.
    """
    meter = _Meter(total, unit, in_bytes)
    logged = meter.started

    def log(units: int, work: int) -> None:
        nonlocal logged
        meter.add(units, work)
        if shown and time.monotonic() - logged >= _LOG_EVERY:
            print(meter, file=sys.stderr, flush=True)
            logged = time.monotonic()

    def draw(units: int, work: int) -> None:
        meter.add(units, work)
        bar.update(task, completed=meter.work, description=str(meter))

    if not (shown and sys.stderr.isatty()):
        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield draw

"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.filesize import decimal

_LOG_EVERY = 30  # seconds


@contextmanager
def progress_bar(
    total: int | None, unit: str, shown: bool = True, in_bytes: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that is told of more `unit`s done, and of how much of the `total` work they were.

    Work that is reported before any unit was done by an earlier run, and does not count towards the speed.
    """
    started = logged = time.monotonic()
    count = done = before = 0
    bar = None
    if shown and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        bar = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        task = bar.add_task("", total=total)
        bar.start()

    def advance(units: int, work: int) -> None:
        nonlocal count, done, before, logged
        count, done, now = count + units, done + work, time.monotonic()
        before = before if count else done
        line = f"{count:,} {unit}"
        if in_bytes and total:
            line += f", {decimal(done)} of {decimal(total)}"
        if total and done > before:
            left = timedelta(seconds=round((now - started) * max(0, total - done) / (done - before)))
            line += f", {min(done / total, 1):.0%}, {left} left"
        if bar:
            bar.update(task, completed=done, description=line)
        elif shown and now - logged >= _LOG_EVERY:
            print(line, file=sys.stderr, flush=True)
            logged = now

    try:
        yield advance
    finally:
        if bar:
            bar.stop()

"""What commands that run a stage share: finding inputs, the progress bar, the summary and the exit status."""

import ctypes
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from zarengine.corpus.files import InputFile
from zarengine.corpus.reader import ReadOptions
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.view.progress import progress_bar
from zarengine.view.terminal import printable

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def input_files(inputs: list[str], output: str | None, options: ReadOptions) -> list[InputFile]:
    """Return the files to read, and say how many others were passed over."""
    files, skipped = find_inputs(inputs, output, options)
    if skipped:
        print(f"Skipped {skipped:,} hidden files or files of other formats.", file=sys.stderr)
    return files


def return_freed_memory() -> None:
    """Make glibc give large arrays back to the system. Left alone, it keeps 200 MB after one huge document."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_MMAP_THRESHOLD, 4 << 20), (_TRIM_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


@contextmanager
def reported(job: Job, max_errors: int, show_progress: bool = True) -> Iterator[None]:
    """Show a job's progress, then its summary."""
    started = time.perf_counter()
    with progress_bar(
        sum(file.size for file in job.files) or None, "documents", show_progress, in_bytes=True
    ) as job.progress:
        yield
    seconds, tally = time.perf_counter() - started, job.tally
    done = tally.records - job.resumed
    lines = [f"{done:,} document{'s' * (done != 1)} in {seconds:.1f} s ({done / seconds:,.0f} a second)"]
    lines[0] += f"; {job.resumed:,} were done before." if job.resumed else "."
    lines += [f"  {count:>12,} {name}" for name, count in tally.counts.items()]
    if tally.rejected:
        lines += [f"{tally.rejected.total():,} rejected, each with a row that says why:"]
        lines += [f"  {count:>12,} {reason}" for reason, count in tally.rejected.most_common()]
        lines += [f"The first: {tally.first_error}"]
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    if tally.rejected.total() > max_errors:
        raise typer.Exit(1)

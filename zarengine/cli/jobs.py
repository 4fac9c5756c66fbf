"""What commands that run a stage share: finding inputs, the progress bar, the summary and the exit status."""

import ctypes
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import typer

from zarengine.corpus.files import InputFile, text_file
from zarengine.corpus.reader import ReadOptions
from zarengine.corpus.writers import write_batches
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.runtime.progress import progress_bar
from zarengine.schema.errors import ZarError
from zarengine.view.terminal import printable, show

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def input_files(
    inputs: list[str], output: str | None, options: ReadOptions, audio_first: bool = False
) -> list[InputFile]:
    """Return the files to read, and say how many others were passed over."""
    files, skipped = find_inputs(inputs, output, options, audio_first)
    if skipped:
        print(f"Skipped {skipped:,} files that are hidden, of other formats, or second transcripts.", file=sys.stderr)
    return files


def given_files(
    inputs: list[str] | None, text: str | None, output: str | None, options: ReadOptions
) -> tuple[list[InputFile], ReadOptions]:
    """Return the files of a command that takes either files or one text, and how to read them."""
    if bool(inputs) == (text is not None):
        raise ZarError('Give either files to read (- for standard input) or --text "…".')
    if text is not None:
        return [text_file(text)], ReadOptions(split=options.split)
    return input_files(inputs or [], output, options), options


def run_job(job: Job, output: str | None, format: str | None, max_errors: int, retry_errors: bool) -> None:
    """Write a job's rows to the output. Without one, a terminal gets a rendering and a pipe gets JSON Lines."""
    if output is None and format == "parquet":
        raise ZarError("Parquet needs a place. Give one with -o.")
    results = sys.stdout
    on_terminal = output is None and results.isatty()
    with reported(job, max_errors, show_progress=not on_terminal):
        if output is not None:
            job.write(output, format, retry_errors)
        elif on_terminal and format is None:
            show((row for batch in job.batches() for row in batch.to_pylist()), results)
        else:
            write_batches(job.batches(), results.buffer, "jsonl")


def return_freed_memory() -> None:
    """Make glibc give large arrays back to the system. Left alone, it keeps 200 MB after one huge document."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_MMAP_THRESHOLD, 4 << 20), (_TRIM_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


@contextmanager
def reported(job: Job, max_errors: int, show_progress: bool = True) -> Iterator[None]:
    """Show a job's progress, then its summary. What libraries print meanwhile, as Ray does, goes to stderr."""
    started, size = time.perf_counter(), sum(file.size for file in job.files) or None
    with redirect_stdout(sys.stderr), progress_bar(size, "documents", show_progress, in_bytes=True) as job.progress:
        yield
    seconds, tally = time.perf_counter() - started, job.tally
    done = tally.records - job.resumed
    rate = f"{done / seconds:,.0f}" if done >= 10 * seconds else f"{done / seconds:.2g}"
    lines = [f"{done:,} document{'s' * (done != 1)} in {seconds:.1f} s ({rate} a second)"]
    lines[0] += f"; {job.resumed:,} were done before." if job.resumed else "."
    lines += [f"  {count:>12,} {name}" for name, count in tally.counts.items()]
    if tally.rejected:
        lines += [f"{tally.rejected.total():,} rejected, each with a row that says why:"]
        lines += [f"  {count:>12,} {reason}" for reason, count in tally.rejected.most_common()]
        lines += [f"The first: {tally.first_error}"]
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    if tally.rejected.total() > max_errors:
        raise typer.Exit(1)

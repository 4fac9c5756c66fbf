"""What commands that run a stage share: finding inputs, the progress bar, the summary and the exit status."""

import ctypes
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import NamedTuple

import pyarrow as pa
import typer

from zarengine.cli.exits import until_reader_leaves
from zarengine.cli.options import Running
from zarengine.corpus.files import InputFile, text_file
from zarengine.corpus.reader import ReadOptions
from zarengine.corpus.writers import output_file, write_batches
from zarengine.runtime.inputs import find_inputs
from zarengine.runtime.job import Job
from zarengine.runtime.progress import progress_bar
from zarengine.runtime.stage import Stage
from zarengine.schema.errors import ZarError
from zarengine.view.terminal import printable, show

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


class Source(NamedTuple):
    """The files that a command reads, and how."""

    files: list[InputFile]
    options: ReadOptions


def input_files(inputs: list[str], output: str | None, options: ReadOptions, audio_first: bool = False) -> Source:
    """Find the files to read, and name those that are skipped."""
    files, skipped = find_inputs(inputs, output, options, audio_first)
    for reason in dict.fromkeys(skipped.values()):
        names = [name for name, own in skipped.items() if own == reason]
        shown = ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)
        print(printable(f"Skipped {len(names):,} ({reason}): {shown}"), file=sys.stderr)
    return Source(files, options)


def files_or_text(inputs: list[str] | None, text: str | None, output: str | None, options: ReadOptions) -> Source:
    """Return the source of a command that takes either files or one text."""
    if bool(inputs) == (text is not None):
        raise ZarError('Give either files to read (- for standard input) or --text "…".')
    if text is not None:
        return Source([text_file(text)], ReadOptions(encoding="utf-8", split=options.split))
    return input_files(inputs or [], output, options)


def run_stage(
    stage: Stage, source: Source, running: Running, output: str | None, format: str | None, rows: str | None = None
) -> None:
    """Write a stage's rows to the output. Without one, a terminal gets a rendering and a pipe gets JSON Lines.

    `rows` names the kind of flat table to write in place of whole rows.
    """
    job = Job(stage, source.files, source.options, running.workers, running.address)
    file = None if output is None else output_file(output, format)
    if output is None and format == "parquet":
        raise ZarError("Parquet needs a place. Give one with -o.")
    if rows and output is not None and (file is None or file.holds == "results"):
        raise ZarError(f"--rows makes one flat table, which {output} cannot hold. Give a name such as table.csv.")

    def batches() -> Iterator[pa.RecordBatch]:
        if rows or (file and file.holds == "flat"):
            from zarengine.api.result_tables import as_table

            return as_table(job.batches(), rows)
        return job.batches()

    results = sys.stdout
    on_terminal = output is None and results.isatty()
    size = sum(input_file.size for input_file in job.files) or None
    started = time.perf_counter()
    # What libraries print meanwhile, as Ray does, must not get among the results.
    with redirect_stdout(sys.stderr), progress_bar(size, "documents", not on_terminal, in_bytes=True) as job.progress:
        if file:
            file.write(batches(), job.files)
        elif output is not None:
            job.write(output, format, running.retry_errors)
        elif on_terminal and format is None and rows is None:
            show((row for batch in batches() for row in batch.to_pylist()), results)
        else:
            with until_reader_leaves(results):
                write_batches(batches(), results.buffer, "jsonl")
    for line in _summary(job, time.perf_counter() - started):
        print(printable(line), file=sys.stderr)
    if job.tally.rejected.total() > running.max_errors:
        raise typer.Exit(1)


def _summary(job: Job, seconds: float) -> Iterator[str]:
    tally = job.tally
    done = tally.records - job.resumed
    noun = "document" if done == 1 else "documents"
    rate = f"{done / seconds:,.0f}" if done >= 10 * seconds else f"{done / seconds:.2g}"
    earlier = f"; {job.resumed:,} were done before" if job.resumed else ""
    yield f"{done:,} {noun} in {seconds:.1f} s ({rate} a second){earlier}."
    for name, count in tally.counts.items():
        yield f"  {count:>12,} {name}"
    if tally.rejected:
        yield f"{tally.rejected.total():,} rejected, each with a row that says why:"
        for reason, count in tally.rejected.most_common():
            yield f"  {count:>12,} {reason}"
        yield f"The first: {tally.first_error}"


def return_freed_memory() -> None:
    """Make glibc give large arrays back to the system. Left alone, it keeps 200 MB after one huge document."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 32 << 20)

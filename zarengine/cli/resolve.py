"""`zarengine resolve`."""

import sys
from typing import Annotated, Literal

from typer import Option

from zarengine.cli import options
from zarengine.schema.errors import ZarError


def resolve(
    inputs: options.Inputs = None,
    text: Annotated[str | None, Option(help="Resolve this one text.")] = None,
    output: Annotated[
        str | None, Option("--output", "-o", help="A .jsonl or .parquet file, or a folder that a rerun resumes.")
    ] = None,
    format: Annotated[
        Literal["parquet", "jsonl"] | None, Option(help="The format of a folder's shards. Default: parquet.")
    ] = None,
    model: options.Model = None,
    language: options.Language = None,
    threshold: options.Threshold = None,
    text_field: options.TextField = "text",
    id_field: options.IdField = None,
    split: options.Split = None,
    encoding: options.Encoding = "utf-8",
    input_format: options.InputFormat = None,
    max_errors: options.MaxErrors = 0,
    retry_errors: options.RetryErrors = False,
    workers: options.Workers = None,
    address: options.Address = None,
    backend: options.Backend = None,
    device: options.Device = None,
) -> None:
    """Find omitted arguments, bridging and coreference in raw text.

    Without -o, a terminal gets a readable rendering and a pipe gets JSON Lines.

    \b
    zarengine resolve --text "姉は切符を買った。改札で落とした。"
    zarengine resolve articles/ -o results.parquet
    zarengine resolve reviews.csv --text-field body -o results.jsonl
    """
    if bool(inputs) == (text is not None):
        raise ZarError('Give either files to read (- for standard input) or --text "…".')
    if output is None and format == "parquet":
        raise ZarError("Parquet needs a place. Give one with -o.")
    from zarengine.cli.jobs import input_files, reported, return_freed_memory
    from zarengine.corpus.files import text_file
    from zarengine.corpus.reader import ReadOptions
    from zarengine.corpus.writers import write_batches
    from zarengine.resolve.stage import ResolveOptions, ResolveStage
    from zarengine.runtime.job import Job
    from zarengine.schema.records import Fields
    from zarengine.view.terminal import show

    return_freed_memory()
    if text is None:
        reading = ReadOptions(Fields(text_field, id_field), encoding, split, input_format)
        files = input_files(inputs or [], output, reading)
    else:
        reading, files = ReadOptions(split=split), [text_file(text)]
    job = Job(
        ResolveStage(ResolveOptions(model, language, threshold, backend, device)), files, reading, workers, address
    )
    on_terminal = output is None and sys.stdout.isatty()
    with reported(job, max_errors, show_progress=not on_terminal):
        if output is not None:
            job.write(output, format, retry_errors)
        elif on_terminal and format is None:
            show(row for batch in job.batches() for row in batch.to_pylist())
        else:
            write_batches(job.batches(), sys.stdout.buffer, "jsonl")

"""`zarengine resolve`."""

from typing import Annotated

from typer import Option

from zarengine.cli import options


def resolve(
    inputs: options.Inputs = None,
    text: Annotated[str | None, Option(help="Resolve this one text.")] = None,
    output: options.Output = None,
    format: options.Format = None,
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
    asr_model: options.AsrModel = None,
    detector: Annotated[str | None, Option(help="A detector that `zarengine train prosody` wrote.")] = None,
) -> None:
    """Find omitted arguments, bridging and coreference in text, transcripts or audio.

    Without -o, a terminal gets a readable rendering and a pipe gets JSON Lines.

    \b
    zarengine resolve --text "姉は切符を買った。改札で落とした。"
    zarengine resolve articles/ -o results.parquet
    zarengine resolve reviews.csv --text-field body -o results.jsonl
    zarengine resolve meeting.wav -o chains.conllu
    """
    from zarengine.cli.jobs import given_files, return_freed_memory, run_job
    from zarengine.corpus.reader import ReadOptions
    from zarengine.resolve.resolving import ResolveOptions, ResolveStage
    from zarengine.runtime.job import Job
    from zarengine.schema.records import Fields

    return_freed_memory()
    files, reading = given_files(
        inputs, text, output, ReadOptions(Fields(text_field, id_field), encoding, split, input_format)
    )
    stage = ResolveStage(ResolveOptions(model, language, threshold, backend, device, asr_model, detector))
    run_job(Job(stage, files, reading, workers, address), output, format, max_errors, retry_errors)

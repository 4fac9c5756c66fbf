"""`zarengine restore`."""

from typing import Annotated

from typer import Option

from zarengine.cli import options
from zarengine.schema.restore_options import RestoreOptions


def restore(
    inputs: options.Inputs = None,
    text: Annotated[str | None, Option(help="Restore this one text.")] = None,
    output: options.Output = None,
    format: options.Format = None,
    threshold: Annotated[float, Option(help="The least score of what is written.")] = RestoreOptions.threshold,
    cases: Annotated[str, Option(help="Some of ga, o, ni and ga2.")] = ",".join(RestoreOptions.cases),
    brackets: Annotated[str, Option(help="Two characters, or none.")] = RestoreOptions.brackets,
    author: Annotated[str, Option(help='The word for the author; "" leaves them unsaid.')] = RestoreOptions.author,
    reader: Annotated[str, Option(help="The word for the reader, likewise.")] = RestoreOptions.reader,
    base_cases: Annotated[bool, Option("--base-cases", help="The results are from a model trained on NAIST.")] = False,
    model: options.Model = None,
    language: options.Language = None,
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
) -> None:
    """Write omitted arguments into Japanese text. Given results of `resolve`, it runs no model.

    \b
    zarengine restore --text "犯人の凶器が見つかった。ハンマーを使用した模様。"
    zarengine restore articles/ -o restored.jsonl --brackets none
    zarengine restore results.parquet -o restored.parquet --cases ga --threshold 0.8
    """
    from zarengine.cli.jobs import given_files, return_freed_memory, run_job
    from zarengine.corpus.reader import ReadOptions
    from zarengine.resolve.resolving import ResolveOptions
    from zarengine.restore.restoring import RestoreStage
    from zarengine.runtime.job import Job
    from zarengine.schema.records import Fields

    return_freed_memory()
    restoring = RestoreOptions(threshold, cases, brackets, author, reader, base_cases)
    files, reading = given_files(
        inputs, text, output, ReadOptions(Fields(text_field, id_field), encoding, split, input_format)
    )
    stage = RestoreStage(ResolveOptions(model, language, None, backend, device, asr_model), restoring)
    run_job(Job(stage, files, reading, workers, address), output, format, max_errors, retry_errors)

"""`zarengine mine`."""

from typing import Annotated, Literal

from typer import Option

from zarengine.cli import options
from zarengine.mine.shard_format import EXCLUDED, MineOptions


def mine(
    inputs: options.RequiredInputs,
    output: Annotated[str, Option("--output", "-o", help="A folder of shards, which a rerun resumes.")],
    task: Annotated[Literal["pzero", "cloze"], Option(help="The pretraining task.")] = "pzero",
    encoder: Annotated[str, Option(help="The Hugging Face encoder, or our model, to tokenise for.")] = "ja",
    window: Annotated[int, Option(help="Sentences in a window.")] = MineOptions.window,
    max_length: Annotated[int, Option(help="The most tokens in an instance.")] = MineOptions.max_length,
    exclude: Annotated[str, Option(help="Noun phrases to leave out, between commas.")] = ",".join(EXCLUDED),
    cap: Annotated[int | None, Option(help="The most instances of one window. Default: all.")] = None,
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
) -> None:
    """Turn raw text into pretraining instances.

    \b
    zarengine mine articles/ -o mined --encoder FacebookAI/xlm-roberta-base
    zarengine inspect mined
    """
    from zarengine.cli.jobs import input_files, reported
    from zarengine.corpus.reader import ReadOptions
    from zarengine.mine.mining import MineStage
    from zarengine.runtime.job import Job
    from zarengine.schema.records import Fields

    reading = ReadOptions(Fields(text_field, id_field), encoding, split, input_format)
    files = input_files(inputs, output, reading)
    excluded = tuple(exclude.replace("、", ",").replace("，", ",").replace(",", " ").split())
    stage = MineStage(MineOptions(task, encoder, window, max_length, excluded, cap, language))
    job = Job(stage, files, reading, workers, address)
    with reported(job, max_errors):
        job.write(output, "arrow", retry_errors)

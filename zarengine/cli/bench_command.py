"""`zarengine bench`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from zarengine.cli import options
from zarengine.cli.exits import until_reader_leaves
from zarengine.schema.errors import ZarError


def bench(
    suites: Annotated[
        list[str] | None,
        Argument(
            metavar="SUITE",
            help="resolve and scorer (the default), device, interfaces, length, coreference, prosody, "
            "recording, transcribe, mine, spans, batches, phrases, train, ray, scale.",
        ),
    ] = None,
    *,
    corpus: Annotated[
        list[str] | None, Option(help="Anything that resolve reads, or KNP files. Default: a sample of our own.")
    ] = None,
    model: options.Model = None,
    encoder: Annotated[str | None, Option(help="The tokenizer to mine with. Default: the model's.")] = None,
    workers: options.Workers = None,
    seconds: Annotated[float, Option(min=0, help="How long a slow baseline samples the corpus.")] = 10,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Time zarengine and its baselines side by side, on this machine.

    \b
    zarengine bench
    zarengine bench resolve length --corpus articles.jsonl
    """
    from zarengine.bench import DEFAULT, SUITES, report
    from zarengine.bench.base import Bench

    for name in suites or ():
        if name not in SUITES:
            raise ZarError(f"There is no suite {name}. Give some of: {', '.join(SUITES)}.")
    # DeepSpeed logs to standard output.
    with TemporaryDirectory(prefix="zarengine-") as scratch, redirect_stdout(sys.stderr):
        setting = Bench(corpus or [], reading.read_options(), model, encoder, workers, seconds, Path(scratch))
        described = report.describe(setting, {name: list(SUITES[name](setting)) for name in suites or DEFAULT})
    with until_reader_leaves(sys.stdout):
        if as_json:
            print(json.dumps(described))
        else:
            report.show(described)

"""`zarengine view` and `zarengine flatten`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Annotated, Literal

from typer import Argument, Option

from zarengine.schema.errors import ZarError

_Results = Annotated[str, Argument(metavar="RESULTS", help="A file or folder that resolve, restore or prosody wrote.")]


@contextmanager
def _opened(output: str | None, inputs: list[str]) -> Iterator[IO[bytes]]:
    from zarengine.corpus.writers import whole_file
    from zarengine.runtime.inputs import refuse_overlap

    if output is None:
        yield sys.stdout.buffer
    else:
        refuse_overlap(output, inputs)
        with whole_file(output) as stream:
            yield stream


def view(
    results: _Results,
    output: Annotated[str | None, Option("--output", "-o", help="The .html file. Default: standard output.")] = None,
    gold: Annotated[list[str] | None, Option(help="A gold corpus, to show misses and false alarms.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Show only so many documents.")] = None,
) -> None:
    """Make one self-contained page on which to look at results.

    \b
    zarengine view results.jsonl -o page.html
    zarengine view results.jsonl --gold kwdlc.dev.knp.gz -o errors.html
    """
    from zarengine.api.html import to_html

    if output is None and sys.stdout.isatty():
        raise ZarError("The page needs a place. Give one with -o page.html.")
    if output is not None and not output.lower().endswith((".html", ".htm")):
        raise ZarError(f"{output} is no name for a page. Give one that ends in .html.")
    with _opened(output, [results, *(gold or [])]) as stream:
        stream.write(to_html(results, gold or (), limit).encode(errors="backslashreplace"))


def flatten(
    results: _Results,
    output: Annotated[str | None, Option("--output", "-o", help="A .parquet or .jsonl file.")] = None,
    rows: Annotated[
        Literal["arguments", "bridges", "mentions", "sentences", "words"], Option(help="What has a row each.")
    ] = "arguments",
) -> None:
    """Turn results into a flat table, for pandas or DuckDB.

    \b
    zarengine flatten results/ -o arguments.parquet
    zarengine flatten results.jsonl --rows mentions
    """
    from zarengine.api.flat_tables import flat_batches
    from zarengine.corpus.writers import write_batches

    if (format := (output or "jsonl").rpartition(".")[2].lower()) not in ("jsonl", "parquet"):
        raise ZarError(f"Cannot write {output}. Give a name that ends in .parquet or .jsonl.")
    with _opened(output, [results]) as stream:
        write_batches(flat_batches(results, rows), stream, format)

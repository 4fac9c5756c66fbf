"""The commands that read results: `view`, `flatten` and `evaluate`."""

import json
import sys
from typing import Annotated, Literal

from typer import Argument, Option

from zarengine.cli import options
from zarengine.cli.exits import until_reader_leaves
from zarengine.schema.errors import ZarError

_Results = Annotated[str, Argument(metavar="RESULTS", help="A file or folder that resolve, restore or prosody wrote.")]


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
    from zarengine.corpus.atomic import whole_file
    from zarengine.runtime.inputs import refuse_overlap

    output = None if output in options.STANDARD_OUTPUT else output
    if output is None and sys.stdout.isatty():
        raise ZarError("The page needs a place. Give one with -o page.html.")
    if output is not None and not output.lower().endswith((".html", ".htm")):
        raise ZarError(f"{output} is no name for a page. Give one that ends in .html.")
    if output is not None:
        refuse_overlap(output, [results, *(gold or [])])
    page = to_html(results, gold or (), limit).encode(errors="backslashreplace")
    if output is None:
        with until_reader_leaves(sys.stdout):
            sys.stdout.buffer.write(page)
    else:
        with whole_file(output) as stream:
            stream.write(page)


def flatten(
    results: _Results,
    output: Annotated[str | None, Option("--output", "-o", help="A file such as table.csv, .xlsx or .parquet.")] = None,
    rows: Annotated[
        Literal["arguments", "bridges", "mentions", "sentences", "turns", "words"] | None,
        Option(help="What has a row each. Default: arguments, or mentions for English."),
    ] = None,
) -> None:
    """Turn results into a flat table, for Excel, pandas or DuckDB.

    \b
    zarengine flatten results/ -o arguments.parquet
    zarengine flatten restored.jsonl --rows sentences
    """
    from zarengine.api.flat_tables import flat_batches
    from zarengine.corpus.writers import output_file, write_batches
    from zarengine.runtime.inputs import refuse_overlap

    if output is None or output in options.STANDARD_OUTPUT:
        with until_reader_leaves(sys.stdout):
            write_batches(flat_batches(results, rows), sys.stdout.buffer, "jsonl")
        return
    file = output_file(output)
    if file is None or file.holds == "results":
        raise ZarError(f"Cannot write {output}. Give a name that ends in .csv, .tsv, .xlsx, .parquet or .jsonl.")
    refuse_overlap(output, [results])
    file.write(flat_batches(results, rows))


def evaluate(
    gold: Annotated[list[str], Argument(metavar="GOLD", help="KNP, NAIST or CoNLL corpora, or corrected results.")],
    model: Annotated[list[str] | None, Option(help="Default: ja, or en for CoNLL. Repeat it for seeds.")] = None,
    predicted: Annotated[list[str] | None, Option(help="Score results of `zarengine resolve` instead, by id.")] = None,
    against: Annotated[list[str] | None, Option(help="A model, or results, to compare with in a paired test.")] = None,
    hints: Annotated[
        bool | None, Option("--gold-predicates/--raw-text", help="Default: gold words and predicates on NAIST only.")
    ] = None,
    stripped: Annotated[bool, Option("--stripped", help="CoNLL: in lower case, without punctuation.")] = False,
    singletons: Annotated[bool, Option("--singletons", help="CoNLL: count entities that have one mention.")] = False,
    prosody: Annotated[list[str] | None, Option(help="CoNLL: take labels from results of `zarengine prosody`.")] = None,
    accent_column: Annotated[str, Option(help="CoNLL: a key in MISC, or a column's number.")] = "Accent",
    boundary_column: Annotated[str, Option(help="CoNLL: likewise.")] = "Boundary",
    threshold: options.Threshold = None,
    workers: options.Workers = None,
    backend: options.Backend = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Score a model, or saved results, against a gold corpus.

    Japanese is scored by case, kind, distance and voice, and a CoNLL corpus by MUC, B³ and CEAF-e.

    \b
    zarengine evaluate kwdlc.test.knp.gz
    zarengine evaluate kwdlc.test.knp.gz --predicted results.jsonl
    zarengine evaluate gum.test.conllu
    zarengine evaluate 'naist#test' --model seed0 --model seed1 --against baseline
    """
    if predicted and (model or threshold is not None):
        raise ZarError("--predicted scores results as they are. Leave out --model and --threshold.")
    from zarengine.evaluate.systems import Comparison, evaluate_systems
    from zarengine.models.network import Placement
    from zarengine.schema.scoring_options import ScoringOptions
    from zarengine.view.scores import show_report

    comparison = Comparison(model or (), predicted or (), against or (), threshold, Placement(backend, device, workers))
    scoring = ScoringOptions(hints, stripped, singletons, prosody or (), accent_column, boundary_column)
    report = evaluate_systems(gold, comparison, scoring)
    with until_reader_leaves(sys.stdout):
        if as_json:
            print(json.dumps(report))
        else:
            show_report(report)

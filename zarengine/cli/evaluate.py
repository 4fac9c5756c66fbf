"""`zarengine evaluate`."""

import json
from typing import Annotated

from typer import Argument, Option

from zarengine.cli import options
from zarengine.schema.errors import ZarError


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
    from zarengine.view.scores import show_chain_report, show_report

    comparison = Comparison(model or (), predicted or (), against or (), threshold, Placement(backend, device, workers))
    scoring = ScoringOptions(hints, stripped, singletons, prosody or (), accent_column, boundary_column)
    report = evaluate_systems(gold, comparison, scoring)
    if as_json:
        print(json.dumps(report))
    else:
        (show_chain_report if "conll" in report else show_report)(report)

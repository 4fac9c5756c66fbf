"""`zarengine evaluate`."""

import json
from typing import Annotated

from typer import Argument, Option

from zarengine.cli import options
from zarengine.schema.errors import ZarError


def evaluate(
    gold: Annotated[list[str], Argument(metavar="GOLD", help="KNP or NAIST corpora, or corrected results.")],
    model: Annotated[list[str] | None, Option(help="Default: ja. Repeat it for the mean and SD over seeds.")] = None,
    predicted: Annotated[list[str] | None, Option(help="Score results of `zarengine resolve` instead, by id.")] = None,
    against: Annotated[list[str] | None, Option(help="A model, or results, to compare with in a paired test.")] = None,
    hints: Annotated[
        bool | None, Option("--gold-predicates/--raw-text", help="Default: gold words and predicates on NAIST only.")
    ] = None,
    threshold: options.Threshold = None,
    workers: options.Workers = None,
    backend: options.Backend = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Score a model, or saved results, against a gold corpus: by case, kind, distance and voice.

    \b
    zarengine evaluate kwdlc.test.knp.gz
    zarengine evaluate kwdlc.test.knp.gz --predicted results.jsonl
    zarengine evaluate 'naist#test' --model seed0 --model seed1 --against baseline
    """
    if predicted and (model or threshold is not None):
        raise ZarError("--predicted scores results as they are. Leave out --model and --threshold.")
    from zarengine.evaluate.cohesion import Scores, score_documents
    from zarengine.evaluate.corpora import read_labelled
    from zarengine.evaluate.predicted import is_results, rows_for
    from zarengine.evaluate.report import make_report
    from zarengine.evaluate.running import GoldRun, gives_predicates
    from zarengine.resolve.stage import ResolveOptions, ResolveStage
    from zarengine.view.scores import show_report

    if not (documents := read_labelled(gold)):
        raise ZarError(f"{gold[0]} holds no labelled document. Give a gold corpus.")
    hinted = gives_predicates(documents) if hints is None else hints

    def score(system: str, saved: bool) -> Scores:
        if saved:
            return score_documents(documents, rows_for(documents, system), hinted)
        stage = ResolveStage(ResolveOptions(system, None, threshold, backend, device))
        stage.start(workers)
        run = GoldRun(documents, stage.folder.featuriser, stage.backend, hinted)
        return run.scores(stage.folder.config.calibration, stage.thresholds)

    runs = [score(system, bool(predicted)) for system in predicted or model or ["ja"]]
    report = make_report(runs, [score(system, is_results(system)) for system in against or []])
    report["protocol"] = "gold predicates" if hinted else "from raw text"
    if as_json:
        print(json.dumps(report))
    else:
        show_report(report)

"""`zarengine evaluate`."""

import json
from typing import Annotated

from typer import Argument, Option

from zarengine.cli import options
from zarengine.schema.errors import ZarError


def evaluate(
    gold: Annotated[list[str], Argument(metavar="GOLD...", help="KNP files, or folders or globs of them.")],
    model: options.Model = None,
    predicted: Annotated[str | None, Option(help="Score these results of `zarengine resolve`, by id.")] = None,
    threshold: options.Threshold = None,
    workers: options.Workers = None,
    backend: options.Backend = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Score a model, or saved results, against a gold corpus: precision, recall and F1 by case and kind.

    \b
    zarengine evaluate kwdlc.test.knp.gz
    zarengine evaluate kwdlc.test.knp.gz --predicted results.jsonl
    """
    if predicted and (model or threshold is not None):
        raise ZarError("--predicted scores results as they are. Leave out --model and --threshold.")
    from zarengine.api.resolver import Resolver
    from zarengine.corpus.gold import read_gold
    from zarengine.evaluate.cohesion import score_documents
    from zarengine.evaluate.predicted import rows_for
    from zarengine.view.scores import as_values, show_scores

    if predicted:
        documents = read_gold(gold)
        rows = rows_for(documents, predicted)
    else:
        resolver = Resolver(model, language="ja", threshold=threshold, workers=workers, backend=backend, device=device)
        documents = read_gold(gold)
        rows = [found.to_dict() for found in resolver.pipe(document.text for document in documents)]
    scores = score_documents(documents, rows)
    if as_json:
        print(json.dumps({"documents": len(documents)} | as_values(scores)))
    else:
        show_scores(scores, len(documents))

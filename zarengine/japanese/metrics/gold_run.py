"""Runs a model on gold documents, from raw text or with the hints that the papers give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from zarengine.japanese.answering import Answerer
from zarengine.japanese.features import Featuriser
from zarengine.japanese.labels import featurise_gold, gold_predicates, gold_timeline
from zarengine.japanese.metrics.cohesion import Scores, score_documents
from zarengine.japanese.result_columns import ResultColumns
from zarengine.japanese.tuned import Tuning, score_findings
from zarengine.schema.gold import GoldDocument


def gives_predicates(documents: Sequence[GoldDocument]) -> bool:
    """Say whether the custom for a corpus is to be given its predicates, as it is for NAIST."""
    return any(document.scheme == "naist" for document in documents)


class GoldRun:
    """What a model finds in gold documents. If `hinted`, it is given their words and predicates."""

    def __init__(
        self, documents: Sequence[GoldDocument], featuriser: Featuriser, answer: Answerer, hinted: bool
    ) -> None:
        self.documents = documents
        self.hinted = hinted
        self.texts = [document.text for document in documents]
        self.timeline = gold_timeline(documents)
        if hinted:
            features = featurise_gold(featuriser, documents)
            self.features = replace(features, predicates=gold_predicates(features, documents))
        else:
            self.features = featuriser(self.texts, self.timeline)
        self.findings = answer(self.features)

    def rows(self, tuning: Tuning) -> list[dict[str, Any]]:
        """Return each document's results."""
        scored = score_findings(self.findings, tuning)
        columns = ResultColumns(self.texts, self.timeline, self.features, scored, tuning).build()
        values = {name: column.to_pylist() for name, column in columns.items()} | {"text": self.texts}
        return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]

    def scores(self, tuning: Tuning) -> Scores:
        """Count the results against the documents' phrases."""
        return score_documents(self.documents, self.rows(tuning), self.hinted)

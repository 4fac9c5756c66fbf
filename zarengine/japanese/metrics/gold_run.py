"""Runs a model on gold documents, from raw text or with the hints that the papers give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zarengine.japanese.answering import Answerer
from zarengine.japanese.features import Featuriser
from zarengine.japanese.labels import featurise_gold, gold_predicates
from zarengine.japanese.metrics.cohesion import Scores, score_documents
from zarengine.japanese.result_columns import result_columns
from zarengine.models.calibration import calibrate
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import RELATIONS


def gives_predicates(documents: Sequence[GoldDocument]) -> bool:
    """Say whether the custom for a corpus is to be given its predicates, as it is for NAIST."""
    return any(document.scheme == "naist" for document in documents)


class GoldRun:
    """A model's choices on gold documents."""

    def __init__(
        self, documents: Sequence[GoldDocument], featuriser: Featuriser, answer: Answerer, hinted: bool
    ) -> None:
        self.documents, self.hinted, self.texts = documents, hinted, [document.text for document in documents]
        self.features = featurise_gold(featuriser, documents) if hinted else featuriser(self.texts)
        if hinted:
            self.features = replace(self.features, predicates=gold_predicates(self.features, documents))
        self.choices = answer(self.features)

    def scores(self, calibration: ArrayLike, thresholds: ArrayLike) -> Scores:
        """Decode the choices, and score them."""
        scores, limits = calibrate(self.choices, calibration), np.broadcast_to(thresholds, len(RELATIONS))
        columns = result_columns(self.texts, self.features, self.choices.best, scores, limits)
        values: list[list[Any]] = [column.to_pylist() for column in columns.values()]
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True))
        return score_documents(self.documents, rows, self.hinted)

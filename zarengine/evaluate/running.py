"""Runs a model on gold documents, from raw text or with the hints that the papers give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zarengine.backends.base import Backend
from zarengine.evaluate.cohesion import Scores, score_documents
from zarengine.resolve.calibration import calibrate
from zarengine.resolve.rows import result_columns
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import RELATIONS
from zarengine.text.features import Featuriser
from zarengine.text.labels import featurise_gold, gold_predicates


def gives_predicates(documents: Sequence[GoldDocument]) -> bool:
    """Say whether the custom for a corpus is to be given its predicates, as it is for NAIST."""
    return any(document.scheme == "naist" for document in documents)


class GoldRun:
    """A model's choices on gold documents."""

    def __init__(
        self, documents: Sequence[GoldDocument], featuriser: Featuriser, backend: Backend, hinted: bool
    ) -> None:
        self.documents, self.hinted, self.texts = documents, hinted, [document.text for document in documents]
        self.features = featurise_gold(featuriser, documents) if hinted else featuriser(self.texts)
        if hinted:
            self.features = replace(self.features, predicates=gold_predicates(self.features, documents))
        self.choices = backend(self.features)

    def scores(self, calibration: ArrayLike, thresholds: ArrayLike) -> Scores:
        """Decode the choices, and score them."""
        scores, limits = calibrate(self.choices, calibration), np.broadcast_to(thresholds, len(RELATIONS))
        columns = result_columns(self.texts, self.features, self.choices.best, scores, limits)
        values: list[list[Any]] = [column.to_pylist() for column in columns.values()]
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True))
        return score_documents(self.documents, rows, self.hinted)

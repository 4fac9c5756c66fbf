"""What is measured and chosen on dev data: F1, the calibration of scores, and the threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from zarengine.backends.base import Backend
from zarengine.evaluate.cohesion import score_documents
from zarengine.resolve.calibration import calibrate, fit_calibration
from zarengine.resolve.rows import result_columns
from zarengine.schema.gold import GoldDocument
from zarengine.schema.relations import RELATIONS
from zarengine.text.features import Featuriser
from zarengine.train.examples import node_answers

_THRESHOLDS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25)


class DevRun:
    """A model's choices on gold documents."""

    def __init__(self, documents: Sequence[GoldDocument], featuriser: Featuriser, backend: Backend) -> None:
        self.documents, self.texts = documents, [document.text for document in documents]
        self.features = featuriser(self.texts)
        self.choices = backend(self.features)

    def calibration(self) -> np.ndarray:
        """Fit the calibration of scores."""
        right = np.zeros((len(self.features.nodes), len(RELATIONS)), bool)
        for query, answers in node_answers(self.features, self.documents).items():
            right[query] = self.choices.best[query] in answers
        return fit_calibration(self.choices, right).round(4)

    def f1(self, calibration: ArrayLike, threshold: float) -> dict[str, float]:
        """Return the headline F1 figures."""
        scores = calibrate(self.choices, calibration)
        columns = result_columns(self.texts, self.features, self.choices.best, scores, threshold)
        rows = (
            dict(zip(columns, row, strict=True)) for row in zip(*(c.to_pylist() for c in columns.values()), strict=True)
        )
        return {name: round(counts.f1, 2) for name, counts in score_documents(self.documents, rows).summary().items()}

    def best_threshold(self, calibration: ArrayLike) -> float:
        """Return the threshold with the best sum of zero, bridging and coreference F1."""

        def merit(threshold: float) -> float:
            figures = self.f1(calibration, threshold)
            return figures["zero"] + figures["bridging"] + figures["coreference"]

        return max(_THRESHOLDS, key=merit)

"""What is chosen on dev data: the calibration of scores, and the thresholds."""

import numpy as np
from numpy.typing import ArrayLike

from zarengine.japanese.labels import known_queries, node_answers
from zarengine.japanese.metrics.gold_run import GoldRun
from zarengine.models.calibration import fit_calibration
from zarengine.schema.relations import CASES, RELATIONS

_THRESHOLDS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)


def calibration_for(run: GoldRun, prior: ArrayLike) -> np.ndarray:
    """Fit the calibration of scores."""
    right = np.zeros(run.choices.best.shape, bool)
    for query, answers in node_answers(run.features, run.documents).items():
        right[query] = run.choices.best[query] in answers
    return fit_calibration(run.choices, right, known_queries(run.features, run.documents), prior).round(4)


def f1_figures(run: GoldRun, calibration: ArrayLike, thresholds: ArrayLike) -> dict[str, float]:
    """Return the headline F1 figures."""
    return {name: round(counts.f1, 2) for name, counts in run.scores(calibration, thresholds).summary().items()}


def best_thresholds(run: GoldRun, calibration: ArrayLike) -> list[float]:
    """Return each relation's threshold with the best F1. The cases share the one that is best for zero F1."""
    figures = [f1_figures(run, calibration, threshold) for threshold in _THRESHOLDS]
    measures = ["zero" if name in CASES else name for name in RELATIONS]
    return [_best([found.get(name, 0) for found in figures]) for name in measures]


def _best(merits: list[float]) -> float:
    """The curve is flat at the top, so a threshold is judged together with its neighbours."""
    return _THRESHOLDS[1 + int(np.convolve(merits, [1, 2, 1], "valid").argmax())]

"""From the model's probabilities to the chance that an answer is right.

The softmax is overconfident, and shares an entity's probability among its mentions. So a logistic regression, fitted
on dev data for each relation and apart for referents, takes the log odds of the best answer and of any answer.
"""

import numpy as np
from numpy.typing import ArrayLike

from zarengine.kernels.scorer import Choices
from zarengine.schema.relations import RELATIONS

UNCALIBRATED = np.tile([0.0, 1.0, 0.0], (len(RELATIONS), 2, 1))
"""Relations x (word, referent) x (bias, best, any)."""
SILENT = (-30.0, 0.0, 0.0)
"""The coefficients of a relation that the model never learnt."""
_PLAUSIBLE = 0.02  # the least probability of any answer for which one is ever given
_ROWS = 20_000  # nodes at a time, which bounds memory on a huge document
_PRIOR = 3.0  # draws the coefficients towards the prior where dev has few answers


def is_learnt(coefficients: ArrayLike) -> np.ndarray:
    """Say which relations are not SILENT."""
    return (np.asarray(coefficients) != SILENT).any((1, 2))


def _plausible(choices: Choices) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
    """Return the queries that may have an answer, whether that is a referent, and their regression inputs."""
    where = np.nonzero(choices.any_probability >= _PLAUSIBLE)
    odds = (
        np.stack([choices.best_probability[where], choices.any_probability[where]], 1)
        .astype(float)
        .clip(1e-5, 1 - 1e-5)
    )
    return where, (choices.best[where] < 0).astype(int), np.insert(np.log(odds / (1 - odds)), 0, 1, axis=1)


def _predict(inputs: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-(inputs * coefficients).sum(1)))


def calibrate(choices: Choices, coefficients: ArrayLike) -> np.ndarray:
    """Return each query's score, to three decimals, and 0 where it has no answer."""
    scores, coefficients = np.zeros(choices.best.shape), np.asarray(coefficients)
    for first in range(0, len(scores), _ROWS):
        rows = slice(first, first + _ROWS)
        where, is_referent, inputs = _plausible(Choices(*(part[rows] for part in choices)))
        scores[rows][where] = _predict(inputs, coefficients[where[1], is_referent]).round(3).clip(0, 0.999)
    return scores


def fit_calibration(choices: Choices, right: np.ndarray, known: np.ndarray, prior: ArrayLike) -> np.ndarray:
    """Return the coefficients, given which best answers are `right` among the queries whose answers are `known`."""
    where, is_referent, inputs = _plausible(choices)
    start = np.asarray(prior, float)
    fitted = start.copy()
    for group in np.ndindex(fitted.shape[:2]):
        rows = (where[1] == group[0]) & (is_referent == group[1]) & known[where]
        x, y = inputs[rows], right[where][rows]
        # Newton's method with the curvature's upper bound, which cannot overshoot.
        step = np.linalg.inv(x.T @ x / 4 + _PRIOR * np.eye(3))
        for _ in range(300):
            fitted[group] += step @ (x.T @ (y - _predict(x, fitted[group])) - _PRIOR * (fitted[group] - start[group]))
    return fitted

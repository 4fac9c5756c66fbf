"""From the model's probabilities to the chance that an answer is right.

The softmax is overconfident, and shares an entity's probability among its mentions. So a logistic regression, fitted
on dev data for each relation and apart for referents, takes the log odds of the best answer and of any answer.
"""

from typing import NamedTuple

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
_STEPS = 300


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return the log odds of probabilities, which stay finite at 0 and 1."""
    clipped = probabilities.astype(float).clip(1e-5, 1 - 1e-5)
    return np.log(clipped / (1 - clipped))


def predict_chance(inputs: np.ndarray, coefficients: ArrayLike) -> np.ndarray:
    """Return a logistic regression's prediction for each row of inputs."""
    return 1 / (1 + np.exp(-(inputs * coefficients).sum(1)))


def fit_chance(inputs: np.ndarray, outcomes: np.ndarray, prior: ArrayLike) -> np.ndarray:
    """Fit a logistic regression. With few rows its coefficients stay near the `prior`."""
    start = np.asarray(prior, float)
    fitted = start.copy()
    # Newton's method with the curvature's upper bound, which cannot overshoot.
    step = np.linalg.inv(inputs.T @ inputs / 4 + _PRIOR * np.eye(len(start)))
    for _ in range(_STEPS):
        gradient = inputs.T @ (outcomes - predict_chance(inputs, fitted)) - _PRIOR * (fitted - start)
        fitted += step @ gradient
    return fitted


def is_learnt(coefficients: ArrayLike) -> np.ndarray:
    """Say which relations are not SILENT."""
    return (np.asarray(coefficients) != SILENT).any((1, 2))


class _Plausible(NamedTuple):
    """The queries that may have an answer."""

    node: np.ndarray
    relation: np.ndarray
    is_referent: np.ndarray
    inputs: np.ndarray


def _plausible(choices: Choices) -> _Plausible:
    node, relation = np.nonzero(choices.any_probability >= _PLAUSIBLE)
    best = log_odds(choices.best_probability[node, relation])
    anything = log_odds(choices.any_probability[node, relation])
    is_referent = (choices.best[node, relation] < 0).astype(int)
    return _Plausible(node, relation, is_referent, np.column_stack([np.ones(len(node)), best, anything]))


def calibrate(choices: Choices, coefficients: ArrayLike) -> np.ndarray:
    """Return each query's score, to three decimals, and 0 where it has no answer."""
    scores = np.zeros(choices.best.shape)
    coefficients = np.asarray(coefficients)
    for first in range(0, len(scores), _ROWS):
        queries = _plausible(Choices(*(part[first : first + _ROWS] for part in choices)))
        chance = predict_chance(queries.inputs, coefficients[queries.relation, queries.is_referent])
        scores[first + queries.node, queries.relation] = chance.round(3).clip(0, 0.999)
    return scores


def fit_calibration(choices: Choices, right: np.ndarray, known: np.ndarray, prior: ArrayLike) -> np.ndarray:
    """Return the coefficients, given which best answers are `right` among the queries whose answers are `known`."""
    queries = _plausible(choices)
    is_right = right[queries.node, queries.relation]
    is_known = known[queries.node, queries.relation]
    fitted = np.array(prior, float)
    for relation, is_referent in np.ndindex(fitted.shape[:2]):
        rows = (queries.relation == relation) & (queries.is_referent == is_referent) & is_known
        fitted[relation, is_referent] = fit_chance(queries.inputs[rows], is_right[rows], fitted[relation, is_referent])
    return fitted

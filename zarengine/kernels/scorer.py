"""The fused antecedent scorer: every candidate of every query is scored, and only the best one is kept.

For relation r, query i and candidate j, whose pair feature is f,

    score = weights[r] . relu(query[i] + candidate[j] + table[f]) + query_dot[i, r] . candidate_dot[j, r] + bias[f, r]

A node's row of `states` holds query, candidate, query_dot, candidate_dot, then per relation the scores of the options
that are not words, "none" first. The softmax covers those and the candidates. The reference is `score_options` in
zarengine.models.scoring, which training differentiates.
"""

from typing import NamedTuple

import numpy as np

from zarengine.kernels import _scorer
from zarengine.kernels.pairs import UNREACHABLE

ALIGNMENT = 16
"""The hidden and dot-product widths must be multiples of this."""


class Choices(NamedTuple):
    """Per query and relation, the best option other than "none"."""

    best: np.ndarray
    """A candidate's index, or negative for a referent."""
    best_probability: np.ndarray
    any_probability: np.ndarray
    """One minus the probability of "none"."""


class Scorer:
    """The scorer's weights, checked once."""

    def __init__(self, table: np.ndarray, weights: np.ndarray, bias: np.ndarray, dot: int, specials: int) -> None:
        relations, hidden = weights.shape
        fits = table.shape[1] == hidden and bias.shape == (len(table), relations) and len(table) <= UNREACHABLE
        if not fits or hidden % ALIGNMENT or dot % ALIGNMENT or specials < 1:
            raise ValueError("the scorer's weights do not fit together")
        table = _aligned(_with_all_rows(table))
        self._arguments = (table, weights, _with_all_rows(bias), dot, specials)
        self._width = 2 * hidden + relations * (2 * dot + specials)
        self.lanes = _scorer.WIDEST_LANES
        """Floats per vector: 16 (AVX-512), 8 (AVX2) or 4. It may be lowered."""

    def __call__(self, states: np.ndarray, pairs: np.ndarray, first: int, last: int) -> Choices:
        """Answer the queries `first:last`, given all nodes' states and their `pair_features`."""
        count = len(states)
        fits = states.shape[1] == self._width and pairs.shape == (count, count)
        if not fits or not 0 <= first <= last <= count:
            raise ValueError("the states, pairs and queries do not fit the scorer")
        return Choices(*_scorer.best_answers(states, pairs, *self._arguments, first, last, self.lanes))


def _with_all_rows(by_pair_feature: np.ndarray) -> np.ndarray:
    """Pad a table with zeros, so that it has a row for whatever byte a pair may have."""
    return np.pad(by_pair_feature, ((0, UNREACHABLE - len(by_pair_feature)), (0, 0)))


def _aligned(table: np.ndarray) -> np.ndarray:
    """Copy a table to the start of a cache line, since a vector that straddles two lines costs double."""
    room = np.empty(table.size + ALIGNMENT, np.float32)
    start = -room.ctypes.data // room.itemsize % ALIGNMENT
    aligned = room[start : start + table.size].reshape(table.shape)
    aligned[:] = table
    return aligned

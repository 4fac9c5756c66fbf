"""The scorer's pair network and its gradients, for training on a CPU.

    scores[window, i, j, r] = weights[r] . relu(query[window, i] + candidate[window, j] + table[pairs[window, i, j]])

No array of pairs x units is ever made, and unreachable pairs are skipped: their scores are 0. The reference is
`pair_network` in zarengine.models.scoring.
"""

import numpy as np
from numba import njit

from zarengine.kernels.pairs import UNREACHABLE

_ZERO = np.float32(0)


@njit(nogil=True, cache=True, fastmath=True)
def forward(
    query: np.ndarray, candidate: np.ndarray, table: np.ndarray, weights: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return the scores, as windows x queries x candidates x relations."""
    relations, hidden = weights.shape
    windows, queries, candidates = pairs.shape
    scores = np.zeros((windows, queries, candidates, relations), np.float32)
    units = np.empty(hidden, np.float32)
    for window, i, j in np.ndindex(pairs.shape):
        feature = pairs[window, i, j]
        if feature == UNREACHABLE:
            continue
        for h in range(hidden):
            units[h] = max(query[window, i, h] + candidate[window, j, h] + table[feature, h], _ZERO)
        for r in range(relations):
            total = _ZERO
            for h in range(hidden):
                total += weights[r, h] * units[h]
            scores[window, i, j, r] = total
    return scores


@njit(nogil=True, cache=True, fastmath=True)
def backward(
    query: np.ndarray,
    candidate: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    upstream: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradients by `query`, `candidate`, `table` and `weights`. `upstream` is that by the scores."""
    relations, hidden = weights.shape
    by_query = np.zeros_like(query)
    by_candidate = np.zeros_like(candidate)
    by_table = np.zeros_like(table)
    by_weights = np.zeros_like(weights)
    units = np.empty(hidden, np.float32)
    by_units = np.empty(hidden, np.float32)
    for window, i, j in np.ndindex(pairs.shape):
        feature = pairs[window, i, j]
        if feature == UNREACHABLE:
            continue
        for h in range(hidden):
            units[h] = max(query[window, i, h] + candidate[window, j, h] + table[feature, h], _ZERO)
            by_units[h] = 0
        for r in range(relations):
            slope = upstream[window, i, j, r]
            if slope != 0:
                for h in range(hidden):
                    by_units[h] += slope * weights[r, h]
                    by_weights[r, h] += slope * units[h]
        for h in range(hidden):
            passed = by_units[h] if units[h] > 0 else _ZERO
            by_query[window, i, h] += passed
            by_candidate[window, j, h] += passed
            by_table[feature, h] += passed
    return by_query, by_candidate, by_table, by_weights

"""How sure a score is, by resampling documents.

`counts` has a row of numbers per document, and a score is a function of their sums. For F1 the row is (right,
predicted, gold). SciPy's statistics take half a second to import, so each function imports its own.
"""

from collections.abc import Callable

import numpy as np

Score = Callable[[np.ndarray], np.ndarray]
"""From summed counts, along the last axis, to a score."""
_SAMPLES = 5000
_DRAWS_AT_ONCE = 1 << 20  # bounds memory on a large corpus


def f1(counts: np.ndarray) -> np.ndarray:
    """Return the F1, in percent, of (right, predicted, gold) along the last axis."""
    right, predicted, gold = np.moveaxis(counts, -1, 0)
    return 200 * right / np.maximum(predicted + gold, 1)


def _sums(counts: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Return the summed counts of each sample of documents, whose numbers lie along the last axis of `drawn`."""
    return np.stack([column.take(drawn).sum(-1) for column in counts.T], -1)


def interval(counts: np.ndarray, score: Score = f1) -> tuple[float, float]:
    """Return the bootstrap's 95% confidence interval of a score."""
    from scipy.stats import bootstrap

    if len(counts) < 2:  # every sample would be the same
        only = float(score(counts.sum(0)))
        return only, only
    result = bootstrap(
        (np.arange(len(counts)),),
        lambda drawn, axis: score(_sums(counts, drawn)),
        n_resamples=_SAMPLES,
        batch=1 + _DRAWS_AT_ONCE // len(counts),
        method="percentile",
        rng=0,
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def paired_test(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """Return the difference in F1 and its two-sided p-value, by swapping the systems' documents at random."""
    from scipy.stats import monte_carlo_test

    random = np.random.default_rng(0)

    def difference(swapped: np.ndarray) -> np.ndarray:
        moved = swapped @ (theirs - ours).astype(float)
        return f1(ours.sum(0) + moved) - f1(theirs.sum(0) - moved)

    as_they_are = np.zeros(len(ours))
    result = monte_carlo_test(
        as_they_are,
        lambda size: random.integers(2, size=size),
        lambda swapped, axis: abs(difference(swapped)),
        n_resamples=_SAMPLES,
        batch=1 + _DRAWS_AT_ONCE // len(ours),
        alternative="greater",
    )
    return float(difference(as_they_are)), float(result.pvalue)

"""How sure an F1 is, by resampling documents. Counts are rows (right, predicted, gold), one per document."""

import numpy as np

_SAMPLES = 5000


def _f1(counts: np.ndarray) -> np.ndarray:
    return 200 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)


def interval(counts: np.ndarray) -> tuple[float, float]:
    """Return the bootstrap's 95% confidence interval."""
    random, size = np.random.default_rng(0), len(counts)
    samples = [np.bincount(random.integers(size, size=size), minlength=size) @ counts for _ in range(_SAMPLES)]
    low, high = np.percentile(_f1(np.array(samples)), [2.5, 97.5])
    return float(low), float(high)


def paired_test(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """Return the difference in F1 and its two-sided p-value, by swapping the systems' documents at random."""
    random, first, second = np.random.default_rng(0), ours.sum(0), theirs.sum(0)
    moved = np.array([(random.random(len(ours)) < 0.5) @ (theirs - ours) for _ in range(_SAMPLES)])
    difference, by_chance = float(_f1(first) - _f1(second)), _f1(first + moved) - _f1(second - moved)
    return difference, float(((abs(by_chance) >= abs(difference) - 1e-9).sum() + 1) / (_SAMPLES + 1))

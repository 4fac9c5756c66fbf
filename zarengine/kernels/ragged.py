"""Lists of lists, kept flat: list i is `values[bounds[i]:bounds[i + 1]]`."""

import numpy as np
from numpy.typing import ArrayLike

from zarengine.kernels import _ragged


def bounds_of(lengths: ArrayLike) -> np.ndarray:
    """Return the bounds of lists with these lengths."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(bounds: np.ndarray) -> np.ndarray:
    """Return the list that each value belongs to."""
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return all the ranges `start:end`, one after another."""
    bounds = bounds_of(ends - starts)
    return np.repeat(starts - bounds[:-1], ends - starts) + np.arange(bounds[-1])


def gather(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return `values[ranges(starts, ends)]`, which is its reference, without building the indexes."""
    if len(starts) and (starts.min() < 0 or ends.max() > len(values) or (starts > ends).any()):
        raise IndexError("a range lies outside the values")
    bounds, size = bounds_of(ends - starts), np.int64(values.itemsize)
    gathered = np.empty(bounds[-1], values.dtype)
    _ragged.copy_ranges(values.view(np.uint8), starts * size, bounds * size, gathered.view(np.uint8))
    return gathered


def roots(parents: np.ndarray) -> np.ndarray:
    """Return where each chain of links ends. A root links to itself, and there are no other cycles."""
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return parents


def run_starts(continues: np.ndarray) -> np.ndarray:
    """Return where each position's run starts, given which positions continue the run of the one before."""
    return np.maximum.accumulate(np.where(continues, 0, np.arange(len(continues), dtype=np.int32)))


def run_ends(continues: np.ndarray) -> np.ndarray:
    """Return the last position of each position's run, like `run_starts`."""
    return len(continues) - 1 - run_starts(np.roll(continues, -1)[::-1])[::-1]

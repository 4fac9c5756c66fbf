"""Lists of lists, kept flat: list i is `values[bounds[i]:bounds[i + 1]]`."""

from collections.abc import Sequence
from math import prod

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


class Chunks:
    """Contiguous arrays of one type, such as mapped files, read as if they were joined along their first axis."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self._arrays = [np.ascontiguousarray(array, arrays[0].dtype) for array in arrays]
        self._addresses = np.array([array.ctypes.data for array in self._arrays], np.int64)
        self.bounds = bounds_of([len(array) for array in arrays])

    def gather(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return `joined[ranges(starts, ends)]`. No range may cross from one array into another."""
        chunk = np.searchsorted(self.bounds[1:-1], starts, "right")
        if ((starts < 0) | (starts > ends) | (ends > self.bounds[chunk + 1])).any():
            raise IndexError("a range lies outside its array")
        row_shape = self._arrays[0].shape[1:]
        bounds = bounds_of(ends - starts)
        gathered = np.empty((bounds[-1], *row_shape), self._arrays[0].dtype)
        row_bytes = gathered.itemsize * prod(row_shape)
        addresses = self._addresses[chunk] + (starts - self.bounds[chunk]) * row_bytes
        _ragged.copy_from(addresses, bounds * row_bytes, gathered.reshape(-1).view(np.uint8))
        return gathered


def gather(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return `values[ranges(starts, ends)]` without building the indexes."""
    return Chunks([values]).gather(starts, ends)


def pad(arrays: Sequence[np.ndarray], value: int = 0, multiple: int = 1) -> np.ndarray:
    """Stack arrays, padding every axis to its longest, and the first on to a `multiple`."""
    length, *other_axes = np.max([array.shape for array in arrays], 0)
    length += -length % multiple
    padded = np.full((len(arrays), length, *other_axes), value, arrays[0].dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return padded


def roots(parents: np.ndarray) -> np.ndarray:
    """Return where each chain of links ends. A root links to itself, and there are no other cycles."""
    while True:
        grandparents = parents[parents]
        if np.array_equal(grandparents, parents):
            return parents
        parents = grandparents


def run_starts(continues: np.ndarray) -> np.ndarray:
    """Return where each position's run starts, given which positions continue the run of the one before."""
    return np.maximum.accumulate(np.where(continues, 0, np.arange(len(continues), dtype=np.int32)))


def run_ends(continues: np.ndarray) -> np.ndarray:
    """Return the last position of each position's run, given which positions continue the run of the one before."""
    continues_backwards = np.roll(continues, -1)[::-1]
    return len(continues) - 1 - run_starts(continues_backwards)[::-1]

"""Two ways to store int8 weights in fewer bits. Opening a model folder undoes both.

Word embeddings can be *packed* at two bits a value, so that a small model keeps its whole vocabulary. Each row is
scaled, and each run of four values is replaced by the nearest of 256. Training sees the rounded rows from its start,
so the rest of the model adapts to them. Matrices that were rounded to few levels can be *compressed*, without loss.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

CODES, BOOK = ":codes", ":book"
"""A packed matrix is stored under its name plus these."""
_ZSTD, _SHAPE = ":zstd", ":shape"
_RUN, _CODES, _SAMPLE, _ROUNDS = 4, 256, 60_000, 20


class Packed(NamedTuple):
    """An int8 matrix as indexes into a book of short vectors, and its rows' scales."""

    codes: np.ndarray
    book: np.ndarray
    scale: np.ndarray


def unpack(codes: np.ndarray, book: np.ndarray) -> np.ndarray:
    """Return the int8 matrix."""
    return book.take(codes, 0).reshape(len(codes), -1)


def pack(rows: np.ndarray) -> Packed:
    """Round a matrix by k-means. Each row keeps its length."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    runs, random = (rows / lengths.clip(min=1e-12)).reshape(-1, _RUN), np.random.default_rng(0)
    sample = runs[random.integers(len(runs), size=_SAMPLE)]
    book = sample[:_CODES].copy()

    def nearest(points: np.ndarray) -> np.ndarray:
        parts = np.array_split(points, len(points) // 2048 + 1)
        return np.concatenate([(part @ book.T - (book**2).sum(1) / 2).argmax(1) for part in parts])

    for _ in range(_ROUNDS):
        np.add.at(sums := book.copy(), chosen := nearest(sample), sample)
        book = sums / (1 + np.bincount(chosen, minlength=_CODES).astype(np.float32))[:, None]
    codes, whole = nearest(runs).astype(np.uint8).reshape(len(rows), -1), (book * 127 / abs(book).max()).round()
    scale = lengths / np.linalg.norm(unpack(codes, whole), axis=1, keepdims=True).clip(min=1)
    return Packed(codes, whole.astype(np.int8), scale.astype(np.float32))


def compress(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the tensors with each int8 one as a Zstandard frame and a shape."""
    stored = {name: array for name, array in tensors.items() if array.dtype != np.int8}
    for name in tensors.keys() - stored.keys():
        stored[name + _ZSTD] = np.frombuffer(
            pa.Codec("zstd", 1).compress(tensors[name].view(np.uint8).ravel()), np.uint8
        )
        stored[name + _SHAPE] = np.array(tensors[name].shape)
    return stored


def expand(tensors: dict[str, np.ndarray]) -> None:
    """Replace what is compressed or packed by int8 matrices."""
    for name in [key.removesuffix(_ZSTD) for key in tensors if key.endswith(_ZSTD)]:
        shape = tensors.pop(name + _SHAPE)
        values = pa.decompress(tensors.pop(name + _ZSTD), int(shape.prod()), "zstd")
        tensors[name] = np.frombuffer(values, np.int8).reshape(shape)
    for name in [key.removesuffix(CODES) for key in tensors if key.endswith(CODES)]:
        tensors[name] = unpack(tensors.pop(name + CODES), tensors.pop(name + BOOK))

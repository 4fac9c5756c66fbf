"""Two ways to store int8 weights in fewer bits. Opening a model folder undoes both.

Word embeddings can be *packed* at two bits a value, so that a small model keeps its whole vocabulary. Each row is
scaled, and each run of four values is replaced by the nearest of 256. Training sees the rounded rows from its start,
so the rest of the model adapts to them. Matrices that were rounded to few levels can be *compressed*, without loss.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pyarrow as pa

# A packed or compressed matrix is stored in two parts, under its name plus these.
CODES = ":codes"
BOOK = ":book"
_ZSTD = ":zstd"
_SHAPE = ":shape"

_RUN = 4  # values that share a code
_BOOK_SIZE = 256
_SAMPLE = 60_000  # runs, from which the book is learnt
_ROUNDS = 20  # of k-means


class Packed(NamedTuple):
    """An int8 matrix as indexes into a book of short vectors, and its rows' scales."""

    codes: np.ndarray
    book: np.ndarray
    scale: np.ndarray


def unpack(codes: np.ndarray, book: np.ndarray) -> np.ndarray:
    """Return the int8 matrix that some codes stand for."""
    return book.take(codes, 0).reshape(len(codes), -1)


def pack(rows: np.ndarray) -> Packed:
    """Round a matrix by k-means. Each row keeps its length."""
    from scipy.cluster.vq import kmeans2, vq  # opening a model needs this module, and must not wait for SciPy

    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    runs = (rows / lengths.clip(min=1e-12)).reshape(-1, _RUN)
    sample = runs[np.random.default_rng(0).integers(len(runs), size=_SAMPLE)]
    book = sample[:_BOOK_SIZE]
    with warnings.catch_warnings(action="ignore"):  # a small matrix leaves some codes unused
        for _ in range(_ROUNDS):
            # Each centre counts as a member of its own cluster, which steadies the small ones.
            book, _ = kmeans2(np.concatenate([book, sample]), book, iter=1, minit="matrix")
    nearest, _ = vq(runs, book)
    codes = nearest.astype(np.uint8).reshape(len(rows), -1)
    book = (book * 127 / abs(book).max()).round()
    scale = lengths / np.linalg.norm(unpack(codes, book), axis=1, keepdims=True).clip(min=1)
    return Packed(codes, book.astype(np.int8), scale.astype(np.float32))


def compress(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the tensors with each int8 one as a Zstandard frame and a shape."""
    codec = pa.Codec("zstd", compression_level=1)
    stored = {}
    for name, array in tensors.items():
        if array.dtype == np.int8:
            frame = codec.compress(array.view(np.uint8).ravel())
            stored[name + _ZSTD] = np.frombuffer(frame, np.uint8)
            stored[name + _SHAPE] = np.array(array.shape)
        else:
            stored[name] = array
    return stored


def expand(tensors: dict[str, np.ndarray]) -> None:
    """Replace, in place, the tensors that are compressed or packed by int8 matrices."""
    for name in _names_with(_ZSTD, tensors):
        shape = tensors.pop(name + _SHAPE)
        values = pa.decompress(tensors.pop(name + _ZSTD), int(shape.prod()), "zstd")
        tensors[name] = np.frombuffer(values, np.int8).reshape(shape)
    for name in _names_with(CODES, tensors):
        tensors[name] = unpack(tensors.pop(name + CODES), tensors.pop(name + BOOK))


def _names_with(ending: str, tensors: dict[str, np.ndarray]) -> list[str]:
    return [key.removesuffix(ending) for key in tensors if key.endswith(ending)]

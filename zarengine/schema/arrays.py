"""Arrow arrays straight from buffers. `pyarrow.array` would import pandas where it is installed, at 0.3 s a run."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def _validity(valid: np.ndarray | None) -> pa.Buffer | None:
    return None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))


def numbers(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Return a numeric array that is null where it is not `valid`."""
    buffers = [_validity(valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def booleans(values: np.ndarray, valid: np.ndarray) -> pa.Array:
    """Return a boolean array that is null where it is not `valid`."""
    bits = pa.py_buffer(np.packbits(values, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(values), [_validity(valid), bits])


def rows(matrix: np.ndarray) -> pa.Array:
    """Return a matrix's rows as lists of int32, of one size."""
    values = numbers(matrix.astype(np.int32).reshape(-1))
    return pa.Array.from_buffers(pa.list_(pa.int32(), matrix.shape[1]), len(matrix), [None], children=[values])


def packed_strings(data: np.ndarray | bytes, lengths: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Return the strings whose UTF-8 bytes follow each other in `data`."""
    bounds = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=bounds[1:])
    buffers = [_validity(valid), pa.py_buffer(bounds), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(lengths), buffers)


def strings(values: Sequence[str | None]) -> pa.Array:
    """Return a string array. A lone surrogate, which UTF-8 cannot hold, is written as its escape."""
    encoded = [(value or "").encode(errors="backslashreplace") for value in values]
    valid = np.array([value is not None for value in values], bool)
    return packed_strings(b"".join(encoded), np.fromiter(map(len, encoded), np.int32), valid)


def lists(values: pa.Array, bounds: np.ndarray) -> pa.Array:
    """Return the lists `values[bounds[i]:bounds[i + 1]]`."""
    offsets = pa.py_buffer(bounds.astype(np.int32))
    return pa.Array.from_buffers(pa.list_(values.type), len(bounds) - 1, [None, offsets], children=[values])


def empty_lists(kind: pa.DataType, count: int) -> pa.Array:
    """Return so many empty lists of a type."""
    return lists(pa.nulls(0, kind), np.zeros(count + 1))


def structs(kind: pa.StructType, *leading: pa.Array, **named: pa.Array) -> pa.Array:
    """Return a struct array. `leading` are the type's first fields; one that is not given is null, or an empty list."""
    fields = dict(zip(kind.names, leading, strict=False)) | named
    length = len(next(iter(fields.values())))
    children = [fields[field.name] if field.name in fields else _blank(field.type, length) for field in kind]
    return pa.Array.from_buffers(kind, length, [None], children=children)


def _blank(kind: pa.DataType, count: int) -> pa.Array:
    return empty_lists(kind.value_type, count) if pa.types.is_list(kind) else pa.nulls(count, kind)


def view(array: pa.Array) -> np.ndarray:
    """Return the values of a numeric array that has no nulls, without copying."""
    return np.from_dlpack(array)

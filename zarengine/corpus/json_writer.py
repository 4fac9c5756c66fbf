"""Arrow batches as JSON Lines, made column by column with no Python object per value."""

import base64
import json
import math
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zarengine.schema.arrays import lists, strings, view
from zarengine.schema.records import JSON
from zarengine.schema.results import OWN_LISTS

# The last three are valid in JSON, but many readers take them for line ends.
_ESCAPES = {
    character: json.dumps(character)[1:-1] for character in ["\\", '"', *map(chr, range(32)), *"\x85\u2028\u2029"]
}
_SLICE = 20_000  # list items made at a time, which bounds memory on a huge document


def _text(value: str) -> pa.Scalar:
    return strings([value])[0]


def _join(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(_text(piece) if isinstance(piece, str) else piece for piece in (*pieces, "")))


def _escape(array: pa.Array) -> pa.Array:
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    present = np.bincount(data[(data < 0x23) | (data == 0x5C) | (data == 0xC2) | (data == 0xE2)], minlength=256)
    for character, escape in _ESCAPES.items():
        if present[character.encode()[0]]:
            array = pc.replace_substring(array, character, escape)
    return array


def _own_json(array: pa.Array) -> pa.Array:
    """Return the JSON of each value of one of our own columns, in which only strings and numbers can be null."""
    if pa.types.is_struct(array.type):
        pieces: list[pa.Array | str] = []
        for field, values in zip(array.type, array.flatten(), strict=True):
            pieces += [f'{"," if pieces else "{"}"{field.name}":', _own_json(values)]
        return _join(*pieces, "}")
    if pa.types.is_list(array.type):
        bounds = view(array.offsets)
        return _join("[", pc.binary_join(lists(_own_json(array.flatten()), bounds - bounds[0]), _text(",")), "]")
    written = _join('"', _escape(array), '"') if array.type == pa.string() else array.cast(pa.string())
    return pc.coalesce(written, _text("null")) if written.null_count else written


def _plain(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(array: pa.Array) -> pa.Array:
    """Return the JSON text of each value of a user's column. Times are in ISO 8601, bytes in base64, NaN is null."""
    if array.type == JSON:
        return array.storage
    values = _finite(array.to_pylist())
    return strings([json.dumps(value, ensure_ascii=False, default=_plain) for value in values])


def write_json_lines(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write a line per row, and pass each batch on at once."""
    for batch in batches:
        stream.writelines(json_lines(batch))
        stream.flush()


def json_lines(batch: pa.RecordBatch) -> Iterator[memoryview | bytes]:
    """Yield the bytes of a line per row. A field that a record did not have is left out of its line."""
    if max((len(column.flatten()) for column in batch.columns if _is_own_list(column)), default=0) <= _SLICE:
        yield _data(_join(*(_member(batch, at) for at in range(batch.num_columns)), "}\n"))
    elif len(batch) > 1:
        yield from json_lines(batch.slice(0, len(batch) // 2))
        yield from json_lines(batch.slice(len(batch) // 2))
    else:
        for at, column in enumerate(batch.columns):
            if not _is_own_list(column):
                yield _data(_member(batch, at))
                continue
            items = column.flatten()
            yield f"{_key(batch, at)}[".encode()
            for start in range(0, len(items), _SLICE):
                yield _data(_join(",", _own_json(items.slice(start, _SLICE))))[start == 0 :]
            yield b"]"
        yield b"}\n"


def _is_own_list(column: pa.Array) -> bool:
    return pa.types.is_list(column.type) and column.type in OWN_LISTS and not column.null_count


def _key(batch: pa.RecordBatch, at: int) -> str:
    return f"{',' if at else '{'}{json.dumps(batch.schema.names[at], ensure_ascii=False)}:"


def _member(batch: pa.RecordBatch, at: int) -> pa.Array:
    column = batch.column(at)
    written = _own_json(column) if column.type == pa.string() or _is_own_list(column) else as_json(column)
    return pc.coalesce(_join(_key(batch, at), written), _text(""))


def _data(array: pa.Array) -> memoryview:
    bounds = np.frombuffer(array.buffers()[1], np.int32)
    return memoryview(array.buffers()[2] or b"")[bounds[array.offset] : bounds[array.offset + len(array)]]

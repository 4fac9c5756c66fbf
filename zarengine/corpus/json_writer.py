"""Writes Arrow batches as JSON, made column by column with no Python object for the values of our own columns."""

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zarengine.schema.arrays import lists, strings, view
from zarengine.schema.records import JSON
from zarengine.schema.results import OWN_LISTS

# The last three are valid in JSON, but many readers take them for line ends.
_ESCAPED = ["\\", '"', *map(chr, range(32)), "\x85", "\u2028", "\u2029"]
_ESCAPES = {character: json.dumps(character)[1:-1] for character in _ESCAPED}
_TERMINAL_CONTROLS = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")  # those that JSON allows
_STRING_OR_NOT_FINITE = re.compile(r'"(?:[^"\\]++|\\.)*+"|NaN|Infinity')
_VALID_JSON = {"NaN": "null", "Infinity": "1e999"}
_SLICE = 20_000  # list items made at a time, which bounds memory on a huge document


def write_json_lines(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write a line per row, and pass each batch on at once."""
    on_terminal = stream.isatty()
    for batch in batches:
        for piece in _rows(batch, "\n"):
            stream.write(_for_terminal(piece) if on_terminal else piece)
        stream.flush()


def write_json_array(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write one array, with a line per row."""
    stream.write(b"[\n")
    held = None  # the last piece, which ends with a comma that no row may follow
    for batch in filter(len, batches):
        for piece in _rows(batch, ",\n"):
            stream.write(held or b"")
            held = piece
    stream.write(b"]\n" if held is None else bytes(held).removesuffix(b",\n") + b"\n]\n")


def as_json(array: pa.Array) -> pa.Array:
    """Return the JSON text of each value of a user's column. Times are in ISO 8601, bytes in base64, NaN is null."""
    if array.type == JSON:
        return _made_valid(array.storage)
    try:
        values = _finite(array.to_pylist())
    except (ValueError, OverflowError):
        if not pa.types.is_temporal(array.type):
            raise
        # Python's times have neither nanoseconds nor years past 9999.
        values = pc.replace_substring(array.cast(pa.string()), " ", "T").to_pylist()
    return strings([json.dumps(value, ensure_ascii=False, default=_as_string) for value in values])


def _made_valid(texts: pa.Array) -> pa.Array:
    """Python writes NaN, and reads 1e999 as Infinity, and JSON has neither word."""
    data = bytes(_data(texts))
    if b"NaN" not in data and b"Infinity" not in data:
        return texts

    def replacement(match: re.Match[str]) -> str:
        return _VALID_JSON.get(match[0], match[0])

    return strings([text and _STRING_OR_NOT_FINITE.sub(replacement, text) for text in texts.to_pylist()])


def _as_string(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _for_terminal(piece: memoryview | bytes) -> bytes:
    return _TERMINAL_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", bytes(piece).decode()).encode()


def _rows(batch: pa.RecordBatch, ending: str) -> Iterator[memoryview | bytes]:
    """Yield the bytes of an object per row, each with the `ending`. A field that a record did not have is left out."""
    names = [json.dumps(name, ensure_ascii=False) for name in batch.schema.names]
    keys = [f",{name}:" if at else f"{{{name}:" for at, name in enumerate(names)]
    columns = batch.columns
    if all(len(column.flatten()) <= _SLICE for column in columns if _is_own_list(column)):
        yield _data(_join(*map(_member, keys, columns), "}" + ending))
    elif len(batch) > 1:
        yield from _rows(batch.slice(0, len(batch) // 2), ending)
        yield from _rows(batch.slice(len(batch) // 2), ending)
    else:
        for key, column in zip(keys, columns, strict=True):
            yield from _long_member(key, column) if _is_own_list(column) else [_data(_member(key, column))]
        yield f"}}{ending}".encode()


def _member(key: str, column: pa.Array) -> pa.Array:
    """Return each row's key and value, or nothing for a row that lacks the field."""
    values = _own_json(column) if column.type == pa.string() or _is_own_list(column) else as_json(column)
    return pc.coalesce(_join(key, values), _scalar(""))


def _long_member(key: str, column: pa.Array) -> Iterator[memoryview | bytes]:
    """Yield the key and the list of a column that has one row, a slice of the list at a time."""
    items = column.flatten()
    yield f"{key}[".encode()
    for start in range(0, len(items), _SLICE):
        with_commas = _data(_join(",", _own_json(items.slice(start, _SLICE))))
        yield with_commas if start else with_commas[1:]
    yield b"]"


def _is_own_list(column: pa.Array) -> bool:
    return pa.types.is_list(column.type) and column.type in OWN_LISTS and not column.null_count


def _own_json(array: pa.Array) -> pa.Array:
    """Return the JSON of each value of one of our own columns, in which structs are never null."""
    if pa.types.is_struct(array.type):
        pieces: list[pa.Array | str] = []
        for field, values in zip(array.type, array.flatten(), strict=True):
            opening = "," if pieces else "{"
            pieces += [f'{opening}"{field.name}":', _own_json(values)]
        return _join(*pieces, "}")
    if pa.types.is_list(array.type):
        bounds = view(array.offsets)
        items = lists(_own_json(array.flatten()), bounds - bounds[0])
        return _join("[", pc.binary_join(items, _scalar(",")), "]")
    written = _join('"', _escape(array), '"') if array.type == pa.string() else array.cast(pa.string())
    return pc.coalesce(written, _scalar("null")) if written.null_count else written


def _escape(array: pa.Array) -> pa.Array:
    """Escape strings for JSON, with a pass for only those characters whose first byte occurs."""
    data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
    suspects = data[(data <= ord('"')) | (data == ord("\\")) | (data == 0xC2) | (data == 0xE2)]
    counts = np.bincount(suspects, minlength=256)
    for character, escape in _ESCAPES.items():
        if counts[character.encode()[0]]:
            array = pc.replace_substring(array, character, escape)
    return array


def _scalar(value: str) -> pa.Scalar:
    return strings([value])[0]


def _join(*pieces: pa.Array | str) -> pa.Array:
    """Concatenate arrays of strings, and constant strings, row by row."""
    arguments = [_scalar(piece) if isinstance(piece, str) else piece for piece in pieces]
    return pc.binary_join_element_wise(*arguments, _scalar(""))


def _data(array: pa.Array) -> memoryview:
    """Return the bytes of all the strings of an array, one after another."""
    _, offsets, data = array.buffers()
    if not len(array) or not data:
        return memoryview(b"")
    bounds = np.frombuffer(offsets, np.int32, array.offset + len(array) + 1)
    return memoryview(data)[bounds[array.offset] : bounds[-1]]

"""One type for each of the user's columns, where batches or shards disagree.

A field from JSON gets the Arrow type that holds all its values. Where there is none, as for a field that is a number
in one record and a string in the next, the column holds each value's JSON text.
"""

import json
from collections.abc import Iterable

import pyarrow as pa

from zarengine.corpus.json_writer import as_json
from zarengine.schema.errors import ZarError
from zarengine.schema.records import JSON

MOST_COLUMNS = 16_384
"""In one table, as in Excel. A table has a cell for every row and column, however few of them are filled."""
_MOST_KEYS = 256  # past this, an object's keys are taken to be data, which should not become a column each
_DEEPEST = 16  # levels of nesting; Parquet's and Arrow's readers refuse a file at about 50
_UNFIT = (pa.ArrowException, OverflowError, UnicodeError, RecursionError)
Path = tuple[str, ...]


def python_values(column: pa.Array) -> list:
    """Return a column's values, whether it has a type of its own or holds JSON."""
    if column.type != JSON:
        return column.to_pylist()
    return json.loads(f"[{','.join(text or 'null' for text in column.storage.to_pylist())}]")


def natural_schema(batch: pa.RecordBatch) -> pa.Schema:
    """Return the types that one batch calls for."""
    return pa.schema(zip(batch.schema.names, map(_natural_type, batch.columns), strict=True), batch.schema.metadata)


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return all the columns, each with a type that holds what the schemas give it."""
    types: dict[str, pa.DataType] = {}
    metadata = None
    for schema in schemas:
        metadata = schema.metadata
        for field in schema:
            types[field.name] = _common_type(types.get(field.name, field.type), field.type)
    require_few_columns(len(types))
    return pa.schema(types.items(), metadata)


def require_few_columns(count: int) -> None:
    """Refuse a table with more than MOST_COLUMNS."""
    if count > MOST_COLUMNS:
        raise ZarError(f"The records have over {MOST_COLUMNS:,} different fields, too many for a table. Write .jsonl.")


def fitting_schema(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Schema:
    """Give the JSON type to each column whose values do not fit after all, as a huge integer does not fit a float."""
    types = dict(zip(schema.names, schema.types, strict=True))
    for batch in batches:
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            try:
                if types[name] != JSON:
                    _convert(column, types[name])
            except _UNFIT:
                types[name] = JSON
    return pa.schema(types.items(), schema.metadata)


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return a batch with exactly the schema's columns and types."""
    present = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = [
        _convert(present[field.name], field.type) if field.name in present else pa.nulls(len(batch), field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def shallow(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Return a batch in which each column that is nested too deeply to be stored holds JSON instead."""
    deep = {field.name for field in batch.schema if field.type.num_fields and _is_deep(field.type)}
    if not deep:
        return batch
    fields = [field.with_type(JSON) if field.name in deep else field for field in batch.schema]
    return conform(batch, pa.schema(fields, batch.schema.metadata))


def _convert(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == JSON:
        return JSON.wrap_array(as_json(column))
    if column.type == kind:
        return column
    return pa.array(python_values(column), kind) if column.type == JSON else column.cast(kind)


def _natural_type(column: pa.Array) -> pa.DataType:
    if column.type != JSON:
        return column.type
    try:
        values = python_values(column)
        typed = pa.array(values)
    except _UNFIT:
        return JSON
    if pa.types.is_string(typed.type):
        return typed.type
    # Arrow would take true for 1 among numbers.
    is_faithful = _is_storable(typed.type) and _count_booleans(values) == _count_booleans(typed.to_pylist())
    return typed.type if is_faithful else JSON


def _count_booleans(value: object) -> int:
    if isinstance(value, dict):
        return sum(map(_count_booleans, value.values()))
    if isinstance(value, list):
        return sum(map(_count_booleans, value))
    return isinstance(value, bool)


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second:
        return first
    try:
        pair = [pa.schema([("", first)]), pa.schema([("", second)])]
        common = pa.unify_schemas(pair, promote_options="permissive").types[0]
    except _UNFIT:
        return JSON
    # Arrow would round a decimal to a float where the two meet.
    keeps_decimals = _decimal_paths(first) | _decimal_paths(second) <= _decimal_paths(common)
    return common if keeps_decimals and _is_storable(common) else JSON


def _parts(kind: pa.DataType) -> list[tuple[Path, pa.DataType]]:
    """Return a type and all the types inside it, each with the names that lead to it. A list's items have none."""
    parts: list[tuple[Path, pa.DataType]] = [((), kind)]
    for path, part in parts:  # which grows meanwhile
        for field in map(part.field, range(part.num_fields)):
            parts.append(((*path, field.name if pa.types.is_struct(part) else ""), field.type))
    return parts


def _decimal_paths(kind: pa.DataType) -> set[Path]:
    return {path for path, part in _parts(kind) if pa.types.is_decimal(part)}


def _is_deep(kind: pa.DataType) -> bool:
    return any(len(path) > _DEEPEST for path, _ in _parts(kind))


def _is_storable(kind: pa.DataType) -> bool:
    """Say whether a type makes a good column of Parquet, which has no empty struct."""
    parts = [part for _, part in _parts(kind)]
    return len(parts) - 1 <= _MOST_KEYS and pa.struct([]) not in parts and not _is_deep(kind)

"""One type for each of the user's columns, where batches or shards disagree.

A field from JSON gets the Arrow type that holds all its values. Where there is none, as for a field that is a number
in one record and a string in the next, the column holds each value's JSON text.
"""

import json
from collections.abc import Iterable

import pyarrow as pa

from zarengine.corpus.json_writer import as_json
from zarengine.schema.records import JSON

_MOST_KEYS = 256
_UNFIT = (pa.ArrowException, OverflowError, UnicodeError)


def python_values(column: pa.Array) -> list:
    """Return a column's values, whether it has a type of its own or holds JSON."""
    if column.type != JSON:
        return column.to_pylist()
    return json.loads(f"[{','.join(text or 'null' for text in column.storage.to_pylist())}]")


def _natural_type(column: pa.Array) -> pa.DataType:
    if column.type != JSON:
        return column.type
    try:
        values = python_values(column)
        typed = pa.array(values)
    except _UNFIT:
        return JSON
    # Arrow would take true for 1 among numbers.
    kept = pa.types.is_string(typed.type) or _booleans(values) == _booleans(typed.to_pylist())
    return _storable(typed.type) if kept else JSON


def _booleans(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, bool) + sum(map(_booleans, inner))


def _storable(kind: pa.DataType) -> pa.DataType:
    """Parquet has no empty struct, and an object whose keys are data would become a column for each."""
    return JSON if "struct<>" in str(kind) or str(kind).count(": ") > _MOST_KEYS else kind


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
            if (known := types.setdefault(field.name, field.type)) != field.type:
                pair = [pa.schema([("", kind)]) for kind in (known, field.type)]
                try:
                    types[field.name] = _storable(pa.unify_schemas(pair, promote_options="permissive").types[0])
                except _UNFIT:
                    types[field.name] = JSON
    return pa.schema(types.items(), metadata)


def fitting_schema(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Schema:
    """Give the JSON type to each column whose values do not fit after all, as a huge integer does not fit a float."""
    types = dict(zip(schema.names, schema.types, strict=True))
    for batch in batches:
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            try:
                _convert(column, types[name])
            except _UNFIT:
                types[name] = JSON
    return pa.schema(types.items(), schema.metadata)


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return a batch with exactly the schema's columns and types."""
    present = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = [_convert(present[f.name], f.type) if f.name in present else pa.nulls(len(batch), f.type) for f in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _convert(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if kind == JSON:
        return JSON.wrap_array(as_json(column))
    return pa.array(python_values(column), kind) if column.type == JSON else column.cast(kind)

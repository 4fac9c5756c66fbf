"""Results as flat tables, whether they are documents, a table or saved files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zarengine.corpus.batching import batched
from zarengine.corpus.result_files import read_results
from zarengine.schema.checking import located
from zarengine.schema.errors import ZarError
from zarengine.schema.results import RESULTS

Results: TypeAlias = pa.Table | str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Any]
_PATHS = {
    "arguments": ("predicates", "arguments"),
    "bridges": ("bridges",),
    "mentions": ("clusters", "mentions"),
    "sentences": ("sentences",),
    "words": ("words",),
}


def checked_rows(results: Results) -> Iterator[dict[str, Any]]:
    """Yield copies of rows, with all of our fields beside their own."""
    if isinstance(results, str | os.PathLike):
        results = read_results(os.fspath(results), ("predicates", "bridges", "clusters", "words"))
    elif isinstance(results, pa.Table):
        results = (row for batch in results.to_batches(256) for row in batch.to_pylist())
    for number, row in enumerate([results] if isinstance(results, Mapping) else results, 1):
        try:
            found = dict.fromkeys(RESULTS.names) | dict(row) | located(row)
        except ValueError as error:
            raise ZarError(f"Row {number} is not a result ({error}). Correct it.") from error
        yield found | {"id": str(number if found["id"] is None else found["id"])}


def _flat(batch: pa.RecordBatch, path: Sequence[str]) -> pa.RecordBatch:
    columns, inner = {"id": batch["id"]}, batch[path[0]]
    for name, following in zip(path, [*path[1:], None], strict=True):
        inner = inner.take(np.arange(len(inner)))  # parent indexes count from the start of the buffer
        parents, items = pc.list_parent_indices(inner), inner.flatten()
        columns = {key: column.take(parents) for key, column in columns.items()}
        prefix = f"{name.removesuffix('s')}_" if following else ""
        if following:
            columns[name.removesuffix("s")] = pa.array(np.arange(len(items)) - np.asarray(inner.offsets)[parents])
        for field, values in zip(items.type, items.flatten(), strict=True):
            if field.name == following:
                inner = values
            elif pa.types.is_struct(field.type):
                columns |= {
                    f"{field.name}_{f.name}": part for f, part in zip(field.type, values.flatten(), strict=True)
                }
            elif field.name != "parts":  # a list of spans has no place in a flat table
                columns[prefix + field.name] = values
    return pa.record_batch(columns)


def flat_batches(results: Results, kind: str) -> Iterator[pa.RecordBatch]:
    """Yield at least one batch of `flatten`'s table."""
    if kind not in _PATHS:
        raise ZarError(f"There is no table of {kind}. Give one of {', '.join(_PATHS)}.")
    schema = pa.schema([RESULTS.field("id"), RESULTS.field(_PATHS[kind][0])])
    yield _flat(pa.RecordBatch.from_pylist([], schema), _PATHS[kind])
    if isinstance(results, pa.Table) and set(schema) <= set(results.schema):
        batches = iter(results.select(schema.names).to_batches())
    else:
        groups = batched(checked_rows(results), lambda row: len(row["text"] or ""))
        batches = (pa.RecordBatch.from_pylist(rows, schema) for rows in groups)
    yield from (_flat(batch, _PATHS[kind]) for batch in batches)


def flatten(results: Results, kind: str = "arguments") -> pa.Table:
    """Return a row per argument, or per one of the bridges, mentions, sentences or words, with its document's id."""
    return pa.Table.from_batches(list(flat_batches(results, kind)))

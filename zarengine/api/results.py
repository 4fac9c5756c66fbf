"""What can be made of results, whether they are documents, a table or saved files: flat tables and the page."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zarengine.corpus.batching import batched
from zarengine.corpus.chains import is_conll, read_chains
from zarengine.corpus.results import read_results
from zarengine.evaluate.corpora import read_labelled
from zarengine.evaluate.marking import mark_arguments, mark_mentions
from zarengine.schema.errors import ZarError
from zarengine.schema.results import RESULTS
from zarengine.text.corrected import located
from zarengine.view.page import make_page

Results = pa.Table | str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Any]
_PATHS = {
    "arguments": ("predicates", "arguments"),
    "bridges": ("bridges",),
    "mentions": ("clusters", "mentions"),
    "sentences": ("sentences",),
    "words": ("words",),
}
_MOST_CHARACTERS = 5_000_000  # on one page, which then has about 100 MB


def checked_rows(results: Results) -> Iterator[dict[str, Any]]:
    """Yield copies of rows, with all of our fields."""
    if isinstance(results, str | os.PathLike):
        results = read_results(os.fspath(results), ("predicates", "bridges", "clusters", "words"))
    elif isinstance(results, pa.Table):
        results = (row for batch in results.to_batches(256) for row in batch.to_pylist())
    for number, row in enumerate([results] if isinstance(results, Mapping) else results, 1):
        try:
            found = {name: row.get(name) for name in RESULTS.names} | located(row)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ZarError(f"Row {number} is not a result ({error!r:.200}). Correct it.") from error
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
            else:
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


def to_html(results: Results, gold: Sequence[str] | str = (), limit: int | None = None) -> str:
    """Return the viewer's page for the first `limit` documents. A `gold` corpus marks misses and false alarms."""
    rows, size = [], 0
    for row in islice(checked_rows(results), limit):
        if (size := size + len(row["text"] or "")) > _MOST_CHARACTERS:
            raise ZarError(f"A page holds {_MOST_CHARACTERS:,} characters, here {len(rows):,} documents. Give --limit.")
        rows.append(row)
    if gold := [os.fspath(gold)] if isinstance(gold, str | os.PathLike) else gold:
        _mark(rows, gold)
    return make_page(rows)


def _mark(rows: list[dict[str, Any]], gold: Sequence[str]) -> None:
    """Rows are matched by their text, so ids need not agree."""
    known: dict[str, Any]
    if chains := is_conll(gold[0]):
        known = {(speech := document.speech()).text.rstrip(): document.chains(speech) for document in read_chains(gold)}
    else:
        known = {document.text.rstrip(): document for document in read_labelled(gold)}
    if not (matched := [row for row in rows if (row["text"] or "").rstrip() in known]):
        raise ZarError(f"No result has the text of a document in {gold[0]}. Resolve that corpus first.")
    for row in matched:
        (mark_mentions if chains else mark_arguments)(row, known[row["text"].rstrip()])

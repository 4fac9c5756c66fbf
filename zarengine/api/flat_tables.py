"""Results as flat tables, whether they are documents, a table or saved files."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise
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
    "words": ("words",),
}
"""For each table that unnests results, the lists that lead to its rows."""
_PIECES = ("sentences", "turns")
_SENTENCE_AT = {"arguments": "predicate_start", "bridges": "anaphor_start", "mentions": "start", "words": "offset"}
_LOOKED_AT = 1000  # rows, to choose the default table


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


def flatten(results: Results, kind: str | None = None) -> pa.Table:
    """Return a row for each of the arguments, bridges, mentions, sentences, turns or words, with its document's id.

    The default is arguments, or mentions where results have clusters and no predicates, as English ones do.
    """
    return pa.Table.from_batches(list(flat_batches(results, kind)))


def flat_batches(results: Results, kind: str | None) -> Iterator[pa.RecordBatch]:
    """Yield at least one batch of `flatten`'s table."""
    if kind not in (None, *_PATHS, *_PIECES):
        raise ZarError(f"There is no table of {kind}. Give one of {', '.join([*_PATHS, *_PIECES])}.")
    rows = checked_rows(results)
    if kind is None:
        kind, rows = default_kind(rows)
    groups = batched(rows, lambda row: len(row["text"] or ""))
    if kind in _PIECES:
        from zarengine.restore.pieces import piece_rows, piece_schema

        noun = kind.removesuffix("s")
        for group in chain([[]], groups):
            yield pa.RecordBatch.from_pylist(list(piece_rows(group, noun)), piece_schema(noun))
        return
    schema = pa.schema([RESULTS.field(name) for name in ("id", "text", "sentences", _PATHS[kind][0])])
    if isinstance(results, pa.Table) and set(schema) <= set(results.schema):
        batches = iter(results.select(schema.names).to_batches())
    else:
        batches = (pa.RecordBatch.from_pylist(group, schema) for group in groups)
    for batch in chain([pa.RecordBatch.from_pylist([], schema)], batches):
        yield _flat(batch, kind)


def default_kind(rows: Iterator[dict[str, Any]]) -> tuple[str, Iterator[dict[str, Any]]]:
    """Return the table that suits the first rows, and all the rows again."""
    seen = []
    for row in islice(rows, _LOOKED_AT):
        seen.append(row)
        if row["predicates"]:
            return "arguments", chain(seen, rows)
    has_only_chains = any(row["clusters"] and row["language"] != "ja" for row in seen)
    return "mentions" if has_only_chains else "arguments", chain(seen, rows)


def _flat(batch: pa.RecordBatch, kind: str) -> pa.RecordBatch:
    columns = _unnested(batch, _PATHS[kind])
    documents = columns.pop("document").to_pylist()
    sentence_starts = _sentence_starts(batch["sentences"])
    numbers = [
        None if offset is None or not sentence_starts[at] else max(bisect_right(sentence_starts[at], offset) - 1, 0)
        for at, offset in zip(documents, columns[_SENTENCE_AT[kind]].to_pylist(), strict=True)
    ]
    columns["sentence"] = pa.array(numbers, pa.int64())
    if kind == "arguments":
        texts = batch["text"].to_pylist()
        columns |= _lemma_columns([texts[at] for at in documents], columns["predicate_start"], columns["predicate_end"])
    return pa.record_batch(columns)


def _unnested(batch: pa.RecordBatch, path: Sequence[str]) -> dict[str, pa.Array]:
    """Return a row for each item of the innermost list, with the fields and the number of the items around it."""
    columns = {"document": pa.array(np.arange(len(batch))), "id": batch["id"]}
    nested = batch[path[0]]
    for name, inner_name in zip(path, [*path[1:], None], strict=True):
        nested = nested.take(np.arange(len(nested)))  # parent indexes count from the start of the buffer
        parents = pc.list_parent_indices(nested)
        items = nested.flatten()
        columns = {key: column.take(parents) for key, column in columns.items()}
        prefix = ""
        if inner_name:
            singular = name.removesuffix("s")
            prefix = f"{singular}_"
            columns[singular] = pa.array(np.arange(len(items)) - np.asarray(nested.offsets)[parents])
        for field, values in zip(items.type, items.flatten(), strict=True):
            if field.name == inner_name:
                nested = values
            elif pa.types.is_struct(field.type):
                for part, part_values in zip(field.type, values.flatten(), strict=True):
                    columns[f"{field.name}_{part.name}"] = part_values
            elif field.name != "parts":  # a list of spans has no place in a flat table
                columns[prefix + field.name] = values
    return columns


def _sentence_starts(sentences: pa.Array) -> list[list[int]]:
    starts = sentences.flatten().field("start").to_pylist()
    bounds = np.asarray(sentences.offsets)
    return [starts[first:last] for first, last in pairwise((bounds - bounds[0]).tolist())]


def _lemma_columns(texts: Sequence[str], starts: pa.Array, ends: pa.Array) -> dict[str, pa.Array]:
    from zarengine.japanese.lemmas import lemma_of

    lemmas = [
        lemma_of(text[start:end], text[start - 1 : start], text[end : end + 1])
        for text, start, end in zip(texts, starts.to_pylist(), ends.to_pylist(), strict=True)
    ]
    return {
        "predicate_lemma": pa.array([lemma.form for lemma in lemmas], pa.string()),
        "predicate_pos": pa.array([lemma.pos for lemma in lemmas], pa.string()),
    }

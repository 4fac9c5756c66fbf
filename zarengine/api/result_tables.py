"""The one flat table that stands for a job's rows in a file that cannot hold lists, such as a CSV."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zarengine.api.flat_tables import default_kind, flat_batches
from zarengine.corpus.typed_writer import Spool
from zarengine.schema.errors import ZarError
from zarengine.schema.results import OWN_LISTS

DOCUMENTS = "documents"
_SOURCES = {
    "arguments": "predicates",
    "bridges": "bridges",
    "mentions": "clusters",
    "sentences": "sentences",
    "turns": "sentences",
    "words": "words",
}
"""The column that each kind of row comes from."""


def as_table(batches: Iterable[pa.RecordBatch], kind: str | None) -> Iterator[pa.RecordBatch]:
    """Yield the table of `flatten` that has this kind of row, with a row and an `error` for each rejected record.

    The table of `documents` has all columns but our lists. Without a kind, the one that suits the results is chosen.
    """
    with TemporaryFile() as file:
        spool = Spool(file)
        filled: Counter[str] = Counter()  # by column, the documents that have something in it
        accepted = 0
        for batch in batches:
            if kind in _SOURCES and _SOURCES[kind] not in _own_lists(batch):
                raise ZarError(f"This command finds no {kind}. Give --rows words or --rows documents.")
            for name in _own_lists(batch):
                filled[name] += int(np.count_nonzero(pc.list_value_length(batch[name])))
            accepted += batch["error"].null_count
            spool.add(batch)
        kind = kind or _usual_kind(filled, spool)
        if kind == DOCUMENTS:
            yield from (batch.drop_columns(_own_lists(batch)) for batch in spool)
            return
        for batch in spool:
            yield from _flattened(batch, kind)
        without = accepted - filled[_SOURCES[kind]]
        if without:
            print(f"{without:,} documents have no {kind}, and so no row. --rows gives other tables.", file=sys.stderr)


def _own_lists(batch: pa.RecordBatch) -> list[str]:
    ours = {*_SOURCES.values(), "insertions"}
    return [field.name for field in batch.schema if field.name in ours and field.type in OWN_LISTS]


def _usual_kind(own_lists: Collection[str], batches: Iterable[pa.RecordBatch]) -> str:
    """Choose by the command, which shows in the columns. For `resolve`, choose as `flatten` does."""
    if "insertions" in own_lists:
        return DOCUMENTS
    if "predicates" not in own_lists:
        return "words"
    return default_kind(row for batch in batches for row in batch.to_pylist())[0]


def _flattened(batch: pa.RecordBatch, kind: str) -> Iterator[pa.RecordBatch]:
    yield from flat_batches(pa.Table.from_batches([batch]), kind)
    if batch["error"].null_count < len(batch):
        yield batch.select(["id", "error"]).filter(batch["error"].is_valid())

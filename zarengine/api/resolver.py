"""The resolver as Python programs use it."""

import gc
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from types import ModuleType
from typing import Any, TypeGuard, overload

import numpy as np
import pyarrow as pa

from zarengine.api.document import Document
from zarengine.corpus.batching import batched
from zarengine.corpus.formats.parquet import split_table
from zarengine.resolve.resolving import CONTEXT_FIELDS, ResolveOptions, ResolveStage
from zarengine.runtime.stage import ALONE, overlapped
from zarengine.schema.records import Fields, Record, batch_from_records, output_names
from zarengine.schema.results import RESULTS
from zarengine.schema.speech_fields import SPEECH_FIELDS, keeps_words

_MOST_REFERENCES = 500  # followed from one object


def _is_list(value: Any) -> TypeGuard[list | np.ndarray]:
    return isinstance(value, list | np.ndarray)


def _weight(batch: list[Record]) -> int:
    """Return a batch's weight for `overlapped`: its bytes, at three a character. An empty one marks a pause."""
    return 3 * sum(record.size for record in batch) if batch else ALONE


def _uses_sqlite(source: object) -> bool:
    """Say whether a source holds, a few references away, a SQLite cursor or connection: no other thread may use one."""
    sqlite = sys.modules.get("sqlite3")
    reached = [source]
    for _ in range(6 if sqlite else 0):
        if any(issubclass(type(found), sqlite.Cursor | sqlite.Connection) for found in reached):  # type: ignore[union-attr]
            return True
        holders = {id(found): found for found in reached if not issubclass(type(found), type | ModuleType)}
        reached = [inner for holder in holders.values() for inner in gc.get_referents(holder)[:_MOST_REFERENCES]]
        del reached[100 * _MOST_REFERENCES :]
    return False


class Resolver:
    """Finds arguments, bridging and coreference. The keywords are the options of `zarengine resolve`."""

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        language: str | None = None,
        threshold: float | None = None,
        backend: str | None = None,
        device: str | None = None,
        workers: int | None = None,
        asr_model: str | None = None,
        detector: str | Path | None = None,
        text_field: str = "text",
        id_field: str | None = None,
    ) -> None:
        options = ResolveOptions(model, language, threshold, backend, device, asr_model, detector)
        self.__setstate__((options, workers, Fields(text_field, id_field)))

    def __getstate__(self) -> tuple[ResolveOptions, int | None, Fields]:
        return self._stage.options, self._workers, self._fields

    def __setstate__(self, state: tuple[ResolveOptions, int | None, Fields]) -> None:
        options, self._workers, self._fields = state
        self._stage = ResolveStage(options)
        self._stage.start(self._workers)

    @overload
    def __call__(self, source: str | Mapping[str, Any]) -> Document: ...
    @overload
    def __call__(self, source: pa.Table) -> Any: ...
    def __call__(self, source: Any) -> Any:
        """Resolve a text or a record into a `Document`, or a table, or a batch of columns, into an Arrow table."""
        if isinstance(source, Mapping) and self._is_batch(source):
            source = pa.table(dict(source))
        if isinstance(source, pa.Table | pa.RecordBatch):
            return self.resolve_table(source)
        return self._resolve([self._record(1, source)])[0]

    def pipe(self, sources: Iterable[str | Mapping[str, Any]], *, threaded: bool | None = None) -> Iterator[Document]:
        """Resolve texts or records lazily, in batches, on all cores and in order.

        A source that may pause is read on a thread of its own, so that what it has given is answered meanwhile.
        `threaded=False` keeps it on the caller's. If the source raises, the documents until then come first.
        """
        if isinstance(sources, str | Mapping):
            raise TypeError("pipe takes many texts or records. Call the resolver itself on one.")
        if threaded is None:
            threaded = not isinstance(sources, Sized) and not _uses_sqlite(sources)
        records = (self._record(number, source) for number, source in enumerate(sources, 1))
        batches = batched(records, lambda record: record.size, live=threaded)
        return (document for documents in overlapped(self._resolve, batches, _weight) for document in documents)

    def resolve_table(self, table: pa.Table | pa.RecordBatch) -> pa.Table:
        """Resolve the text column of an Arrow table. Its other columns pass through."""
        self._fields.require(table.schema.names, "The table")

        def records() -> Iterator[pa.RecordBatch]:
            first = 1
            for batch in pa.table(table).to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]:
                yield from split_table(batch, "<table>", first, self._fields)
                first += len(batch)

        return pa.Table.from_batches(list(overlapped(self._stage, records(), lambda batch: batch.nbytes)))

    def _is_batch(self, source: Mapping[str, Any]) -> bool:
        """Tell columns from one record, whose turns or words are a list too, but of mappings."""
        text = source.get(self._fields.text)
        if text is not None:
            return _is_list(text)
        units = (source.get(name) for name in ("turns", "words"))
        return _is_list(source.get("audio")) or any(_is_list(u) and any(map(_is_list, u[:1])) for u in units)

    def _record(self, number: int, source: Any) -> Record:
        fields = source if isinstance(source, Mapping) else {self._fields.text: source}
        size = sum(
            len(value) * (1 if isinstance(value, str) else 20)
            for value in fields.values()
            if isinstance(value, str | list)
        )
        return Record(f"<input>:{number}", fields, size=size)

    def _resolve(self, records: list[Record]) -> list[Document]:
        # A record's other fields stay in Python, where they can be any object.
        ours = []
        theirs = []
        for record in records:
            names = self._fields.find(map(str, record.fields))
            read = [*filter(None, names), *SPEECH_FIELDS, *CONTEXT_FIELDS]
            ours.append(record._replace(fields={name: record.fields[name] for name in read if name in record.fields}))
            taken = [*names, *(["words"] if keeps_words(record.fields, names[2]) else [])]
            others = {str(name): value for name, value in record.fields.items() if name not in taken}
            theirs.append(dict(zip(output_names(list(others), RESULTS.names), others.values(), strict=True)))
        rows = self._stage(batch_from_records(ours, self._fields)).select(RESULTS.names).to_pylist()
        return [
            Document(row | others, self._stage.folder.config.base_cases)
            for row, others in zip(rows, theirs, strict=True)
        ]


def load(model: str | Path | None = None, **options: Any) -> Resolver:
    """Return a `Resolver` for a bundled model's name, a folder or a hub name."""
    return Resolver(model, **options)

"""Parquet files, and Arrow tables in memory. The columns that pass through never become Python objects."""

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

import pyarrow as pa

from zarengine.corpus.damage import damage_problem, is_damage
from zarengine.corpus.formats.interface import Reader
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_arrow
from zarengine.schema.speech_fields import AudioAccess

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_MOST_ROWS = 1024
_DECODED_BYTES = 1 << 20  # at a time, however long the documents are
_BATCH_BYTES = 1 << 17
_ANYWHERE = AudioAccess()


class ParquetReader(Reader):
    """Reads rows, numbered from 1. A damaged row group costs only its own rows."""

    def can_cut(self) -> bool:
        """Say that rows may be shared among shards."""
        return True

    def records(self, stream: IO[bytes], check: bool) -> Iterator[Record | pa.RecordBatch]:
        """Yield the part's rows as batches of records."""
        from pyarrow.parquet import ParquetFile

        if not stream.seekable():
            raise ZarError("Parquet cannot be read from a pipe. Give the file's name.")
        file = ParquetFile(stream, buffer_size=_DECODED_BYTES, pre_buffer=False)
        if check:
            self.options.fields.require(file.schema_arrow.names, self.file.name)
        wanted = range(self.part.first, self.part.end or file.metadata.num_rows + 1)
        rows = range(1, 1)
        for group in range(file.num_row_groups):
            rows = range(rows.stop, rows.stop + file.metadata.row_group(group).num_rows)
            if rows.stop > wanted.start and rows.start < wanted.stop:
                yield from self._read_group(file, group, rows, wanted)

    def _read_group(
        self, file: "ParquetFile", group: int, rows: range, wanted: range
    ) -> Iterator[Record | pa.RecordBatch]:
        """Yield those of a row group's `rows` that are `wanted`."""
        step = _rows_in(_DECODED_BYTES, len(rows), file.metadata.row_group(group).total_byte_size)
        number = rows.start  # of the next row to be decoded
        try:
            for batch in file.iter_batches(step, [group], use_threads=False):
                first = max(number, wanted.start)
                if first >= wanted.stop:
                    return
                kept = batch.slice(first - number, wanted.stop - first)
                number += len(batch)
                if len(kept):
                    kept = self._with_partitions(kept)
                    yield from split_table(kept, self.file.name, first, self.options.fields, self.access)
        except Exception as error:
            if not is_damage(error):
                raise
            if number in wanted:  # the part that holds the place reports it
                yield Record(f"{self.file.name}:{number}", {}, damage_problem(error, f"up to {rows.stop - 1}"))

    def _with_partitions(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        for key, value in self.file.partitions.items():
            if key not in batch.schema.names:
                batch = batch.append_column(key, pa.repeat(value, len(batch)))
        return batch


def split_table(
    batch: pa.RecordBatch, source: str, first: int, fields: Fields, access: AudioAccess = _ANYWHERE
) -> Iterator[pa.RecordBatch]:
    """Yield a user's Arrow batch, whose first row has the number `first`, as batches of records."""
    step = _rows_in(_BATCH_BYTES, len(batch), batch.nbytes)
    for at in range(0, len(batch) or 1, step):
        piece = batch.slice(at, step)
        origins = [f"{source}:{first + at + row}" for row in range(len(piece))]
        yield batch_from_arrow(piece, origins, fields, access)


def _rows_in(budget: int, rows: int, size: int) -> int:
    """Return how many of some rows, which take `size` bytes in all, fit a budget of bytes."""
    return max(1, min(_MOST_ROWS, rows * budget // max(1, size)))

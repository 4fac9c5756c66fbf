"""Records from Parquet files and Arrow tables."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from zarengine.corpus.damage import damage_problem, is_damage
from zarengine.corpus.files import InputFile
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_arrow


def read_parquet(
    stream: IO[bytes], source: InputFile, first: int, end: int | None, fields: Fields, check: bool
) -> Iterator[tuple[int, pa.RecordBatch | Record]]:
    """Yield the rows numbered `first:end`, from 1, as batches of records, each after the number of the next row."""
    from pyarrow.parquet import ParquetFile

    if not stream.seekable():
        raise ZarError("Parquet cannot be read from a pipe. Give the file's name.")
    file = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    if check:
        fields.require(file.schema_arrow.names, source.name)
    partitions = {key: value for key, value in source.partitions.items() if key not in file.schema_arrow.names}
    following, end = 1, end or file.metadata.num_rows + 1
    for group in range(file.num_row_groups):
        described = file.metadata.row_group(group)
        number, following = following, following + described.num_rows
        if following <= first or number >= end:
            continue
        # About a megabyte at a time, however long the documents are.
        rows = max(1, min(1024, described.num_rows * 2**20 // max(1, described.total_byte_size)))
        try:
            for batch in file.iter_batches(rows, [group], use_threads=False):
                start, number = max(number, first), number + len(batch)
                if start >= end:
                    return
                if start < number:
                    batch = batch.slice(start - number + len(batch), min(number, end) - start)
                    for key, value in partitions.items():
                        batch = batch.append_column(key, pa.repeat(value, len(batch)))
                    for records in split_table(batch, source.name, start, fields, source.folder):
                        yield (start := start + len(records)), records
        except Exception as error:
            if not is_damage(error):
                raise
            if first <= number < end:  # the part that holds the place reports it
                yield following, Record(f"{source.name}:{number}", {}, damage_problem(error, f"up to {following - 1}"))


def split_table(
    batch: pa.RecordBatch, source: str, first: int, fields: Fields, folder: str = ""
) -> Iterator[pa.RecordBatch]:
    """Yield a user's Arrow batch, whose first row has the number `first`, as batches of records."""
    step = max(1, min(len(batch), 1024, len(batch) * 2**17 // max(1, batch.nbytes)))
    for at in range(0, len(batch) or 1, step):
        piece = batch.slice(at, step)
        yield batch_from_arrow(piece, [f"{source}:{first + at + row}" for row in range(len(piece))], fields, folder)

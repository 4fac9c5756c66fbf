"""Writes Parquet and Arrow files, in which each column has one type."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

import pyarrow as pa

from zarengine.corpus.columns import common_schema, conform, fitting_schema, natural_schema, shallow

_ROW_GROUP_BYTES = 16 << 20


class Spool:
    """Batches that wait in a temporary file, since a field may first appear, or change its type, in the last one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def add(self, batch: pa.RecordBatch) -> None:
        """Keep a batch, whatever its schema."""
        batch = shallow(batch)
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(self._file, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        self._count += 1

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        self._file.seek(0)
        for _ in range(self._count):
            yield from pa.ipc.open_stream(self._file)


def write_parquet(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> pa.Schema:
    """Write a Parquet file, and return its schema."""
    return _write_any(batches, stream, "parquet")


def write_arrow(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> pa.Schema:
    """Write an Arrow file, uncompressed so that it can be mapped into memory, and return its schema."""
    return _write_any(batches, stream, "arrow")


def _write_any(batches: Iterable[pa.RecordBatch], stream: IO[bytes], format: str) -> pa.Schema:
    with TemporaryFile() as file:
        spool = Spool(file)
        schemas: dict[pa.Schema, None] = {}
        for batch in map(shallow, batches):
            schemas[natural_schema(batch)] = None
            spool.add(batch)
        schema = common_schema(schemas)
        if len(schemas) > 1:
            schema = fitting_schema(schema, spool)
        write_typed(spool, schema, stream, format)
    return schema


def write_typed(batches: Iterable[pa.RecordBatch], schema: pa.Schema, stream: IO[bytes], format: str) -> None:
    """Write batches as parquet or arrow, converted to a schema that fits them all."""
    from pyarrow.parquet import ParquetWriter

    if format == "parquet":
        writer = ParquetWriter(stream, schema, compression="zstd")
    else:
        writer = pa.ipc.new_file(stream, schema)
    with writer:
        for group in _row_groups(conform(batch, schema) for batch in batches):
            writer.write_table(pa.Table.from_batches(group, schema).combine_chunks())


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        group.append(batch)
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield group
            group = []
            size = 0
    if group:
        yield group

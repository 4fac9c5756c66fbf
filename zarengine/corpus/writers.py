"""Writes batches as JSON Lines, Parquet or Arrow, into files that appear whole or not at all."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO
from uuid import uuid4

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from zarengine.corpus.columns import common_schema, conform, fitting_schema, natural_schema
from zarengine.corpus.conllu import conllu_lines
from zarengine.corpus.files import locate, real_path
from zarengine.corpus.jsonl import json_lines
from zarengine.schema.errors import ZarError

_ROW_GROUP_BYTES = 16 << 20


@contextmanager
def atomic(store: AbstractFileSystem, path: str, scratch: str | None = None) -> Iterator[IO[bytes]]:
    """Open a file that takes its name only when the block ends well. Until then it is hidden, or in `scratch`."""
    folder, _, name = path.rpartition("/")
    partial = f"{scratch or folder}/{'' if scratch else '.'}{name}.{uuid4().hex[:12]}.partial"
    try:
        with store.open(partial, "wb") as stream:
            yield getattr(stream, "f", stream)
        if isinstance(store, LocalFileSystem):
            os.replace(partial, path)
        else:  # its mv would take brackets in a name for a glob
            store.cp_file(partial, path)
            store.rm_file(partial)
    except BaseException:
        with suppress(Exception):
            store.rm_file(partial)
        raise


def whole_file(location: str) -> AbstractContextManager[IO[bytes]]:
    """Open the one file that a user named, as `atomic` does."""
    store, path = locate(location)
    if store.isdir(path):
        raise ZarError(f"{location} is a folder. Give another name.")
    store.makedirs(path.rpartition("/")[0] or "/", exist_ok=True)
    return atomic(store, real_path(store, path))


def write_batches(batches: Iterable[pa.RecordBatch], stream: IO[bytes], format: str) -> pa.Schema | None:
    """Write at least one batch as jsonl, conllu, parquet or arrow. Return the file's schema, if it has one."""
    if format == "jsonl":
        for batch in batches:
            stream.writelines(json_lines(batch))
            stream.flush()
        return None
    if format == "conllu":
        entities = itertools.count(1)
        for batch in batches:
            if "clusters" not in batch.schema.names or "insertions" in batch.schema.names:
                raise ZarError("Only results of `zarengine resolve` can be written as CoNLL-U. Give another ending.")
            stream.writelines(f"{line}\n".encode() for row in batch.to_pylist() for line in conllu_lines(row, entities))
        return None
    # A field may first appear, or change its type, in the last record. So batches wait in a temporary file.
    with TemporaryFile() as spool:
        seen: dict[pa.Schema, None] = {}
        count = 0
        for count, batch in enumerate(batches, 1):  # noqa: B007
            seen[natural_schema(batch)] = None
            with pa.ipc.new_stream(
                spool, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
            ) as writer:
                writer.write_batch(batch)

        def spooled() -> Iterator[pa.RecordBatch]:
            spool.seek(0)
            for _ in range(count):
                yield from pa.ipc.open_stream(spool)

        schema = common_schema(seen)
        if len(seen) > 1:
            schema = fitting_schema(schema, spooled())
        write_typed((conform(batch, schema) for batch in spooled()), schema, stream, format)
    return schema


def write_typed(batches: Iterable[pa.RecordBatch], schema: pa.Schema, stream: IO[bytes], format: str) -> None:
    """Write batches of one schema as parquet or as arrow, which is uncompressed so that it can be mapped."""
    from pyarrow.parquet import ParquetWriter

    with (
        ParquetWriter(stream, schema, compression="zstd")
        if format == "parquet"
        else pa.ipc.new_file(stream, schema) as writer
    ):
        group: list[pa.RecordBatch] = []
        size = 0
        for batch in batches:
            group.append(batch)
            if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group, schema).combine_chunks())
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group, schema).combine_chunks())

"""The table of output formats. A new format is one function that writes batches to a stream, and one row here."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import IO, NamedTuple

import pyarrow as pa

from zarengine.corpus.files import InputFile


class OutputFormat(NamedTuple):
    """One way to write rows."""

    writer: str
    """`module:function`, imported only when it is needed, so it may lie in any layer.

    It takes the batches, of which there is at least one, and a binary stream. It returns the file's schema, or None.
    """
    takes_inputs: bool = False
    """Whether the writer takes the job's input files as a third argument, to keep something of theirs."""


OUTPUT_FORMATS = {
    "jsonl": OutputFormat("zarengine.corpus.json_writer:write_json_lines"),
    "parquet": OutputFormat("zarengine.corpus.typed_writer:write_parquet"),
    "conllu": OutputFormat("zarengine.corpus.conllu:write_conllu"),
}
"""By the ending of a file's name."""
_SHARD_FORMATS = {"arrow": OutputFormat("zarengine.corpus.typed_writer:write_arrow")}
"""What only the shards of a folder are written in."""


def write_batches(
    batches: Iterable[pa.RecordBatch], stream: IO[bytes], format: str, inputs: Sequence[InputFile] = ()
) -> pa.Schema | None:
    """Write at least one batch in a format of the table. Return the file's schema, if it has one."""
    row = (OUTPUT_FORMATS | _SHARD_FORMATS)[format]
    write = resolve_name(row.writer)
    return write(batches, stream, inputs) if row.takes_inputs else write(batches, stream)

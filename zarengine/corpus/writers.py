"""The table of output formats, and what the name of an output asks for.

A new format is one function that writes batches to a stream, and one row of the table.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath
from pkgutil import resolve_name
from typing import IO, NamedTuple

import pyarrow as pa
from fsspec.compression import compr

from zarengine.corpus.atomic import is_special, whole_file
from zarengine.corpus.files import InputFile, locate
from zarengine.corpus.manifests import is_unfinished
from zarengine.schema.errors import ZarError


class OutputFormat(NamedTuple):
    """One way to write rows."""

    writer: str
    """`module:function`, imported only when it is needed, so it may lie in any layer.

    It takes the batches, of which there is at least one, and a binary stream. It returns the file's schema, or None.
    """
    takes_inputs: bool = False
    """Whether the writer takes the job's input files as a third argument, to keep something of theirs."""
    holds: str = "results"
    """`results` for those of `resolve` only, `flat` for tables without lists, or `any`."""
    is_text: bool = True
    """Whether it is text, which may be compressed."""


OUTPUT_FORMATS = {
    "jsonl": OutputFormat("zarengine.corpus.json_writer:write_json_lines", holds="any"),
    "ndjson": OutputFormat("zarengine.corpus.json_writer:write_json_lines", holds="any"),
    "json": OutputFormat("zarengine.corpus.json_writer:write_json_array", holds="any"),
    "parquet": OutputFormat("zarengine.corpus.typed_writer:write_parquet", holds="any", is_text=False),
    "csv": OutputFormat("zarengine.corpus.sheet_writer:write_csv", holds="flat"),
    "tsv": OutputFormat("zarengine.corpus.sheet_writer:write_tsv", holds="flat"),
    "xlsx": OutputFormat("zarengine.corpus.sheet_writer:write_xlsx", holds="flat", is_text=False),
    "conllu": OutputFormat("zarengine.interchange.conllu_writer:write_conllu", takes_inputs=True),
    "knp": OutputFormat("zarengine.interchange.knp_writer:write_knp"),
}
"""By the ending of a file's name."""
_SHARD_FORMATS = {"arrow": OutputFormat("zarengine.corpus.typed_writer:write_arrow")}
"""What only the shards of a folder are written in."""
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
_ENDING = re.compile(r"\.[0-9]*[a-z][a-z0-9]*")  # run-0.5 and 2027.01.04 have none


def write_batches(
    batches: Iterable[pa.RecordBatch], stream: IO[bytes], format: str, inputs: Sequence[InputFile] = ()
) -> pa.Schema | None:
    """Write at least one batch in a format of the table. Return the file's schema, if it has one."""
    row = (OUTPUT_FORMATS | _SHARD_FORMATS)[format]
    write = resolve_name(row.writer)
    return write(batches, stream, inputs) if row.takes_inputs else write(batches, stream)


class OutputFile(NamedTuple):
    """One file that a user named."""

    location: str
    format: str
    compression: str | None

    @property
    def holds(self) -> str:
        """See `OutputFormat.holds`."""
        return OUTPUT_FORMATS[self.format].holds

    def write(self, batches: Iterable[pa.RecordBatch], inputs: Sequence[InputFile] = ()) -> None:
        """Write the file, which appears whole or not at all."""
        with ExitStack() as stack:
            stream = stack.enter_context(whole_file(self.location))
            if self.compression:
                stream = stack.enter_context(compr[self.compression](stream, mode="w"))
            write_batches(batches, stream, self.format, inputs)


def output_file(location: str, format: str | None = None) -> OutputFile | None:
    """Return the file that an output's name asks for, or None if it asks for a folder. Refuse any other name.

    `format` is what the command must write, or was told to.
    """
    if not location or location == "-":
        raise ZarError(f"This cannot be written to {location!r}. Name the output with -o.")
    store, path = locate(location)
    name = PurePosixPath(path.lower())
    if is_special(store, path) and not name.suffix and format != "arrow":
        return OutputFile(location, format or "jsonl", None)
    if location.endswith("/") or not _ENDING.fullmatch(name.suffix):
        return None
    compression = _COMPRESSIONS.get(name.suffix)
    ending = (name.with_suffix("") if compression else name).suffix.removeprefix(".")
    row = OUTPUT_FORMATS.get(ending)
    is_writable = row is not None and (row.is_text or not compression)
    if store.isdir(path):
        if is_writable and not is_unfinished(store, path):
            raise ZarError(f"{location} is a folder. Give another name, or end it with / to write shards into it.")
        return None
    if not is_writable:
        endings = ", ".join(f".{known}" for known in OUTPUT_FORMATS)
        raise ZarError(f"Cannot write {location}. End a file's name with one of {endings}, or a folder's with /.")
    if format and OUTPUT_FORMATS.get(format) != row:
        raise ZarError(f"{location} names one {ending} file, but {format} is to be written. Give a folder.")
    return OutputFile(location, ending, compression)

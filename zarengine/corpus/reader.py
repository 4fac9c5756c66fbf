"""Reads parts of files, in any of our formats, as batches of records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING

import pyarrow as pa

from zarengine.corpus.batching import batched
from zarengine.corpus.damage import damage_problem, is_damage
from zarengine.corpus.files import InputFile
from zarengine.corpus.formats import ENDINGS, reader_class
from zarengine.corpus.lines import invalid_bytes
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_records

if TYPE_CHECKING:
    from zarengine.corpus.formats.interface import Reader

_REPORT_EVERY = 32  # records
Advance = Callable[[int], None]
"""Is told of stored bytes as they are read."""


@dataclass(frozen=True)
class Part:
    """The records of a file whose numbers (lines, or rows of Parquet, from 1) are in `first:end`."""

    file: InputFile
    size: int
    """Its share of the file's stored bytes."""
    first: int = 1
    end: int | None = None
    offset: int = 0
    """Where line `first` starts in the decompressed file, or 0 to read up to it."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read files."""

    fields: Fields = Fields()  # noqa: RUF009 (it is frozen)
    encoding: str = "utf-8"
    split: str | None = None
    """For plain text: lines or paragraphs. None makes a file one document."""
    format: str | None = None
    """None goes by each file's ending."""
    labels: bool = False
    """Whether records of a gold corpus carry their labels."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise ZarError(f"There is no encoding {self.encoding}. Try utf-8, cp932, euc-jp or utf-16.") from error
        if self.split not in (None, "lines", "paragraphs"):
            raise ZarError(f"Cannot split text into {self.split}. Give lines or paragraphs.")

    def format_of(self, file: InputFile) -> str | None:
        """Return a file's format. For standard input it may not be known yet."""
        return self.format or ENDINGS.get(file.suffix)

    def reader(self, part: Part) -> "Reader":
        """Return the reader for a part of a file."""
        return reader_class(self.format_of(part.file))(part, self)

    def can_cut(self, file: InputFile) -> bool:
        """Say whether a file's records may be shared among several shards."""
        return self.reader(Part(file, file.size)).can_cut

    def can_seek(self, file: InputFile) -> bool:
        """Say whether reading a file may start at any line."""
        return self.reader(Part(file, file.size)).can_seek


def whole_files(files: Iterable[InputFile]) -> list[Part]:
    """Return a part for all of each file."""
    return [Part(file, file.size) for file in files]


def read_batches(
    parts: Iterable[Part], options: ReadOptions, advance: Advance = lambda _: None, check: bool = False
) -> Iterator[pa.RecordBatch]:
    """Yield the records in order. With `check`, fields that the first records all lack raise an error."""
    parts = list(parts)
    is_live = any(part.file.is_pipe for part in parts)
    read = chain.from_iterable(_read_part(part, options, advance, check and not at) for at, part in enumerate(parts))
    for is_batch, items in groupby(read, lambda item: isinstance(item, pa.RecordBatch)):
        if is_batch:
            yield from items
        else:
            for records in batched(items, lambda record: record.size, is_live):
                yield batch_from_records(records, options.fields)


def _read_part(part: Part, options: ReadOptions, advance: Advance, check: bool) -> Iterator[Record | pa.RecordBatch]:
    """Yield a part's records, tell `advance` of the progress, and turn damage into a last record."""
    reader = options.reader(part)
    reported = 0
    with part.file.raw() as raw:
        start = 0 if part.first == 1 else None  # the stored byte at which the part's own records begin
        try:
            for count, item in enumerate(reader.records(part.file.decompress(raw), check)):
                if part.size and (count % _REPORT_EVERY == 0 or not isinstance(item, Record)):
                    start = raw.tell() if start is None else start
                    done = max(reported, min(part.size, raw.tell() - start))
                    advance(done - reported)
                    reported = done
                yield item
        except Exception as error:
            if not is_damage(error):
                raise
            # Of the parts that read through a damaged place, the last one reports it.
            if part.end is None:
                is_text = isinstance(error, UnicodeError)
                problem = invalid_bytes(reader.encoding) if is_text else damage_problem(error, "from here on")
                yield Record(f"{part.file.name}:{reader.reached}", part.file.partitions, problem)
    advance(part.size - reported)

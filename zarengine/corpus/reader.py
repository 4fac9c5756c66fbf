"""Reads parts of files, in any of our formats, as batches of records."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain, groupby
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from zarengine.corpus.batching import batched
from zarengine.corpus.damage import damage_problem, is_damage
from zarengine.corpus.files import InputFile
from zarengine.corpus.formats import ENDINGS, reader_class
from zarengine.corpus.lines import invalid_bytes
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_records
from zarengine.schema.speech_fields import AudioAccess

if TYPE_CHECKING:
    from zarengine.corpus.formats.interface import Reader

_REPORT_EVERY = 32  # records
_MOST_KEPT = 64 << 20  # decompressed bytes that are kept from checking a file, and so are not decompressed twice
_SOUND: set[tuple[str, int, str]] = set()
"""The URLs, sizes and versions of the compressed files that this process has checked for one of their parts."""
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
    encoding: str | None = None
    """None detects it, except in JSON, which is UTF-8."""
    split: str | None = None
    """For plain text: lines or paragraphs. None makes a file one document, and a table of speakers a conversation."""
    format: str | None = None
    """None goes by each file's ending."""
    labels: bool = False
    """Whether records of a gold corpus carry their labels."""
    audio_roots: tuple[str, ...] = ()
    """Folders or prefixes, besides the input's own, in which a record's audio may lie."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise ZarError(f"There is no encoding {self.encoding}. Try utf-8, cp932, euc-jp or utf-16.") from error
        if self.split not in (None, "lines", "paragraphs"):
            raise ZarError(f"Cannot split text into {self.split}. Give lines or paragraphs.")

    def settings(self) -> dict[str, Any]:
        """Return what an output folder records of these options, so that a rerun reads the same records.

        Naming UTF-8 or allowing more audio only mends rejected rows, and so is no change.
        """
        settings = asdict(self) | {"encoding": self.encoding or "utf-8"}
        del settings["audio_roots"]
        return settings

    def format_of(self, file: InputFile) -> str | None:
        """Return a file's format. For standard input it may not be known yet."""
        return self.format or ENDINGS.get(file.suffix)

    def audio_access(self, file: InputFile) -> AudioAccess:
        """Return where the `audio` of a file's records may lead. For a pipe, its own folder is the working folder."""
        return AudioAccess(file.folder, (file.root or file.folder or ".", *self.audio_roots))

    def reader(self, part: Part) -> "Reader":
        """Return the reader for a part of a file."""
        return reader_class(self.format_of(part.file))(part, self)

    def can_cut(self, file: InputFile) -> bool:
        """Say whether a file's records may be shared among several shards."""
        return file.has_ranges and self.reader(Part(file, file.size)).can_cut()

    def can_seek(self, file: InputFile) -> bool:
        """Say whether reading a file may start at any line."""
        return self.reader(Part(file, file.size)).can_seek()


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
    file = part.file
    reader = options.reader(part)
    reported = 0
    stream = None
    with file.raw() as raw:
        start = 0 if part.first == 1 else None  # the stored byte at which the part's own records begin
        try:
            stream, position = _checked(part, raw) if file.compression else (raw, raw.tell)
            for count, item in enumerate(reader.records(stream, check)):
                if part.size and (count % _REPORT_EVERY == 0 or not isinstance(item, Record)):
                    start = position() if start is None else start
                    done = max(reported, min(part.size, position() - start))
                    advance(done - reported)
                    reported = done
                yield item
        except Exception as error:
            if not is_damage(error):
                raise
            # Of the parts that read through a damaged place, the last one reports it.
            if part.end is None and stream is None:
                yield Record(f"{file.name}:1", file.partitions, damage_problem(error, "of the whole file"))
            elif part.end is None:
                is_text = isinstance(error, UnicodeError)
                problem = invalid_bytes(reader.encoding) if is_text else damage_problem(error, "from here on")
                yield Record(f"{file.name}:{reader.reached}", file.partitions, problem)
    advance(part.size - reported)


def _checked(part: Part, raw: IO[bytes]) -> tuple[IO[bytes], Callable[[], int]]:
    """Return a compressed file's content, and what tells how many of its stored bytes that has come to.

    A checksum comes last, and when it fails any record before it may be altered. So the whole file is checked first.
    """
    file = part.file
    identity = (file.url, file.size, file.version)
    if identity not in _SOUND:
        kept = io.BytesIO()
        length = 0
        stream = file.decompress(raw)
        try:
            for block in iter(lambda: stream.read(1 << 20), b""):
                length += len(block)
                if length <= _MOST_KEPT:
                    kept.write(block)
        except Exception as error:
            # What comes before an early end, or before junk that follows the last checksum, is as it was written.
            if not isinstance(error, EOFError) and not str(error).startswith("Not a gzipped file"):
                raise
            length = 0
        if part.first > 1 or part.end is not None:
            _SOUND.add(identity)
        if 0 < length <= _MOST_KEPT:
            kept.seek(0)
            return kept, lambda: kept.tell() * file.size // length
        raw.seek(0)
    return file.decompress(raw), raw.tell

"""Reads parts of files, in any of our formats, as batches of records."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import IO

import pyarrow as pa

from zarengine.corpus import formats
from zarengine.corpus.batching import batched
from zarengine.corpus.conll import CONLL_ENDINGS
from zarengine.corpus.damage import damage_problem, is_damage
from zarengine.corpus.delimited import parse_table
from zarengine.corpus.files import InputFile
from zarengine.corpus.lines import LONGEST, Line, invalid_bytes, look_ahead, read_lines
from zarengine.corpus.recordings import AUDIO_ENDINGS
from zarengine.corpus.tables import read_parquet
from zarengine.corpus.transcripts import PARSERS
from zarengine.corpus.workbooks import read_workbook
from zarengine.schema.errors import ZarError
from zarengine.schema.records import Fields, Record, batch_from_records

FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".csv": "csv",
    ".tsv": "tsv",
    ".knp": "gold",
    ".ntc": "gold",
    ".txt": "text",
    ".text": "text",
    ".textgrid": "textgrid",
    ".ctm": "ctm",
    **dict.fromkeys((".vtt", ".srt"), "subtitles"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "excel"),
    **dict.fromkeys(CONLL_ENDINGS, "conll"),
    **dict.fromkeys(AUDIO_ENDINGS, "audio"),
}
_HEARD = 6000  # the size, for batching, of a record that has audio
_OBJECT = re.compile(r'\s*\{\s*"')
_SAMPLE = 1000  # records, of which one must have the text field
Advance = Callable[[int], None]
"""Is told of stored bytes as they are read."""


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
        return self.format or FORMATS.get(file.suffix)

    def can_cut(self, file: InputFile) -> bool:
        """Say whether a file's records may be shared among several shards."""
        kind = self.format_of(file)
        return (
            kind in ("jsonl", "parquet", "csv", "tsv")
            or (kind == "text" and bool(self.split))
            or (kind == "json" and not file.audio)
        )

    def can_seek(self, file: InputFile) -> bool:
        """Say whether reading may start at any line."""
        by_line = self.format_of(file) == "jsonl" or (self.format_of(file), self.split) == ("text", "lines")
        return by_line and codecs.lookup(self.encoding).name in ("utf-8", "cp932", "shift_jis", "euc_jp")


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


def whole_files(files: Iterable[InputFile]) -> list[Part]:
    """Return a part for all of each file."""
    return [Part(file, file.size) for file in files]


def read_batches(
    parts: Iterable[Part], options: ReadOptions, advance: Advance = lambda _: None, check: bool = False
) -> Iterator[pa.RecordBatch]:
    """Yield the records in order. With `check`, fields that the first records all lack raise an error."""
    read = chain.from_iterable(_read_part(part, options, advance, check and not at) for at, part in enumerate(parts))
    for is_batch, items in groupby(read, lambda item: isinstance(item, pa.RecordBatch)):
        if is_batch:
            yield from items
        else:
            for records in batched(items, lambda record: record.size):
                yield batch_from_records(records, options.fields)


def _read_part(part: Part, options: ReadOptions, advance: Advance, check: bool) -> Iterator[Record | pa.RecordBatch]:
    file, reported, reached = part.file, 0, part.first
    if options.format_of(file) == "audio":
        problem = None if file.store else "Audio from a pipe. Give the file's name."
        yield Record(f"{file.name}:1", file.partitions | {"audio": file.location}, problem, _HEARD, file.folder)
        advance(part.size)
        return
    with file.raw() as raw:
        items: Iterator[tuple[int, Record | pa.RecordBatch]]
        try:
            stream = file.decompress(raw)
            if options.format_of(file) == "parquet":
                items = read_parquet(stream, file, part.first, part.end, options.fields, check)
            else:
                items = _read_text(stream, part, options)  # type: ignore[assignment]
                items = _checked(items, options.fields, file.name) if check else items  # type: ignore[arg-type, assignment]
            start = None if part.first > 1 else 0
            for count, (reached, item) in enumerate(items):  # noqa: B007 (an error names it)
                if part.size and (count % 32 == 0 or not isinstance(item, Record)):
                    start = raw.tell() if start is None else start
                    advance(step := max(0, min(part.size, raw.tell() - start) - reported))
                    reported += step
                yield item
        except Exception as error:
            if not is_damage(error):
                raise
            # Of the parts that read through a damaged place, the last one reports it.
            if part.end is None:
                is_text = isinstance(error, UnicodeError)
                problem = invalid_bytes(options.encoding) if is_text else damage_problem(error, "from here on")
                yield Record(f"{file.name}:{reached}", file.partitions, problem)
    advance(part.size - reported)


def _read_text(stream: IO[bytes], part: Part, options: ReadOptions) -> Iterator[tuple[int, Record]]:
    """Yield each record, after the number that the next one has at least."""
    file = part.file
    if options.format_of(file) == "excel":
        for record in read_workbook(stream, file.name, options.fields):
            yield 1, record._replace(fields=file.partitions | dict(record.fields), folder=file.folder)
        return
    if part.offset:
        stream.seek(part.offset)
    lines: Iterator[Line] = read_lines(stream, options.encoding, part.first if part.offset else 1)
    if (kind := options.format_of(part.file)) is None:
        head, lines = look_ahead(lines, 20)
        kind = "jsonl" if not options.split and any(_OBJECT.match(line.text) for line in head) else "text"
    if kind == "text":
        parsed = formats.parse_text(lines, options.encoding, options.fields.text, options.split)
    elif kind == "gold":
        parsed = formats.parse_gold(lines, options.encoding, part.file.stem, options.labels)
    elif kind in ("csv", "tsv"):
        parsed = parse_table(lines, options.encoding, options.fields, "," if kind == "csv" else "\t")
    elif kind == "conll":
        parsed = formats.parse_chains(lines, options.encoding, file.stem)
    elif kind in PARSERS:
        parsed = formats.parse_transcript(lines, options.encoding, kind)
    elif kind == "json":
        parsed = formats.parse_whisper(formats.parse_json(lines, options.encoding))
    else:
        parsed = formats.parse_json_lines(lines, options.encoding)
    folder = file.folder
    for number, fields, problem, size in parsed:
        if part.end is not None and number >= part.end:
            return
        if number >= part.first:
            if file.audio and (audio := file.audio.get(str(fields.get("id")), file.audio.get(""))):
                fields = fields | {"audio": fields.get("audio") or audio}
            size = max(size, _HEARD) if "audio" in fields else size
            yield number + 1, Record(f"{file.name}:{number}", file.partitions | fields, problem, size, folder)


def _checked(items: Iterator[tuple[int, Record]], fields: Fields, source: str) -> Iterator[tuple[int, Record]]:
    held, names, size = [], dict[str, None](), 0
    try:
        for item in items:
            held.append(item)
            names |= dict.fromkeys(item[1].fields if not item[1].problem else ())
            size += item[1].size
            if (
                (fields.has_text(names) and (not fields.id or fields.find(names)[0]))
                or len(held) == _SAMPLE
                or size > LONGEST
            ):
                break
    except Exception:
        yield from held
        raise
    if names:
        fields.require(names, source)
    yield from chain(held, items)

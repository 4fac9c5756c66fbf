"""What a format's reader is. Most need only subclass `DocumentReader` or `LineReader`, and write its one method."""

from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import pyarrow as pa

from zarengine.corpus.lines import LONGEST, Line, problem_in, read_lines
from zarengine.corpus.reader import Part, ReadOptions
from zarengine.schema.records import Record
from zarengine.schema.speech_fields import AudioAccess

_AUDIO_SIZE = 6000  # the size, for batching, of a record that has audio


class Entry(NamedTuple):
    """A record as a format gives it, before its file's name, partitions and audio are added."""

    number: int
    """Its first line or row, from 1."""
    fields: dict[str, Any]
    problem: str | None = None
    """What is wrong with it, in the form "Cause (details). Remedy."."""
    size: int = 0
    """Roughly its characters, for batching."""
    section: str = ""
    """Its sheet, where a file has several that are each numbered from 1."""


class Reader:
    """Reads one part of one file."""

    can_cut = False
    """Whether the file's records may be shared among several shards."""
    can_seek = False
    """Whether reading may start at any line."""

    def __init__(self, part: Part, options: ReadOptions) -> None:
        self.part = part
        self.file = part.file
        self.options = options
        self.encoding = options.encoding
        self.access = AudioAccess(self.file.folder)
        self.reached = part.first
        """The least number that the next record can have, which a message about damage names."""

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Yield the file's entries in order, given its decompressed bytes."""
        raise NotImplementedError

    def records(self, stream: IO[bytes], check: bool) -> Iterator[Record | pa.RecordBatch]:
        """Yield the part's records. With `check`, a field that the first records all lack raises an error."""
        records = self._in_part(self.entries(stream))
        return self.options.fields.checked(records, self.file.name) if check else records

    def _in_part(self, entries: Iterable[Entry]) -> Iterator[Record]:
        file = self.file
        for number, fields, problem, size, section in entries:
            if self.part.end is not None and number >= self.part.end:
                return
            if number < self.part.first:
                continue
            if file.audio:
                fields = self._with_audio(fields)
            if "audio" in fields:
                size = max(size, _AUDIO_SIZE)
            origin = f"{file.name}:{section}:{number}" if section else f"{file.name}:{number}"
            self.reached = number + 1
            yield Record(origin, file.partitions | fields, problem, size, self.access)

    def _with_audio(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Give a transcript's record the recording that was paired with its id, or else with its file."""
        paired = self.file.audio.get(str(fields.get("id"))) or self.file.audio.get("")
        return fields | {"audio": fields.get("audio") or paired} if paired else fields


class LineReader(Reader):
    """Reads a text format line by line, so that a file of any size takes little memory."""

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the entries in the decoded lines."""
        raise NotImplementedError

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Decode the stream, from the part's own first line if its place is known."""
        if not self.part.offset:
            return self.parse_lines(read_lines(stream, self.encoding))
        stream.seek(self.part.offset)
        return self.parse_lines(read_lines(stream, self.encoding, self.part.first))


class DocumentReader(LineReader):
    """Reads a text format that is parsed whole, such as a transcript."""

    noun = "file"
    """What a message calls a file of the format."""

    def parse(self, text: str) -> Iterable[dict[str, Any]]:
        """Return the fields of each record in the file. Raise ValueError, with the cause, if it is malformed."""
        raise NotImplementedError

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Parse the whole text, and number its records from 1."""
        text = join_lines(lines).text
        problem = problem_in(text, self.encoding)
        try:
            records = [{}] if problem else list(self.parse(text))
        except ValueError as error:
            records = [{}]
            problem = f"Malformed {self.noun} ({error}). Correct it, or name its format with --input-format."
        for number, fields in enumerate(records, 1):
            yield Entry(number, fields, problem, len(text) // len(records))


def join_lines(lines: Iterable[Line]) -> Line:
    """Return lines as one, with the number of the first. Reading stops as soon as it is too long for a record."""
    first = 0
    size = 0
    texts = []
    for line in lines:
        first = first or line.number
        size += len(line.text)
        texts.append(line.text)
        if size > LONGEST:
            break
    return Line(first or 1, "".join(texts))

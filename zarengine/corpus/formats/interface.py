"""What a format's reader is. Most need only subclass `DocumentReader` or `LineReader`, and write its one method."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO, Any, NamedTuple

import pyarrow as pa

from zarengine.corpus.damage import is_damage
from zarengine.corpus.lines import LONGEST, Line, detect_encoding, look_ahead, problem_in, read_lines, read_text
from zarengine.corpus.reader import Part, ReadOptions
from zarengine.schema.records import Record
from zarengine.schema.speech import SpeakerTurn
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

    def __init__(self, part: Part, options: ReadOptions) -> None:
        self.part = part
        self.file = part.file
        self.options = options
        self.encoding = options.encoding or "utf-8"
        self.access = options.audio_access(self.file)
        self.reached = part.first
        """The least number that the next record can have, which a message about damage names."""

    def can_cut(self) -> bool:
        """Say whether the file's records may be shared among several shards."""
        return False

    def can_seek(self) -> bool:
        """Say whether reading may start at any line."""
        return False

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
            origin = f"{file.name}:{section}:{number}" if section else f"{file.name}:{number}"
            fields = file.partitions | fields if file.partitions else fields
            record = Record(origin, fields, problem, size, self.access)
            if file.partners:
                record = self._with_speakers(self._with_audio(record), is_first=self.reached == 1)
            self.reached = number + 1
            yield record._replace(size=max(size, _AUDIO_SIZE)) if "audio" in record.fields else record

    def _with_audio(self, record: Record) -> Record:
        """Give a transcript's record the recording that was paired with its id, or else with its file."""
        paired = self.file.audio.get(str(record.fields.get("id"))) or self.file.audio.get("")
        if not paired or record.fields.get("audio"):
            return record
        return record._replace(fields={**record.fields, "audio": paired}, access=AudioAccess(roots=(paired,)))

    def _with_speakers(self, record: Record, is_first: bool) -> Record:
        """Give a record the turns that the RTTM file has for its id, for its file's stem, or for its only recording."""
        if self.file.rttm is None or record.problem:
            return record
        recordings = self._diarisation
        if isinstance(recordings, str):
            return record._replace(problem=recordings)
        wanted = [str(record.fields.get("id") or self.file.stem), self.file.stem]
        if is_first and len(recordings) == 1:
            wanted += recordings
        name = next((name for name in wanted if name in recordings), None)
        if name is None and recordings:
            problem = (
                f"No speakers for this recording ({self.file.rttm.name} lacks {wanted[0]!r}). Correct the id there."
            )
            return record._replace(problem=problem)
        return record._replace(diarisation=recordings[name] if name else ())

    @cached_property
    def _diarisation(self) -> dict[str, list[SpeakerTurn]] | str:
        """The turns of each recording in the RTTM file, or the problem with that file."""
        from zarengine.corpus.formats.rttm import read_rttm

        assert self.file.rttm
        try:
            return read_rttm(self.file.rttm)
        except Exception as error:
            if not isinstance(error, ValueError) and not is_damage(error):
                raise
            return f"Malformed RTTM ({self.file.rttm.name}: {error}). Correct it, or move it away."


class LineReader(Reader):
    """Reads a text format line by line, so that a file of any size takes little memory."""

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the entries in the decoded lines."""
        raise NotImplementedError

    def choose_encoding(self, stream: IO[bytes]) -> str:
        """Return the encoding of a file for which the user named none."""
        return detect_encoding(stream)

    def first_lines(self, count: int) -> list[Line]:
        """Open the file just to learn its encoding and how it starts, which decide whether it can be cut."""
        with self.file.raw() as raw:
            try:
                stream = self.file.decompress(raw)
                self.encoding = self.options.encoding or self.choose_encoding(stream)
                return look_ahead(read_lines(stream, self.encoding), count)[0]
            except Exception as error:
                if not is_damage(error):
                    raise
                return []

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Decode the stream, from the part's own first line if its place is known."""
        self.encoding = self.options.encoding or self.choose_encoding(stream)
        if not self.part.offset:
            return self.parse_lines(read_lines(stream, self.encoding))
        stream.seek(self.part.offset)
        return self.parse_lines(read_lines(stream, self.encoding, self.part.first))


class DocumentReader(Reader):
    """Reads a text format that is parsed whole, such as a transcript."""

    noun = "file"
    """What a message calls a file of the format."""

    def parse(self, text: str) -> Iterable[dict[str, Any]]:
        """Return the fields of each record in the file. Raise ValueError, with the cause, if it is malformed."""
        raise NotImplementedError

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Parse the whole text, and number its records from 1."""
        self.encoding = self.options.encoding or detect_encoding(stream)
        text = read_text(stream, self.encoding)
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

"""JSON Lines, and .json files: an array of records, one object, or JSON Lines under that name."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from zarengine.corpus.formats.interface import Entry, LineReader
from zarengine.corpus.formats.recognisers import from_recogniser
from zarengine.corpus.lines import (
    LONGEST,
    TOO_LONG,
    Line,
    decoded,
    invalid_bytes,
    is_ascii_compatible,
    longest_for,
    problem_in,
    sample_of,
)
from zarengine.schema.records import listed
from zarengine.schema.speech_fields import SPEECH_FIELDS

_DECODER = json.JSONDecoder(strict=False)  # which lets strings hold raw tabs and line ends
_BETWEEN_ITEMS = re.compile("[\\s,\\ufeff]*")
_BLOCK = 1 << 16  # characters
_LOOK_PAST = 2  # characters after a number, which show that it is whole
_NO_OBJECT = 'Not a JSON object. Write each record as {"text": "…"}; name an array .json.'


def _entry(number: int, value: Any, problem: str | None, size: int) -> Entry:
    if isinstance(value, dict):
        return Entry(number, value, problem, size)
    return Entry(number, {}, problem or _NO_OBJECT)


class JsonLinesReader(LineReader):
    """Reads an object from each line that is not blank."""

    def can_cut(self) -> bool:
        """Say that lines may be shared among shards."""
        return True

    def can_seek(self) -> bool:
        """Say whether the encoding can be entered at any line."""
        return is_ascii_compatible(self.encoding)

    def choose_encoding(self, stream: IO[bytes]) -> str:
        """Return UTF-8, as JSON's standard demands."""
        return "utf-8"

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield an entry for each line."""
        for number, text in lines:
            if text and not text.isspace():
                value, problem = self._load(text)
                yield _entry(number, value, problem, len(text))

    def _load(self, text: str) -> tuple[Any, str | None]:
        """Return the value, if there is one, and the problem. A record with invalid bytes keeps its id so."""
        problem = problem_in(text, self.encoding)
        if problem == TOO_LONG:
            return None, problem
        try:
            return _DECODER.decode(text), problem
        except (ValueError, RecursionError) as error:
            if "\0" in text:  # as every other byte of UTF-16 may be
                return None, invalid_bytes(self.encoding)
            return None, problem or f"Malformed JSON ({error}). Write one object a line, or name the file .json."


class JsonReader(JsonLinesReader):
    """Reads a .json file, whose objects may be a speech recogniser's."""

    def can_cut(self) -> bool:
        """Say whether its records may be shared among shards, which a recording's transcript may not."""
        return not self.file.audio

    def can_seek(self) -> bool:
        """Say that a line need not start a record."""
        return False

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Yield an entry for each object."""
        start = sample_of(stream).decode(self.encoding, "ignore").lstrip("\ufeff \t\r\n")
        return map(_recognised, self._array(stream)) if start.startswith("[") else super().entries(stream)

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the entries of a file that is no array: its one object, or else an object from each line."""
        head = []
        size = 0
        filled = 0
        for line in lines:
            head.append(line)
            size += len(line.text)
            if line.text.strip():
                filled += 1
                if size > LONGEST or (filled == 2 and self._starts_with_record(head)):
                    break
        else:
            value, problem = self._load("".join(line.text for line in head))
            if not problem:
                yield self._only_object(next(line.number for line in head if line.text.strip()), value, size)
                return
            if head and head[0].text.strip() == "{":  # one object on many lines, not a bad record on each
                yield Entry(1, {}, problem)
                return
        yield from map(_recognised, super().parse_lines(chain(head, lines)))

    def _starts_with_record(self, head: list[Line]) -> bool:
        value, _ = self._load(next(line.text for line in head if line.text.strip()))
        return isinstance(value, dict)

    def _only_object(self, number: int, value: Any, size: int) -> Entry:
        """Return the entry of a file's one object. If that has no text, it is in a layout that we do not know."""
        entry = _recognised(_entry(number, value, None, size))
        if entry.problem or self.options.fields.find(entry.fields).text:
            return entry
        is_empty = not any(entry.fields.get(name) for name in SPEECH_FIELDS)
        has_content = any(isinstance(inner, list | dict) and inner for inner in entry.fields.values())
        if self.options.fields.has_text(entry.fields) and not (is_empty and has_content):
            return entry
        remedy = "Give records, or the JSON of Whisper, Amazon, Deepgram or AssemblyAI, or name a --text-field."
        return entry._replace(problem=f"Unknown JSON layout (its fields are {listed(value)}). {remedy}")

    def _array(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Yield an array's items, holding little more than one at a time."""
        number = 1
        with decoded(stream, self.encoding) as reader:
            try:
                for value, source in _array_items(reader):
                    yield _entry(number, value, problem_in(source, self.encoding), len(source))
                    number += 1
            except (RecursionError, _Unparsed) as error:
                remedy = "Correct it: the records from here on were not read."
                yield Entry(number, {}, f"Malformed JSON (item {number} of the array: {error}). {remedy}")


class _Unparsed(Exception):
    """An array cannot be read on."""


def _array_items(reader: IO[str]) -> Iterator[tuple[Any, str]]:
    """Yield each item of an array, or of several in a row, and its source."""
    text = ""
    at = 0
    is_open = False
    has_ended = False
    while True:
        at = _BETWEEN_ITEMS.match(text, at).end()  # type: ignore[union-attr]
        mark = text[at : at + 1]
        if mark == ("]" if is_open else "["):
            is_open = not is_open
            at += 1
            continue
        if mark and not is_open:
            raise _Unparsed("text follows the array")
        if not mark and has_ended:
            if is_open:
                raise _Unparsed("the file ends before the array does")
            return
        try:
            value, end = _DECODER.raw_decode(text, at)
        except ValueError as error:  # which a record that is not all here yet raises too
            if has_ended or len(text) - at > longest_for(text[at : at + LONGEST]):
                raise _Unparsed(getattr(error, "msg", error)) from error
        else:
            if has_ended or isinstance(value, dict) or end + _LOOK_PAST < len(text):
                yield value, text[at:end]
                at = end
                continue
        more = reader.read(max(_BLOCK, len(text) - at))
        has_ended = not more
        text = text[at:] + more
        at = 0


def _recognised(entry: Entry) -> Entry:
    """Return an entry with a recogniser's answer made into a record."""
    try:
        record = None if entry.problem else from_recogniser(entry.fields)
    except ValueError as error:
        return entry._replace(fields={}, problem=f"Malformed transcript ({error}). Give the recogniser's own JSON.")
    return entry if record is None else entry._replace(fields=record)

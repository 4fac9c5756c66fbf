"""JSON Lines, and .json files: an array of records, one object, or JSON Lines under that name."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from zarengine.corpus.formats.interface import Entry, LineReader
from zarengine.corpus.lines import LONGEST, TOO_LONG, Line, is_ascii_compatible, look_ahead, problem_in
from zarengine.corpus.reader import Part, ReadOptions
from zarengine.corpus.transcripts import from_whisper

_DECODER = json.JSONDecoder(strict=False)  # which lets strings hold raw tabs and line ends
_NO_OBJECT = 'Not a JSON object. Write each record as {"text": "…"}; name an array .json.'


def _entry(number: int, value: Any, problem: str | None, size: int) -> Entry:
    if isinstance(value, dict):
        return Entry(number, value, problem, size)
    return Entry(number, {}, problem or _NO_OBJECT)


class JsonLinesReader(LineReader):
    """Reads an object from each line that is not blank."""

    can_cut = True

    def __init__(self, part: Part, options: ReadOptions) -> None:
        super().__init__(part, options)
        self.can_seek = is_ascii_compatible(self.encoding)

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
            return None, problem or f"Malformed JSON ({error}). Write one object a line, or name the file .json."


class JsonReader(JsonLinesReader):
    """Reads a .json file, whose objects may be a speech recogniser's."""

    def __init__(self, part: Part, options: ReadOptions) -> None:
        super().__init__(part, options)
        self.can_cut = not part.file.audio
        self.can_seek = False

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield an entry for each object."""
        for entry in self._objects(lines):
            try:
                yield entry if entry.problem else entry._replace(fields=from_whisper(entry.fields))
            except (TypeError, AttributeError):
                problem = "Malformed transcript (a word or a segment has no text). Give Whisper's JSON."
                yield entry._replace(fields={}, problem=problem)

    def _objects(self, lines: Iterator[Line]) -> Iterator[Entry]:
        head, lines = look_ahead(lines, 5, until=str.strip)
        if head and isinstance(self._load(head[-1].text)[0], dict):
            yield from super().parse_lines(lines)
            return
        head = []
        size = 0
        for line in lines:
            head.append(line)
            size += len(line.text)
            if size > LONGEST:
                break
        text = "".join(line.text for line in head)
        value, problem = self._load(text)
        if problem and not text.lstrip().startswith("["):
            yield from super().parse_lines(chain(head, lines))
            return
        items = value if isinstance(value, list) and not problem else [value]
        if size > LONGEST:
            problem = f"JSON array too long (over {LONGEST:,} characters). Save it as JSON Lines."
        for number, item in enumerate(items, 1):
            yield _entry(number, item, problem, size // len(items))

"""Plain text: a file is one document, or each of its lines or paragraphs is."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO

from zarengine.corpus.formats.delimited import TsvReader
from zarengine.corpus.formats.interface import Entry, LineReader, join_lines
from zarengine.corpus.formats.json_records import JsonLinesReader
from zarengine.corpus.formats.speaker_labels import dialogue_turns
from zarengine.corpus.formats.tabular import HEADER_WITHIN
from zarengine.corpus.lines import Line, is_ascii_compatible, look_ahead, problem_in, sample_of
from zarengine.schema.records import MAX_CHARACTERS

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_WITHIN = 20  # lines


def paragraphs(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield each run of lines that are not blank, joined into one."""
    for is_filled, run in groupby(lines, lambda line: bool(line.text.strip())):
        if is_filled:
            yield join_lines(run)


class TextReader(LineReader):
    """Reads plain text. Unless it is to be split, it may turn out to be a table or a conversation."""

    def can_cut(self) -> bool:
        """Say whether the file is split into documents."""
        return self.options.split is not None

    def can_seek(self) -> bool:
        """Say whether each line is a document, in an encoding that can be entered anywhere."""
        if self.options.split != "lines":
            return False
        self.first_lines(0)
        return is_ascii_compatible(self.encoding)

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the whole text, or its lines or paragraphs that are not blank."""
        if self.options.split:
            return self._split(lines)
        # What Excel saves as "Unicode text" is TSV under the ending .txt.
        table = TsvReader(self.part, self.options)
        table.encoding = self.encoding
        head, lines = look_ahead(lines, HEADER_WITHIN)
        return table.parse_lines(lines) if table.has_columns(head) else iter([self._whole(join_lines(lines).text)])

    def _split(self, lines: Iterator[Line]) -> Iterator[Entry]:
        by_line = self.options.split == "lines"
        for number, text in (line for line in lines if line.text.strip()) if by_line else paragraphs(lines):
            problem = problem_in(text, self.encoding)
            yield Entry(number, {} if problem else {self.options.fields.text: text.rstrip("\r\n")}, problem, len(text))

    def _whole(self, text: str) -> Entry:
        problem = problem_in(text, self.encoding)
        if problem:
            return Entry(1, {}, problem, len(text))
        turns = dialogue_turns(text) if len(text) <= MAX_CHARACTERS else None
        if turns is None:
            return Entry(1, {self.options.fields.text: text}, size=len(text))
        spoken = "\n".join(turn["text"] for turn in turns)
        return Entry(1, {self.options.fields.text: spoken, "turns": turns}, size=len(text))


class UnnamedReader(TextReader):
    """Reads a pipe: as JSON Lines if one of its first lines opens an object, and otherwise as plain text."""

    def choose_encoding(self, stream: IO[bytes]) -> str:
        """Return UTF-8 for JSON, as for a file of it."""
        return "utf-8" if sample_of(stream).startswith(b'{"') else super().choose_encoding(stream)

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the entries of whichever format it is."""
        if self.options.split:
            return super().parse_lines(lines)
        head, lines = look_ahead(lines, _JSON_WITHIN, until=_JSON_OBJECT.match)
        if head and _JSON_OBJECT.match(head[-1].text):
            return JsonLinesReader(self.part, self.options).parse_lines(lines)
        return super().parse_lines(lines)

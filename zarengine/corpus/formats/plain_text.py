"""Plain text: a file is one document, or each of its lines or paragraphs is."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from zarengine.corpus.formats.interface import Entry, LineReader, join_lines
from zarengine.corpus.formats.json_records import JsonLinesReader
from zarengine.corpus.lines import Line, is_ascii_compatible, look_ahead, problem_in
from zarengine.corpus.reader import Part, ReadOptions

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_WITHIN = 20  # lines


def paragraphs(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield each run of lines that are not blank, joined into one."""
    for is_filled, run in groupby(lines, lambda line: bool(line.text.strip())):
        if is_filled:
            yield join_lines(run)


class TextReader(LineReader):
    """Reads plain text."""

    def __init__(self, part: Part, options: ReadOptions) -> None:
        super().__init__(part, options)
        self.can_cut = options.split is not None
        self.can_seek = options.split == "lines" and is_ascii_compatible(self.encoding)

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the whole text, or its lines or paragraphs that are not blank."""
        split = self.options.split
        if split == "lines":
            documents: Iterable[Line] = (line for line in lines if line.text.strip())
        elif split == "paragraphs":
            documents = paragraphs(lines)
        else:
            documents = [join_lines(lines)]
        for number, text in documents:
            problem = problem_in(text, self.encoding)
            fields = {} if problem else {self.options.fields.text: text.rstrip("\r\n") if split else text}
            yield Entry(number, fields, problem, len(text))


class UnnamedReader(TextReader):
    """Reads a pipe: as JSON Lines if one of its first lines opens an object, and otherwise as plain text."""

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield the entries of whichever format it is."""
        if self.options.split:
            return super().parse_lines(lines)
        head, lines = look_ahead(lines, _JSON_WITHIN, until=_JSON_OBJECT.match)
        if head and _JSON_OBJECT.match(head[-1].text):
            return JsonLinesReader(self.part, self.options).parse_lines(lines)
        return super().parse_lines(lines)

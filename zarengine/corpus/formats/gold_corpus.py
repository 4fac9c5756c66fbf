"""Japanese gold corpora, in whichever of the KNP and NAIST formats a file is."""

import re
from collections.abc import Iterator
from typing import Any

from zarengine.corpus.formats.interface import Entry, LineReader, join_lines
from zarengine.corpus.formats.knp import knp_documents, parse_knp
from zarengine.corpus.formats.naist import parse_naist
from zarengine.corpus.lines import Line, look_ahead, problem_in
from zarengine.schema.gold import LABELS, GoldDocument


def parse_gold(lines: Iterator[Line], name: str, encoding: str) -> Iterator[tuple[int, GoldDocument | str]]:
    """Yield each document's first line number, and the document or its problem.

    A NAIST file, which alone has tabs, is one document with its file's `name`.
    """
    head, lines = look_ahead(lines, 20)
    is_naist = any("\t" in line.text and not line.text.startswith("#") for line in head)
    for number, text in [join_lines(lines)] if is_naist else knp_documents(lines):
        if problem := problem_in(text, encoding):
            yield number, problem
            continue
        block = [line.rstrip(" ") for line in re.split("\r\n?|\n", text.rstrip("\r\n"))]
        try:
            yield number, parse_naist(block, name) if is_naist else parse_knp("\n".join(block))
        except ValueError as error:
            yield number, f"Not a gold document ({str(error).strip()[:80]!r}). Give a KNP or NAIST file."


class GoldReader(LineReader):
    """Reads the id and text of gold documents, and their labels too if the options ask for them."""

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield an entry for each document."""
        for number, document in parse_gold(lines, self.file.stem, self.encoding):
            if isinstance(document, str):
                yield Entry(number, {}, document)
                continue
            fields: dict[str, Any] = {"id": document.id, "text": document.text}
            if self.options.labels:
                fields[LABELS] = vars(document)
            yield Entry(number, fields, size=len(document.text))

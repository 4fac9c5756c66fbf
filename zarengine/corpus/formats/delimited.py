"""CSV and TSV, as spreadsheets and scripts write them."""

import csv
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

from zarengine.corpus.formats.interface import Entry, LineReader
from zarengine.corpus.formats.tabular import HEADER_WITHIN, Row, find_header, speaker_column, table_entries
from zarengine.corpus.lines import LONGEST, TOO_LONG, Line, look_ahead, problem_in

_MALFORMED_QUOTES = "Malformed quotes. Close the cell's quote, and double those inside it."


class CsvReader(LineReader):
    """Reads the rows under the header, whose line also shows whether commas, tabs, semicolons or bars part cells."""

    usual_delimiter = ","

    def can_cut(self) -> bool:
        """Say whether each row is a record. The turns of a conversation must stay together."""
        head = self.first_lines(HEADER_WITHIN)
        start, delimiter = self._locate_header(head) or (0, self.usual_delimiter)
        return not head or speaker_column(_cells(head[start], delimiter), self.options) is None

    def has_columns(self, head: list[Line]) -> bool:
        """Say whether a file's first lines hold a header of several columns, with the usual delimiter."""
        marked = [line for line in head if self.usual_delimiter in line.text.strip()]
        return find_header((_cells(line, self.usual_delimiter) for line in marked[:2]), self.options.fields) is not None

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield an entry for each row, or for each conversation."""
        head, lines = look_ahead(lines, HEADER_WITHIN, until=self._is_plain_header if self.file.is_pipe else None)
        start, delimiter = self._locate_header(head) or (0, self.usual_delimiter)
        header = head[start].text if head else ""
        return table_entries(self._rows(islice(lines, start, None), delimiter, header), self, delimiter)

    def _is_plain_header(self, text: str) -> bool:
        return self._locate_header([Line(1, text)]) is not None

    def _locate_header(self, head: list[Line]) -> tuple[int, str] | None:
        """Return the index of the header among the first lines, and its delimiter."""
        found: dict[int, str] = {}
        for delimiter in dict.fromkeys((self.usual_delimiter, ",", "\t", ";", "|")):
            start = find_header((_cells(line, delimiter) for line in head), self.options.fields)
            if start is not None:
                found.setdefault(start, delimiter)
        return min(found.items(), default=None)

    def _rows(self, lines: Iterator[Line], delimiter: str, header: str) -> Iterator[Row]:
        """Yield the rows. A broken quote costs one line, and not all that it swallowed."""
        # Where the header is typed as `id, text`, a space after the delimiter is no part of a cell.
        parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=f"{delimiter} " in header, strict=True)
        taken: list[Line] = []  # the lines of the row that is being read

        def feed(source: Iterable[Line]) -> Iterator[str]:
            for line in source:
                taken.append(line)
                yield line.text

        def until_broken(source: Iterable[Line]) -> Iterator[Row]:
            """Yield rows up to a broken one, whose first line is then a row by itself, and whose others stay taken."""
            try:
                for cells in parse(feed(source)):
                    if delimiter == "\t" and _quotes_are_text(cells, taken, header):
                        raise csv.Error
                    text = taken[0].text if len(taken) == 1 else "".join(line.text for line in taken)
                    yield self._row(taken[0].number, cells, text)
                    taken.clear()
            except csv.Error:
                number, text = taken[0]
                yield self._row(number, text.rstrip("\r\n").split("\t") if delimiter == "\t" else None, text)

        again: list[Line] = []
        while True:
            yield from until_broken(chain(again, lines))
            if not taken:
                return
            swallowed = taken[1:]
            # A quote that any of these but the last left open would break at the same place, so each is read alone.
            for line in swallowed[:-1]:
                taken.clear()
                yield from until_broken([line])
            taken.clear()
            again = swallowed[-1:]

    def _row(self, number: int, cells: list[str] | None, source: str) -> Row:
        problem = problem_in(source, self.encoding)
        if cells is None or problem == TOO_LONG:
            return Row(number, None, problem or _MALFORMED_QUOTES)
        is_empty_text = source.strip() == '""'  # which is how a table of one column writes that
        return Row(number, cells, problem, len(source), is_empty_text)


class TsvReader(CsvReader):
    """Reads TSV."""

    usual_delimiter = "\t"


def _cells(line: Line, delimiter: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST))
    return next(csv.reader([line.text[:LONGEST]], delimiter=delimiter, skipinitialspace=True), [])


def _quotes_are_text(cells: list[str], lines: list[Line], header: str) -> bool:
    """Most TSV has no quoting. It shows when quotes would join lines that are whole rows, or would serve no purpose."""
    if len(lines) > 1:
        return 0 < header.count("\t") <= min(line.text.count("\t") for line in lines)
    has_quotes = '"' in lines[0].text.replace('""', "")
    return has_quotes and '"' not in header and set('",\t').isdisjoint("".join(cells))

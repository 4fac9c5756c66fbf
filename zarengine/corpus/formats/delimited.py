"""CSV and TSV, as spreadsheets and scripts write them."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import islice

from zarengine.corpus.formats.interface import Entry, LineReader
from zarengine.corpus.formats.tabular import HEADER_WITHIN, Row, find_header, table_entries
from zarengine.corpus.lines import LONGEST, TOO_LONG, Line, look_ahead, problem_in

_MALFORMED_QUOTES = "Malformed quotes. Close the cell's quote, and double those inside it."


class CsvReader(LineReader):
    """Reads the rows under the header, whose line also shows whether commas, tabs or semicolons separate cells."""

    can_cut = True
    usual_delimiter = ","

    def parse_lines(self, lines: Iterator[Line]) -> Iterator[Entry]:
        """Yield an entry for each row."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST))
        head, lines = look_ahead(lines, HEADER_WITHIN)
        start, delimiter = self._locate_header(head)
        header = head[start].text if head else ""
        return table_entries(self._rows(islice(lines, start, None), delimiter, header), delimiter)

    def _locate_header(self, head: list[Line]) -> tuple[int, str]:
        """Return the index of the header among the first lines, and its delimiter."""
        found = {}
        for delimiter in dict.fromkeys((self.usual_delimiter, ",", "\t", ";")):
            start = find_header((_cells(line, delimiter) for line in head), self.options.fields)
            if start is not None:
                found.setdefault(start, delimiter)
        return min(found.items(), default=(0, self.usual_delimiter))

    def _rows(self, lines: Iterator[Line], delimiter: str, header: str) -> Iterator[Row]:
        """Yield the rows. A broken quote costs one line, and not all that it swallowed."""
        waiting: deque[Line] = deque()  # lines to read again
        taken: list[Line] = []  # the lines of the row that is being read
        # Where the header is typed as `id, text`, a space after the delimiter is no part of a cell.
        is_spaced = f"{delimiter} " in header

        def feed() -> Iterator[str]:
            while line := waiting.popleft() if waiting else next(lines, None):
                taken.append(line)
                yield line.text

        while True:
            try:
                for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=is_spaced, strict=True):
                    if delimiter == "\t" and _quotes_are_text(cells, taken, header):
                        raise csv.Error
                    yield self._row(taken[0].number, cells, "".join(line.text for line in taken))
                    taken.clear()
                return
            except csv.Error:
                number, text = taken[0]
                yield self._row(number, text.rstrip("\r\n").split("\t") if delimiter == "\t" else None, text)
                waiting.extendleft(reversed(taken[1:]))
                taken.clear()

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
    return next(csv.reader([line.text[:LONGEST]], delimiter=delimiter, skipinitialspace=True), [])


def _quotes_are_text(cells: list[str], lines: list[Line], header: str) -> bool:
    """Most TSV has no quoting. It shows when quotes would join lines that are whole rows, or would serve no purpose."""
    if len(lines) > 1:
        return 0 < header.count("\t") <= min(line.text.count("\t") for line in lines)
    has_quotes = '"' in lines[0].text.replace('""', "")
    return has_quotes and '"' not in header and set('",\t').isdisjoint("".join(cells))

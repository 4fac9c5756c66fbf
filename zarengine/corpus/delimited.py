"""Records from CSV and TSV, as spreadsheets and scripts write them."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from zarengine.corpus.formats import Parsed
from zarengine.corpus.lines import LONGEST, TOO_LONG, Line, look_ahead, problem_in
from zarengine.schema.records import Fields

HEADER_WITHIN = 20  # lines


def parse_table(lines: Iterable[Line], encoding: str, fields: Fields, delimiter: str) -> Iterator[Parsed]:
    """Yield the rows under the header."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST))
    head, lines = look_ahead(lines, HEADER_WITHIN)
    start, delimiter = _find_header(head, fields, delimiter)
    header: list[str] | None = None
    for number, cells, source in _rows(islice(lines, start, None), delimiter, head[start].text if head else ""):
        problem = problem_in(source, encoding)
        if cells is None:
            yield number, {}, problem or "Malformed quotes. Close the cell's quote, and double those inside it.", 0
        elif not any(cell.strip() for cell in cells) and source.strip() != '""':  # an empty text in the only column
            continue
        elif header is None and not problem:
            header = _column_names(cells)
        elif header is None or problem == TOO_LONG:
            yield number, {}, problem, 0
            if header is None:
                return
        else:
            if any(cells[len(header) :]):
                counts = f"{len(cells)} under {len(header)} headings"
                problem = problem or f"Too many cells ({counts}). Put cells that hold {delimiter!r} in quotes."
                cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
            # Spreadsheets add empty columns with no heading.
            named = enumerate(zip(header, cells, strict=False), 1)
            yield (
                number,
                {name or f"column_{at}": cell for at, (name, cell) in named if name or cell},
                problem,
                len(source),
            )


def _find_header(head: list[Line], fields: Fields, usual: str) -> tuple[int, str]:
    """Return the first line that names the text field under titles only, which have fewer cells, and its delimiter."""
    above = dict.fromkeys((usual, ",", "\t", ";"), 0)
    for at, line in enumerate(head):
        for mark, widest in above.items():
            cells = next(csv.reader([line.text[:LONGEST]], delimiter=mark, skipinitialspace=True), [])
            filled = sum(map(bool, cells))
            if fields.find(cells)[2] and widest < max(2, filled):
                return at, mark
            above[mark] = max(widest, filled)
    return 0, usual


def _column_names(cells: list[str]) -> list[str]:
    names: list[str] = []
    for at, cell in enumerate(cells, 1):
        name = cell.strip()
        names.append(f"{name}_{at}" if name and name in names else name)
    return names


def _quotes_are_text(cells: list[str], lines: list[Line], header: str) -> bool:
    """Most TSV has no quoting. It shows when quotes would join lines that are whole rows, or would serve no purpose."""
    if lines[1:]:
        return 0 < header.count("\t") <= min(line.text.count("\t") for line in lines)
    return '"' in lines[0].text.replace('""', "") and '"' not in header and set('",\t').isdisjoint("".join(cells))


def _rows(lines: Iterator[Line], delimiter: str, header: str) -> Iterator[tuple[int, list[str] | None, str]]:
    """Yield each row's number, cells and source. A broken quote costs one line, not all that it swallowed."""
    waiting: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(lines, None):
            taken.append(line)
            yield line.text

    while True:
        try:
            # Where the header is typed as `id, text`, a space after the delimiter is no part of a cell.
            for cells in csv.reader(
                feed(), delimiter=delimiter, skipinitialspace=f"{delimiter} " in header, strict=True
            ):
                if delimiter == "\t" and _quotes_are_text(cells, taken, header):
                    raise csv.Error
                yield taken[0].number, cells, "".join(line.text for line in taken)
                taken.clear()
            return
        except csv.Error:
            number, text = taken[0]
            yield number, text.rstrip("\r\n").split("\t") if delimiter == "\t" else None, text
            waiting.extendleft(reversed(taken[1:]))
            taken.clear()

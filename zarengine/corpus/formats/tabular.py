"""What CSV, TSV and workbooks share: finding the header, and naming the cells under it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from zarengine.corpus.formats.interface import Entry
from zarengine.schema.records import Fields

HEADER_WITHIN = 20  # rows


class Row(NamedTuple):
    """A row of a table."""

    number: int
    cells: list[str] | None
    """None if they cannot be told apart."""
    problem: str | None = None
    size: int = 0
    is_kept: bool = False
    """Whether it is a record even if it is blank."""


def find_header(rows: Iterable[list[str]], fields: Fields) -> int | None:
    """Return the index of the first row that names the text field and lies under titles only, which are narrower."""
    widest = 0
    for at, cells in enumerate(rows):
        filled = sum(map(bool, cells))
        if fields.find(cells).text and widest < max(2, filled):
            return at
        widest = max(widest, filled)
    return None


def table_entries(rows: Iterable[Row], delimiter: str = ",") -> Iterator[Entry]:
    """Yield an entry for each row under the first, which is the header. Blank rows are passed over."""
    header = None
    for number, cells, problem, size, is_kept in rows:
        if cells is None:
            yield Entry(number, {}, problem)
        elif not is_kept and not any(map(str.strip, cells)):
            continue
        elif header is not None:
            if any(cells[len(header) :]):
                counts = f"{len(cells)} under {len(header)} headings"
                problem = problem or f"Too many cells ({counts}). Put cells that hold {delimiter!r} in quotes."
                cells[len(header) - 1 :] = [delimiter.join(cells[len(header) - 1 :])]
            yield Entry(number, _named(header, cells), problem, size)
        elif problem:
            yield Entry(number, {}, problem)
            return
        else:
            header = _column_names(cells)


def _column_names(cells: list[str]) -> list[str]:
    """Return the headings. One that repeats an earlier one gets its column's number."""
    names = []
    seen = set()
    for column, cell in enumerate(cells, 1):
        name = cell.strip()
        if name and name in seen:
            name = f"{name}_{column}"
        names.append(name)
        seen.add(name)
    return names


def _named(header: list[str], cells: list[str]) -> dict[str, str]:
    """Return cells by heading. Spreadsheets add empty columns that have none, and those are left out."""
    columns = enumerate(zip(header, cells, strict=False), 1)
    return {name or f"column_{column}": cell for column, (name, cell) in columns if name or cell}

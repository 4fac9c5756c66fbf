"""Records from spreadsheet workbooks, as if each sheet had been saved as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import IO, Any

from zarengine.corpus.delimited import HEADER_WITHIN, parse_table
from zarengine.corpus.lines import Line
from zarengine.schema.records import Fields, Record


def _shown(value: Any) -> str:
    """Return a cell as a spreadsheet shows it: to it every number is a float, and the id 7 is not 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).upper() if isinstance(value, bool) else str(value)


def _line(number: int, cells: list[str]) -> Line:
    csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
    return Line(number, written.getvalue() if any(cells) else "\n")


def read_workbook(stream: IO[bytes], name: str, fields: Fields) -> Iterator[Record]:
    """Yield the rows of all sheets that have the text column, or failing that of the first that has any rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in book.sheet_names}
    except CalamineError as error:
        yield Record(f"{name}:1", {}, f"Unreadable workbook ({error}). Save it as .xlsx, without a password.")
        return
    shown = {title: [list(map(_shown, row)) for row in rows] for title, rows in sheets.items() if rows}
    titles = [title for title, rows in shown.items() if any(fields.find(row)[2] for row in rows[:HEADER_WITHIN])]
    for title in titles or list(shown)[:1]:
        lines = (_line(number, row) for number, row in enumerate(shown[title], 1))
        for number, values, problem, size in parse_table(lines, "utf-8", fields, ","):
            yield Record(f"{name}:{title}:{number}" if titles[1:] else f"{name}:{number}", values, problem, size)

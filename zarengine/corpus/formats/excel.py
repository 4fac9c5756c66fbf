"""Spreadsheet workbooks: Excel's and OpenDocument's."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook

from zarengine.corpus.formats.interface import Entry, Reader
from zarengine.corpus.formats.tabular import HEADER_WITHIN, Row, find_header, table_entries

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_MOST_EMPTY = 10_000_000  # cells that a sheet may span, however few are filled
_EMPTY_A_CELL = 50


def _shown(value: Any) -> str:
    """Return a cell as a spreadsheet shows it: to it every number is a float, and the id 7 is not 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).upper() if isinstance(value, bool) else str(value)


class ExcelReader(Reader):
    """Reads the rows of all sheets that have the text column, or failing that of the first that has any rows."""

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Yield an entry for each row under a header, or for each conversation."""
        data = io.BytesIO(stream.read())
        corner = _stray_corner(data)
        if corner:
            remedy = "Delete the stray cells far from the table: Ctrl+End goes to the last."
            yield Entry(1, {}, f"Sheet too sparse (its few cells reach as far as {corner}). {remedy}")
            return
        data.seek(0)
        try:
            with CalamineWorkbook.from_filelike(data) as book:
                sheets = {title: _rows(book, title) for title in book.sheet_names}
        except CalamineError as error:
            yield Entry(1, {}, f"Unreadable workbook ({error}). Save it as .xlsx, without a password.")
            return
        headers = {}
        for title, rows in sheets.items():
            start = find_header((row.cells or [] for row in rows[:HEADER_WITHIN]), self.options.fields)
            if start is not None:
                headers[title] = start
        chosen = headers or dict.fromkeys([title for title, rows in sheets.items() if rows][:1], 0)
        for title, start in chosen.items():
            for entry in table_entries(sheets[title][start:], self):
                yield entry._replace(section=title) if len(chosen) > 1 else entry


def _rows(book: CalamineWorkbook, title: str) -> list[Row]:
    """Return a sheet's rows that are not empty."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    if sheet.start is None:
        return []
    margin = [""] * sheet.start[1]
    rows = []
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") < len(values):
            cells = margin + [value if isinstance(value, str) else _shown(value) for value in values]
            rows.append(Row(number, cells, size=sum(map(len, cells))))
    return rows


def _stray_corner(data: IO[bytes]) -> str | None:
    """Return the last cell of a sheet of an .xlsx file that is nearly all empty, and too large to lay out in memory."""
    try:
        with zipfile.ZipFile(data) as archive:
            sheets = [name for name in archive.namelist() if "/worksheets/" in name and name.endswith(".xml")]
            return next(filter(None, (_corner_if_sparse(archive.read(name)) for name in sheets)), None)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError):
        return None  # it is of another kind, or calamine will say what is wrong


def _corner_if_sparse(sheet: bytes) -> str | None:
    cells = _FILLED_CELL.findall(sheet)
    if not cells:
        return None
    column = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters)).decode()
    row = max(map(int, {digits for _, digits in cells}))
    width = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column)))
    return f"{column}{row}" if width * row > max(_MOST_EMPTY, _EMPTY_A_CELL * len(cells)) else None

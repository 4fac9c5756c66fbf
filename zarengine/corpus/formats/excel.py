"""Spreadsheet workbooks: Excel's and OpenDocument's."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from zarengine.corpus.formats.interface import Entry, Reader
from zarengine.corpus.formats.tabular import HEADER_WITHIN, Row, find_header, table_entries

_XLSX_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_ODS_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?table-(row|cell)(?![-a-z])([^<>]*)>")
_ODS_REPEATED = re.compile(rb'-repeated="(\d{1,18})"')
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
        sparse = next((extent for extent in _extents(data) if extent.is_sparse), None)
        if sparse:
            reach = f"{sparse.cells:,} cells reach row {sparse.rows:,} and column {sparse.columns:,}"
            remedy = "Delete the stray cells far from the table: Ctrl+End goes to the last."
            yield Entry(1, {}, f"Sheet too sparse ({reach}). {remedy}")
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


class _Extent(NamedTuple):
    """How far a sheet's filled cells reach, and how many they are."""

    rows: int
    columns: int
    cells: int

    @property
    def is_sparse(self) -> bool:
        """Whether the sheet is nearly all empty, and too large for calamine, which lays out every cell in memory."""
        return self.rows * self.columns > max(_MOST_EMPTY, _EMPTY_A_CELL * self.cells)


def _extents(data: IO[bytes]) -> Iterator[_Extent]:
    """Yield the extent of each sheet of an .xlsx or .ods file. The sheets of .xls are too small to matter."""
    # A file that cannot be unpacked is of another kind, or calamine will say what is wrong with it.
    with suppress(zipfile.BadZipFile, zlib.error, RuntimeError), zipfile.ZipFile(data) as archive:
        for name in archive.namelist():
            if "/worksheets/" in name and name.endswith(".xml"):
                yield _xlsx_extent(archive.read(name))
            elif name == "content.xml":
                yield from map(_ods_extent, archive.read(name).split(b"</table:table>"))


def _xlsx_extent(sheet: bytes) -> _Extent:
    cells = _XLSX_CELL.findall(sheet)
    last = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters), default=b"")
    columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last)))
    return _Extent(max(map(int, {digits for _, digits in cells}), default=0), columns, len(cells))


def _ods_extent(sheet: bytes) -> _Extent:
    """OpenDocument gives no addresses: each row or cell follows the last, and may stand for many that are alike."""
    extent = _Extent(0, 0, 0)
    row = 0
    column = 0
    for kind, attributes in _ODS_ROW_OR_CELL.findall(sheet):
        repeated = _ODS_REPEATED.search(attributes)
        count = int(repeated[1]) if repeated else 1
        if kind == b"row":
            row += count
            column = 0
        else:
            column += count
            if b"value-type" in attributes:
                extent = _Extent(row, max(extent.columns, column), extent.cells + 1)
    return extent

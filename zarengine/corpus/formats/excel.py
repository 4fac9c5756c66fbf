"""Spreadsheet workbooks: Excel's and OpenDocument's."""

import io
from collections.abc import Iterator
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook

from zarengine.corpus.formats.interface import Entry, Reader
from zarengine.corpus.formats.tabular import HEADER_WITHIN, Row, find_header, table_entries


def _shown(value: Any) -> str:
    """Return a cell as a spreadsheet shows it: to it every number is a float, and the id 7 is not 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).upper() if isinstance(value, bool) else str(value)


class ExcelReader(Reader):
    """Reads the rows of all sheets that have the text column, or failing that of the first that has any rows."""

    def entries(self, stream: IO[bytes]) -> Iterator[Entry]:
        """Yield an entry for each row under a header."""
        try:
            sheets = self._sheets(stream)
        except CalamineError as error:
            yield Entry(1, {}, f"Unreadable workbook ({error}). Save it as .xlsx, without a password.")
            return
        headers = {title: find_header(rows[:HEADER_WITHIN], self.options.fields) for title, rows in sheets.items()}
        titles = [title for title, header in headers.items() if header is not None] or list(sheets)[:1]
        for title in titles:
            start = headers[title] or 0
            numbered = enumerate(sheets[title][start:], start + 1)
            rows = (Row(number, cells, size=sum(map(len, cells))) for number, cells in numbered)
            for entry in table_entries(rows):
                yield entry._replace(section=title) if len(titles) > 1 else entry

    def _sheets(self, stream: IO[bytes]) -> dict[str, list[list[str]]]:
        """Return the cells of each sheet that has any, by its title."""
        sheets = {}
        with CalamineWorkbook.from_filelike(io.BytesIO(stream.read())) as book:
            for title in book.sheet_names:
                rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
                if rows:
                    sheets[title] = [list(map(_shown, row)) for row in rows]
        return sheets

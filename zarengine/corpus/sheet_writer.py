"""Writes flat tables as CSV, TSV and Excel workbooks, in which a user's text is never taken for a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import pyarrow as pa

from zarengine.corpus.columns import python_values, require_few_columns
from zarengine.corpus.json_writer import as_json
from zarengine.corpus.typed_writer import Spool
from zarengine.schema.errors import ZarError
from zarengine.schema.records import JSON

Cell = str | int | float | bool | None
# What a spreadsheet takes for the start of a formula. Japanese ones read the full-width signs so too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
_EXCEL_ROWS = 1_048_576
_EXCEL_CHARACTERS = 32_767  # in a cell, in UTF-16's units
_EXCEL_INTEGERS = 10**15  # it keeps fifteen digits


def write_csv(batches: Iterable[pa.RecordBatch], stream: IO[bytes], delimiter: str = ",") -> None:
    """Write UTF-8 with a byte-order mark, without which Excel garbles it. What looks like a formula gets a ' first."""
    text = io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace", newline="")  # type: ignore[type-var]
    try:
        csv.writer(text, delimiter=delimiter).writerows(map(_defused, row) for row in _rows(batches))
    finally:
        text.detach()


def write_tsv(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write as `write_csv` does, with tabs."""
    write_csv(batches, stream, "\t")


def write_xlsx(batches: Iterable[pa.RecordBatch], stream: IO[bytes]) -> None:
    """Write a workbook, whose cells say that they are text. Rows that one sheet cannot hold go on in another."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    rows = _rows(batches)
    header = next(rows)
    with TemporaryDirectory(prefix="zarengine-") as scratch:
        workbook = Workbook(stream, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = _add_sheet(workbook, header)
        number = 0
        for row in rows:
            number += 1
            if number == _EXCEL_ROWS:
                sheet = _add_sheet(workbook, header)
                number = 1
            _write_row(sheet, number, row)
        try:
            workbook.close()
        except FileCreateError as error:
            raise OSError(str(error)) from error


def _rows(batches: Iterable[pa.RecordBatch]) -> Iterator[Sequence[Cell]]:
    """Yield the header, which names the columns of all batches, and then each row's cells."""
    with TemporaryFile() as file:
        spool = Spool(file)
        names: dict[str, None] = {}
        for batch in batches:
            names |= dict.fromkeys(batch.schema.names)
            require_few_columns(len(names))
            spool.add(batch)
        yield list(names)
        for batch in spool:
            columns = dict(zip(batch.schema.names, map(_cells, batch.columns), strict=True))
            empty = [None] * len(batch)
            yield from zip(*(columns.get(name, empty) for name in names), strict=True)


def _cells(column: pa.Array) -> list[Cell]:
    """Return a column's values as JSON would have them, with a list or an object as its JSON text."""
    if pa.types.is_string(column.type) or pa.types.is_integer(column.type):
        return column.to_pylist()
    values = column.to_pylist() if column.type == pa.float64() else python_values(JSON.wrap_array(as_json(column)))
    return list(map(_cell, values))


def _cell(value: Any) -> Cell:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _defused(cell: Cell) -> Cell:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _add_sheet(workbook: Any, header: Sequence[Cell]) -> Any:
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    _write_row(sheet, 0, header)
    return sheet


def _write_row(sheet: Any, number: int, row: Sequence[Cell]) -> None:
    for column, cell in enumerate(row):
        if cell is None:
            continue
        if isinstance(cell, bool):
            sheet.write_boolean(number, column, cell)
        elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < _EXCEL_INTEGERS):
            sheet.write_number(number, column, cell)
        else:
            text = str(cell).encode(errors="backslashreplace").decode()
            if len(text.encode("utf-16-le")) // 2 > _EXCEL_CHARACTERS:
                limit = f"the {_EXCEL_CHARACTERS:,} characters of a cell in Excel"
                raise ZarError(f"A value of {row[0]!s:.80} is longer than {limit}. Write .csv or .parquet.")
            if text.startswith("<r>") and text.endswith("</r>"):
                sheet.write_rich_string(number, column, text[0], text[1], text[2:])  # or XlsxWriter takes it for XML
            else:
                sheet.write_string(number, column, text)

import zipfile

import openpyxl
import pytest

EXPECTED = [("7", "本を買った。\n読んだ。", "2.5"), ("8", '"駅"で待つ。', "")]


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("header", [("id", "text", "n"), ("番号", "本文", "n"), ("ＩＤ", " Text ", "n")])
def test_a_workbook_gives_the_rows_of_a_clean_file(run, tmp_path, header):
    rows = [
        ["調査の結果"],
        [],
        [None, *header],
        [None, 7, EXPECTED[0][1], 2.5],
        [None, None, None],
        [None, 8.0, EXPECTED[1][1]],
    ]
    result = run("resolve", workbook(tmp_path / "a.xlsx", [["メモ"]], rows))
    assert [(row["id"], row["text"], row["n"]) for row in result.rows] == EXPECTED


def test_every_sheet_with_a_text_column_is_read(run, tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["text"], ["雨だ。"]], [["text"], ["雪だ。"]])
    assert [row["id"].partition(".xlsx")[2] for row in run("resolve", path).rows] == [":Sheet:2", ":Sheet1:2"]


def test_what_is_ambiguous_or_broken_is_named(run, tmp_path):
    assert (
        "'本文', '原文'" in run("resolve", workbook(tmp_path / "a.xlsx", [["本文", "原文"], ["雨だ。", "雪だ。"]])).err
    )
    (tmp_path / "b.xlsx").write_text("text\n雨だ。")
    assert "Unreadable workbook" in run("resolve", tmp_path / "b.xlsx").rows[0]["error"]


def test_a_stray_cell_is_named_before_the_sheet_is_laid_out(read_as_items, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append(["雨だ。"])
    book.active["XFD1000000"].style = "Note"  # which is formatted, but empty
    book.save(tmp_path / "a.xlsx")
    assert [item.text for item in read_as_items("a.xlsx")] == ["雨だ。"]
    book.active["CU1000000"] = "x"
    book.save(tmp_path / "a.xlsx")
    assert "3 cells reach row 1,000,000 and column 99" in read_as_items("a.xlsx")[0].error


def test_rows_and_columns_keep_their_numbers_wherever_the_table_starts(run, tmp_path):
    (row,) = run("resolve", workbook(tmp_path / "a.xlsx", [[], [], [None, "text"], [None, "雨だ。", "メモ"]])).rows
    assert (row["id"].rpartition(":")[2], row["column_3"]) == ("4", "メモ")


@pytest.mark.parametrize(("gap", "expected"), [(5, "雨だ。"), (999_997, "reach row 1,000,000 and column 99")])
def test_opendocument_is_read_and_its_stray_cells_are_named_too(read_as_items, tmp_path, gap, expected):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    empty = '<table:table-cell table:number-columns-repeated="98"/>'
    rows = [(1, cell("text")), (1, cell("雨だ。")), (gap, empty), (1, empty + cell("x")), (40_000, empty)]
    body = "".join(f'<table:table-row table:number-rows-repeated="{n}">{cells}</table:table-row>' for n, cells in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{body}</table:table></office:body>')
    first = read_as_items("a.ods")[0]
    assert expected in (first.error or first.text)

import io
from datetime import date, time

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from panthoot_core.errors import PanthootError
from panthoot_core.tables import read_table, table_rows

COLUMNS = {"name": (), "size": ("length",)}


def workbook(change):
    change(book := openpyxl.Workbook())
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_workbook_is_read_from_the_sheet_that_has_the_table_and_names_the_others():
    def fill(book):
        book.active.append(["Read me first"])
        sheet = book.create_sheet("Data")
        for row in ([], ["Name", "Length\n(m)"], [7, 0.00001], [None, date(2026, 3, 1)], ["#REF!", time(9, 30)]):
            sheet.append(row)
        sheet.merge_cells("A3:A4")

    table = read_table("t.XLSX", workbook(fill), COLUMNS, ["name"])
    where, cells = zip(*table.rows, strict=True)
    assert [list(each.values()) for each in cells] == [["7", "0.00001"], ["7", "2026-03-01"], ["#REF!", "09:30:00"]]
    assert (where[0], table.other_sheets) == ("t.XLSX, sheet Data, row 3", ["Sheet"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.xlsx", b"name,size", "no readable workbook"),
        ("t.xlsx", workbook(lambda book: book.active.cell(500_000, 11, "name")), "spans over 5,000,000 cells"),
        ("t.csv", workbook(lambda book: book.active.append(["name"])), "is not text|has no header"),
        ("t.csv", b"", "has no header"),
        ("t.csv", b"size\n1", "no header with all its columns: name cannot be found"),
        ("t.csv", b"name,size,length", "two columns give the size, 'size' and 'length'"),
        ("t.csv", b"name,,size\n" + b"a,,1\n" * 200 + b"a,b,1", "line 202 has more cells"),
    ],
    ids=range(7),
)
def test_what_is_no_table_gets_its_cause(name, content, cause):
    with pytest.raises(PanthootError, match=cause):
        list(read_table(name, content, COLUMNS, ["name"]).rows)


def test_a_column_that_is_not_read_is_named(tmp_path, caplog):
    (path := tmp_path / "t.csv").write_text(",name,colour,spare,\n1,a,red,b,\n")
    assert [cells for _, cells in table_rows(path, ["name"], spare=["spare"])] == [["a"]]
    assert caplog.messages == [f"{path}: not reading column 1, colour"]


@settings(max_examples=300)
@given(st.text(st.characters(categories=["L", "N", "S"], exclude_characters="|"), min_size=1), st.integers(0, 30))
@example("\u22127.3333", 2)
@example("\u6b22\u626e\u8f9c\u5df4", 8)
def test_unicode_is_never_taken_for_another_encoding(name, padding):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        text = f"name,size\n{name},1\n" + "the red deer of the forest,2\n" * padding
        assert next(read_table("t.csv", text.encode(encoding), COLUMNS, ()).rows)[1]["name"] == name

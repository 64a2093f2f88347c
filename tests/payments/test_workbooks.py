import zipfile
from datetime import UTC, date, datetime, time

import pytest
import xlsxwriter

from payweir.errors import InputError
from payweir.payments import read

NOON = datetime(2026, 5, 4, 12, 0, 7, 250_000)  # noqa: DTZ001
HEADER = ["time", "amount", "payer"]


@pytest.fixture
def book(tmp_path):
    """Write a workbook from each sheet's rows. `change` gets the last sheet."""

    def write(change=lambda _sheet: None, options=(), **sheets):
        options = {"default_date_format": "dd/mm/yy", **dict(options)}
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx", options) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)
            change(sheet)
        return path

    return write


@pytest.mark.parametrize("date_1904", [False, True])
def test_cells_keep_their_values_whatever_is_shown(book, date_1904):
    rows = [
        [],
        ["Payments, May"],
        [*HEADER, "label"],
        [NOON, 1.125, "007", True],
        [],
        [date(2026, 5, 5), 1250, 481, "no"],
        ["2026-05-06 09:00", "3.5", 'a\tb\n"c"', None],
    ]
    table = read(book(options={"date_1904": date_1904}, Notes=[["Read me"]], May=rows))
    assert table.drop("id").rows() == [
        (NOON.replace(tzinfo=UTC), 1.125, "007", 1),
        (datetime(2026, 5, 5, tzinfo=UTC), 1250, "481", 0),
        (datetime(2026, 5, 6, 9, tzinfo=UTC), 3.5, 'a\tb\n"c"', None),
    ]


def test_a_date_and_a_time_of_day_are_joined(book):
    path = book(May=[["day", "clock", "amount"], [NOON.date(), time(9, 30), 1]])
    assert read(path, col={"time": "day,clock"})["time"].item() == datetime(2026, 5, 4, 9, 30, tzinfo=UTC)


def test_several_sheets_need_a_choice(book):
    sheets = {name: [HEADER, [NOON, amount]] for amount, name in enumerate(["May", "June", "July"])}
    with pytest.raises(InputError, match=r"May, June, July.*--sheet"):
        read(book(**sheets))
    assert read(book(**sheets), sheet=["ju*"])["amount"].to_list() == [1, 2]
    with pytest.raises(InputError, match="no sheet 'April'"):
        read(book(**sheets), sheet="April")
    assert len(read(book(lambda sheet: sheet.hide(), May=sheets["May"], Draft=sheets["June"]))) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda sheet: sheet.write("D4", 4111111111111110),
            "sheet 'May', row 4, column 'payer'.*digits are lost",
        ),
        (
            lambda sheet: sheet.write_formula("C3", "=1/0", None, "#DIV/0!"),
            "row 3, column 'amount': '#DIV/0!'",
        ),
        (lambda sheet: sheet.write_formula("D3", "=A1", None, "#REF!"), "row 3, column 'payer': '#REF!'"),
        (lambda sheet: sheet.write("C4", "1.250,40"), "another decimal mark"),
        (lambda sheet: sheet.merge_range("D3:D4", "a"), "rows 3 to 4 share a merged cell"),
        (lambda sheet: sheet.write_formula("D3", "=A1", None, ""), "cell D3 has no saved value"),
        (lambda sheet: sheet.write("XFD1048576", "stray"), "more than 50,000,000 cells"),
    ],
)
def test_a_fault_is_named(book, change, message):
    with pytest.raises(InputError, match=message):
        read(book(change, May=[[], HEADER, [NOON, 1.125], [NOON, 2]]))


def test_an_empty_or_damaged_workbook_is_named(book):
    with pytest.raises(InputError, match="is empty"):
        read(path := book(May=[]))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook")
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(path)


def test_a_text_that_many_cells_share_counts_for_each(book):
    path = book(lambda sheet: sheet.write_column("F1", ["x" * 32_000] * 34_000), May=[HEADER])
    with pytest.raises(InputError, match="more than 1 GiB of text"):
        read(path)


def test_cells_that_do_not_state_their_places_count_too(tmp_path):
    cell = "<c><v>1</v></c>"
    with zipfile.ZipFile(path := tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/worksheets/a.xml", f'<row>{cell * 99}</row><row r="1000000">{cell}</row>')
    with pytest.raises(InputError, match="more than 50,000,000 cells"):
        read(path)


def test_dates_that_excel_read_in_the_wrong_order_are_refused(book):
    rows = [HEADER, [date(2026, 12, 5), 1, "a"], ["13/05/2026", 2, "a"]]
    with pytest.raises(InputError, match=r"row 2.*swapped by Excel"):
        read(book(May=rows))
    assert len(read(book(May=[*rows, [date(2026, 5, 14), 3, "a"]]))) == 3

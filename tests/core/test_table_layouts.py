"""Where a table is in its file: sheets, header rows, formulas and totals."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import pvopt_core as pv
from pvopt_core.testing import diode

ROWS = [["case", "p.thickness"], ["a", 0.5], ["b", 2]]
LAMP = [["wavelength (nm)", "irradiance (W/m2/nm)"], [400, 1], [800, 1]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


@pytest.mark.parametrize(
    "first",
    [[], [["Runs of the second batch"], ["Made in spring"]], [["Read me"], ["Year", 2024]]],
    ids=["empty", "notes", "notes with a number"],
)
def test_the_first_sheet_with_a_table_is_read(first):
    table = pv.read_table(workbook(About=first, Data=ROWS))
    assert table.numbers("p.thickness").tolist() == [0.5, 2]


@pytest.mark.parametrize("sheet", ["New", "new", 2, "2"])
def test_a_sheet_is_chosen_by_name_or_number(sheet):
    book = workbook(Old=[ROWS[0], ["x", 9]], New=ROWS)
    assert pv.read_table(book).numbers("p.thickness").tolist() == [9]
    assert pv.read_table(book, sheet=sheet).numbers("p.thickness").tolist() == [0.5, 2]


def test_a_wrong_sheet_or_row_is_refused():
    with pytest.raises(pv.PvoptError, match='sheets are "Old", "New"'):
        pv.read_table(workbook(Old=ROWS, New=ROWS), sheet="Data")
    with pytest.raises(pv.PvoptError, match="row 9 is empty"):
        pv.read_table("book.xlsx", header_row=9)
    Path("table.csv").write_text("a,b\n1,2\n")
    with pytest.raises(pv.PvoptError, match="no sheets"):
        pv.read_table("table.csv", sheet=1)


def test_a_header_of_numbers_can_be_named():
    Path("table.csv").write_text("Currents by temperature\n\n0,300,350\n0.1,20,21\n0.2,19,18\n")
    assert pv.read_table("table.csv", header_row=3).numbers("350").tolist() == [21, 18]
    Path("table.csv").write_text("CdS\nZnO\n")
    assert pv.read_table("table.csv", header_row=0).text("column 1").tolist() == ["CdS", "ZnO"]


@pytest.mark.parametrize("between", ["swap,,CdS", "case,p.thickness,n.material", "none,-,-"])
def test_a_row_of_words_cuts_off_no_rows(between):
    Path("t.csv").write_text(f"case,p.thickness,n.material\na,1,\n{between}\nb,2,\nc,3,\nd,4,\n")
    table = pv.read_table("t.csv")
    assert table.columns[0] == "case" and table.text("case")[0] == "a" and len(table) == 5


def test_commands_and_device_files_take_a_sheet_and_a_header_row(pvopt):
    dim = [LAMP[0], [400, 0.1], [800, 0.1]]
    book = workbook(Dim=dim, Lamp=[["Run", "B"], [1, 2], *LAMP], Designs=ROWS)
    pvopt("convert", book, "designs.csv", "--sheet", "Designs")
    assert pv.read_table("designs.csv").text("case").tolist() == ["a", "b"]
    where = ("--sheet", "Lamp", "--header-row", 3)
    assert "40 mW/cm²" in pvopt("simulate", "cdte", "--spectrum", book, *where)
    assert "40 mW/cm²" in pvopt("sweep", "cdte", "--vary", "Rs=1,2", "--spectrum", book, *where)
    pv.save_device(diode(), "diode.toml")
    assert pvopt("simulate", "diode.toml", "--designs", book, "--sheet", 3, "--json")["rows"] == 2
    Path("cell.toml").write_text(
        '[light]\nspectrum = { file = "book.xlsx", sheet = "Lamp", header_row = 3 }\n'
        '[[layers]]\nmaterial = "CdTe"\nthickness = 2\n'
    )
    assert sum(pv.load_device("cell.toml").light.spectrum.power) == pytest.approx(400)
    assert "go with a table" in pvopt("simulate", "--sheet", "Lamp", code=2)


@pytest.mark.parametrize(
    "rows",
    [
        [["p.thickness"], [1], ["=A2*2"], [3]],
        [["case", "p.thickness"], ["a", 1], ["b", "=B2*2"]],
        [["p.thickness", "n.material"], [1, "CdS"], [2, "=B2"]],
    ],
    ids=["the whole row", "a number", "a material"],
)
def test_a_formula_without_its_value_is_refused(rows):
    with pytest.raises(pv.PvoptError, match=r"row 3, column .* is a formula"):
        pv.simulate_designs(diode(), workbook(Data=rows))


def test_a_formula_gives_its_stored_value():
    with zipfile.ZipFile(workbook(Data=[["x"], [1.5], ["=A2*2"]])) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile("book.xlsx", "w") as new:
        for name, part in parts.items():
            new.writestr(name, part.replace(b"<v />", b"<v>3</v>").replace(b"<v/>", b"<v>3</v>"))
    assert pv.read_table("book.xlsx").numbers("x").tolist() == [1.5, 3]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["Total", 2.5]],
        [*ROWS, [], ["Average:", "=AVERAGE(B2:B3)"], ["Max of all", 2]],
        [["p.thickness", "Rs"], [0.5, 1], [2, 1], ["Sum", 2]],
    ],
    ids=["total", "statistics", "label among the numbers"],
)
def test_a_total_is_no_design(rows):
    table = pv.simulate_designs(diode(), workbook(Data=rows))
    np.testing.assert_array_equal(table["p.thickness"], [0.5, 2])


def test_designs_may_be_called_min_and_max():
    assert len(pv.simulate_designs(diode(), {"case": ["min", "max"], "p.thickness": [1, 2]})) == 2

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv

CLEAN = "case,p.thickness,Dicke µ\nA,0.5,1.5e-15\nB,1.25,\nC,2,3\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.", "1,")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ", "), "utf-8"),
        (SEMICOLONS, "cp1252"),
        ("sep=;\n" + SEMICOLONS, "utf-8"),
        ("Runs of 2024, second batch\n\n" + SEMICOLONS, "utf-8"),
        ("Runs,,\nYear,2024,\n,,\n" + CLEAN.replace("\nB", "\n,,\nB") + ",,\n", "utf-8"),
        (CLEAN.replace("\n", ",,\n"), "utf-8"),
    ],
    ids=range(10),
)
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    Path("table.csv").write_bytes(text.encode(encoding))
    table = pv.read_table("table.csv")
    assert table.columns == ["case", "p.thickness", "Dicke µ"]
    np.testing.assert_array_equal(table.numbers("P.Thickness"), [0.5, 1.25, 2])
    np.testing.assert_array_equal(table.numbers("Dicke µ"), [1.5e-15, np.nan, 3])


def test_a_workbook_keeps_tiny_numbers_and_skips_its_title():
    book = openpyxl.Workbook()
    for row in (["My designs"], [], ["case", "sigma"], ["A", 1.5e-15], ["B", 2e18]):
        book.active.append(row)
    book.save("table.xlsx")
    np.testing.assert_array_equal(pv.read_table("table.xlsx").numbers("sigma"), [1.5e-15, 2e18])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;2\n\nx;3\n4;5\n", 'row 4, column "a": "x" is not a number'),
        ("a;b\n1,500;2\n", "ambiguous"),
        ("a\n0,3\n0,4\n", "decimal commas"),
        ("a,b\n0,3,1,5\n0,4,2,5\n", "decimal commas"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "row 4 has more cells"),
        ("a;b\n1.100;0,5\n", "ambiguous beside decimal commas"),
        ("a,b\n#N/A,1\n1,2\n", "not a number"),
        ("name,a\nx,#DIV/0!\ny,1\n", 'row 2, column "a"'),
        ("a,a\n1,2\n", "appears twice"),
        ("\n\n", "is empty"),
    ],
)
def test_an_ambiguous_table_is_refused(text, message):
    Path("table.csv").write_text(text)
    with pytest.raises(pv.PvoptError, match=message):
        pv.read_table("table.csv").numbers("a")


@given(st.binary(max_size=200) | st.text('a1,;."\n\t ', max_size=60).map(str.encode))
def test_no_file_gives_anything_but_a_table_or_a_message(tmp_path_factory, content):
    for suffix in (".csv", ".xlsx", ".parquet"):
        path = tmp_path_factory.mktemp("table") / f"table{suffix}"
        path.write_bytes(content)
        try:
            assert pv.read_table(path).to_pandas().ndim == 2
        except pv.PvoptError as error:
            assert path.name in str(error)


def test_text_stays_text_in_a_spreadsheet_and_reads_back():
    pv.write_table("out.csv", {"=1+1.thickness": [-1.0, 0.1], "name": ["@SUM(A1)", "-2"]})
    assert Path("out.csv").read_text() == "'=1+1.thickness,name\n-1.0,'@SUM(A1)\n0.1,-2\n"
    assert pv.read_table("out.csv").text("name").tolist() == ["@SUM(A1)", "-2"]


NM = np.linspace(400, 800, 401)
EV = 1239.841984 / NM


@pytest.mark.parametrize(
    ("header", "x", "y"),
    [
        ("Wavelength (nm),Irradiance (W/m2/nm)", NM, np.ones(401)),
        ("λ [nm],E [W m⁻² nm⁻¹]", NM, np.ones(401)),
        ("Wvlgth nm,Global tilt W*m-2*nm-1", NM, np.ones(401)),
        ("wavelength_nm,irradiance_W_m2_nm", NM, np.ones(401)),
        ("nm,W/(m2 nm)", NM, np.ones(401)),
        ("nm,W/m2 per nm", NM, np.ones(401)),
        ("µm,mW/cm^2/µm", NM / 1e3, np.full(401, 100)),
        ("eV,W/m2/eV", EV, NM / EV),
        ("Wavelength,Irradiance\nnm,W/m2/nm", NM, np.ones(401)),
        ("nm,power per bin (W/m2)", NM[::10], np.r_[5, np.full(39, 10), 5]),
    ],
    ids=range(10),
)
def test_a_flat_spectrum_has_the_same_power_in_any_units(header, x, y):
    np.savetxt("light.csv", np.c_[x, y], delimiter=",", header=header, comments="", encoding="utf8")
    spectrum = pv.load_spectrum("light.csv")
    assert sum(spectrum.power) == pytest.approx(400, rel=1e-4)
    assert spectrum.wavelength[0] == pytest.approx(400)


@pytest.mark.parametrize("header", ["", "nm,power\n", "nm,W/m2/sr/nm\n", "nm,photons/m2/nm\n"])
def test_a_spectrum_without_known_units_is_refused_until_they_are_given(header):
    Path("light.csv").write_text(header + "400,1\n500,1\n")
    with pytest.raises(pv.PvoptError, match="units"):
        pv.load_spectrum("light.csv")
    assert sum(pv.load_spectrum("light.csv", "nm,W/m2/nm").power) == 100


@pytest.mark.parametrize(("unit", "factor"), [("1/cm", 1), ("cm^-1", 1), ("m⁻¹", 100), ("/m", 100)])
def test_absorption_comes_in_per_centimetre(unit, factor):
    Path("alpha.csv").write_text(f"E (eV),alpha ({unit})\n2,{factor}\n3,{2 * factor}\n", "utf-8")
    assert pv.load_absorption("alpha.csv").value == pytest.approx((2, 1))


@pytest.mark.parametrize("header", ["alpha (10^4 cm-1)", "alpha (1e4/cm)", "depth (um)"])
def test_a_factor_or_a_length_is_not_taken_for_absorption(header):
    Path("alpha.csv").write_text(f"wavelength (nm),{header}\n400,4\n500,3\n")
    with pytest.raises(pv.PvoptError, match="units"):
        pv.load_absorption("alpha.csv")


def test_an_error_in_a_workbook_is_not_an_empty_cell():
    book = openpyxl.Workbook()
    for row in (["case", "a"], ["A", 1], ["B", "#DIV/0!"]):
        book.active.append(row)
    book.save("table.xlsx")
    with pytest.raises(pv.PvoptError, match="row 3"):
        pv.read_table("table.xlsx").numbers("a")


def test_a_label_does_not_decide_what_a_comma_means():
    Path("table.csv").write_text('case,shunt\n"1,2","1,500"\n')
    with pytest.raises(pv.PvoptError, match="ambiguous"):
        pv.read_table("table.csv").numbers("shunt")


def test_a_coarse_density_gives_the_current_of_a_fine_one():
    currents = []
    for step in (100, 1):
        nm = np.arange(300, 1101, step)
        pv.write_table(f"{step}.csv", {"nm": nm, "W/m2/nm": 2 - nm / 1000})
        currents.append(pv.simulate(pv.load_device("mapbi3", spectrum=f"{step}.csv")).jsc)
    assert currents[0] == pytest.approx(currents[1], rel=1e-3)

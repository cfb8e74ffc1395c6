"""Units and number formats in the headers and cells of designs, spectra and absorption tables."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_core.testing import Bowl, diode


def saved(text):
    Path("table.csv").write_text(text, "utf-8")
    return "table.csv"


def designs(text):
    return pv.simulate_designs(diode(), saved(text), simulator=Bowl())


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ("p.thickness (nm),Rs\n500,1\n1000,1\n", "p.thickness", [0.5, 1]),
        ("p.thickness [Å]\n5000\n", "p.thickness", [0.5]),
        ("p.thickness,temperature,Rs\nnm,K,-\n500,350,1\n", "p.thickness", [0.5]),
        ("temperature (K),series_resistance (ohm cm2)\n350,10\n", "series_resistance", [10]),
        ("R_s,p.N_A\n2,1e16\n", "p.N_A", [1e16]),
        ("T (°C),Rs\n25,1\n", "T", [298.15]),
        ("p.NA / m-3\n1e22\n", "p.NA", [1e16]),
        ("Rsh (kΩ·cm²)\n2\n", "Rsh", [2000]),
        ("front.reflectance (%)\n5\n", "front.reflectance", [0.05]),
        ("front.reflectance\n5%\n0.1\n0\n", "front.reflectance", [0.05, 0.1, 0]),
        ("p.thickness\n200 nm\n1.5 µm\n", "p.thickness", [0.2, 1.5]),
        ("p.thickness\n200nm\n0.5\n", "p.thickness", [0.2, 0.5]),
        ("p.thickness (nm)\n800\n1 um\n", "p.thickness", [0.8, 1]),
        ("T\n300\n50 °C\n", "T", [300, 323.15]),
        ("p.thickness;Rsh\n0,5;1 500\n1;12 000\n", "Rsh", [1500, 12000]),
        ("p.thickness;Rsh\n0.5;1.500\n", "Rsh", [1.5]),
        ('Rsh,T\n"1,500",300\n"45,000.5",300\n', "Rsh", [1500, 45000.5]),
        ("Rsh;T\n1.500;300\n45.000,5;300\n", "Rsh", [1500, 45000.5]),
        ("Rs, T\n1, 300\n2, 310\n", "T", [300, 310]),
        ("T （℃）,Rs\n２５,1\n", "T", [298.15]),
        ("case,Rs\n,-\na,1\n", "Rs", [1]),
        ("p.thickness;Rsh\n0,5;1.500,5\n", "Rsh", [1500.5]),
    ],
)
def test_designs_are_converted_to_the_parameter_s_unit(text, path, expected):
    np.testing.assert_allclose(designs(text)[path], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p.thickness;Rsh\n1;1.500\n2;12.000\n", 'row 2, column "Rsh": "1.500" is ambiguous'),
        ("p.thickness;Rsh\n1;800\n2;2.000\n", 'row 3, column "Rsh": "2.000" is ambiguous'),
        ("p.thickness\tRsh\n0,5\t1.500\n", '"1.500" is ambiguous beside decimal commas'),
        ("p.thickness\tRsh\n1\t1.500\n2\t800\n", '"1.500" is ambiguous'),
        ("case,Rs\na,about 1.5\nb,2\n", 'row 2, column "Rs": "about 1.5" is not a number'),
        ("p.thickness\n100\n200\n300nm\n", '"100" is ambiguous beside "300nm"'),
        ("p.thickness\n0.5\n150\n300nm\n", '"150" is ambiguous'),
        ("T\n25\n50 °C\n", '"25" is ambiguous'),
        ("front.reflectance\n5\n10%\n", '"5" is ambiguous'),
        ("p.thickness (eV)\n1\n", "cannot be converted"),
        ("p.thickness\n1 V\n", "row 2.*cannot be converted"),
        ("p.thickness (furlong)\n1\n", "no unit that is known"),
        ("log p.NA\n16\n", "logarithm"),
        ("p.NA (1e16 cm-3)\n2\n", "factor"),
        ("p.thickness,Nt\n1,1e16\n", "p.Nt"),
        ("p.thickness,Eg (eV)\n1,1.4\n", "p.Eg"),
        ("Rs,Rsh\n1,200\n\nRs,T\n1,300\n2,310\n", "rows 1 and 4 each head a table"),
        ("Rs,series_resistance\n1,2\n", "cannot both be given"),
    ],
)
def test_a_design_that_could_be_misread_is_refused(text, message):
    with pytest.raises(pv.PvoptError, match=message):
        designs(text)


def test_the_usual_symbols_change_the_device():
    table = pv.simulate_designs(diode(), saved("Rs,Rsh,T,p.Nt,p.Eg\n10,100,350,1e16,1.4\n"))
    changes = {"series_resistance": 10, "shunt_resistance": 100, "temperature": 350}
    changes |= {"p.defect_density": 1e16, "p.band_gap": 1.4}
    assert table.pce[0] == pytest.approx(pv.simulate(diode(), changes).pce)


@given(st.floats(1, 1e4), st.sampled_from([("nm", 1e-3), ("um", 1), ("mm", 1e3), ("m", 1e6)]))
def test_a_unit_means_the_same_in_a_header_and_in_a_cell(value, unit):
    table = pv.Table.of({f"a ({unit[0]})": [value], "b": [f"{value!r} {unit[0]}"]})
    for column in table.columns:
        assert table.numbers(column, "µm") == pytest.approx([value * unit[1]])


@pytest.mark.parametrize(
    ("value", "shown_as", "unit", "expected"),
    [(0.1729, "0.00%", "%", 17.29), ("14.655%", "General", "%", 14.655), (5, '0 "nm"', "µm", 5e-3)],
)
def test_a_workbook_s_cell_means_what_it_shows(value, shown_as, unit, expected):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "x", value
    book.active["A2"].number_format = shown_as
    book.save("book.xlsx")
    assert pv.read_table("book.xlsx").numbers("x", unit) == pytest.approx([expected])


def test_a_point_in_a_workbook_is_doubtful_only_in_text():
    pv.write_table("book.xlsx", {"number": [1.125, 2.375], "text": ["1.500", "12.000"]})
    assert pv.read_table("book.xlsx").numbers("number").tolist() == [1.125, 2.375]
    with pytest.raises(pv.PvoptError, match="ambiguous"):
        pv.read_table("book.xlsx").numbers("text")


def test_fractions_beside_percentages_are_ambiguous():
    assert pv.Table.of({"PCE": ["0.3", "15", "16%"]}).numbers("PCE", "%").tolist() == [0.3, 15, 16]
    with pytest.raises(pv.PvoptError, match="ambiguous"):
        pv.Table.of({"PCE": ["0.15", "16%"]}).numbers("PCE", "%")


@pytest.mark.parametrize(
    "header",
    [
        "log alpha (1/cm)",
        "ln(alpha) [cm-1]",
        "perovskite absorption depth (cm)",
        "alpha (1/cm2)",
        "alpha^2 (1/cm)",
        "absorbance (1/cm)",
    ],
)
def test_only_an_absorption_coefficient_is_read_as_one(header):
    with pytest.raises(pv.PvoptError, match="units"):
        pv.load_absorption(saved(f"energy (eV),{header}\n1.5,3\n2,4\n"))


def test_a_name_does_not_change_its_unit():
    table = pv.load_absorption(saved("E (meV),perovskite alpha (1/um)\n1500,3\n2000,4\n"))
    assert table.value == pytest.approx((4e4, 3e4))
    assert table.wavelength == pytest.approx((619.92, 826.56), abs=0.01)


@pytest.mark.parametrize("unit", ["W nm/m2", "W/m/nm2 s", "W m2/nm", "W/m2/nm/sr"])
def test_the_exponents_of_an_irradiance_count(unit):
    with pytest.raises(pv.PvoptError, match="units"):
        pv.load_spectrum(saved(f"wavelength (nm),irradiance ({unit})\n400,1\n500,1\n"))


@pytest.mark.parametrize(("unit", "factor"), [("W/m2", 1), ("mW cm-2", 10), ("µW/cm²", 0.01)])
def test_an_irradiance_without_a_bandwidth_is_ambiguous(unit, factor):
    file = saved(f"wavelength (nm),irradiance ({unit})\n400,1\n500,1\n")
    with pytest.raises(pv.PvoptError, match="ambiguous"):
        pv.load_spectrum(file)
    assert sum(pv.load_spectrum(file, f"nm,{unit}/nm").power) == pytest.approx(100 * factor)
    assert sum(pv.load_spectrum(file, f"nm,{unit}").power) == pytest.approx(2 * factor)


@pytest.mark.parametrize("noise", [-1e-5, -0.01])
def test_slightly_negative_values_are_zero(noise):
    spectrum = pv.load_spectrum(saved(f"nm,W/m2/nm\n400,{noise}\n500,1\n600,{noise}\n"))
    assert sum(spectrum.power) == pytest.approx(100)
    assert pv.load_absorption(saved(f"nm,1/cm\n400,1e5\n900,{1e4 * noise}\n")).value == (1e5, 0)


@pytest.mark.parametrize("row", ["400,-0.5", "400,inf", "inf,1", "400,"])
def test_a_row_that_is_no_light_is_refused(row):
    with pytest.raises(pv.PvoptError, match="row 2"):
        pv.load_spectrum(saved(f"nm,W/m2/nm\n{row}\n500,1\n"))


def test_tables_in_pvopt_s_own_units_do_not_import_pint():
    Path("lamp.csv").write_text("wavelength (nm),irradiance (W/m2/nm)\n400,1\n800,1\n")
    saved("CdTe.thickness,T (K),Rs (ohm cm2)\n500nm,300,1\n1,300,1\n")
    code = (
        "import sys, pvopt_core as pv\n"
        "pv.simulate_designs(pv.load_device('cdte', spectrum='lamp.csv'), 'table.csv')\n"
        "sys.exit('pint' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

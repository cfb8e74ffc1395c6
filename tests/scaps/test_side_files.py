from dataclasses import astuple
from pathlib import Path

import pytest

import pvopt_core as pv
import pvopt_scaps

READERS = {
    ".abs": pvopt_scaps.read_absorption,
    ".spe": pvopt_scaps.read_spectrum,
    ".ftr": pvopt_scaps.read_filter,
    ".gen": pvopt_scaps.read_generation,
}


def read(suffix, text):
    Path(f"table{suffix}").write_text(text, "utf-8")
    return READERS[suffix](f"table{suffix}")


@pytest.mark.parametrize(
    ("suffix", "rest", "old", "new"),
    [
        (".ftr", "70\n9000 70", "flatband : 1", "flatband : 1\noptical filter : transmission"),
        (".ftr", "80\n10000 80", "wavelength independent: 1\nfilter value: 0.2", ""),
        (".abs", "1e7\n200 1e7\n540 1e6\n560 0", "coefficients A and B", "from file"),
    ],
)
def test_a_table_may_start_at_zero_nanometres(edited, suffix, rest, old, new):
    key = "filterfile" if suffix == ".ftr" else "absorptionfile pure A material"
    figures = []
    for start in (0, 1):
        Path(f"table{suffix}").write_text(f"{start} {rest}\n")
        cell = edited((old, f"{new}\n{key} : table{suffix}"))
        figures.append(astuple(pv.simulate(cell, simulator="scaps")))
    assert figures[0] == pytest.approx(figures[1], rel=1e-4)


def test_a_spectrum_may_start_at_zero_nanometres():
    assert read(".spe", "0 0\n500 10\n600 20").power == (0, 10, 20)


def test_noise_below_zero_is_zero():
    assert read(".spe", "300 -1e-5\n500 10").power == (0, 10)
    with pytest.raises(pv.PvoptError, match="negative"):
        read(".spe", "300 -1\n500 10")


def test_repeated_wavelengths_are_steps():
    table = read(".ftr", "383.333 33\n383.333 31\n391.666 27\n391.666 25")
    assert table.value == (0.33, 0.31, 0.27, 0.25)


@pytest.mark.parametrize(
    "text",
    [
        "alpha (1/m)\tlambda (nm)\n1e7\t300\n2e6\t400",
        "alfa[m^-1]\t/lambda[nm]\n1e7\t300\n2e6\t400",
        "300,1e7,\n400,2e6,",
    ],
)
def test_swapped_columns_under_a_header_and_an_empty_last_column(text):
    table = read(".abs", text)
    assert (table.wavelength, table.value) == ((300, 400), (1e5, 2e4))


def test_a_density_on_a_one_nanometre_grid_is_a_power_in_each_bin():
    assert read(".spe", "> wavelength (nm)\tW/m2/nm\n500 1.5\n501 1.6").power == (1.5, 1.6)


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".abs", "/lambda[nm]\talpha[cm^-1]\n300 1e5\n400 1e4", "its header is"),
        (".spe", "> wavelength (nm)\tW/m2/nm\n500 1.5\n510 1.6", "its header is"),
        (".gen", "x (nm)\tG\n0 1e27\n500 1e26", "its header is"),
        (".abs", "0.3 1e7\n0.9 1e5", "runs from 0.3 to 0.9"),
        (".abs", "1e7 300\n1e5 800\n10 900", "its first column runs"),
        (".abs", "3OO\t1e7\n400\t1e6\n500\t1e5", "line 1: needs two numbers"),
        (".gen", "1e27 0\n1e26 1.5", "its first column runs"),
        (".abs", "900\t150 000\n950\t6 400", "one number or two"),
        (".abs", "900\t1e5\n1,000\t1e4", '"1,000" is ambiguous'),
        (".abs", "900,5\t1e5\n1.000\t1e4", '"1.000" is ambiguous'),
        (".abs", "#DIV/0!\t1e7\n400\t1e6\n500\t1e5", "line 1: needs two numbers"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(suffix, text, message):
    with pytest.raises(pv.PvoptError, match=message):
        read(suffix, text)

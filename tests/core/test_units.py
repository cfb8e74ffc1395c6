import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_core.files.units import has_unit, parse_quantity


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("500 nm", "µm", 0.5), ("300NM", "µm", 0.3), ("0,5μm", "nm", 500), ("50 Å", "µm", 0.005),
        ("2 microns", "µm", 2), ("1e-6 m", "µm", 1), ("1\N{NO-BREAK SPACE}500 nm", "µm", 1.5),
        ("25 °C", "K", 298.15), ("-10 deg C", "K", 263.15), ("77°F", "K", pytest.approx(298.15)),
        ("300 K", "K", 300), ("-0.4 meV/°C", "eV/K", -4e-4), ("1500 meV", "eV", 1.5),
        ("1.5eV", "eV", 1.5), ("1e21 m-3", "cm⁻³", 1e15), ("1e15 cm^-3", "cm⁻³", 1e15),
        ("1e15/cm3", "cm⁻³", 1e15), ("1e15 1/cm³", "cm⁻³", 1e15), ("2×10¹⁵ cm⁻³", "cm⁻³", 2e15),
        ("10^15", "cm⁻³", 1e15), ("14.6%", "", 0.146), ("14.6 %", "%", 14.6), ("3", "K", 3),
        ("2 ohm cm2", "Ω cm²", 2), ("2 kΩ·cm²", "Ω cm²", 2000), ("2 Ohm.m2", "Ω cm²", 2e4),
        ("2 MOhm-cm2", "Ω cm²", 2e6), ("2 mohm cm2", "Ω cm²", 2e-3),
        ("2 \N{OHM SIGN}cm2", "Ω cm²", 2),
        ("1 m2/(V s)", "cm²/Vs", 1e4), ("5 cm2 V-1 s-1", "cm²/Vs", 5), ("1 m/s", "cm/s", 100),
        ("1 mW/cm2", "W/m2", 10), ("1 MW/cm2", "W/m2", 1e10), ("1 MA/CM2", "A/m2", 10),
        ("1 mAcm-2", "A/m2", 10), ("0.1 sun", "suns", 0.1), ("1e21 m-2s-1", "cm⁻²s⁻¹", 1e17),
        ("1e-42 m6/s", "cm⁶/s", 1e-30), ("1,234.5", "", 1234.5), ("1.234,5", "", 1234.5),
    ],
)  # fmt: skip
def test_a_typed_quantity_is_converted(text, unit, expected):
    assert parse_quantity(text, unit) == expected


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("5 eV", "µm"), ("5 nm", ""), ("1e15 cm3", "cm⁻³"), ("1 W nm/m2", "W/m2/nm"),
        ("2 ohm", "Ω cm²"), ("100 mW/cm2", "suns"), ("1,500 nm", "µm"), ("1.5 MeV", "eV"),
        ("9**9**9", ""), ("1 m**9**9**9", "µm"), ("1 m^99999999", "µm"), ("nm", "µm"), ("", "K"),
        ("1 " + "(" * 10_000, "K"), ("1" * 100_000 + "x", "K"), ("5 pin", "µm"), ("1 2", ""),
    ],
    ids=range(17),
)  # fmt: skip
def test_anything_else_is_refused(text, unit):
    with pytest.raises(pv.PvoptError):
        parse_quantity(text, unit)


def test_only_a_number_with_a_unit_has_one():
    assert all(map(has_unit, ["300nm", "25 °C", "5%", "1e15 cm-3"]))
    assert not any(map(has_unit, ["300", "1e15", "1 500", "2x10^3", "nm", "TiO2", "2PACz", ""]))


@given(st.text("cmAVWKs°C%/()^*-. 123", max_size=12), st.sampled_from(["K", "", "µm", "eV/K"]))
def test_any_text_gives_a_number_or_a_message(text, unit):
    try:
        assert isinstance(parse_quantity(f"1 {text}", unit), float)
    except pv.PvoptError as error:
        assert str(error).endswith(".")


def test_lengths_and_the_wanted_unit_need_no_units_library():
    code = (
        "import sys; from pvopt_core.files.units import parse_quantity as q;"
        "q('50nm', 'um'), q('1e15 1/cm3', 'cm-3'), q('3', 'K'); sys.exit('pint' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

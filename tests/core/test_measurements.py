"""J-V files as instruments write them. The curves come from the one-diode equation."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_core.testing import diode

V = np.round(np.arange(-0.2, 1.05, 0.02), 2)


def shockley(voltage, jsc=22.0, voc=0.95):
    return jsc * (1 - np.expm1(voltage / 0.05) / np.expm1(voc / 0.05))


J = shockley(V)
WORSE = shockley(V, voc=0.9)


def rows(*columns, gap=","):
    return "".join(gap.join(f"{it:.9g}" for it in row) + "\n" for row in zip(*columns, strict=True))


def loaded(text, name="jv.txt", **settings):
    Path(name).write_text(text, "utf-8")
    return pv.load_measurement(name, **settings)


def tabbed(*columns):
    return rows(*columns, gap="\t")


LAYOUTS = {
    "fewer names than columns": "V  I  J\n\n" + tabbed(V, -J / 500, -J, 100 + V),
    "prefixed names": "cell7__V\tcell7__J\tcell7__I\n" + tabbed(V, -J, -J / 2),
    "figures above": "area [cm2]:\t0.1\n***\nQuantity\trev\tfwd\nVoc [V]:\t0.9\t0.9\n"
    "FF [%]:\t78\t78\n***\nVoltage\trev\tfwd\n[V]\t[mA/cm2]\t[mA/cm2]\n" + tabbed(V, -J, -J),
    "area in a note": "a lab\ncell area: 0.5 cm2\nunits: V: Volt ; I: mA\n\nV (Volt)\tI (mA)\n"
    + tabbed(V, J / 2),
    "area in the header": "V (V),I (mA; 0.09 cm2)\n" + rows(V, J * 0.09),
    "area in mm2": "Pixel area (mm²);9\nDelay (s);0,1\nU [V];I [A]\n"
    + rows(V, -J * 9e-5, gap=";").replace(".", ","),
    "area below": "Voltage (V),Current (uA)\n" + rows(V, J * 40) + "\nActive area,0.04 cm2\n",
    "long notes": "".join(f"key {it}: {it}\n" for it in range(300)) + "V,mA/cm2\n" + rows(V, J),
    "comments and spaces": "# 3 May, 25 C\n# V (V)  J (A/m2)\n" + rows(V, 10 * J, gap="   "),
    "time and power": "Time (s),Voltage (mV),J (mA/cm²),P (mW/cm²)\n"
    + rows(V + 1, 1e3 * V, J, V * J),
    "absolute values": "V (V),|J| (mA/cm2)\n" + rows(V, abs(J)),
    "absolute values, unmarked": "V (V),J (mA/cm2)\n" + rows(V, abs(J)),
    "absolute values, reversed leads": "V (V),J (mA/cm2)\n" + rows(-V, abs(J)),
}


@pytest.mark.parametrize("name", ["jv.txt", "jv.iv"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_curve(layout, name):
    curve = loaded(LAYOUTS[layout], name)
    np.testing.assert_allclose([curve.voltage, curve.current], [V, J], rtol=1e-6, atol=1e-9)


def test_notes_may_stand_above_numbers_without_a_header():
    curve = loaded("Sample: A\nArea: 0.1 cm2\n" + tabbed(V, J / 10), current_unit="mA")
    np.testing.assert_allclose(curve.current, J, rtol=1e-6)


def test_a_named_header_may_follow_any_number_of_notes():
    curve = loaded("a\tb\n" * 700 + "V,mA/cm2\n" + rows(V, J), header_row=701)
    np.testing.assert_allclose(curve.current, J, rtol=1e-6)


def test_absolute_values_may_end_just_past_voc():
    kept = V < 0.97
    np.testing.assert_allclose(
        pv.load_measurement({"V": V[kept], "A/m2": abs(10 * J[kept])}).current, J[kept]
    )


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("V,fwd (mA/cm2),rev (mA/cm2)\n" + rows(V, WORSE, J), "rev"),
        ("V (V),J (mA/cm2),V (V),J (mA/cm2)\n" + rows(V[::-1], WORSE[::-1], V, J), 4),
        ("Vset (V),Vsense (V),J (mA/cm2)\n" + rows(V + 0.1, V, J), "Vsense,J"),
    ],
    ids=["one voltage", "a voltage each", "two voltages"],
)
def test_a_choice_of_columns_is_listed_and_taken(text, column):
    with pytest.raises(pv.PvoptError, match=r'--column.* 2: "'):
        loaded(text)
    curve = loaded(text, column=column)
    np.testing.assert_allclose([curve.voltage, curve.current], [V, J], rtol=1e-6)


@pytest.mark.parametrize(
    "between", ["", "\n", "V (V),J (mA/cm2)\n", "\nReverse scan\nV (V),J (mA/cm2)\n"]
)
def test_both_sweeps_may_share_a_column(between):
    text = "Forward scan\nV (V),J (mA/cm2)\n" + rows(V, WORSE) + between + rows(V[::-1], J[::-1])
    assert len(loaded(text).voltage) == 2 * len(V)
    np.testing.assert_allclose(loaded(text, direction="forward").current, WORSE, rtol=1e-6)
    np.testing.assert_allclose(loaded(text, direction="reverse").current, J[::-1], rtol=1e-6)


@pytest.mark.parametrize(
    ("header", "scale", "settings"),
    [
        ("Current (A)", 1e-4, {"area": 0.1}),
        ("I/mA", 0.09, {"area": "9 mm2"}),
        ("I", 1e-4, {"area": 0.1, "current_unit": "A"}),
    ],
)
def test_a_current_needs_an_area(header, scale, settings):
    text = f"Voltage (V),{header}\n" + rows(V, -J * scale)
    with pytest.raises(pv.PvoptError, match="--area"):
        loaded(text)
    np.testing.assert_allclose(loaded(text, **settings).current, J, rtol=1e-6)


@pytest.mark.parametrize("header", ["Current (A)", "I (mA; 0.09 cm2)", "I_mA"])
def test_a_current_cannot_be_declared_a_density(header):
    with pytest.raises(pv.PvoptError, match="--area"):
        loaded(f"V,{header}\n" + rows(V, J), current_unit="mA/cm2")


@pytest.mark.parametrize(
    "stuck",
    [-20.0, -20 + 0.002 * np.sin(np.arange(len(V))), 9.91e37],
    ids=["flat", "noisy", "overflow"],
)
def test_points_at_the_meter_s_limit_are_left_out_and_counted(stuck):
    curve = loaded("V,J (mA/cm2)\n" + rows(V, -np.where(J < -20, stuck, J)))
    np.testing.assert_allclose(curve.current, J[J >= -20], rtol=1e-6)
    assert curve.clamped == (J < -20).sum() == 3


@given(st.floats(0.1, 45), st.floats(0.4, 1.0), st.sampled_from([1, -1]), st.sampled_from([1, -1]))
def test_a_sound_curve_loses_no_point(jsc, voc, volts, amps):
    current = shockley(V, jsc, voc)
    curve = pv.load_measurement({"V": volts * V, "mA/cm2": amps * current})
    np.testing.assert_allclose([curve.voltage, curve.current], [V, current])


@pytest.mark.parametrize(
    ("current", "intensity", "message"),
    [
        (J - 22, None, "dark curve"),
        (abs(J - 22), None, "dark curve"),
        (J - 22 + 1e-4 * np.sin(99 * V), 1, "dark curve"),
        (J, 0, "given as dark"),
    ],
)
def test_lit_and_dark_curves_are_not_taken_for_each_other(current, intensity, message):
    with pytest.raises(pv.PvoptError, match=message):
        pv.load_measurement({"V": V, "mA/cm2": current}, intensity)


def test_a_lit_and_a_dark_sweep_in_one_column_are_refused():
    with pytest.raises(pv.PvoptError, match="different light"):
        pv.load_measurement({"V": np.r_[V, V], "mA/cm2": np.r_[J, J - 22]})


def test_a_wrong_area_is_not_fitted():
    curve = pv.jv_curve(diode())[::4]
    measured = pv.load_measurement({"V": curve.voltage, "I (mA)": curve.current * 0.1}, area=1)
    with pytest.raises(pv.PvoptError, match="its area"):
        pv.fit(diode(), measured, {"Rs": "0:10"}, save=False)


def test_a_fit_shows_measured_and_fitted_figures(pvopt):
    cell = pv.load_device(diode(), {"Rs": 2})
    truth = pv.simulate(cell)
    curve = pv.jv_curve(cell, np.arange(0, truth.voc + 0.3, 0.01))
    amperes = -curve.current.clip(-30) * 1e-4
    Path("jv.csv").write_text("V,a (A),b (A)\n" + rows(curve.voltage, amperes / 2, amperes))
    pv.save_device(diode(), "diode.toml")
    command = ("fit", "diode.toml", "--curve", "jv.csv", "--vary", "Rs=0:20")
    command += ("--area", 0.1, "--column", "b")
    result = pvopt(*command, "--json", "--out", "fit")
    assert result["parameters"]["Rs"]["value"] == pytest.approx(2, rel=1e-3)
    assert result["clamped"] == [(curve.current < -30).sum()] != [0]
    for name in pv.FIGURES:
        for side in ("measured", "fitted"):
            assert result["figures"][0][side][name] == pytest.approx(getattr(truth, name), rel=1e-3)
    assert pv.load_fit("fit").figures[0].measured.pce == pytest.approx(truth.pce, rel=1e-3)
    line = next(it.split() for it in pvopt(*command).splitlines() if it.startswith("Voc"))
    assert list(map(float, line[1:3])) == pytest.approx([truth.voc] * 2, rel=1e-3)

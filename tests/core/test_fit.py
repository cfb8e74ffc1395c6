from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.testing import diode

TRUTH = {"p.defect_density": 2e16, "series_resistance": 3.0, "shunt_resistance": 800.0}
VARY = {
    "p.defect_density": "1e14:1e18:log",
    "series_resistance": "0:20",
    "shunt_resistance": "100:1e5:log",
}


def noisy(intensity, seed, truth=TRUTH):
    curve = pv.jv_curve(pv.load_device(diode(), truth | {"light.intensity": intensity}))[::3]
    noise = np.random.default_rng(seed).normal(0, 0.05 * intensity, len(curve))
    return pv.Measurement("made up", curve.voltage.values, curve.current.values + noise, intensity)


def test_known_parameters_are_recovered_within_tight_intervals():
    result = pv.fit(diode(), [noisy(1, 0), noisy(0.1, 1)], VARY, out="fit")
    for name, found in result.parameters.items():
        assert found.value == pytest.approx(TRUTH[name], rel=0.05)
        assert found.determined and found.high / found.low < 1.2
    assert not result.entangled and not result.systematic
    assert pv.load_fit("fit").parameters == result.parameters


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    class Shockley(pv.Backend):
        """A closed-form diode, so that many fits are quick."""

        def engine(self, device):
            return pv.Engine("Shockley's equation")

        def currents(self, batch, voltages):
            density, shunt = (np.c_[it] for it in batch.values.T)
            dark = density * 1e-24 * np.expm1(voltages / 0.035) + 1e3 * voltages / shunt
            return pv.Results(25 - dark)

    vary = {name: VARY[name] for name in ("p.defect_density", "shunt_resistance")}
    voltages, covered = np.linspace(0, 0.72, 25), []
    exact = Shockley().currents(pv.Batch.of(diode(), {it: [TRUTH[it]] for it in vary}), voltages)
    for seed in range(60):
        current = exact.values[0] + np.random.default_rng(seed).normal(0, 0.3, 25)
        curve = pv.Measurement("made up", voltages, current)
        found = pv.fit(diode(), curve, vary, simulator=Shockley(), save=False).parameters
        covered += [it.low <= TRUTH[name] <= it.high for name, it in found.items()]
    assert 0.88 <= np.mean(covered) < 1


def test_parameters_that_only_act_as_a_product_are_named():
    # Radiative recombination aside, only density × cross-section matters for a neutral defect.
    vary = {
        "p.defect_density": "1e15:1e17:log",
        "p.defect1.electron_cross_section": "1e-16:1e-14:log",
    }
    tied = pv.load_device(diode(), {"p.defect1.hole_cross_section": 1e-7})
    curve = pv.jv_curve(tied)[::4]
    noise = np.random.default_rng(0).normal(0, 0.02, len(curve))
    measured = pv.Measurement("made up", curve.voltage.values, curve.current.values + noise)
    result = pv.fit(tied, measured, vary, save=False)
    assert result.entangled == [list(vary)]
    assert not any(it.determined for it in result.parameters.values())


@pytest.mark.parametrize(
    ("header", "volts", "amps"),
    [
        ("V,J (mA/cm2)", 1, 1),
        ("Voltage [V],Current density [A/m²]", 1, -10),
        ("bias_mV,J_mA_cm2", -1000, 1),
        ("U (V),j (mA cm-2)", -1, -1),
    ],
)
def test_a_curve_reads_the_same_in_any_convention(header, volts, amps):
    voltage, current = np.array([-0.1, 0, 0.3, 0.6, 0.8]), np.array([20.1, 20, 19, 15, -3])
    rows = "\n".join(f"{v * volts},{j * amps}" for v, j in zip(voltage, current, strict=True))
    Path("jv.csv").write_text(f"{header}\n{rows}", "utf-8")
    curve = pv.load_measurement("jv.csv")
    np.testing.assert_allclose([curve.voltage, curve.current], [voltage, current])


def test_a_curve_from_scaps_gives_back_its_defect_density(shared, pvopt):
    pair = shared / "scaps/pairs/pin/traptestref"
    truth = pv.load_device(pair.with_suffix(".scaps")).layer("AL").defects[0].density
    result = pvopt(
        *("fit", pair.with_suffix(".scaps"), "--curve", pair.with_suffix(".iv"), "--json"),
        *("--simulator", "scaps", "--set", "AL.defect_density=1e12"),
        *("--vary", "AL.defect_density=1e11:1e19:log"),
    )
    assert result["parameters"]["AL.defect_density"]["value"] == pytest.approx(truth, rel=0.03)
    assert result["rmse"] < 0.05


def test_hysteresis_shows_as_a_pattern():
    up, down = (noisy(1, it, {"series_resistance": it}) for it in (3, 5))
    scan = {
        "V": np.r_[up.voltage, down.voltage[::-1]],
        "mA/cm2": np.r_[up.current, down.current[::-1]],
    }
    result = pv.fit(diode(), scan, {"series_resistance": "0:10"}, save=False)
    assert result.systematic


def test_a_dark_curve_may_be_saved_without_its_sign():
    curve = pv.jv_curve(pv.load_device(diode(), TRUTH), np.arange(-0.5, 1.2, 0.05), dark=True)
    measured = pv.load_measurement({"V": curve.voltage, "mA/cm2": curve.current.abs()}, 0)
    for name, found in pv.fit(diode(), measured, VARY, save=False).parameters.items():
        assert found.value == pytest.approx(TRUTH[name], rel=0.01)


def test_rounding_in_an_exact_curve_is_no_pattern():
    curve = pv.jv_curve(pv.load_device(diode(), {"series_resistance": 3}))
    exact = pv.Measurement("exact", curve.voltage.values, curve.current.values + 1e-5)
    assert not pv.fit(diode(), exact, {"series_resistance": "0:10"}, save=False).systematic

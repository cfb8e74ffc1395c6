"""Likely typing errors are refused, and a dead cell is explained."""

from pathlib import Path

import pytest

import pvopt_core as pv


def stack(*layers, **keys):
    layers = [{"material": it} if isinstance(it, str) else it for it in layers]
    return pv.device_from_data({"name": "cell", "layers": layers, **keys}, Path())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"CdTe.acceptor_density": 1016}, "lost its exponent"),
        ({"CdTe.defect_density": 14}, "lost its exponent"),
        ({"CdS.donor_density": 1e-17}, "lost its exponent"),
        ({"CdTe.electron_thermal_velocity": 107}, "lost its exponent"),
        ({"light.max_wavelength": 1.1}, "no light is left.*nm"),
        ({"light.min_wavelength": 5000}, "no light is left"),
        ({"light.total_power": 10}, "use light.intensity"),
    ],
)
def test_a_likely_typing_error_is_refused(changes, message):
    with pytest.raises(pv.PvoptError, match=message):
        pv.simulate("cdte", changes)


def test_a_typing_error_is_refused_in_a_file_and_a_sweep_but_a_placeholder_is_not():
    with pytest.raises(pv.PvoptError, match=r'layer "MAPbI3": donor_density is 1014'):
        stack("TiO2", {"material": "MAPbI3", "donor_density": 1014}, "NiO")
    with pytest.raises(pv.PvoptError, match="lost its exponent"):
        pv.sweep("cdte", {"CdTe.NA": "1014,1015"})
    assert pv.simulate("cdte", {"CdTe.donor_density": 10}).pce == pytest.approx(17.01, abs=0.01)


@pytest.mark.parametrize("values", ["500,600,700nm", "200nm:800:4", "0.5,800 nm"])
def test_bare_numbers_beside_units_are_refused(values):
    with pytest.raises(pv.PvoptError, match="has no unit"):
        pv.sweep("cdte", {"CdTe.thickness": values})


@pytest.mark.parametrize(
    "options",
    [
        ("--jv", "--voltages", "0:0.9:50"),
        ("--jv", "--voltages", "-0.2:1:121"),
        ("--qe", "--wavelengths", "300:900:61"),
    ],
)
def test_a_count_in_place_of_a_step_is_refused(pvopt, options):
    assert "is a step, not a count" in pvopt("simulate", "cdte", *options, code=1)


def test_the_summary_shows_the_thicknesses(pvopt):
    assert "CdS 50 µm / CdTe 3 µm" in pvopt("simulate", "cdte", "--set", "CdS.thickness=50")


N_SILICON = {"name": "emitter", "material": "c-Si", "thickness": 0.1, "ND": 1e19, "NA": 0}
TANDEM = ["TiO2", "MAPbI3", {"material": "NiO", "NA": 1e19}, "FTO", N_SILICON, "c-Si"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (lambda: stack(*TANDEM), "reversed p/n junction NiO/FTO"),
        (lambda: stack("ITO", "NiO", "MAPbI3", "C60"), "reversed n/p junction ITO/NiO"),
        (lambda: stack("TiO2", "MAPbI3", "NiO", back={"work_function": 4.0}), "the back contact"),
        (lambda: stack({"material": "TiO2", "chi": 3.0}, "MAPbI3", "NiO"), "TiO2/MAPbI3, a barr"),
        (lambda: stack("TiO2", "MAPbI3", "NiO", Rsh=0.5), "shunt_resistance is 0.5"),
        (lambda: stack("TiO2", "NiO"), "absorb only"),
    ],
)
def test_a_dead_cell_says_what_blocks_it(cell, cause):
    assert cause in " ".join(pv.summarize(cell()).warnings)


def test_junctions_in_series_show_no_radiative_limit():
    summary = pv.summarize(stack(*TANDEM))
    assert summary.limit is None and "reversed junction NiO/FTO" in " ".join(summary.assumptions)


def test_the_losses_say_which_layers_make_the_current():
    losses = pv.loss_breakdown("cdte", "sc").dropna(subset="generated")
    made = losses.groupby("place").generated.sum()
    assert made.idxmax() == "CdTe" and made["CdS"] > 0.5
    assert made.sum() == pytest.approx(pv.loss_breakdown("cdte", "sc").current.sum())


@pytest.mark.parametrize(
    "changes", [{"Rs": 1e6}, {"Rs": 3e4, "light.intensity": 100}, {"Rsh": 1e-2}]
)
def test_a_straight_curve_keeps_its_fill_factor(changes):
    table = pv.sensitivity(pv.load_device("cdte", changes))
    assert (table.d_ff * table.step).abs().max() < 1e-3


def test_a_range_may_mix_units_only_where_one_reading_is_likely():
    def bounds(least, most):
        vary = {"CdTe.thickness": {"min": least, "max": most}}
        return pv.load_problem({"device": "cdte", "vary": vary}).vary["CdTe.thickness"].extremes

    assert bounds("300nm", 3) == (0.3, 3) and bounds(0.1, "800nm") == (0.1, 0.8)
    with pytest.raises(pv.PvoptError, match='"900" has no unit'):
        bounds("300nm", 900)


def test_light_from_the_wrong_side_is_not_called_a_barrier():
    (warning,) = pv.summarize(pv.load_device("cdte", {"light.side": "back"})).warnings
    assert "lit from the back" in warning and "back (surface)" in warning
    assert "PCE would be 17 %" in warning


def test_a_temperature_that_looks_like_celsius_is_named():
    figures = pv.simulate("cdte")
    cold, hot = (pv.load_device("cdte", {"temperature": it}) for it in (85, "85C"))
    assert "85 K, which is -188 °C" in pv.summarize(cold, figures=figures).warnings[0]
    assert not pv.summarize(hot).warnings


@pytest.mark.parametrize(
    ("analysis", "options", "unit"),
    [
        ("qe", {"wavelengths": "0.3:0.9:0.1"}, "nm"),
        ("temperature-coefficients", {"temperatures": [25, 50, 85]}, "K"),
    ],
)
def test_points_in_another_unit_are_refused(analysis, options, unit):
    with pytest.raises(pv.PvoptError, match=f"their unit is {unit}"):
        pv.analyze(analysis, "cdte", **options)


def test_a_fill_factor_bounded_as_a_fraction_is_refused():
    problem = {"device": "cdte", "vary": {"CdTe.thickness": {"min": 1, "max": 2}}}
    for rule in ("ff >= 0.8", "0.7 <= FF", "ff <= 0.9"):
        with pytest.raises(pv.PvoptError, match="per cent"):
            pv.load_problem(problem | {"constraints": [rule]})
    pv.load_problem(problem | {"constraints": ["ff >= 80", "ff / 100 >= 0.8", "0 <= ff <= 90"]})


def test_a_problem_with_only_variables_is_not_taken_for_a_device():
    with pytest.raises(pv.PvoptError, match="is a problem"):
        pv.device_from_data({"device": "cdte", "variables": {"x": {"min": 0, "max": 1}}})


def test_nanometres_typed_as_micrometres_are_not_called_a_barrier():
    layers = [("TiO2", 30), ("MAPbI3", 500), ("Spiro-OMeTAD", 200)]
    cell = stack(*({"material": name, "thickness": nm} for name, nm in layers))
    assert "If nm were meant" in pv.summarize(cell).warnings[0]

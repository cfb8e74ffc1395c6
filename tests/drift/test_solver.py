"""What must hold of every result, and the capabilities' agreement with one another."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
import pvopt_drift
from pvopt_core import testing
from pvopt_drift import solver

CIRCUIT = {"series_resistance": 4, "shunt_resistance": 300}


def test_it_passes_the_plugin_kit():
    testing.check_simulator("drift")


def test_random_stacks_are_solved_or_reported(stacks, drift):
    results = pv.Results.joined([drift.simulate(b) for b in stacks.random_stacks(1000, seed=0)])
    assert len(results.errors) <= 1
    solved = np.delete(results.values, list(results.errors), axis=0)
    assert (solved >= 0).all() and (solved[:, 3] < 100).all() and (solved[:, 0] > 1).sum() > 20


def test_the_default_mesh_is_accurate(stacks, drift, difference):
    batch = stacks.problem_designs(400, seed=1)
    fine = pv.create("simulator", "drift", {"refinement": 10, "tolerance": 1e-5}).simulate(batch)
    errors = np.abs(difference(drift.simulate(batch).values, fine.values)) / [0.03, 0.5, 0.4, 0.2]
    assert errors.max() < 2 and (errors.max(axis=1) < 1).mean() >= 0.99


def test_no_design_of_the_default_problem_fails(stacks, drift):
    results = drift.simulate(stacks.problem_designs(10_000, seed=2))
    assert not results.errors and (results.values > 0).all()


def test_a_result_is_the_same_to_the_bit_in_any_batch(stacks, drift):
    for batch in (stacks.problem_designs(20, seed=0), *stacks.random_stacks(60, 1, per_stack=12)):
        together = drift.simulate(batch).values
        np.testing.assert_array_equal(drift.simulate(batch[::-1]).values[::-1], together)
        with ThreadPoolExecutor(2) as pool:
            alone = pool.map(drift.simulate, [pv.Batch(batch.design(i)) for i in range(len(batch))])
        np.testing.assert_array_equal(pv.Results.joined(list(alone)).values, together)


def test_every_number_can_vary_and_has_a_gradient(stacks, drift):
    device = stacks.every_feature()
    known = {path: it.value for path, it in pv.parameters(device).items() if it.value}
    count, base = len(known), np.array(list(known.values()))
    shifts = 1 + 1e-5 * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
    batch = pv.Batch.of(device, dict(zip(known, (base * shifts).T, strict=True)))
    found = pv.create("simulator", "drift", {"tolerance": 1e-6}).simulate(batch).values
    central = (found[1 : 1 + count] - found[1 + count :]).T / 2e-5
    slopes = drift.gradients(batch[:1]).values[0]
    np.testing.assert_array_equal(slopes[:, 0], drift.simulate(pv.Batch(device)).values[0])
    largest = np.abs(central).max(axis=1, keepdims=True)
    assert count > 60 and np.abs((slopes[:, 1:] * base - central) / largest).max() < 2e-3


def test_gradients_match_central_differences(stacks, within):
    errors = stacks.gradient_errors(stacks.problem_designs(24, seed=4))
    within("gradients [% of the largest]", 100 * errors, 1)


def test_a_parameter_at_zero_has_a_gradient(diode, drift):
    batch = pv.Batch.of(diode(), {"series_resistance": [0, 1e-3], "front.reflectance": [0, 0]})
    (here, _), (first, second) = drift.gradients(batch).values, drift.simulate(batch).values
    assert here[0, 1] == pytest.approx((second[0] - first[0]) / 1e-3, rel=0.01)
    assert here[2, 2] == pytest.approx(-first[2], rel=0.01)


@given(series=st.floats(0, 200), shunt=st.floats(1, 1e6), suns=st.floats(1e-3, 100))
def test_figures_lie_on_the_curve(series, shunt, suns, diode, drift, figures):
    device = diode(series_resistance=series, shunt_resistance=shunt, light={"intensity": suns})
    pce, voc, jsc, _ = figures(device)
    voltages = np.linspace(0, voc, 400)
    current = drift.currents(pv.Batch(device), voltages).values[0]
    assert current[[0, -1]] == pytest.approx([jsc, 0], abs=1e-4 * jsc)
    power = drift.engine(device).incident_power
    assert 100 * (voltages * current).max() / power == pytest.approx(pce, rel=2e-4)


def test_the_circuit_acts_on_the_bare_curve(diode):
    fine = pv.create("simulator", "drift", {"refinement": 3})
    inner = np.linspace(-2, 1.05, 30)
    current = fine.currents(pv.Batch(diode()), inner).values[0] - inner / 300 * 1e3
    found = fine.currents(pv.Batch(diode(**CIRCUIT)), inner - current * 4e-3).values[0]
    assert found == pytest.approx(current, rel=1e-4)


def test_quantum_efficiency_is_the_response_of_jsc_to_light(diode, drift):
    light = {"spectrum": {"wavelength": [620], "power": [500]}}
    batch = pv.Batch.of(diode(light=light, **CIRCUIT), {"light.intensity": [1]})
    photons = 50 * 620 / 1239.841984  # mA/cm²
    found = drift.quantum_efficiency(batch, np.array([620.0])).values[0, 0]
    assert found == pytest.approx(100 * drift.gradients(batch).values[0, 2, 1] / photons, rel=1e-4)


def test_the_highest_peak_of_an_s_shaped_curve_is_found(stacks, drift):
    several = 0
    for batch in stacks.random_stacks(500, seed=5, per_stack=100):
        found = drift.simulate(batch).values
        for row in np.flatnonzero(found[:, 0] > 0.01):
            one, voltages = pv.Batch(batch.design(row)), np.linspace(0, found[row, 1], 300)
            power = 100 * voltages * drift.currents(one, voltages).values[0]
            incident = drift.engine(one.device).incident_power
            assert power.max() / incident == pytest.approx(found[row, 0], rel=1e-3)
            several += (power[1:-1] > np.maximum(power[:-2], power[2:])).sum() > 1
    assert several > 0


def test_voc_is_where_the_current_crosses_zero_behind_a_blocking_junction(cell, drift, figures):
    """A reversed junction at the back, in faint light, lets the current level off above zero."""
    layers = [{"thickness": 0.1, "donor_density": 1e18}, {"acceptor_density": 1e16}]
    layers += [{"band_gap": 2.6, "electron_affinity": 2.8, "acceptor_density": 1e17}]
    reversed_junction = {"work_function": 3.2}
    light = {"min_wavelength": 476}
    for suns in (1e-2, 1, 100):
        device = cell(*layers, back=reversed_junction, light=light | {"intensity": suns})
        voc = figures(device)[1]
        around = drift.currents(pv.Batch(device), voc + np.array([-1e-3, 1e-3])).values[0]
        assert around[0] > 0 and around[1] < 1e-11 * suns


def test_a_mirror_image_lit_from_the_back_is_the_same_cell(diode, cell, drift, figures):
    near, far = {"reflectance": 0.1, "hole_velocity": 1e3}, {"reflectance": 0.7}
    device = diode(front=near, back=far, **CIRCUIT)
    layers = [layer.model_dump() for layer in device.layers[::-1]]
    image = cell(*layers, front=far, back=near, light={"side": "back"}, **CIRCUIT)
    assert figures(image) == pytest.approx(figures(device), rel=1e-6)
    assert (pvopt_drift.p_side(device), pvopt_drift.p_side(image)) == ("back", "front")
    voltages = np.array([-3, 0.5, 1.2])
    for suns in (0, 1):
        one, other = (pv.Batch.of(it, {"light.intensity": [suns]}) for it in (device, image))
        expected = drift.currents(one, voltages).values
        assert drift.currents(other, voltages).values == pytest.approx(expected, rel=1e-5)
    mine, mirrored = drift.profile(device, "mpp"), drift.profile(image, "mpp")
    assert mirrored["jn"][::-1] == pytest.approx(mine["jn"], abs=1e-4)


@pytest.mark.parametrize("bias", ["sc", "mpp", "oc", -1.0, 0.9])
def test_losses_and_profiles_conserve_current(bias, stacks, drift):
    device = stacks.every_feature()
    losses, profile = drift.losses(device, bias), drift.profile(device, bias)
    generated = np.trapezoid(profile["generation"], profile["x"] * 1e-4) * 1.602176634e-16
    assert losses["current"].sum() == pytest.approx(generated, rel=1e-6)
    shunt, collected = losses["current"][-2:]
    assert profile["jn"] + profile["jp"] == pytest.approx(collected + shunt, abs=1e-8)
    results = drift.simulate(pv.Batch(device))
    voltage = {"sc": 0, "mpp": results.outputs["vmp"][0], "oc": results.values[0, 1]}.get(
        bias, bias
    )
    on_the_curve = drift.currents(pv.Batch(device), np.array([voltage])).values[0, 0]
    assert collected == pytest.approx(on_the_curve, rel=1e-5, abs=1e-4)


def test_cells_without_photovoltage_give_zeros(cell, diode, figures):
    sealed = {"electron_velocity": 0, "hole_velocity": 0}
    red = {"spectrum": {"wavelength": [1500], "power": [100]}}
    even = {"generation": {"shape": "table", "position": [0, 1], "rate": [1e21, 1e21]}}
    for device in (
        diode(light={"intensity": 0}),
        diode(light=red),
        diode(light={"min_wavelength": 5000}),
        diode(front=sealed),
        diode(back=sealed),
        diode(front={"reflectance": 1}),
        cell({"donor_density": 1e16}, light=even),
    ):
        assert not figures(device).any()


def test_far_reverse_and_forward_bias(drift):
    batch = pv.Batch.of(pv.load_device("cs2tibr6-rbgei3"), {"light.intensity": [0, 1]})
    current = drift.currents(batch, np.array([-100, -5, 0, 2, 5])).values
    assert (np.diff(current) < 0).all() and abs(current[0, 2]) < 1e-30


def test_an_unconverged_design_is_a_failure_with_a_reason(diode, drift, monkeypatch):
    monkeypatch.setattr(
        solver, "FALLBACKS", [solver.FALLBACKS[0]._replace(iterations=1, light_tolerance=0)]
    )
    results = drift.simulate(pv.Batch(diode()))
    assert np.isnan(results.values).all() and "did not converge" in results.errors[0]
    with pytest.raises(pv.PvoptError, match="did not converge"):
        drift.profile(diode(), "sc")
    assert pvopt_drift.p_side(diode()) == "back"


def test_bad_requests_are_refused(diode, drift):
    with pytest.raises(pv.PvoptError, match="rising"):
        drift.currents(pv.Batch(diode()), np.array([1.0, 0.0]))
    with pytest.raises(pv.PvoptError, match="positive wavelengths"):
        drift.quantum_efficiency(pv.Batch(diode()), np.array([0.0]))
    with pytest.raises(pv.PvoptError, match="not a voltage"):
        drift.profile(diode(), "voc")

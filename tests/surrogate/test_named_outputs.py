"""Further outputs, variables and unusual light, from a table through a model to a search."""

import numpy as np
import pytest

import pvopt_core as pv
import pvopt_surrogate as surrogate
from pvopt_core.testing import diode

VARY = {"p.thickness": {"min": 0.1, "max": 2}, "n.thickness": {"min": 0.05, "max": 0.3}}
PROBLEM = {"device": diode(), "vary": VARY}
ALLOY = {
    "device": diode(),
    "vary": {"p.thickness": VARY["p.thickness"]},
    "variables": {"x": {"min": 0, "max": 1}},
    "tie": {"p.band_gap": "1.2 + 0.3 * x + 0.1 * x**2"},
}


@pytest.fixture
def costed(tmp_path, monkeypatch):
    """A table from the example plugin's simulator, which adds `cost`."""
    monkeypatch.chdir(tmp_path)
    pv.sample(PROBLEM, 50, simulator="costed", out="table.csv")
    return "table.csv"


def test_an_added_output_is_learned_constrained_and_confirmed(costed):
    surrogate.train(costed, "gp", out="model")
    model = surrogate.load_model("model")
    assert list(model.card.test) == [*pv.FIGURES, "cost"]
    unit = pv.read_record(costed)["outputs"]["cost"]
    assert model.simulator().outputs(None) == {"cost": unit}
    limit = np.quantile(pv.read_table(costed).numbers("cost"), 0.2)
    problem = PROBLEM | {"constraints": [f"cost <= {limit}"]}
    run = pv.optimize(problem, simulator=model.simulator(), optimizer="gwo", save=False)
    true = pv.simulate(run.best_device, simulator="costed")
    assert run.best.cost == pytest.approx(true.cost) and 0.9 * limit < true.cost <= limit * 1.00001
    assert run.outcome.predicted.cost == pytest.approx(true.cost, rel=0.01)


def test_vmp_is_learned_on_request(costed):
    simulator = surrogate.train(costed, "gp", outputs="pce,vmp", save=False).simulator()
    assert simulator.outputs(None) == {"vmp": "V"}
    assert pv.simulate(diode(), simulator=simulator).vmp == pytest.approx(
        pv.simulate(diode()).vmp, rel=0.01
    )


def test_no_output_is_an_input_even_without_the_record(costed):
    table = pv.read_table(costed).to_pandas()
    table["cost"] = np.random.default_rng(0).random(len(table))  # so that it restates nothing
    assert [it.name for it in surrogate.train(table, "gp", save=False).card.inputs] == list(VARY)


def test_a_model_of_variables_is_searched_with_its_ties_and_confirmed():
    simulator = surrogate.train(pv.sample(ALLOY, 50), "gp", save=False).simulator()
    optimum = pv.optimize(ALLOY, budget=60, save=False).best.pce
    for problem in (None, ALLOY):
        run = pv.optimize(problem, simulator=simulator, optimizer="gwo", save=False)
        assert run.best.pce == pytest.approx(pv.simulate(run.best_device).pce)
        assert run.best.pce == pytest.approx(optimum, rel=0.01)
    with pytest.raises(pv.PvoptError, match="only with the tie"):
        pv.optimize(ALLOY | {"tie": {"p.band_gap": "1.2 + x"}}, simulator=simulator, save=False)
    robust = {"tolerances": {"p.band_gap": {"relative": 0.01}}}
    with pytest.raises(pv.PvoptError, match="tolerance on the tied"):
        pv.optimize(ALLOY | {"robust": robust}, simulator=simulator, save=False)


def test_pce_comes_with_its_power_if_that_is_not_one_sun():
    dim = PROBLEM | {"set": {"light.intensity": 0.1}}
    model = surrogate.train(pv.sample(dim, 20), "gp", save=False)
    assert "10 mW/cm²" in model.card.power_note
    assert surrogate.predict(model)["incident_power"][0] == pytest.approx(10, rel=1e-3)

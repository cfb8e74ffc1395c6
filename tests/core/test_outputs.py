"""Further outputs, from a simulator to the tables."""

import pickle
from dataclasses import astuple

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, check_simulator, diode

THICKNESS = {"device": diode(), "vary": {"p.thickness": {"min": 0.1, "max": 3}}}


class Undeclared(Bowl):
    def simulate(self, batch):
        found = super().simulate(batch)
        cost = 10 * batch.view.layer("p").thickness + np.zeros(len(batch))
        return pv.Results(found.values, found.errors, outputs={"cost": cost})


class Costed(Undeclared):
    def outputs(self, device):
        return {"cost": "$/m²"}


class PerWatt(pv.Wrapper):
    def added_outputs(self, device):
        return {"price": "$/W", "load": "Ω cm²"}

    def derive(self, batch, results):
        price = (5 + 20 * batch.view.layer("p").thickness) / (10 * results["pce"])
        return {"price": price, "load": 1e3 * results["vmp"] / results["jmp"]}


@pytest.mark.parametrize("simulator", [Costed(), Undeclared()])
def test_an_output_can_be_constrained(simulator):
    problem = bowl_problem(constraints=["Cost <= 6"])
    run = pv.optimize(problem, simulator=simulator, budget=200, out="run")
    assert run.best.design["p.thickness"] == pytest.approx(0.6, abs=0.01)
    assert run.best.cost == run.best["cost"] <= 6 + 1e-6
    assert pv.load_run("run").best.outputs == run.best.outputs
    trials = pv.read_table("run/trials.csv").to_pandas().dropna(subset="pce")
    np.testing.assert_allclose(trials["cost"], 10 * trials["p.thickness"])


def test_tables_carry_an_output_and_its_unit():
    pv.sample(bowl_problem(), 50, simulator=Costed(), out="sample.csv")
    assert pv.read_record("sample.csv")["outputs"] == {"cost": "$/m²"}
    table = pv.read_table("sample.csv").to_pandas()
    assert list(table["cost"].isna()) == list(table["pce"].isna()) and table["cost"].isna().any()
    given = pv.simulate_designs(diode(), {"p.thickness": [2], "cost": [1]}, simulator=Costed())
    assert (given["cost"][0], given["given_cost"][0]) == (20, 1)


def test_figures_keep_their_outputs_apart_from_the_four():
    figures = pickle.loads(pickle.dumps(pv.simulate(diode(), simulator=Costed())))
    assert len(astuple(figures)) == len(vars(figures)) == 4 and figures.outputs == {"cost": 3}


@pytest.mark.parametrize("changes", [{}, {"series_resistance": 15}, {"shunt_resistance": 20}])
def test_vmp_and_jmp_are_the_peak_of_the_curve(changes):
    cell = pv.load_device(diode(), changes)
    figures = pv.simulate(cell)
    curve = pv.jv_curve(cell, np.linspace(0, figures.voc, 2001))
    peak = curve.iloc[(curve.voltage * curve.current).argmax()]
    assert (figures.vmp, figures.jmp) == pytest.approx((peak.voltage, peak.current), rel=2e-3)
    assert 100 * figures.vmp * figures.jmp / figures.incident_power == pytest.approx(figures.pce)


def test_a_wrapper_keeps_the_gradients_of_its_simulator():
    wrapper = PerWatt(inner="scaps", inner_options={"refinement": 3})
    check_simulator(wrapper)
    objective = pv.make_objective(THICKNESS | {"minimize": "price"}, wrapper)
    slope = objective.evaluate_with_gradients([[0.3]])[1].item()
    assert slope == pytest.approx(np.diff(objective([[0.295], [0.305]])).item() / 0.01, rel=0.01)
    assert len(pv.jv_curve(diode(), simulator=wrapper)) > 10


@pytest.mark.parametrize("aim", ["vmp", "load"])
def test_an_output_without_derivatives_is_searched_without_gradients(aim):
    assert not pv.make_objective(THICKNESS | {"maximize": aim}, PerWatt()).has_gradients


def test_an_output_that_the_simulator_lacks_is_named():
    with pytest.raises(pv.PvoptError, match=r'"cost".*gives pce, voc, jsc, ff, vmp'):
        pv.optimize(THICKNESS | {"minimize": "cost"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: pv.Results(np.c_[it.values, it["cost"]]), 'outputs={"name"'),
        (lambda it: pv.Results(it.values), 'declares the output "cost"'),
        (lambda it: pv.Results(it.values, outputs={"cost": [1, 2, 3]}), "in the shape"),
        (lambda it: pv.Results(it.values, outputs={"cost": 1, "error": 2}), "cannot call"),
    ],
)
def test_a_simulator_that_breaks_the_rules_is_told_how(change, message):
    class Faulty(Costed):
        def simulate(self, batch):
            return change(super().simulate(batch))

    with pytest.raises(pv.PvoptError, match=message):
        pv.simulate(diode(), simulator=Faulty())


def test_a_summary_has_only_the_assumptions_of_its_own_simulator():
    assert pv.summarize(diode(), simulator=Bowl()).assumptions == []
    assert any("lifetimes" in it for it in pv.summarize(diode(), simulator=PerWatt()).assumptions)


class Plain(pv.Backend):
    """The least that a simulator can be: it does not name its engine."""

    def simulate(self, batch):
        return Undeclared().simulate(batch)


def test_a_simulator_needs_only_simulate():
    run = pv.optimize(bowl_problem(constraints=["cost <= 6"]), simulator=Plain(), budget=20)
    assert run.best.cost <= 6 + 1e-6 and run.record["engine"]["name"] == "the simulator Plain"
    assert pv.summarize(diode(), simulator=Plain()).engine.incident_power is None
    with pytest.raises(pv.PvoptError, match="Give it again from Python"):
        pv.recorded_simulator(run.record["simulator"])


@pytest.mark.parametrize("simulator", [Costed(), Undeclared()])
def test_an_output_never_takes_the_place_of_a_variable(simulator):
    problem = THICKNESS | {"variables": {"cost": {"min": 1, "max": 2}}, "maximize": "pce / cost"}
    with pytest.raises(pv.PvoptError, match="a variable and an output"):
        pv.optimize(problem, simulator=simulator, budget=5)


def test_figures_may_be_lists_but_outputs_must_be_numbers():
    class Listed(pv.Backend):
        cost: object = 3

        def simulate(self, batch):
            return pv.Results([[10, 1, 20, 50]] * len(batch), {}, outputs={"cost": self.cost})

    assert pv.simulate(diode(), simulator=Listed()).ff == 50
    with pytest.raises(pv.PvoptError, match="other than numbers"):
        pv.simulate(diode(), simulator=Listed(cost="high"))


def test_a_functions_values_keep_their_rows_when_it_sorts_them():
    problem = THICKNESS | {"maximize": lambda table: table["p.thickness"].sort_values()}
    run = pv.optimize(problem, simulator=Costed(), optimizer="random", budget=30)
    assert list(run.best.objectives.values()) == [run.best.design["p.thickness"]]


def test_a_constraint_of_zeros_and_ones_is_ambiguous():
    problem = THICKNESS | {"constraints": [lambda table: np.where(table["cost"] <= 6, 1, 0)]}
    with pytest.raises(pv.PvoptError, match="ambiguous"):
        pv.optimize(problem, simulator=Costed(), budget=5)

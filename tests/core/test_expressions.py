"""Variables, arithmetic and functions in problems."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, diode

POINTS = np.random.default_rng(1).random((6, 4)) * 0.8


def table_of(problem, points=POINTS, simulator=None):
    def fixed(objective, seed):
        objective(points)

    simulator = simulator or Bowl()
    settings = {"optimizer": fixed, "budget": len(points), "save": False}
    return pv.optimize(problem, simulator=simulator, **settings).trials


def combined(parts):
    pairs = st.tuples(parts, st.sampled_from(["+", "-", "*", "/"]), parts).map(" ".join)
    calls = st.tuples(st.sampled_from(["min", "max"]), parts, parts)
    return st.one_of(
        pairs,
        pairs.map("({})".format),
        parts.map("-{}".format),
        parts.map("sqrt(1 + abs({}))".format),
        parts.map("log(2 + ({})**2)".format),
        calls.map(lambda it: "{}({},{})".format(*it)),
    )


FORMULAS = st.recursive(st.sampled_from(["pce", "voc", "x", "2.5", "7e-1"]), combined, max_leaves=8)


@given(FORMULAS)
def test_arithmetic_means_what_it_means_in_python(formula):
    formula = f"x + 0 * pce + {formula}"
    problem = bowl_problem(maximize=formula, variables={"x": {"min": 1, "max": 2}})
    table = table_of(problem, np.c_[POINTS, POINTS[:, 0]])
    names = {"sqrt": np.sqrt, "log": np.log, "min": np.minimum, "max": np.maximum}
    with np.errstate(all="ignore"):
        try:
            expected = eval(formula, names | {it: table[it] for it in ("pce", "voc", "x")})
        except ZeroDivisionError:
            return
    defined = (table.error == "").to_numpy()
    np.testing.assert_allclose(table[formula][defined], expected[defined], 1e-9, 1e-9)


def test_names_may_hold_signs_slashes_and_brackets():
    data = diode().model_dump(exclude={"interfaces"})
    for layer, name in zip(data["layers"], ["2PACz-n+", "Cu(In,Ga)Se2"], strict=True):
        layer["name"] = name
    vary = {f"{it['name']}.thickness": {"min": 0.1, "max": 0.9} for it in data["layers"]}
    aim = (
        "max(2PACz-n+.thickness,Cu(In,Ga)Se2.thickness)^2/Cu(In,Ga)Se2.thickness-2PACz-n+.thickness"
    )
    problem = {"device": pv.Device.parse(data), "vary": vary, "minimize": aim}
    table = table_of(problem, POINTS[:, :2])
    first, second = (table[it] for it in vary)
    np.testing.assert_allclose(table[aim], np.maximum(first, second) ** 2 / second - first)


BOWED = {
    "device": diode(),
    "variables": {"x": {"min": 0, "max": 1}},
    "vary": {"p.thickness": {"min": 0.2, "max": 2, "log": True}},
    "tie": {"p.band_gap": "1.2 + 0.39 * x + 0.33 * x**2", "n.band_gap": "p.band_gap + 0.1"},
    "maximize": "pce / sqrt(total_thickness)",
    "constraints": ["0.9 <= voc * exp(x / 10) <= 1.3"],
}


def test_gradients_pass_through_variables_ties_and_arithmetic():
    exact = pv.create("simulator", "drift", {"refinement": 3, "tolerance": 1e-6})
    objective, point, step = pv.make_objective(BOWED, exact), np.array([[0.45, 0.37]]), 2e-3
    slopes = objective.evaluate_with_gradients(point)[1][0]
    up, down = (objective.evaluate(point + sign * step * np.eye(2)) for sign in (1, -1))
    changes = np.c_[up.values - down.values, up.violations - down.violations]
    np.testing.assert_allclose(slopes, changes.T / (2 * step), rtol=0.05)


def test_a_variable_is_a_column_but_no_part_of_the_device(pvopt):
    run = pv.optimize(BOWED, budget=30, out="run")
    x = run.best.design["x"]
    assert run.best_device.layer("p").band_gap == pytest.approx(1.2 + 0.39 * x + 0.33 * x**2)
    assert pv.load_run("run").best == run.best
    table = pv.sample(BOWED, 5)
    np.testing.assert_allclose(table["n.band_gap"], 1.3 + 0.39 * table.x + 0.33 * table.x**2)
    assert "Best: PCE" in pvopt("sample", "run/run.json", "-n", 4, "--out", "few.csv")


def test_a_design_fails_where_a_formula_has_no_value():
    variables = {"x": {"min": -1, "max": 1}}
    tied = bowl_problem(variables=variables, tie={"temperature": "300 + sqrt(x)"})
    table = pv.sample(tied, 20, simulator=Bowl())
    assert table.pce[table.x < 0].isna().all()
    assert table.error[table.x < 0].str.contains("has no value|too thick").all()
    aimed = bowl_problem(variables=variables, maximize="pce + log(x)")
    run = pv.optimize(aimed, simulator=Bowl(), optimizer="random", budget=30, save=False)
    assert run.best.design["x"] > 0 and (run.trials.error[run.trials.x < 0] != "").all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"maximize": "__import__('os').getcwd()"}, "not understood"),
        ({"maximize": "pce.real"}, "no figure or parameter"),
        ({"maximize": "sin(pce)"}, "Allowed are"),
        ({"maximize": "2 pce"}, "needs an operator"),
        ({"maximize": "pce * 0,5"}, "decimals with a point"),
        ({"maximize": "(pce"}, "brackets"),
        ({"maximize": "(" * 900 + "pce" + ")" * 900}, "nested"),
        ({"maximize": "sqrt(pce, voc)"}, "cannot take 2"),
        ({"maximize": "pce > 3"}, "belongs in constraints"),
        ({"maximize": "pce / p.thicknes"}, "p.thickness"),
        ({"constraints": ["voc == 1"]}, "equality"),
        ({"tie": {"temperature": "300 * y"}}, 'no figure or parameter "y"'),
        ({"variables": {"x": {"min": 0, "max": 1}}}, "no tie, objective or constraint uses it"),
        ({"variables": {"pce": {"min": 0, "max": 1}}}, "a name of its own"),
    ],
)
def test_what_is_not_arithmetic_is_refused(keys, message):
    with pytest.raises(pv.PvoptError, match=message):
        bowl_problem(**keys)


def per_micron(table):
    return table["pce"] / table["total_thickness"]


def test_a_function_gives_what_its_formula_gives():
    formula = bowl_problem(maximize="pce / total_thickness", constraints=["voc >= 1"])
    expected = table_of(formula)
    for constraint in (lambda it: it.voc >= 1, lambda it: 1 - it.voc):
        found = table_of(bowl_problem(maximize=per_micron, constraints=[constraint]))
        np.testing.assert_allclose(found["per_micron()"], expected["pce / total_thickness"])
        assert list(found.feasible) == list(expected.feasible) and found.feasible.nunique() == 2


def test_a_run_with_a_function_resumes_only_with_that_function(pvopt):
    def stop(done, total):
        if done > 50:
            raise KeyboardInterrupt

    def run(function, **more):
        settings = {"simulator": Bowl(), "optimizer": "gwo", "budget": 150}
        return pv.optimize(bowl_problem(maximize=function), **settings, **more)

    def same(table):
        return table.pce - table.voc

    with pytest.raises(KeyboardInterrupt):
        run(lambda it: it.pce - it.voc, out="run", progress=stop)
    stored = json.loads(Path("run/run.json").read_text())["problem"]
    assert stored["maximize"] == [{"function": "maximize_1"}]
    with pytest.raises(pv.PvoptError, match="whose code is not stored"):
        pv.optimize("run/run.json", simulator=Bowl(), out="run", resume=True)
    with pytest.raises(pv.PvoptError, match="no longer gives what it gave"):
        run(lambda it: it.pce + it.voc, out="run", resume=True)
    resumed = run(lambda it: it.pce - it.voc, out="run", resume=True)
    np.testing.assert_array_equal(resumed.points, run(same, save=False).points)
    assert pv.load_run("run").best == resumed.best


def test_a_function_must_give_a_number_for_each_design():
    with pytest.raises(pv.PvoptError, match="a number for each of the table's"):
        table_of(bowl_problem(maximize=lambda it: it.pce.mean()))

from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, diode

HEAD = 'device = "cs2tibr6-rbgei3"\n'
VARY = '[vary]\n"RbGeI3.thickness" = { min = 0.2, max = 0.8 }\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[vary]\n"CuI.thickness" = {min = 0.8, max = 0.2}', "must be below max"),
        ('[vary]\n"CuI.thickness" = {min = -1, max = 0.2}', "a bound is -1 µm"),
        ('[vary]\n"CuI.donor_density" = {min = 0, max = 1, log = true}', "positive on a log"),
        ('[vary]\n"CuI.thicknes" = {min = 1, max = 2}', 'Did you mean "CuI.thickness"'),
        ('[vary]\n"CuI.thickness" = {min = 1, mx = 2}', 'Did you mean "max"'),
        ('[vary]\n"CuI.material" = {choices = ["NiO", "Cu2OO"]}', 'Did you mean "Cu2O"'),
        ('maximise = "pce"\n' + VARY, 'Did you mean "maximize"'),
        ('maximize = "pcee"\n' + VARY, 'Did you mean "pce"'),
        ('maximize = "voc jsc"\n' + VARY, "needs an operator"),
        ("constraints = [\"__import__('os').mkdir('x') <= 1\"]\n" + VARY, "Allowed are numbers"),
        ('constraints = ["voc"]\n' + VARY, "needs one <= or >="),
        ('constraints = ["CuI.thickness <= 1"]\n' + VARY, "nothing that varies"),
        (VARY + '[tie]\n"CuI.thickness" = "voc"', "not results"),
        (VARY + '[tie]\n"RbGeI3.thickness" = "1"', "cannot both be given"),
        (VARY + "[robust.tolerances]\ntemperature = {}", "give one of"),
        ("", "vary"),
    ],
    ids=range(16),
)
def test_a_bad_problem_names_its_file_and_cause(text, message, tmp_path):
    Path("problem.toml").write_text(HEAD + text)
    with pytest.raises(pv.PvoptError, match=f"problem.toml: .*{message}"):
        pv.load_problem("problem.toml", simulator=pv.create("simulator", "drift"))
    assert [path.name for path in tmp_path.iterdir()] == ["problem.toml"]


def test_the_device_is_relative_to_the_problem_and_paths_need_no_quotes():
    pv.save_device(diode(), "work/cell.toml")
    text = 'device = "cell.toml"\nset.n.thickness = "50nm"\nvary.p.thickness = {min="1um", max=2}'
    Path("work/problem.toml").write_text(text)
    problem = pv.load_problem("work/problem.toml")
    assert problem.device.layer("n").thickness == 0.05
    assert problem.vary == {"p.thickness": pv.Range(min=1, max=2)}


def best(problem, optimizer, budget=600):
    return pv.optimize(problem, simulator=Bowl(), optimizer=optimizer, budget=budget, save=False)


def test_constraints_give_the_lagrange_optimum():
    run = best(bowl_problem(constraints=["total_thickness <= 1300nm", "voc >= 1.35"]), "auto", 200)
    # 12 a² + 8 b² with a + b = 0.25 is least at a = 0.1, and the gap must rise by 0.05 eV.
    assert run.best.pce == pytest.approx(30 - 12 * 0.1**2 - 8 * 0.15**2 - 14 * 0.05**2, abs=0.02)
    assert run.best.voc >= 1.35 - 1e-8 and not run.trials.feasible.all()


def test_no_best_is_claimed_when_nothing_is_feasible(shrinking_search):
    run = best(bowl_problem(constraints=["voc >= 5"]), shrinking_search, 30)
    with pytest.raises(pv.PvoptError, match=r'broke a constraint\. None meets "voc >= 5"'):
        _ = run.best


def test_a_tied_parameter_follows(shrinking_search):
    vary = {"n.thickness": {"min": 0.1, "max": 0.9}}
    run = best(
        bowl_problem(vary=vary, tie={"p.thickness": "2*n.thickness - 0.1"}), shrinking_search
    )
    design = run.best.design
    assert design["p.thickness"] == pytest.approx(2 * design["n.thickness"] - 0.1)
    assert design["n.thickness"] == pytest.approx((12 * 0.7 + 32 * 0.475) / 44, abs=1e-3)


def test_names_may_hold_minus_signs():
    data = diode().model_dump() | {"interfaces": {}}
    data["layers"][0]["name"], data["layers"][1]["name"] = "n+ a-Si", "Spiro-OMeTAD"
    vary = {f"{it['name']}.thickness": {"min": 0.1, "max": 1.1} for it in data["layers"]}
    problem = bowl_problem(
        device=pv.Device.parse(data),
        vary=vary,
        minimize="n+ a-Si.thickness-Spiro-OMeTAD.thickness/2+1e-1",
    )
    assert pv.make_objective(problem, Bowl())([[0.3, 0.1]]) == pytest.approx(0.4 - 0.1 + 0.1)


def test_the_pareto_front_is_exactly_the_undominated_trials():
    run = best(bowl_problem(maximize="pce", minimize="total_thickness"), "random", 300)
    good = run.trials[run.trials.error == ""]
    losses = np.c_[-good.pce, good.total_thickness]
    beaten = [((losses <= row).all(axis=1) & (losses < row).any(axis=1)).any() for row in losses]
    assert set(run.pareto.trial) == set(good.trial[~np.array(beaten)])


def test_robust_objectives_match_the_normal_distribution():
    def loss(statistic):
        robust = {"statistic": statistic, "samples": 2000}
        robust["tolerances"] = {"p.thickness": {"absolute": 0.1}}
        objective = pv.make_objective(bowl_problem(robust=robust), Bowl())
        return objective([[0.6, 0.75, 0.25, 0.7]])[0]

    assert loss("mean") == pytest.approx(-30 + 8 * 0.1**2, abs=1e-3)
    assert loss("worst-decile") == pytest.approx(-30 + 8 * (1.645 * 0.1) ** 2, abs=1e-3)


def test_a_robust_design_keeps_clear_of_failures():
    problem = bowl_problem(robust={"tolerances": {"n.thickness": {"relative": 0.1}}})
    losses = pv.make_objective(problem, Bowl()).evaluate([[0.8, 0.5, 0.5, 0.5], [0.5] * 4])
    assert losses.failed.tolist() == [True, False] and losses.scalar[0] > losses.scalar[1]


def test_materials_vary_together_with_numbers():
    vary = {"ZnO.material": {"choices": ["TiO2", "CdS"]}, "ZnO.thickness": {"min": 0.02, "max": 1}}
    problem = {"device": "cs2tibr6-rbgei3", "vary": vary | {"back.metal": {"choices": ["Au"]}}}
    run = pv.optimize(problem, optimizer="random", budget=12)
    assert set(run.trials["ZnO.material"]) == {"TiO2", "CdS"}
    assert pv.simulate(run.folder).pce == pytest.approx(run.best.pce, abs=1e-6)


def test_gradients_in_the_cube_match_differences():
    vary = {
        "p.thickness": {"min": 0.2, "max": 2},
        "p.defect_density": {"min": 1e14, "max": 1e17, "log": True},
    }
    problem = bowl_problem(
        vary=vary, tie={"n.thickness": "0.1 * p.thickness"}, constraints=["jsc >= 10*p.thickness"]
    )
    objective, point = pv.make_objective(problem), np.array([0.4, 0.6])
    slopes = objective.evaluate_with_gradients(point[None])[1][0]
    ahead, behind = (objective.evaluate(point + it * np.eye(2)) for it in (1e-3, -1e-3))
    change = np.c_[ahead.values - behind.values, ahead.violations - behind.violations].T / 2e-3
    for exact, numeric in zip(slopes, change, strict=True):
        np.testing.assert_allclose(exact, numeric, atol=0.03 * np.abs(numeric).max())


def test_a_typed_unit_is_the_parameters_own():
    vary = {
        "light.min_wavelength": {"min": "300nm", "max": 600},
        "n.thickness": {"choices": ["200nm"]},
    }
    assert [it.extremes for it in bowl_problem(vary=vary).vary.values()] == [(300, 600), (0.2,)]
    with pytest.raises(pv.PvoptError, match="only beside thicknesses"):
        bowl_problem(vary=vary, constraints=["light.min_wavelength <= 400nm"])


def test_a_tie_scatters_with_its_leader_and_an_alias_keeps_its_scale():
    source = pv.Source(aliases={"nanometres": pv.Alias("p.thickness", 1e-3)})
    problem = bowl_problem(
        device=diode().model_copy(update={"source": source}),
        vary={"p.thickness": {"choices": [0.85]}},
        tie={"p.band_gap": "2 * p.thickness"},
        robust={"samples": 2000, "tolerances": {"nanometres": {"absolute": 50}}},
    )
    objective = pv.make_objective(problem, Bowl())
    nominal = objective.rehearse([[0.5]]).values[0, 0]
    assert nominal + objective([[0.5]])[0] == pytest.approx(8 * 0.05**2 + 14 * 0.1**2, rel=2e-3)


def test_a_run_keeps_the_materials_that_it_chose_from(monkeypatch):
    problem = bowl_problem(vary={"n.material": {"choices": ["CdS", "ZnSe"]}})
    run = pv.optimize(problem, simulator=Bowl(), optimizer="random", budget=4)
    monkeypatch.setattr("pvopt_core.study.loading.changes.load_material", None)
    assert pv.load_run(run.folder).best_device == run.best_device


def test_an_alias_lapses_once_its_scale_has_changed():
    alias = pv.Alias("p.defect1.density", 0.1, conflicts=("p.defect1.width",))
    device = diode().model_copy(update={"source": pv.Source(aliases={"peak": alias})})
    with pytest.raises(pv.PvoptError, match="cannot both be given"):
        pv.load_device(pv.load_device(device, {"p.defect1.width": 0.2}), {"peak": 1e15})

"""No search wins by leaving physics."""

from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem

HC = 1239.842  # eV nm
GAP = {"absorber.band_gap": {"min": 1.3, "max": 2.2}}


def cell(absorber=None, **keys):
    absorber = {"name": "absorber", "material": "MAPbI3", **(absorber or {})}
    layers = [{"material": "TiO2"}, absorber, {"material": "CuI"}]
    return pv.device_from_data({"layers": layers, **keys}, Path())


def table(last_nm=805.0, tail=0.0, gap=1.55):
    """A square-root edge, with a floor of `tail` [cm⁻¹] below it."""
    nm = np.arange(300.0, last_nm + 1, 5.0)
    alpha = 1e5 * np.sqrt(np.maximum(HC / nm - gap, 0)) + tail
    return {"absorption": {"wavelength": nm.tolist(), "value": alpha.tolist()}}


def photons_above(gap):
    """The sun's current [mA/cm²], by direct summation."""
    sun = pv.standard_spectrum()
    nm = np.array(sun.wavelength)
    return 0.1 * np.sum((np.array(sun.power) * nm / HC)[nm <= HC / gap])


@pytest.mark.parametrize(
    ("changes", "gap"),
    [
        ({"absorber.band_gap": 1.8}, 1.8),
        ({"absorber.Eg": 2.1}, 2.1),
        ({"absorber.band_gap_slope": 2e-3, "T": 400}, 1.75),
    ],
)
def test_a_table_moves_with_the_gap(changes, gap):
    moved = pv.simulate(cell(table()), changes)
    measured_there = pv.simulate(cell(table(gap=gap) | {"band_gap": gap}))
    assert moved.jsc == pytest.approx(measured_there.jsc, rel=0.01) and not moved.warning
    assert moved.jsc < photons_above(gap)


@pytest.mark.parametrize("study", [pv.optimize, pv.sample, pv.compare])
def test_a_gap_that_the_light_cannot_follow_is_not_searched(study):
    given = cell(light={"generation": {"shape": "exponential", "total": 1.5e17, "alpha": 4e4}})
    with pytest.raises(pv.PvoptError, match=r"G\(x\), which would not follow"):
        study({"device": given, "vary": GAP})
    with pytest.raises(pv.PvoptError, match="table does not follow its gap"):
        study({"device": cell(table()), "vary": GAP}, simulator="scaps")


def test_a_sweep_marks_the_gaps_that_the_light_did_not_follow():
    given = cell(light={"generation": {"shape": "exponential", "total": 1.5e17, "alpha": 4e4}})
    for device, simulator in ((given, "drift"), (cell(table()), "scaps")):
        swept = pv.sweep(device, {"absorber.band_gap": [1.55, 2.3]}, simulator=simulator)
        assert list(swept.warning != "") == [False, True]


@pytest.mark.parametrize("last_nm", [600, 720])
def test_a_table_that_ends_short_of_the_gap_is_refused(last_nm):
    with pytest.raises(pv.PvoptError, match=f"ends at {last_nm} nm.*short of the gap"):
        pv.simulate(cell(table(last_nm)))
    assert (
        pv.simulate(cell(table(last_nm)), simulator="scaps").jsc < photons_above(HC / last_nm) + 1
    )


def deep_tail():
    """Under SCAPS's rules, light far below the gap makes pairs in it."""
    return cell(table(2000, tail=300) | {"defect_density": 1e13})


THICKNESS = {"absorber.thickness": {"min": 0.05, "max": 10, "log": True}}


def test_an_impossible_design_is_shown_but_never_the_best(pvopt):
    pv.save_device(pv.load_device(deep_tail(), {"absorber.thickness": 10}), "thick.toml")
    shown = pvopt("simulate", "thick.toml", "--simulator", "scaps", "--json")
    assert shown["jsc"] > photons_above(1.55) and "impossible" in shown["warning"]
    problem = {"device": deep_tail(), "vary": THICKNESS}
    run = pv.optimize(problem, simulator="scaps", optimizer="random", budget=40, out="run")
    marked = run.trials.warning != ""
    assert marked.any() and run.best.pce == run.trials.pce[~marked].max() < run.trials.pce.max()
    assert pv.load_run("run").best == run.best
    swept = pv.sweep(
        deep_tail(), {"absorber.thickness": [0.05, 10]}, simulator="scaps", out="s.csv"
    )
    assert swept.impossible == 1 and swept.best["absorber.thickness"] == 0.05
    compared = pv.compare(problem, ["random"], repeats=2, budget=20, simulator="scaps", jobs=1)
    assert run.best.pce <= compared.optimum < 31.7


def test_a_simulator_that_does_not_judge_is_held_to_the_ideal_cell():
    class Generous(Bowl):
        def engine(self, device):
            return pv.Engine("too generous", "AM1.5G", 100.0)

        def simulate(self, batch):
            found = super().simulate(batch)
            return pv.Results(found.values * [1.3, 1, 1, 1], found.errors)

    run = pv.optimize(bowl_problem(), simulator=Generous(), optimizer="gwo", save=False)
    assert run.impossible and run.best.pce < 34.5 < run.trials.pce.max()


@pytest.mark.parametrize("thickness", [50, 110, 400])
def test_no_silicon_wafer_beats_its_auger_limit(thickness):
    """29.4 %: Richter, Hermle and Glunz, IEEE J. Photovolt. 3, 1184 (2013)."""
    clean = {"material": "c-Si", "defects": []}
    layers = [
        clean | {"name": "n", "thickness": 0.01, "ND": 1e18, "NA": 0},
        clean | {"name": "base", "thickness": thickness, "NA": 1e14},
        clean | {"name": "p", "thickness": 0.01, "NA": 1e18},
    ]
    contacts = {"front": {"hole_velocity": 1e-3}, "back": {"electron_velocity": 1e-3}}
    contacts["back"]["reflectance"] = 1
    wafer = pv.device_from_data({"layers": layers, **contacts}, Path())
    assert 22 < pv.simulate(wafer).pce < 29.4


class Optimist(pv.Backend):
    """A learned model that takes no notice of thin absorbers' losses."""

    def engine(self, device):
        return pv.Engine("an optimist")

    def domain(self):
        return pv.Domain(THICKNESS, pv.FIGURES, cell())

    def emulate(self, designs):
        thickness = designs["absorber.thickness"]
        return pv.Results(np.c_[21 - thickness, *[thickness * 0 + it for it in (1, 24, 80)]])


@pytest.mark.parametrize("least", [15, 19])
def test_the_best_design_of_a_learned_model_is_one_that_physics_confirmed(least):
    aims = {"minimize": "absorber.thickness", "constraints": [f"pce >= {least}"]}
    problem = {"device": cell(), "vary": THICKNESS, **aims}
    run = pv.optimize(problem, simulator=Optimist(), optimizer="random", budget=100, out="run")
    assert run.best.pce == pytest.approx(pv.simulate(run.best_device).pce) and run.best.pce >= least
    assert pv.read_json(Path("run/result.json"))["best"]["pce"] == pv.load_run("run").best.pce


def test_a_learned_model_gives_no_negative_figures():
    class Pessimist(Optimist):
        def emulate(self, designs):
            return pv.Results(super().emulate(designs).values - [18, 0, 0, 0])

    table = pv.sample({"device": cell(), "vary": THICKNESS}, 50, simulator=Pessimist())
    assert table.pce.min() == 0 < table.pce.max()


def test_runs_that_are_all_poor_are_no_success():
    def lazy(objective, seed):
        objective(np.full((1, objective.dim), 0.05))

    compared = pv.compare(bowl_problem(), {"lazy": lazy}, repeats=2, simulator=Bowl(), jobs=1)
    assert compared.optimum == pytest.approx(30, abs=0.05)
    assert compared.summary()["optimizers"]["lazy"]["successes"] == 0


def test_a_gap_that_the_light_does_not_follow_is_not_ranked():
    device = cell(table())
    assert "absorber.band_gap" in set(pv.sensitivity(device).parameter)
    ranked = set(pv.sensitivity(device, simulator="scaps").parameter)
    assert "absorber.band_gap" not in ranked and "absorber.thickness" in ranked


def test_a_fit_says_that_its_cell_is_impossible(pvopt):
    device = cell({"thickness": 3} | table(1500.0, tail=3e3))
    pv.save_device(device, "cell.toml")
    pv.write_table("jv.csv", pv.analyze("jv", device, simulator="scaps").with_units())
    options = ("--simulator", "scaps", "--curve", "jv.csv", "--vary", "series_resistance=0:1")
    assert "Impossible" in pvopt("fit", "cell.toml", *options, "--json")["warnings"][0]


def test_one_table_follows_a_graded_gap():
    graded = cell(table() | {"band_gap": {"front": 1.55, "back": 2.2}})
    swept = pv.sweep(graded, {"absorber.band_gap.front": [1.55, 2.2]})
    assert swept.jsc[0] == pytest.approx(pv.simulate(graded).jsc, rel=1e-3)
    assert swept.jsc[1] == pytest.approx(pv.simulate(cell(table(gap=2.2) | {"Eg": 2.2})).jsc, 0.01)
    marked = pv.sweep(graded, {"absorber.band_gap.front": [1.5, 2.2]}, simulator="scaps").warning
    assert list(marked != "") == [False, True]

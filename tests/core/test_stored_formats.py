"""What users stored must open in every later release. The samples are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv

SAMPLES = Path(__file__).parent / "samples" / "format-1"


def test_a_device_and_a_problem():
    problem = pv.load_problem(SAMPLES / "problem.toml")
    absorber = problem.device.layer("CIGS")
    assert absorber.band_gap == pv.Mix(a=1.04, b=1.68)
    assert absorber.acceptor_density.value == (5e15, 2e16, 2e16)
    assert problem.device.layer("CdS").absorption.value == (2e5, 4e4, 0)
    assert problem.device.temperature == 310
    assert list(problem.objectives) == ["pce", "total_thickness"]
    assert problem.robust.tolerances["CIGS.thickness"].relative == 0.1


def test_a_run():
    run, written = pv.load_run(SAMPLES / "run"), pv.read_table(SAMPLES / "run/trials.csv")
    assert run.evaluations == 8 and run.outcome.start.ff == 80
    for column in ("pce", "n.thickness"):
        np.testing.assert_allclose(run.trials[column], written.numbers(column), rtol=1e-12)
    assert run.best_device == pv.load_device(SAMPLES / "run")


def test_a_comparison():
    finals = pv.read_table(SAMPLES / "compare/finals.csv").numbers("random")
    assert pv.load_comparison(SAMPLES / "compare").optimum == finals.max()


def test_a_fit():
    fit = pv.load_fit(SAMPLES / "fit")
    assert fit.parameters["series_resistance"].value == pytest.approx(2, rel=1e-3)
    assert fit.device.series_resistance == fit.parameters["series_resistance"].value


def test_the_record_of_a_table():
    assert pv.read_record(SAMPLES / "sample.csv")["n"] == 4
    assert pv.load_problem(SAMPLES / "sample.csv.json").vary["n.band_gap"].max == 2


def test_an_unfinished_run_resumes(pvopt):
    shutil.copytree(SAMPLES / "unfinished", "run", copy_function=shutil.copy)
    before = pv.load_run("run")
    assert before.outcome is None
    assert pvopt("run", "--resume", "--out", "run", "--json")["evaluations"] == 30
    after = pv.load_run("run").trials[: before.evaluations]
    np.testing.assert_allclose(after["CdS.thickness"], 0.02 * after["CdTe.thickness"] + 0.01)
    np.testing.assert_allclose(after.pce, before.trials.pce, atol=0.03)


def test_a_run_opens_though_its_device_would_be_refused_today():
    shutil.copytree(SAMPLES / "unfinished", "run", copy_function=shutil.copy)
    record = json.loads(Path("run/run.json").read_text())
    record["problem"]["device"]["layers"][0]["acceptor_density"] = 1015
    Path("run/run.json").write_text(json.dumps(record))
    assert pv.load_run("run").best_device.layers[0].acceptor_density == 1015
    assert pv.optimize("run/run.json", budget=30, out="run", resume=True).evaluations == 30


SECOND = SAMPLES.with_name("format-2")


def test_a_device_and_a_problem_of_format_2():
    problem = pv.load_problem(SECOND / "problem.toml")
    window, absorber = problem.device.layers
    assert (window.material, problem.device.back.metal_name) == ("CdS", "Pt")
    assert (absorber.band_gap, absorber.absorption.band_gap) == (1.45, 1.4)
    assert problem.device.light.total_power == 105
    assert list(problem.dimensions) == ["p.thickness", "x"]


def test_a_run_of_format_2():
    run, written = pv.load_run(SECOND / "run"), pv.read_table(SECOND / "run/trials.csv")
    for column in ("x", "p.band_gap", "vmp", "pce / sqrt(total_thickness)"):
        np.testing.assert_allclose(run.trials[column], written.numbers(column), rtol=1e-12)
    assert str(run.problem.constraints[1]) == "thin_enough()" and run.best.unusual_power == 105


def test_a_sweep_and_a_fit_of_format_2():
    record = pv.read_record(SECOND / "sweep.csv")
    assert "suns-voc" in record["analyses"] and record["outputs"]["jmp"] == "mA/cm²"
    fit = pv.load_fit(SECOND / "fit")
    assert fit.parameters["series_resistance"].value == pytest.approx(2, rel=1e-2)
    assert set(fit.curves["analysis"]) == {"jv", "qe"}

"""Studies that an earlier release began."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, diode

STUDIES = {
    "sample": lambda **it: pv.sample(bowl_problem(), 300, simulator=Bowl(), **it),
    "sweep": lambda **it: pv.sweep(diode(), {"p.thickness": "0.1:1:300"}, simulator=Bowl(), **it),
}


def stop(done, total):
    if done > 100:
        raise KeyboardInterrupt


def make_older(path):
    """Give a record format 1, and take out a field of the device that has its default."""
    record = json.loads(path.read_text())
    del record.get("problem", record)["device"]["series_resistance"]
    del record["settings_sha256"], record["outputs"]
    path.write_text(json.dumps(record | {"format": 1}))


def test_a_run_resumes_though_devices_have_gained_a_field():
    settings = {"simulator": Bowl(), "optimizer": "gwo", "budget": 200, "out": "run"}
    with pytest.raises(KeyboardInterrupt):
        pv.optimize(bowl_problem(), progress=stop, **settings)
    make_older(Path("run/run.json"))
    assert pv.optimize(bowl_problem(), resume=True, **settings).evaluations == 200
    other = pv.load_problem(bowl_problem(), {"series_resistance": 2})
    with pytest.raises(pv.PvoptError, match=r"began with problem\.device\.series_resistance"):
        pv.optimize(other, resume=True, **settings)


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_pieces_of_an_older_format_are_simulated_again(study):
    with pytest.raises(KeyboardInterrupt):
        study(out="table.csv", progress=stop)
    make_older(Path("table.csv.partial/record.json"))
    for piece in Path("table.csv.partial").glob("*.arrow"):
        pl.read_ipc(piece.read_bytes()).drop("ff").write_ipc(piece)
    resumed = study(out="table.csv", resume=True).to_pandas()
    pd.testing.assert_frame_equal(resumed, study(out="fresh.csv").to_pandas())


def test_a_record_names_the_compiler_of_the_solver():
    import numba

    pv.optimize(budget=2, optimizer="random", out="run")
    assert pv.read_record("run")["versions"]["numba"] == numba.__version__


def widen(path):
    path.write_text(path.read_text().replace('"max": 1.1', '"max": 5.0', 1))


def cut_short(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-2]))


def widen_in_format_1(path):
    make_older(path)
    widen(path)


@pytest.mark.parametrize(
    ("damage", "file"),
    [
        (widen, "run.json"),
        (widen_in_format_1, "run.json"),
        (cut_short, "journal.jsonl"),
        (Path.unlink, "journal.jsonl"),
    ],
)
def test_a_finished_run_whose_files_disagree_is_refused(pvopt, damage, file):
    pv.optimize(bowl_problem(), simulator=Bowl(), optimizer="gwo", budget=100, out="run")
    damage(Path("run", file))
    assert "is damaged" in pvopt("report", "run", code=1)
    with pytest.raises(pv.PvoptError, match="is damaged"):
        pv.optimize(
            "run/run.json", simulator=Bowl(), optimizer="gwo", budget=100, out="run", resume=True
        )


def test_an_unfinished_run_and_a_table_whose_records_were_edited_are_refused(pvopt):
    with pytest.raises(KeyboardInterrupt):
        pv.optimize(bowl_problem(), optimizer="gwo", out="run", progress=stop)
    pv.sample(bowl_problem(), 10, out="table.csv")
    widen(Path("run/run.json"))
    widen(Path("table.csv.json"))
    assert "is damaged" in pvopt("run", "--resume", "--out", "run", code=1)
    assert "is damaged" in pvopt("report", "table.csv", code=1)


@pytest.mark.parametrize("error", [1e-12, 1e-3])
def test_a_run_keeps_its_trials_when_the_optimizer_now_proposes_others(error):
    def run(shift, **more):
        def search(objective, seed):
            random = np.random.default_rng(seed)
            while True:
                objective(0.9 * random.random((20, objective.dim)) + shift)

        return pv.optimize(bowl_problem(), simulator=Bowl(), optimizer=search, budget=200, **more)

    with pytest.raises(KeyboardInterrupt):
        run(0.0, out="run", progress=stop)
    before = pv.load_run("run").points
    resumed = run(error, out="run", resume=True)
    assert resumed.evaluations == pv.load_run("run").evaluations == 200
    np.testing.assert_array_equal(resumed.points[: len(before)], before)

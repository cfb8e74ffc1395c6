"""Studies that an earlier release began."""

import json
from pathlib import Path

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

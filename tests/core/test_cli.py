import os
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace

import pytest

import pvopt_core as pv
from pvopt_core.cli import main
from pvopt_core.registry import Registry


def test_the_headline_command(pvopt):
    output = pvopt("run", "--simulator", "scaps", "--optimizer", "gwo")
    first = output.splitlines()[0]
    assert "not the SCAPS program" in first and "G173" in first
    assert all(word in output for word in ("Start", "Best", "µm", "cm⁻³", "pvopt report"))
    run = pv.load_run("runs/001-gwo")
    assert run.best.pce > 27.3 and run.record["engine"]["name"] in first
    again = pvopt("simulate", "runs/001-gwo", "--simulator", "scaps", "--json")
    assert again["pce"] == pytest.approx(run.best.pce, abs=1e-6)


def test_json_documents_have_the_promised_keys(pvopt):
    assert pvopt("simulate", "--json").keys() >= set(pv.FIGURES)
    run = pvopt("run", "--budget", 10, "--json")
    assert (run["evaluations"], run["failed"]) == (10, 0)
    assert run["best"].keys() >= {"design", *pv.FIGURES}
    options = ("--optimizers", "auto,gwo", "-O", "auto.gradients=false", "--repeats", 2)
    comparison = pvopt("compare", *options, "--budget", 40, "--jobs", 1, "--json")
    assert comparison["optimizers"]["auto"]["gradient_evaluations"] == 0
    assert comparison["optimum"] >= comparison["optimizers"]["gwo"]["mean_best"]
    assert comparison["optimizers"]["gwo"].keys() >= {"successes", "mean_evaluations"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --optimizer gow", 'no optimizer "gow". Did you mean "gwo"?'),
        ("run -O populaton=3 --optimizer gwo", 'unknown key "populaton"'),
        ("run --budget 0", "the budget is 0"),
        ("run --resume", "--out"),
        ("run cs2tibr6-rbgei3-16d", 'Did you mean "cs2tibr6-rbgei3-15d"'),
        ("run cs2tibr6-rbgei3", "is a device"),
        ("simulat", 'Did you mean "simulate"'),
        ("simulate nowhere.def", "no such file"),
        ("simulate --set RbGeI3.thickness=-1", "must be positive"),
        ("simulate --voltages 0:1:0.1", "goes with"),
        ("simulate --jv --voltages 1:0:0.1", "rising"),
        ("simulate --profile --bias open", "not a voltage"),
        ("sample -n 99999999999", "from 1 to"),
        ("sample --out table.txt", ".csv or .parquet"),
        ("sweep", "something to vary"),
        ("sweep --vary temperature=400:300:3", "must be below max"),
        ("compare -O nothing=1", "fits none"),
        ("convert cs2tibr6-rbgei3 cell.xyz", "written as"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_nothing(pvopt, arguments, message, tmp_path):
    said = pvopt(*arguments.split(), code=1)
    assert said.count("Error: ") == 1 and message in said
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "analysis", ["jv", "dark-jv", "qe", "profile", "losses", "sensitivity", "parameters"]
)
def test_each_analysis_is_a_table(pvopt, analysis):
    assert pvopt("simulate", f"--{analysis}").count("\n") > 15
    pvopt("simulate", f"--{analysis}", "--out", "table.csv")
    assert len(pv.read_table("table.csv")) > 5
    assert "already exists" in pvopt("simulate", f"--{analysis}", "--out", "table.csv", code=1)


def test_an_impossible_cell_is_called_out(pvopt):
    perfect = [f"--set={path}=0" for path in pv.parameters(pv.load_device()) if "1.density" in path]
    assert "above this cell's radiative limit" in pvopt("simulate", *perfect)
    assert "Warning" not in pvopt("simulate")


@pytest.mark.parametrize("source", [[], ["--materials", "FTO,TiO2,MAPbI3,Spiro-OMeTAD,Au"]])
def test_what_init_writes_runs(pvopt, source):
    pvopt("init", *source)
    assert pvopt("run", "problem.toml", "--budget", 20, "--json")["best"]["pce"] > 10
    assert "already exists" in pvopt("init", code=1)


def test_every_command_has_an_example(pvopt):
    pending = [[name] for name in main.list_commands(None)]
    while pending:
        words = pending.pop()
        command = main.get_command(None, words[0])
        pending += [[*words, name] for name in getattr(command, "commands", ()) if len(words) == 1]
        assert f"pvopt {' '.join(words)}" in pvopt(*words, "--help").split("Example")[1]


@pytest.mark.parametrize("arguments", [["--help"], ["plugins"]])
def test_listing_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pvopt_core", *arguments]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in timings.splitlines()}
    assert not imported & {"numba", "torch", "numpy", "pandas", "matplotlib"}


def test_redirected_output_on_windows_survives_units():
    command = [sys.executable, "-m", "pvopt_core", "simulate", "--parameters"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "cm⁻³" in subprocess.check_output(command, env=environment).decode()


def test_a_table_that_is_open_elsewhere_loses_nothing(pvopt, monkeypatch):
    replace = Path.replace

    def locked(self, target):
        if Path(target).name == "table.csv":
            raise PermissionError
        return replace(self, target)

    arguments = ("sample", "-n", 20, "--out", "table.csv")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", locked)
        assert "open in another program" in pvopt(*arguments, code=1)
    assert pvopt(*arguments, "--resume", "--json")["rows"] == 20


def test_a_broken_plugin_is_listed_and_stops_nothing_else():
    Path("broken-1.dist-info").mkdir()
    Path("broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    Path("broken-1.dist-info/entry_points.txt").write_text("[pvopt]\nbroken = no_such_module\n")
    listing = subprocess.check_output([sys.executable, "-m", "pvopt_core", "plugins"], text=True)
    assert '"broken" is broken: ModuleNotFoundError' in listing and "gwo" in listing


def test_a_name_that_two_plugins_claim_is_refused():
    registry = Registry()
    hook = pv.hookimpl(lambda: [pv.Component("gwo", "", "a:b")])
    registry.register(SimpleNamespace(pvopt_optimizers=hook), "rival")
    with pytest.raises(pv.PvoptError, match='both "classic" and "rival"'):
        registry.find("optimizer", "gwo")


def test_a_missing_plugin_is_named_with_a_way_to_install_it(monkeypatch):
    bundled = [it for it in entry_points(group="pvopt") if it.dist.name == "pvopt"]
    monkeypatch.setattr("pvopt_core.registry.entry_points", lambda group: bundled)
    with pytest.raises(pv.PvoptError, match=r"pip install \./plugins/nevergrad"):
        Registry().find("optimizer", "ng-cma")

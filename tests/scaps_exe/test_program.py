import json
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import pvopt_core as pv
from pvopt_core.cli import main

CELL = "cs2tibr6-rbgei3"


def assert_ended(scaps):
    pids = [pid for family in scaps.events("pids") for pid in family]
    running = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    assert pids
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in running)


def jsc(results):
    return results.values[:, pv.FIGURES.index("jsc")]


def test_many_designs_share_one_launch_whose_exit_code_is_ignored(scaps):
    results = scaps.run([100, 200, 300])
    assert not results.errors
    assert results.values[1] == pytest.approx([14.4, 0.9, 20, 80])
    assert jsc(results) == pytest.approx([10, 20, 30])
    assert len(scaps.events("script")) == 1


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("crash", "ended without writing a result"),
        ("header only", "no curve"),
        ("extrapolated", "extrapolated.*Convergence failure at V = 0.82"),
        ("wrong efficiency", "is not Voc × Jsc × FF"),
        ("missing file", "SCAPS logged: Absorption file not found"),
        ("stale", "stale"),
    ],
)
def test_a_failure_is_recorded_for_its_own_design_alone(scaps, fault, reason):
    scaps.plan({"200": fault})
    results = scaps.run([100, 200, 300, 400])
    assert list(results.errors) == [1]
    assert re.search(reason, results.errors[1])
    np.testing.assert_allclose(jsc(results), [10, np.nan, 30, 40])


def test_a_hang_is_ended_with_its_whole_process_tree(scaps):
    scaps.plan({"200": "hang"})
    results = scaps.run([100, 200, 300], timeout=3)
    assert results.errors == {1: "SCAPS was stopped after 3 s without a result"}
    np.testing.assert_allclose(jsc(results), [10, np.nan, 30])
    assert_ended(scaps)


def test_a_crash_never_returns_an_earlier_launchs_result(scaps):
    scaps.plan({"200": "crash"})
    assert not scaps.run([100]).errors
    assert list(scaps.run([200]).errors) == [0]


@pytest.mark.parametrize(
    ("fault", "change", "reason"),
    [
        ("ignores the temperature", {"temperature": 320}, "at 300 K, not at 320 K"),
        ("ignores the filter", {"light.intensity": 0.1}, "under 100 mW/cm², not 10 mW/cm²"),
    ],
)
def test_a_skipped_command_is_noticed(scaps, fault, change, reason):
    scaps.plan({"200": fault})
    results = scaps.run([100, 200], pv.load_device(CELL, change))
    assert list(results.errors) == [1]
    assert reason in results.errors[1]


def test_a_program_that_never_works_is_an_error(scaps):
    scaps.plan({"all": "crash"})
    with pytest.raises(pv.PvoptError, match="gave no result in 4 launches"):
        scaps.run(range(100, 200, 10))


def test_a_real_result_is_read(scaps, shared):
    text = pv.read_text(shared / "scaps/files/T_300K.iv")
    scaps.plan(replay=text[: text.index("SCAPS 3.3", 10)])
    assert scaps.run([100]).values.tolist() == [[23.2554, 0.92863, 34.50852514, 72.5696]]


@pytest.mark.parametrize(
    ("log", "reason"),
    [("convergence", "Convergence failure at V = 1.08"), ("script", "Defect number 1 out of")],
)
def test_a_real_log_fails_a_result_that_looks_good(scaps, shared, log, reason):
    text = pv.read_text(shared / f"scaps/files/SCAPSErrorLogFile.{log}.log")
    scaps.plan({"200": "missing file"}, log=text)
    results = scaps.run([100, 200, 300])
    assert list(results.errors) == [1]
    assert reason in results.errors[1]


def test_no_text_of_the_user_reaches_the_script(scaps):
    text = "x\r\nrun system echo\nlayer"
    table = {"name": text, "wavelength": [300, 900], "value": [0.2, 0.1]}
    data = pv.load_device(CELL).model_dump(exclude={"interfaces"})
    data["layers"][0].update(name=text, absorption=table)
    spectrum = {"name": text, "wavelength": [500], "power": [1000]}
    data.update(name=text, description=text, light={"spectrum": spectrum})
    data["front"]["reflectance"] = table
    assert not scaps.run([100], pv.Device.parse(data)).errors
    (script,) = scaps.events("script")
    assert not any("system" in line or "echo" in line for line in script)


def test_workers_have_their_own_copies_and_the_installation_is_untouched(scaps):
    def content():
        return {path: path.is_file() and path.read_bytes() for path in scaps.home.rglob("*")}

    scaps.plan(delay=0.5)
    before = content()
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(scaps.run, [[100], [200]]))
    assert jsc(pv.Results.joined(parts)) == pytest.approx([10, 20])
    assert len(set(scaps.events("folder")) - {str(scaps.home)}) == 2
    assert content() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Wine is for other systems")
@pytest.mark.parametrize("has_prefix", [True, False])
def test_under_wine_each_copy_has_a_prefix_of_its_own(scaps, tmp_path, monkeypatch, has_prefix):
    if has_prefix:
        (tmp_path / "prefix/drive_c").mkdir(parents=True)
        (tmp_path / "prefix/drive_c/runtime.dll").touch()
    tools = {
        "xvfb-run": 'shift; exec "$@"',
        # Builds with WoW64 refuse WINEARCH=win32.
        "wine": f'test -z "$WINEARCH" && exec "{sys.executable}" "$@"',
        "wineserver": f'echo "$1 $WINEPREFIX" > "{tmp_path}/ended"',
    }
    for name, body in tools.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.delenv("PVOPT_SCAPS_LAUNCHER")
    monkeypatch.delenv("WINEARCH", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("WINEPREFIX", str(tmp_path / "prefix"))
    assert not scaps.run([100]).errors
    (prefix,) = scaps.events("prefix")
    assert Path(prefix) != tmp_path / "prefix"
    assert Path(prefix, "drive_c/runtime.dll").exists() == has_prefix
    assert (tmp_path / "ended").read_text().strip() == f"-k {prefix}"


def test_scaps_hands_over_once_an_installation_is_named(scaps, monkeypatch):
    cell = pv.load_device(CELL)
    assert "not the SCAPS program" in pv.create("simulator", "scaps").engine(cell).name
    named = pv.create("simulator", "scaps", {"home": str(scaps.home)})
    assert named.engine(cell) == pv.Engine(
        "the SCAPS-1D program (scaps3312.exe)", "AM1_5G 1 sun.spe", 100
    )
    monkeypatch.setenv("PVOPT_SCAPS_HOME", str(scaps.home))
    assert pickle.loads(pickle.dumps(pv.create("simulator", "scaps"))) == named
    assert pv.describe("simulator", named)["name"] == "scaps-exe"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--simulator scaps -S home=nowhere", "no such folder"),
        ("--simulator scaps -S home=.", "holds no SCAPS program"),
        ("--simulator scaps -S home=", "name SCAPS's folder"),
        ("--simulator scaps-exe", "name SCAPS's folder"),
        ("--simulator scaps -S home=HOME --set ZnO.band_gap_slope=-1e-4", "cannot express"),
        ("--simulator scaps -S home=HOME --set light.max_wavelength=700", "cut-off"),
    ],
)
def test_a_problem_is_an_error_and_never_a_fall_back(scaps, arguments, message):
    words = [word.replace("HOME", str(scaps.home)) for word in arguments.split()]
    result = CliRunner().invoke(main, ["simulate", *words])
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_missing_launcher_is_named(scaps, monkeypatch):
    monkeypatch.setenv("PVOPT_SCAPS_LAUNCHER", "no-such-wine")
    with pytest.raises(pv.PvoptError, match='"no-such-wine" is not installed'):
        scaps.run([100])


def test_a_run_optimises_through_the_program(scaps):
    Path("problem.toml").write_text(
        f'device = "{CELL}"\n[vary]\n"CuI.thickness" = {{ min = 0.1, max = 0.3 }}\n'
    )
    options = ["--simulator=scaps", "--optimizer=random", "--budget=12", "--jobs=2", "--json"]
    result = CliRunner().invoke(main, ["run", "problem.toml", *options, "-S", f"home={scaps.home}"])
    assert result.exit_code == 0, result.output
    best = json.loads(result.stdout)["best"]
    assert best["jsc"] == pytest.approx(100 * best["design"]["CuI.thickness"], abs=0.06)
    assert "the SCAPS-1D program" in result.stderr


@pytest.mark.parametrize(("shift", "exit_code"), [(0.0005, 0), (0.02, 1)])
def test_the_check_compares_both_engines_under_scapss_spectrum(scaps, shift, exit_code):
    cell = pv.load_device(CELL, spectrum=scaps.home / "spectrum/AM1_5G 1 sun.spe")
    ours = pv.simulate(cell, simulator="scaps")
    scaps.plan(figures=[ours.voc + shift, ours.jsc, ours.ff])
    arguments = ["scaps-check", CELL, "-S", f"home={scaps.home}"]
    result = CliRunner().invoke(main, [*arguments, "--json"])
    assert result.exit_code == exit_code
    assert json.loads(result.stdout)["differences"]["voc"] == pytest.approx(-shift)
    assert ("DISAGREE" in CliRunner().invoke(main, arguments).stdout) == bool(exit_code)


def test_pce_refers_to_the_stated_power_of_the_lamp(scaps):
    cell = pv.load_device(CELL, {"light.total_power": 200})
    assert scaps.simulator().engine(cell).incident_power == 200
    assert scaps.run([100], cell).values[0, 0] == pytest.approx(scaps.run([100]).values[0, 0] / 2)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_launches_of_every_job(scaps):
    scaps.plan({"all": "hang"})
    sweep = f"sweep {CELL} --simulator=scaps --vary CuI.thickness=0.1,0.2 --jobs=2 --out=out.csv"
    with subprocess.Popen(
        [sys.executable, "-m", "pvopt_core", *sweep.split(), "-S", f"home={scaps.home}"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        while command.poll() is None and not (
            scaps.trace.exists() and len(scaps.events("pids")) == 2
        ):
            time.sleep(0.05)
        command.send_signal(signal.SIGINT)
        message = command.communicate(timeout=40)[1]  # a hung launch lasts longer
    assert command.returncode != 0
    assert "Traceback" not in message
    assert len(scaps.events("script")) == 2
    assert_ended(scaps)


def tabulated(**absorber):
    data = pv.load_device("cdte").model_dump()
    table = {"wavelength": [300, 800, 827], "value": [5e5, 1e4, 0]}
    layer = next(it for it in data["layers"] if it["name"] == "CdTe")
    layer |= {"band_gap": 1.5, "absorption": table} | absorber
    return pv.Device.parse(data)


def test_a_table_is_passed_unmoved_and_a_widened_gap_is_marked(scaps):
    scaps.plan(figures=[0.9, 10, 80])
    batch = pv.Batch.of(tabulated(), {"CdTe.band_gap": [1.5, 1.7]})
    results = scaps.simulator().simulate(batch)
    assert not results.errors
    assert list(results.warnings) == [1]
    assert "its absorption table stays" in results.warnings[1]
    assert {text.split()[-2] for text in scaps.events("absorption")} == {"827.0"}


def test_a_cell_above_its_own_radiative_limit_is_marked(scaps):
    scaps.plan({"1000": "crash"}, figures=[0.9, 10, 80])
    far_below_the_gap = {"wavelength": [300, 1500], "value": [1e5, 1e5]}
    cell = tabulated(absorption=far_below_the_gap, radiative=0, defects=[])
    results = scaps.run([1000, 2000], pv.load_device(cell, spectrum=pv.standard_spectrum()))
    assert (list(results.errors), list(results.warnings)) == ([0], [1])
    assert "radiative limit" in results.warnings[1]


def test_a_search_over_a_tabulated_gap_is_refused(scaps):
    problem = pv.Problem.parse(
        {"device": tabulated(), "vary": {"CdTe.band_gap": {"min": 1.4, "max": 1.8}}}
    )
    with pytest.raises(pv.PvoptError, match="does not follow its gap"):
        pv.optimize(problem, simulator=scaps.simulator(), budget=4)

"""Results survive other commands, other writers, full disks and files that are held open."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import pvopt_core as pv
from pvopt_core.files import retries
from pvopt_core.testing import Bowl, bowl_problem, diode

TABLE = {"a": [1.0, 2.0]}


def sample(**settings):
    return pv.sample(bowl_problem(), 300, simulator=Bowl(), **settings)


def sweep(thicknesses=(1, 2), **settings):
    return pv.sweep(diode(), {"p.thickness": list(thicknesses)}, jv=True, **settings)


def run(**settings):
    return pv.optimize(bowl_problem(), simulator=Bowl(), optimizer="random", budget=200, **settings)


def stop(done, total):
    if done > 100:
        raise KeyboardInterrupt


def files():
    return {it.as_posix(): it.read_bytes() for it in Path().rglob("*") if it.is_file()}


def hold(monkeypatch, name, times=None):
    """Let renames and deletes of the files that match `name` fail, as on Windows."""
    monkeypatch.setattr(retries, "_PAUSES", (0,) * 3)
    tries = {}

    def held(action):
        def attempt(*paths, **keywords):
            if any(Path(it).match(name) for it in paths):
                tries[action, paths] = count = tries.get((action, paths), 0) + 1
                if times is None or count <= times:
                    raise PermissionError(13, "The file is being used by another process")
            return action(*paths, **keywords)

        return attempt

    for action in ("replace", "unlink", "rmdir"):
        monkeypatch.setattr(os, action, held(getattr(os, action)))
    return tries


@pytest.mark.parametrize(
    "write", [lambda: pv.write_table("a.csv", TABLE), lambda: sample(out="a.csv")]
)
def test_a_moved_table_keeps_its_record_and_curves(write):
    sweep(out="a.csv")
    Path("a.csv").rename("kept.csv")
    before = files()
    with pytest.raises(pv.PvoptError, match=r"a\.csv\.json describes an earlier a\.csv"):
        write()
    assert files() == before


def test_a_deleted_table_can_be_made_again():
    sample(out="a.csv")
    before = files()
    Path("a.csv").unlink()
    sample(out="a.csv")
    assert files() == before


@pytest.mark.parametrize("change", ["table moved", "curves edited"])
def test_overwriting_spares_curves_that_are_not_the_table_s_own(change):
    sweep(out="a.csv")
    if change == "table moved":
        Path("a.csv").rename("kept.csv")
    else:
        Path("a_jv.csv").write_text("V,J\n0,20\n")
    pv.write_table("a.csv", TABLE, overwrite=True)
    assert Path("a_jv.csv").is_file() and pv.read_record("a.csv") is None


def test_a_user_s_own_json_is_no_record():
    Path("a.csv.json").write_text('{"notes": 1}')
    pv.write_table("a.csv", TABLE, overwrite=True)
    assert json.loads(Path("a.csv.json").read_text()) == {"notes": 1}


@pytest.mark.parametrize("name", ["a.csv", "a_jv.csv", "a.csv.json"])
def test_a_table_and_its_curves_are_replaced_together_or_not_at_all(name, monkeypatch):
    sweep(out="a.csv")
    before = files()
    with monkeypatch.context() as patch, pytest.raises(pv.PvoptError, match=f"{name}: cannot be"):
        hold(patch, name)
        sweep([3], out="a.csv", overwrite=True)
    assert {key: it for key, it in files().items() if "partial" not in key} == before
    assert sweep([3], out="a.csv", resume=True).rows == 1
    assert pv.read_record("a.csv")["vary"] == {"p.thickness": [3]}
    assert files().keys() == before.keys()


def test_a_file_that_appears_during_a_study_is_not_replaced():
    with pytest.raises(pv.PvoptError, match="already exists"):
        sample(out="a.csv", progress=lambda *_: Path("a.csv").write_text("mine"))
    with pytest.raises(pv.PvoptError, match="already exists"):
        sample(out="a.csv", resume=True)
    assert Path("a.csv").read_text() == "mine"
    assert sample(out="a.csv", resume=True, overwrite=True).rows == 300


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"ARROW1")])
def test_a_lost_piece_leaves_no_gap(damage):
    with pytest.raises(KeyboardInterrupt):
        sample(out="a.csv", progress=stop)
    damage(min(Path("a.csv.partial").glob("*.arrow"), key=lambda it: int(it.stem)))
    pd.testing.assert_frame_equal(sample(out="a.csv", resume=True).to_pandas(), sample())


def test_a_finished_table_that_lost_rows_is_not_called_finished():
    sample(out="a.csv")
    Path("a.csv").write_text("".join(Path("a.csv").read_text().splitlines(True)[:50]))
    with pytest.raises(pv.PvoptError, match="have changed"):
        sample(out="a.csv", resume=True)


def in_other_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (run, lambda out: run(out=out, seed=1)),
        (run, lambda out: run(out=out, resume=True)),
        (run, lambda out: pv.new_folder(out, "fit")),
        (sample, lambda out: sample(out=out, seed=1, overwrite=True)),
        (sample, lambda out: pv.write_table(out, TABLE, overwrite=True)),
    ],
)
def test_a_second_writer_changes_nothing(first, second):
    def intrude(done, total):
        with pytest.raises(pv.PvoptError, match=r"another pvopt|other work"):
            in_other_thread(lambda: second("out.csv"))

    first(out="out.csv", progress=intrude)
    assert pv.read_record("out.csv")["seed"] == 0
    assert not list(Path().rglob("*.lock"))


def test_a_folder_is_taken_before_its_first_file():
    folder = pv.new_folder("out", "fit")
    for second in (lambda: pv.new_folder("out", "fit"), lambda: run(out="out")):
        with pytest.raises(pv.PvoptError, match="another pvopt"):
            in_other_thread(second)
    assert pv.new_folder("out", "fit") == folder  # as after a study that failed
    pv.write_text(folder / "first.txt", "")
    assert list(files()) == ["out/first.txt"]


@pytest.mark.parametrize(
    ("write", "stored"),
    [
        (lambda out, seed: run(out=out, seed=seed), lambda out: pv.read_record(out)["seed"]),
        (lambda out, seed: sample(out=out, seed=seed), lambda out: pv.read_record(out)["seed"]),
        (lambda out, seed: pv.write_text(out, str(seed)), lambda out: int(Path(out).read_text())),
    ],
)
def test_of_writers_that_start_together_one_wins(write, stored):
    gate = threading.Barrier(3)

    def attempt(out, seed):
        gate.wait()
        try:
            write(out, seed)
        except pv.PvoptError:
            return None
        return seed

    with ThreadPoolExecutor(3) as pool:
        for out in (f"{number}.csv" for number in range(10)):
            winners = [it for it in pool.map(attempt, [out] * 3, (1, 2, 3)) if it]
            assert winners == [stored(out)]


@pytest.mark.parametrize(
    "study",
    [
        lambda: sample(out="a.parquet", overwrite=True),
        lambda: sweep(out="a.csv", overwrite=True),
        lambda: run(),
    ],
)
def test_a_file_that_is_held_for_a_moment_is_waited_for(study, monkeypatch):
    tries = hold(monkeypatch, "*[!k]", times=2)  # all but the locks, which no scanner can open
    study()
    study()
    assert tries and not [name for name in files() if "partial" in name or ".tmp" in name]


def test_pieces_that_cannot_be_deleted_do_not_fail_a_finished_study(monkeypatch):
    hold(monkeypatch, "nothing")
    table = sample(out="a.csv", progress=lambda n, total: n == total and hold(monkeypatch, "3*"))
    assert table.rows == 300 and sample(out="a.csv", resume=True) == table


def with_little_room(arguments, size):
    """Run a command that can write no file larger than `size` bytes."""
    script = (
        "import resource; from pvopt_core.cli import main; "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size})); main()"
    )
    command = [sys.executable, "-B", "-c", script, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


needs_limits = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no size limits")


@needs_limits
@pytest.mark.parametrize("out", ["old.csv", "old.parquet", "old.xlsx"])
def test_a_full_disk_is_named_and_the_old_file_stays(out):
    pv.simulate()
    Path(out).write_text("old")
    result = with_little_room(f"simulate cdte --profile --overwrite --out {out}", 4096)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert result.stderr.startswith(f"Error: {out}: cannot be written: File too large")
    assert files() == {out: b"old"}


@needs_limits
@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ("sample -n 9000 --out out.csv", 1_000_000),
        ("sample -n 9000 --out out.parquet", 1_000_000),
        ("sample -n 2000 --out out.xlsx", 400_000),
        ("run --optimizer gwo --budget 200 --out out", 30_000),
    ],
)
def test_a_study_that_fills_the_disk_can_be_resumed(arguments, size, pvopt):
    pv.simulate()
    result = with_little_room(arguments, size)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f"Error: {arguments.split()[-1]}" in result.stderr and "--resume" in result.stderr
    pvopt(*arguments.split(), "--resume")

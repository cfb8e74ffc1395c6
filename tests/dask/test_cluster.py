import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pvopt_core as pv
from pvopt_core.sources import _digest
from pvopt_core.testing import Bowl, bowl_problem, diode

distributed = pytest.importorskip("distributed")


@contextmanager
def worker(address, folder):
    """A worker process with a folder of its own, as on a cluster with no shared disk."""
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
    command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    local = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with local, worker(local.scheduler_address, tmp_path_factory.mktemp("dask") / "steady"):
        yield local


def test_a_run_gives_the_local_trials_though_a_worker_is_killed(scheduler, tmp_path):
    settings = {"optimizer": "gwo", "budget": 200, "seed": 3}
    with worker(scheduler.scheduler_address, tmp_path / "doomed") as doomed:
        scheduler.wait_for_workers(2, timeout=120)
        remote = pv.optimize(
            bowl_problem(),
            simulator=Bowl(),
            jobs=scheduler.scheduler_address,
            progress=lambda done, total: doomed.kill() if done >= total // 2 else None,
            **settings,
        )
        assert doomed.wait(10) != 0
    local = pv.optimize(bowl_problem(), simulator=Bowl(), jobs=1, **settings)
    pd.testing.assert_frame_equal(remote.trials, local.trials, check_exact=True)


def test_samples_and_sweeps_on_the_real_solver_equal_local_ones(scheduler):
    for study in (
        lambda jobs: pv.sample("cs2tibr6-rbgei3-7d", 150, jobs=jobs),
        lambda jobs: pv.sweep(diode(), {"p.thickness": "0.2:2:5"}, jobs=jobs),
    ):
        remote = study(scheduler.scheduler_address)
        pd.testing.assert_frame_equal(remote, study(1), check_exact=True)


def test_a_comparison_equals_a_local_one(scheduler):
    remote, local = (
        pv.compare(bowl_problem(), ["pso"], simulator=Bowl(), repeats=2, budget=60, jobs=jobs)
        for jobs in (scheduler.scheduler_address, 1)
    )
    np.testing.assert_array_equal(remote.histories["pso"], local.histories["pso"])


def test_an_unreachable_scheduler_is_an_error_that_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("pvopt_dask.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound and not listening, so nobody else can answer
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(pv.PvoptError, match="cannot reach a Dask scheduler"):
            pv.optimize(bowl_problem(), simulator=Bowl(), optimizer="gwo", jobs=address)
        with pytest.raises(pv.PvoptError, match="cannot reach a Dask scheduler"):
            pv.sample(bowl_problem(), 10, simulator=Bowl(), jobs=address, out="table.csv")
    assert not list(tmp_path.iterdir())


def other_commit(package, folder):
    """A folder in which a worker finds a changed copy of a package."""
    source = Path(__import__(package).__file__).parent
    with (shutil.copytree(source, folder / package) / "__init__.py").open("a") as file:
        file.write("# another commit\n")
    return folder


@pytest.fixture
def empty_scheduler():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **settings) as local:
        yield local.scheduler_address


@pytest.mark.parametrize("package", ["pvopt_core", "pvopt_drift"])
def test_a_worker_with_other_source_is_refused(package, empty_scheduler, tmp_path):
    with (
        worker(empty_scheduler, other_commit(package, tmp_path / "worker")),
        pytest.raises(pv.PvoptError, match=f"has another source of {package}"),
    ):
        pv.sample(bowl_problem(), 10, simulator=Bowl(), jobs=empty_scheduler)


def test_so_is_one_that_joins_later(empty_scheduler, tmp_path):
    with worker(empty_scheduler, tmp_path / "first") as first, ExitStack() as later:

        def exchange(done, total):
            if first.poll() is None:
                first.kill()
                first.wait()
                folder = other_commit("pvopt_drift", tmp_path / "later")
                later.enter_context(worker(empty_scheduler, folder))

        with pytest.raises(pv.PvoptError, match="joined later has another source"):
            pv.sample(
                bowl_problem(), 3000, simulator=Bowl(), jobs=empty_scheduler, progress=exchange
            )


def test_a_scheduler_that_goes_away_is_an_error(tmp_path):
    local = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    address = local.scheduler_address
    with (
        local,
        worker(address, tmp_path / "worker"),
        pytest.raises(pv.PvoptError, match="lost its scheduler"),
    ):
        stop = lambda done, total: local.close()  # noqa: E731
        pv.sample(bowl_problem(), 3000, simulator=Bowl(), jobs=address, progress=stop)


def test_line_endings_and_caches_are_no_other_source(tmp_path):
    module = tmp_path / "__init__.py"
    module.write_bytes(b"a = 1\n")
    before = _digest(module)
    module.write_bytes(b"a = 1\r\n")
    (tmp_path / "a.pyc").write_bytes(b"")
    assert _digest(module) == before
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "spectrum.csv").write_bytes(b"1")
    assert _digest(module) != before

"""First calls from several threads, and worker processes that must end with their parent."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import pvopt_core as pv
from pvopt_core.registry import Registry
from pvopt_core.testing import Bowl, bowl_problem

TOGETHER = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import pvopt_core as pv

sys.setswitchinterval(1e-5)
calls = [eval("lambda: " + it) for it in sys.argv[1:]] * 2
gate = threading.Barrier(len(calls))
with ThreadPoolExecutor(len(calls)) as pool:
    together = list(pool.map(lambda call: (gate.wait(), call())[1], calls))
assert together == [call() for call in calls]
"""


@pytest.mark.parametrize(
    "calls",
    [
        ["pv.simulate('cdte').pce", "pv.simulate('cdte', {'back.metal': 'Ni'}).pce"],
        ["id(pv.plugins())", "pv.create('optimizer', 'gwo')", "pv.load_problem().name"],
        [
            "pv.optimize(budget=9, save=False).best.pce",
            "pv.sample(n=4, method='sobol').pce.sum()",
            "pv.jv_curve(simulator='scaps').current.sum()",
        ],
    ],
    ids=["simulate", "look up", "studies"],
)
def test_first_calls_may_come_together(calls):
    subprocess.run([sys.executable, "-c", TOGETHER, *calls], check=True, timeout=300)


def test_no_thread_sees_a_list_that_another_is_still_making():
    registry, begun, go_on = Registry(), threading.Event(), threading.Event()

    class Slow:
        @pv.hookimpl
        def pvopt_metals(self):
            gold = registry.find("metal", "Au")
            if not begun.is_set():
                begun.set()
                go_on.wait(60)
            return [pv.Metal("alloy", gold.work_function, "")]

    registry.register(Slow(), "slow")
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(registry.get, "metal", "alloy")
        begun.wait(60)
        second = registry.get("metal", "alloy")
        go_on.set()
    assert second is not None and first.result() is second


def test_no_wait_for_a_worker_is_without_a_timeout(monkeypatch):
    result = Future.result

    def when_done(future, timeout=None):
        assert future.done() or timeout is not None
        return result(future, timeout)

    monkeypatch.setattr(Future, "result", when_done)
    with ThreadPoolExecutor(1) as pool:
        assert list(pv.Cluster(pool).map(time.sleep, [(0.05,)] * 5)) == [None] * 5


STUCK = """
import os, pathlib, time
import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem

def stuck(objective, seed):
    pathlib.Path(f"{os.getpid()}.busy").touch()
    time.sleep(600)

pv.compare(bowl_problem(), {"stuck": stuck}, simulator=Bowl(), repeats=6, jobs=2)
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("end", ["terminate", "kill", "interrupt"])
def test_workers_end_with_their_parent(end):
    if end == "interrupt" and sys.platform == "win32":
        pytest.skip("Windows sends Ctrl-C to a whole console")
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + STUCK
    parent = psutil.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL)
    family = [parent]
    try:
        assert until(lambda: len(list(Path().glob("*.busy"))) == 2)
        family += parent.children(recursive=True)
        assert {int(it.stem) for it in Path().glob("*.busy")} <= {it.pid for it in family}
        parent.send_signal(2) if end == "interrupt" else getattr(parent, end)()
        assert until(lambda: all(map(has_ended, family)))
    finally:
        for process in family:
            if not has_ended(process):
                process.kill()
        parent.wait()


def test_a_worker_that_dies_is_an_error_to_resume_from():
    def dies(objective, seed):
        os._exit(1)

    with pytest.raises(pv.PvoptError, match=r"worker process was ended.*--resume"):
        pv.compare(bowl_problem(), {"dies": dies}, simulator=Bowl(), repeats=2, jobs=2)

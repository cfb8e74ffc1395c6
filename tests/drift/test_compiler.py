"""The kernel as machine code and as plain Python, and what is compiled when."""

import logging
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_drift import program, solver
from pvopt_drift.compiler import interpreter, native, translation
from pvopt_drift.compiler.language import LANES, ZERO, Lanes, Pointer, lanes, routine, where
from pvopt_drift.compiler.memory import Memory
from pvopt_drift.kernel import functions
from pvopt_drift.records import Balance, Figures, Goal, Task
from pvopt_drift.stack import Stack

FIGURES, BALANCE = len(Figures._fields), len(Balance._fields)
TABLE = {"shape": "table", "position": [0.05, 0.4, 2], "rate": [3e21, 1e21, 0]}
REQUESTS = {
    "gradients": solver.Request(Task.GRADIENTS, 3 * FIGURES + BALANCE, variants=1, balance=True),
    "currents": solver.Request(Task.CURRENTS, 2, voltages=np.array([-0.05, 0.05])),
    "quantum efficiency": solver.Request(Task.QUANTUM_EFFICIENCY, 2),
    "profile": solver.Request(Task.PROFILE, goal=Goal.EQUILIBRIUM),
}


class Buffers(NamedTuple):
    given: Pointer[Lanes]
    found: Pointer[Lanes]


@routine
def multiply(buffers: Pointer[Buffers]) -> None:
    x = buffers.given[0]
    buffers.found[0] = where(x * x < 1e300, 1.0, 0.0)
    buffers.found[1] = x * lanes(0.0)
    buffers.found[2] = x * ZERO


def run_multiply(runner, values, room=3):
    memory = Memory()
    buffers = Buffers(found=memory.reserve(Lanes, room), given=memory.reserve(Lanes))
    placed = memory.place([buffers])
    memory.allocate()
    memory[buffers.given][:] = np.resize(values, LANES)
    runner.run(multiply, memory, placed)
    return memory[buffers.found][:, : len(values)]


@pytest.mark.parametrize("case", [*REQUESTS, "given generation"])
def test_plain_python_stays_in_bounds_and_equals_machine_code(case, stacks, drift, monkeypatch):
    device = stacks.every_feature()
    if case == "given generation":
        device = pv.Device.parse(device.model_dump() | {"light": {"generation": TABLE}})
    request = REQUESTS.get(case, REQUESTS["profile"])
    thickness = 0.9 * (1 + 1e-3 * np.arange(1 + request.variants))
    view = pv.Batch.of(device, {"base.thickness": thickness}).view
    stack = Stack(view, drift.conventions, drift.optics, np.array([450.0, 800.0]))
    mesh = [5, 6, 2]  # few nodes, for speed, and a fineness at which they are moved

    def run():
        settings = solver.FALLBACKS[0]._replace(tolerance=0.01)
        return solver.Solver(stack, 1, 0, request.variants)._run(
            mesh, np.arange(1), request, settings
        )

    compiled = run()
    monkeypatch.setattr(solver, "PROGRAM", interpreter)
    assert compiled[0, 0] == 0 and compiled[0, 1:].any()
    np.testing.assert_allclose(run(), compiled, rtol=1e-7, atol=1e-9)


def test_writing_past_a_buffer_is_caught():
    with pytest.raises(IndexError, match="outside a buffer of 2"):
        run_multiply(interpreter, [1.0], room=2)


def test_machine_code_keeps_nan_and_infinity():
    finite, product, dropped = run_multiply(program.PROGRAM, [2.0, np.nan, np.inf])
    assert finite.tolist() == [1, 0, 0] and not dropped.any()
    np.testing.assert_array_equal(product, [0, np.nan, np.nan])
    source, _ = translation.translate([multiply], lambda routine: None)
    assert "fmul" in source and "nnan" not in source and "ninf" not in source


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("exp", np.linspace(-699, 699, 800)),
        ("expm1", np.geomspace(1e-20, 50, 800) * np.resize([1, -1], 800)),
        ("log", np.geomspace(1e-300, 1e300, 800)),
        ("log1p", np.r_[np.geomspace(1e-20, 1e20, 400), -np.geomspace(1e-20, 0.99, 400)]),
    ],
)
def test_elementary_functions(name, arguments):
    found = [getattr(functions, name)(lanes(x)) for x in arguments.reshape(-1, LANES)]
    np.testing.assert_allclose(np.ravel(found), getattr(np, name)(arguments), rtol=1e-13)


def test_a_task_is_compiled_when_first_used(diode, drift, figures, monkeypatch, caplog):
    figures(diode())  # so that the core is in the cache
    fresh = native.Program(program.PROGRAM._core, program._sources)
    monkeypatch.setattr(solver, "PROGRAM", fresh)
    monkeypatch.setattr(logging.getLogger("pvopt"), "handlers", [caplog.handler])
    jsc = figures(diode())[2]
    monkeypatch.setenv("NUMBA_CACHE_DIR", "empty")
    with caplog.at_level(logging.INFO, "pvopt"):
        for _ in range(2):
            current = drift.currents(pv.Batch(diode()), np.zeros(1)).values[0, 0]
    assert current == pytest.approx(jsc, rel=1e-6)
    assert {message.split()[1] for message in caplog.messages} == {"currents"}
    assert [path.name.split("-")[0] for path in native.code_folder().iterdir()] == ["currents"]


def test_a_compiled_solver_starts_without_numba(diode, figures):
    figures(diode())
    script = "import sys, pvopt_core as pv; pv.simulate(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    builds = iter([b"first", b"second"])
    found = [native._object_code("kernel.bin", builds.__next__) for _ in range(2)]
    (tmp_path / "pvopt" / "kernel.bin").write_bytes(b"torn")
    found.append(native._object_code("kernel.bin", builds.__next__))
    assert found == [b"first", b"first", b"second"]

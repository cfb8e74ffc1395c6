import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_drift import program, solver
from pvopt_drift.compiler import interpreter

MATERIAL = {
    "thickness": 1.0,
    "band_gap": 1.4,
    "electron_affinity": 4.0,
    "permittivity": 10,
    "cb_dos": 1e18,
    "vb_dos": 1e18,
    "electron_mobility": 100,
    "hole_mobility": 100,
    "radiative": 0,
}


@pytest.fixture(scope="session")
def drift():
    return pv.create("simulator", "drift")


@pytest.fixture(scope="session")
def stacks():
    """The benchmarks' devices and random designs."""
    path = Path(__file__).parents[2] / "benchmarks" / "solver_stacks.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


@pytest.fixture(scope="session")
def cell():
    """Builds a device from what each layer changes of one plain material."""

    def build(*layers, **rest):
        named = [MATERIAL | {"name": f"L{i}"} | layer for i, layer in enumerate(layers)]
        return pv.Device.parse({"layers": named, **rest})

    return build


@pytest.fixture(scope="session")
def diode(cell):
    """Builds an n-p cell with a trap in its base, which `base` changes."""

    def build(base=None, **rest):
        defects = [{"density": 1e15, "energy": 0.7}]
        base = {"acceptor_density": 1e16, "defects": defects} | (base or {})
        return cell({"thickness": 0.1, "donor_density": 1e18}, base, **rest)

    return build


@pytest.fixture(scope="session")
def figures(drift):
    def solve(device):
        results = drift.simulate(pv.Batch(device))
        assert not results.errors
        return results.values[0]

    return solve


@pytest.fixture
def solved_cell(drift, monkeypatch):
    """Solves a device at a bias, and gives the kernel's `Cell` for use in plain Python."""
    cells = []

    def run(entry, memory, job):
        program.PROGRAM.run(entry, memory, job)
        cells.append(interpreter.pointer_to(memory, job).cell)

    def solve(device, bias):
        drift.profile(device, bias)
        return cells[-1]

    monkeypatch.setattr(solver, "PROGRAM", SimpleNamespace(run=run))
    return solve


@pytest.fixture(scope="session")
def within():
    """Asserts a tolerance, and prints what was reached for the validation page (`pytest -s`)."""

    def check(name, difference, tolerance):
        worst = np.abs(np.reshape(difference, (-1, np.size(tolerance)))).max(axis=0)
        print(f"\n{name}: {', '.join(f'{value:.3g}' for value in worst)}")  # noqa: T201
        assert (worst <= tolerance).all(), f"{name}: {worst} exceeds {tolerance}"

    return check


@pytest.fixture(scope="session")
def difference():
    """Of figures from a reference: PCE [points], Voc [mV], Jsc [%] and FF [points]."""

    def between(found, reference):
        change = (np.asarray(found, float) - reference) * [1, 1e3, 1, 1]
        change[..., 2] *= 100 / np.asarray(reference)[..., 2]
        return change

    return between

"""Every derivative of the kernel against central differences, in plain Python.

The terms come from `assemble`, so a new one is checked with no change here.
"""

from types import SimpleNamespace

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_drift.compiler.language import LANES, lanes
from pvopt_drift.kernel.assembly import assemble
from pvopt_drift.kernel.recombination import local_terms
from pvopt_drift.kernel.transport import densities

STEP = 1e-5  # kT
BIAS_DIRECTION = np.eye(LANES)[6]


class States(list):
    """Stands for a pointer to `NodeSolution`s."""

    state = property(lambda self: self[0].state)

    def __add__(self, index):
        return States(self[index:])


def as_array(block):
    if isinstance(block, tuple):
        return np.array([as_array(item) for item in block])
    return np.zeros(LANES) + np.asarray(block)


def assert_derivative(predicted, plus, minus, scale, name):
    """`scale` is the size of the parts that were added, which sets the rounding error."""
    error = np.abs(predicted - (plus - minus) / (2 * STEP))
    assert (error <= 1e-6 * np.abs(predicted) + 1e-8 * scale).all(), name


@pytest.fixture(params=["donor", "acceptor"])
def kernel_cell(request, stacks, solved_cell):
    """A graded and a uniform layer, with every mechanism and charged traps of one kind."""
    data = stacks.every_feature().model_dump()
    trap = {"kind": request.param, "density": 1e16, "energy": 1.9}
    data["layers"][0].update(defects=[trap], electron_auger=1e-28)
    data["layers"][1]["defects"][0].update(kind=request.param, levels=3)
    data["interfaces"]["window/base"]["defects"][0]["kind"] = request.param
    return solved_cell(pv.Device.parse(data), "mpp")


def position_indices(cell):
    """The two nodes of an interface have one position, and one potential."""
    positions = [cell.details[i].position[0] for i in range(cell.node_count)]
    return np.r_[0, np.cumsum(np.diff(positions) > 1e-14)]


def random_states(cell, spread, near_equilibrium):
    """Shape (nodes, unknowns, 1)."""
    random, count = np.random.default_rng(0), cell.node_count
    states = np.array([as_array(cell.solution[i].state)[:, 0] for i in range(count)])
    states[:, 1:] *= not near_equilibrium
    states[:, 1:] += random.normal(0, spread, (count, 2))
    states[:, 0] += random.normal(0, spread, count)[position_indices(cell)]
    return states[:, :, None]


def terms_at(cell, states, bias):
    """Each term as (name, node, value, derivatives by that node and perhaps by the next)."""

    def collect(*names):
        def callback(_, index, found, term):
            named = zip(names, term if len(names) > 1 else [term], strict=True)
            return found + [(name, index, *map(as_array, parts)) for name, parts in named]

        return callback

    solution = States(SimpleNamespace(state=tuple(map(lanes, state))) for state in states)
    interface = collect("interface flux", "front sink", "back sink")
    callbacks = collect("sink"), collect("flux"), interface
    return assemble(cell, solution, lanes(bias), lanes(1.0), *callbacks, None, [])


@pytest.mark.parametrize(("spread", "near_equilibrium"), [(1, False), (1, True), (2e-3, True)])
def test_each_assembled_term(spread, near_equilibrium, kernel_cell):
    cell, count = kernel_cell, kernel_cell.node_count
    states, bias = random_states(cell, spread, near_equilibrium), spread
    # Each lane moves one unknown at every second node, so that each entry is checked alone.
    directions = np.zeros((count + 1, 3, LANES))
    for unknown, indices in enumerate([position_indices(cell), np.arange(count), np.arange(count)]):
        directions[np.arange(count), unknown, 2 * unknown + indices % 2] = 1
    directions[count] = np.outer([-1, 1, 1], BIAS_DIRECTION)  # the back metal
    centre, plus, minus = (
        terms_at(cell, states + step * directions[:count], bias + step * BIAS_DIRECTION)
        for step in (0, STEP, -STEP)
    )
    assert len(centre) == 2 * count + 3
    for (name, index, value, *jacobians), above, below in zip(centre, plus, minus, strict=True):
        pairs = zip(jacobians, directions[index:], strict=False)
        predicted = sum((jacobian * direction).sum(axis=1) for jacobian, direction in pairs)
        scale = np.abs(value) + sum(np.abs(jacobian).sum(axis=1) for jacobian in jacobians)
        assert_derivative(predicted, above[2], below[2], scale, f"{name} at node {index}")


def test_each_local_term_alone(kernel_cell):
    """In their sum, a large term would hide an error in a small one."""
    cell, seen = kernel_cell, False
    states, directions = random_states(cell, 1, False), np.eye(3, LANES)
    for layer in (cell.layers[j] for j in range(cell.layer_count)):
        for i in range(layer.first, layer.last + 1, 4):
            found = []
            for step in (0, STEP, -STEP):
                node, state = cell.nodes[i], tuple(map(lanes, states[i] + step * directions))
                found.append(as_array(local_terms(layer, i, node, state, densities(node, state))))
            value, by_fn, by_fp = found[0].transpose(1, 0, 2)
            predicted = (
                (by_fn + by_fp) * directions[0] + by_fn * directions[1] + by_fp * directions[2]
            )
            scale = np.abs(found[0]).sum(axis=1)
            assert_derivative(predicted, found[1][:, 0], found[2][:, 0], scale, f"node {i}")
            seen |= value[:, 0] != 0
    assert seen.all()

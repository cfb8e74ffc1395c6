"""The elimination against NumPy, with the blocks and numbers that further physics needs."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_drift.compiler.language import LANES, Lanes, Pointer, lanes, routine
from pvopt_drift.compiler.memory import Memory
from pvopt_drift.kernel.assembly import assemble
from pvopt_drift.kernel.blocks import add, dot, scaled, zeros_like
from pvopt_drift.kernel.elimination import back_substitute, eliminate_interface, eliminate_node
from pvopt_drift.kernel.transport import densities
from pvopt_drift.program import PROGRAM

NODES, INTERFACE = 6, 2
Q, KT = 1.602176634e-19, 8.617333262e-5 * 300


class Complex(NamedTuple):
    """A number type that the compiler has never seen."""

    real: Lanes
    imag: Lanes

    def __add__(self, other):
        return Complex(self.real + other.real, self.imag + other.imag)

    def __mul__(self, other):
        real = self.real * other.real - self.imag * other.imag
        return Complex(real, self.real * other.imag + self.imag * other.real)

    def __neg__(self):
        return Complex(-self.real, -self.imag)

    def __rtruediv__(self, other):
        factor = other / (self.real * self.real + self.imag * self.imag)
        return Complex(self.real * factor, -self.imag * factor)

    def __abs__(self):
        return abs(self.real) + abs(self.imag)

    __radd__, __rmul__ = __add__, __mul__


Vector = tuple[Complex, Complex, Complex, Complex]
Matrix = tuple[Vector, Vector, Vector, Vector]


class Link(NamedTuple):
    sink: tuple[Vector, Matrix]
    flux: tuple[Vector, Matrix, Matrix]


class Unknown(NamedTuple):
    solution: Vector
    response: Matrix


class Chain(NamedTuple):
    links: Pointer[Link]
    unknowns: Pointer[Unknown]


@routine
def solve_chain(chain: Pointer[Chain]) -> None:
    reduced, unknowns = chain.links.sink, chain.unknowns
    for i in range(NODES):
        factors, reduced = eliminate_node(reduced, chain.links[i].flux)
        unknowns[i].solution, unknowns[i].response, _ = factors
        if i < NODES - 1:
            reduced = add(reduced, chain.links[i + 1].sink)
    for i in range(NODES - 2, -1, -1):
        here = unknowns[i]
        here.solution = back_substitute(here.solution, here.response, here[1].solution)


def random_terms(size, kind):
    """Sinks, fluxes and the two sinks of an interface. The last axis is the lane."""
    random = np.random.default_rng(size)

    def draw(*shape):
        real, imag = random.normal(size=(2, *shape, LANES))
        return real + 1j * imag if kind is complex else real

    def term(*diagonals):
        return draw(size), *(draw(size, size) + d * np.eye(size)[..., None] for d in diagonals)

    # Sinks both smaller and larger than the fluxes take both branches of the elimination.
    sinks = [term(random.choice([4, 40])) for _ in range(NODES)]
    return sinks, [term(15, -15) for _ in range(NODES)], (term(2, 0), term(0, 2))


def dense_solution(sinks, fluxes, interface=()):
    """By NumPy. The node after the last is held at zero."""
    size = len(sinks[0][0])
    residual = np.zeros((NODES + 1, size, LANES), complex)
    jacobian = np.zeros((NODES + 1, NODES + 1, size, size, LANES), complex)
    placed = [(i, i, 1, term) for terms in (sinks, fluxes) for i, term in enumerate(terms)]
    placed += [(i + 1, i, -1, flux) for i, flux in enumerate(fluxes)]
    placed += [(INTERFACE + side, INTERFACE, 1, term) for side, term in enumerate(interface)]
    for row, column, sign, (value, *derivatives) in placed:
        residual[row] += sign * value
        jacobian[row, column : column + len(derivatives)] += sign * np.array(derivatives)
    matrix = jacobian[:-1, :-1].transpose(4, 0, 2, 1, 3).reshape(LANES, NODES * size, -1)
    right = -residual[:-1].reshape(-1, LANES).T[..., None]
    return np.linalg.solve(matrix, right)[..., 0].T.reshape(NODES, size, LANES)


def as_block(value):
    if isinstance(value, tuple | list) or value.ndim > 1:
        return tuple(map(as_block, value))
    return lanes(value)


def eliminated_solution(sinks, fluxes, interface=None):
    reduced, all_factors = zeros_like(sinks[0]), []
    for i, (sink, flux) in enumerate(zip(sinks, fluxes, strict=True)):
        if interface and i == INTERFACE:
            factors, reduced = eliminate_interface(add(reduced, sink), flux, *interface)
        else:
            factors, reduced = eliminate_node(add(reduced, sink), flux)
        all_factors.append(factors)
    solution = [zeros_like(sinks[0][0])]
    for step, response, _ in reversed(all_factors):
        solution.insert(0, back_substitute(step, response, solution[0]))
    return np.array(solution[:-1])


@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_any_size_and_kind_in_plain_python(size, kind):
    terms = random_terms(size, kind)
    found = eliminated_solution(*as_block(terms))
    np.testing.assert_allclose(found, dense_solution(*terms), rtol=1e-9)


def test_four_complex_unknowns_in_machine_code():
    sinks, fluxes, _ = random_terms(4, complex)
    parts = [part for sink, flux in zip(sinks, fluxes, strict=True) for part in (*sink, *flux)]
    numbers = np.concatenate([part.reshape(-1, LANES) for part in parts])
    memory = Memory()
    chain = Chain(memory.reserve(Link, NODES), memory.reserve(Unknown, NODES))
    placed = memory.place([chain])
    memory.allocate()
    memory[chain.links][::2], memory[chain.links][1::2] = numbers.real, numbers.imag
    PROGRAM.run(solve_chain, memory, placed)
    found = memory[chain.unknowns][::2] + 1j * memory[chain.unknowns][1::2]
    expected = dense_solution(sinks, fluxes)
    np.testing.assert_allclose(found.reshape(NODES, -1, LANES)[:, :4], expected, rtol=1e-9)


def test_an_almost_isolated_region_is_solved_accurately():
    """Resistors in series from a source to ground. A dense solver finds this matrix singular."""
    conductances = [1e-30, 1.0, 2.0, 3e-30]
    sinks = [((-5.0,), ((5.0,),))] + [((0.0,), ((0.0,),))] * 3
    fluxes = [((0.0,), ((g,),), ((-g,),)) for g in conductances]
    resistances = [1 / Fraction(g) for g in (5.0, *conductances)]
    exact = [float(sum(resistances[i + 1 :]) / sum(resistances)) for i in range(4)]
    assert eliminated_solution(sinks, fluxes).ravel() == pytest.approx(exact, rel=1e-14)


def admittance(cell, rate):
    """[S/cm²], where d/dt is `rate`: iω for a small signal, or 1/Δt for an implicit time step."""

    def on_sink(stored_at, index, reduced, sink):
        if index not in stored_at:  # the first node has two sinks
            stored_at.add(index)
            node = cell.nodes[index]
            n, p = densities(node, cell.solution[index].state)
            storage = ((0, 0, 0), (n, n, 0), (p, 0, p))  # the Jacobian of (0, n, −p)
            sink = sink[0], add(sink[1], scaled(storage, rate * node.width))
        return sink if reduced is None else add(reduced, sink)

    def on_flux(_, index, reduced, flux):
        return eliminate_node(reduced, flux)[1]

    def on_interface(_, index, reduced, terms):
        return eliminate_interface(reduced, *terms)[1]

    callbacks, point = (on_sink, on_flux, on_interface), cell.point
    _, jacobian = assemble(cell, cell.solution, point.bias, point.light, *callbacks, set(), None)
    displacement, electrons, valence = (dot(row, (-1, 1, 1)) for row in jacobian)
    return (electrons + valence - rate * displacement)[0] * Q / KT


@pytest.mark.parametrize("rate", [2j * np.pi * 1e4, 1e4], ids=["small signal", "time step"])
@pytest.mark.parametrize("voltage", [0.0, -1.0])
def test_a_storage_term_gives_the_depletion_capacitance(rate, voltage, cell, solved_cell):
    sides = {"donor_density": 1e16}, {"acceptor_density": 1e16}
    solved = solved_cell(cell(*sides, light={"intensity": 0}), voltage)
    barrier = 1.4 + KT * np.log(1e32 / 1e36) - voltage - 2 * KT
    expected = np.sqrt(Q * 10 * 8.8541878e-14 * 1e16 / (4 * barrier))
    assert admittance(solved, rate) / rate == pytest.approx(expected, rel=0.03, abs=0)


def test_admittance_at_low_frequency_is_the_slope_of_the_curve(diode, drift, solved_cell):
    below, above = drift.currents(pv.Batch(diode()), np.array([0.899, 0.901])).values[0]
    found = admittance(solved_cell(diode(), 0.9), 1j)
    assert found.real == pytest.approx((below - above) / 2, rel=1e-3)

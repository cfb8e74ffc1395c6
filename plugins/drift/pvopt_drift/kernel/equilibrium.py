"""Poisson's equation in the dark at 0 V, where both Fermi levels are zero."""

from typing import Any

from pvopt_drift.compiler.language import (
    Mask,
    Pointer,
    absolute,
    anywhere,
    formula,
    lanes,
    larger,
    routine,
    unrolled,
    where,
)
from pvopt_drift.kernel.assembly import assemble
from pvopt_drift.kernel.blocks import Block, add
from pvopt_drift.kernel.elimination import back_substitute, eliminate_interface, eliminate_node
from pvopt_drift.kernel.functions import rough_log1p
from pvopt_drift.kernel.materials import neutral_potential
from pvopt_drift.layout import Cell
from pvopt_drift.records import EdgeTerm, PoissonFactors, Sink

_ITERATIONS = 400


@routine
def guess_potential(cell: Pointer[Cell]) -> None:
    """Start from a stack that is neutral everywhere."""
    zero, psi = lanes(0.0), lanes(0.0)
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        for i in range(layer.first, layer.last + 1):
            if i == layer.first or layer.knots > 1:
                psi = neutral_potential(cell, layer, i, zero == 0.0, 12)
            cell.solution[i].state = psi, zero, zero


@unrolled
def _poisson_part(term: Any) -> Block:
    """A term's first equation and first unknown, as blocks of size 1."""
    value, *derivatives = term
    return value[:1], *((matrix[0][:1],) for matrix in derivatives)


@formula
def _add_sink(factors: Pointer[PoissonFactors], index: int, reduced: Block, sink: Sink) -> Block:
    return add(reduced, _poisson_part(sink))


@formula
def _cross_edge(
    factors: Pointer[PoissonFactors], index: int, reduced: Block, flux: EdgeTerm
) -> Block:
    found, reduced = eliminate_node(reduced, _poisson_part(flux))
    factors[index].step, factors[index].response, _ = found
    return reduced


@formula
def _cross_interface(
    factors: Pointer[PoissonFactors], index: int, reduced: Block, terms: Any
) -> Block:
    flux, front, back = _poisson_part(terms[0]), _poisson_part(terms[1]), _poisson_part(terms[2])
    found, reduced = eliminate_interface(reduced, flux, front, back)
    factors[index].step, factors[index].response, _ = found
    return reduced


@routine
def solve_equilibrium(cell: Pointer[Cell], tolerance: float) -> Mask:
    """Newton's method from the present potential. Return the lanes that converged."""
    zero, solution, factors = lanes(0.0), cell.solution, cell.poisson_factors
    active, nothing = zero == 0.0, ((zero,), ((zero,),))
    for iteration in range(_ITERATIONS):
        assemble(
            cell, solution, zero, zero, _add_sink, _cross_edge, _cross_interface, factors, nothing
        )
        # With abrupt changes of trapped charge, Newton's method can cycle. Shorter steps end that.
        limit = 2.0 if iteration < 30 else 60.0 / iteration / (1.0 + 0.1 * (iteration - 30))
        step, error = zero, zero
        for i in range(cell.node_count - 1, -1, -1):
            (step,) = back_substitute(factors[i].step, factors[i].response, (step,))
            error = larger(error, absolute(step))
            move = limit * rough_log1p(absolute(step) * (1.0 / limit))
            psi = solution[i].state[0]
            solution[i].state = where(active, psi + where(step > 0.0, move, -move), psi), zero, zero
        active &= ~(error < tolerance)
        if not anywhere(active):
            break
    return ~active

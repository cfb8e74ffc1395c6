"""The change of the current for any small change of the cell, from one factorised Jacobian.

The adjoint λ is the derivative of the current by each node's residual. The current of a slightly
changed cell is then the old current plus λ · (the new residuals at the old solution).
"""

from typing import Any

from pvopt_drift.compiler.language import ZERO, Lanes, Pointer, formula, routine
from pvopt_drift.kernel.assembly import assemble
from pvopt_drift.kernel.blocks import dense, dot, subtract, vector_matrix, zeros_like
from pvopt_drift.kernel.newton import factorise, front_flux
from pvopt_drift.layout import Cell
from pvopt_drift.records import Adjoint, EdgeTerm, Sink


@formula
def _adjoint_of(cell: Pointer[Cell], slot: int) -> Pointer[Adjoint]:
    """After the nodes comes the back metal, whose entry stays zero."""
    return cell.adjoints + slot * (cell.node_count + 1)


@routine
def solve_adjoint(cell: Pointer[Cell], slot: int) -> None:
    """Keep the adjoint of the present solution in a slot, and set each node's `collection`."""
    adjoint = _adjoint_of(cell, slot)
    factorise(cell, True)
    by_step = dense(front_flux(cell, cell.solution.state)[1])
    for i in range(cell.node_count):
        adjoint[i].weights = by_step
        by_step = vector_matrix(by_step, cell.factors[i].response)
    weights = dense(zeros_like(by_step))
    for i in range(cell.node_count - 1, -1, -1):
        factors = cell.adjoint_factors[i]
        right_side = subtract(vector_matrix(weights, factors.next_inflow), adjoint[i].weights)
        weights = adjoint[i].weights = vector_matrix(right_side, factors.inverse_pivot)
        cell.details[i].collection = cell.status.polarity * (weights[2] - weights[1])


@formula
def _add_sink(adjoint: Pointer[Adjoint], index: int, total: Lanes, sink: Sink) -> Lanes:
    return total + dot(adjoint[index].weights, sink[0])


@formula
def _add_flux(adjoint: Pointer[Adjoint], index: int, total: Lanes, flux: EdgeTerm) -> Lanes:
    return total + dot(subtract(adjoint[index].weights, adjoint[index + 1].weights), flux[0])


@formula
def _add_interface(adjoint: Pointer[Adjoint], index: int, total: Lanes, terms: Any) -> Lanes:
    flux, front, back = terms
    # The potential is continuous in any cell, so its flux holds only a magnified rounding error.
    total = _add_flux(adjoint, index, total, ((ZERO, flux[0][1], flux[0][2]),))
    return _add_sink(adjoint, index + 1, _add_sink(adjoint, index, total, front), back)


@routine
def corrected_flux(cell: Pointer[Cell], slot: int) -> Lanes:
    """The flux at a saved solution, corrected to first order for the cell's present residuals."""
    solution, point = cell.saved_solutions + slot * cell.node_count, cell.saved_points[slot]
    adjoint, flux = _adjoint_of(cell, slot), front_flux(cell, solution.state)[0]
    return assemble(
        cell, solution, point.bias, point.light, _add_sink, _add_flux, _add_interface, adjoint, flux
    )

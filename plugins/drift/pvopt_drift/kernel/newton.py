"""Newton's method on the three coupled equations."""

from functools import reduce
from typing import Any

from pvopt_drift.compiler.language import (
    ZERO,
    Lanes,
    Mask,
    Pointer,
    absolute,
    anywhere,
    formula,
    lanes,
    larger,
    routine,
    smaller,
    unrolled,
    where,
)
from pvopt_drift.kernel.assembly import assemble
from pvopt_drift.kernel.blocks import (
    add,
    choose,
    dense,
    diagonal,
    dot,
    matrix_vector,
    scaled,
    subtract,
    zeros_like,
)
from pvopt_drift.kernel.elimination import back_substitute, eliminate_interface, eliminate_node
from pvopt_drift.kernel.functions import clip, rough_log1p
from pvopt_drift.kernel.transport import contact_flux
from pvopt_drift.layout import Cell
from pvopt_drift.records import EdgeTerm, Matrix, Sink, Vector

_DIVERGED = 1e300


@unrolled
def _regularised(jacobian: Matrix, share: Lanes) -> Matrix:
    """Enlarge the diagonal of the continuity equations, by a little more than its rounding error.

    A potential well that neither carrier can leave is otherwise singular in floating point. The
    residual is not changed, and so neither is the solution.
    """
    return add(jacobian, diagonal((ZERO, share * jacobian[1][1], share * jacobian[2][2])))


@formula
def _add_sink(context: Any, index: int, reduced: Sink, sink: Sink) -> Sink:
    return add(reduced, (sink[0], _regularised(sink[1], context[0].settings.regularisation)))


@formula
def _store(context: Any, index: int, factors: Any, flux_in: Matrix) -> None:
    cell, for_adjoint = context
    cell.factors[index].step, cell.factors[index].response, inverse_pivot = factors
    if for_adjoint:
        kept = cell.adjoint_factors[index]
        kept.inverse_pivot, kept.next_inflow = inverse_pivot, flux_in


@formula
def _cross_edge(context: Any, index: int, reduced: Sink, flux: EdgeTerm) -> Sink:
    factors, reduced = eliminate_node(reduced, flux)
    _store(context, index, factors, dense(flux[1]))
    return reduced


@formula
def _cross_interface(context: Any, index: int, reduced: Sink, terms: Any) -> Sink:
    flux, front, back = terms
    share = context[0].settings.regularisation
    front = front[0], _regularised(front[1], share), front[2]
    back = back[0], back[1], _regularised(back[2], share)
    factors, reduced = eliminate_interface(reduced, flux, front, back)
    _store(context, index, factors, subtract(flux[1], back[1]))
    return reduced


@routine
def factorise(cell: Pointer[Cell], for_adjoint: bool) -> Lanes:
    """Linearise at the present solution, and eliminate from front to back.

    Return the electron flux into the back metal, as it will be after the Newton step.
    """
    nothing = dense(zeros_like((cell.factors.step, cell.factors.response)))
    bias, light, context = cell.point.bias, cell.point.light, (cell, for_adjoint)
    at_metal, _ = assemble(
        cell, cell.solution, bias, light, _add_sink, _cross_edge, _cross_interface, context, nothing
    )
    return -at_metal[1] - at_metal[2]


@unrolled
def _damped(step: Vector, inverse_largest_move: Lanes) -> Vector:
    """The change to make for a Newton step.

    The potential's step is limited. The part of a Fermi level's step that only keeps up with the
    potential is scaled alike. The rest is taken as a relative change of density, in which the
    continuity equations are linear.
    """
    damping = 1.0 / larger(1.0, absolute(step[0]) * inverse_largest_move)

    def fermi_level_change(own: Lanes, with_potential: Lanes) -> Lanes:
        shared = clip(own, smaller(0.0, with_potential), larger(0.0, with_potential))
        return shared * damping + rough_log1p(larger(-0.8, own - shared))

    electrons = fermi_level_change(step[1], -step[0])
    return step[0] * damping, electrons, -fermi_level_change(-step[2], step[0])


@formula
def _take_step(cell: Pointer[Cell], active: Mask) -> tuple[Lanes, Vector, Vector]:
    """Substitute from back to front. Return the step's size, and node 0's step and tangent."""
    error, inverse_largest_move = lanes(0.0), 1.0 / cell.settings.largest_move
    tangent = dense((-1.0, 1.0, 1.0))  # the back metal moves with the bias,
    step = dense(zeros_like(tangent))  # and not otherwise
    for i in range(cell.node_count - 1, -1, -1):
        factors, solution = cell.factors[i], cell.solution[i]
        step = back_substitute(factors.step, factors.response, step)
        tangent = matrix_vector(factors.response, tangent)
        error = larger(error, _largest(step))
        moved = add(solution.state, _damped(step, inverse_largest_move))
        solution.state = choose(active, moved, solution.state)
        solution.tangent = choose(active, tangent, solution.tangent)
    return error, step, tangent


@unrolled
def _largest(vector: Vector) -> Lanes:
    return reduce(larger, map(absolute, vector))


@formula
def front_flux(cell: Pointer[Cell], state: Vector) -> tuple[Lanes, Vector]:
    """Electrons into the front metal, and the derivatives of that by the first node's unknowns.

    That metal's Fermi level is exactly 0, so even a flux of majority carriers is accurate here.
    """
    flux, by_state, _ = contact_flux(cell.contacts, state, lanes(0.0))
    return flux[1] + flux[2], add(by_state[1], by_state[2])


@routine
def converge(cell: Pointer[Cell], active: Mask, tolerance: Lanes) -> Mask:
    """Iterate the active lanes at the present bias and light. Return those that converged."""
    point, converged, iteration = cell.point, active & ~active, 0
    noise = where(point.light > 0.0, 1e-9 * cell.status.generated, 0.0) + 1e-6
    while anywhere(active):
        flux, by_state = front_flux(cell, cell.solution.state)
        back_flux = factorise(cell, False)
        error, step, tangent = _take_step(cell, active)
        flux += dot(by_state, step)
        slope = dot(by_state, tangent)
        scale = absolute(flux) + absolute(slope)
        finite = scale < _DIVERGED  # false for NaN too
        # The Fermi level of an isolated well converges slowly, but carries no measurable current.
        error = where((error < 0.7) & (scale < 0.01 * noise), 0.0, error)
        point.flux, point.slope = where(active, flux, point.flux), where(active, slope, point.slope)
        point.error = where(active, error, point.error)
        conserved = absolute(flux + back_flux) <= 1e-6 * scale + noise
        intermediate = tolerance > cell.settings.tolerance
        converged |= active & finite & (error < tolerance) & (conserved | intermediate)
        iteration += 1
        active &= ~converged & finite & (cell.settings.iterations > iteration)
    return converged


@formula
def predict(cell: Pointer[Cell], change: Lanes, active: Mask) -> None:
    """Change the bias, and extrapolate the solution along its tangent."""
    cell.point.bias = where(active, cell.point.bias + change, cell.point.bias)
    for i in range(cell.node_count):
        solution = cell.solution[i]
        moved = add(solution.state, scaled(solution.tangent, change))
        solution.state = choose(active, moved, solution.state)

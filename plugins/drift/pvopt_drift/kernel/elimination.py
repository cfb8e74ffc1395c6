"""Block-tridiagonal elimination for conservation laws. It knows no physics.

At each node, flux out − flux in + sink = 0. Nodes are eliminated from front to back, as in the
Thomas algorithm. After elimination, all that lies in front of a node acts on it as one more sink,
called the reduced sink: a value and a Jacobian.

The usual algorithm forms each diagonal block, and later subtracts most of it again. Here fluxes
and sinks stay apart, which avoids rounding errors in layers that are almost isolated: the
conductance to such a layer may be 10³⁰ times smaller than the conductance within it.

Blocks may have any size, and hold real or complex numbers.
"""

from typing import Any

from pvopt_drift.compiler.language import absolute, unrolled
from pvopt_drift.kernel.blocks import (
    Block,
    add,
    choose,
    inverse,
    matrix_product,
    matrix_vector,
    negative,
    transpose,
    zeros_like,
)


@unrolled
def eliminate_node(reduced: Block, flux: Block) -> tuple[Any, Any]:
    """Eliminate the node in front of an edge.

    `reduced` is (value, Jacobian), with this node's own sink included. `flux` is (value,
    derivative by this node's unknowns, derivative by the next node's).

    Return this node's factors (step, response, inverse pivot), and the reduced sink at the next
    node. This node's solution is step + response × the next node's solution.
    """
    value, jacobian = reduced
    return _eliminate((value, jacobian, zeros_like(jacobian)), flux)


@unrolled
def eliminate_interface(reduced: Block, flux: Block, front: Block, back: Block) -> tuple[Any, Any]:
    """`eliminate_node` for an edge with a sink at each end that depends on both nodes.

    Like `flux`, each of these sinks is (value, derivative by this node, derivative by the next).
    """
    factors, reduced = _eliminate((*add(reduced, front[:2]), front[2]), flux)
    return factors, add(reduced, _in_terms_of_next_node(back, factors))


@unrolled
def back_substitute(step: Block, response: Block, next_solution: Block) -> Block:
    """A node's solution, from its factors and the next node's solution."""
    return add(step, matrix_vector(response, next_solution))


def _eliminate(sink: Block, flux: Block) -> tuple[Any, Any]:
    residual, pivot, upper = add(sink, flux)
    inverse_pivot = inverse(pivot)
    step = matrix_vector(inverse_pivot, negative(residual))
    factors = step, matrix_product(inverse_pivot, negative(upper)), inverse_pivot
    # Now sink = −flux. In each equation, the one with the smaller derivative is free of
    # cancellation, so that one is passed on.
    from_sink = transpose(_in_terms_of_next_node(sink, factors))
    from_flux = transpose(negative(_in_terms_of_next_node(flux, factors)))
    equations = [
        choose(absolute(sink[1][k][k]) < absolute(flux[1][k][k]), from_sink[k], from_flux[k])
        for k in range(len(step))
    ]
    return factors, transpose(equations)


def _in_terms_of_next_node(term: Block, factors: Block) -> Block:
    """A term's value and Jacobian, with this node's solution substituted into it."""
    (value, by_here, by_next), (step, response, _) = term, factors
    return add((value, by_next), (matrix_vector(by_here, step), matrix_product(by_here, response)))

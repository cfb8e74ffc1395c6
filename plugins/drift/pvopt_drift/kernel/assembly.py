"""The one loop over the mesh, which lists every term of the discrete equations.

At each node, flux out − flux in + sink = 0. What is done with the terms is up to the caller:
Newton's method eliminates them, the equilibrium solver keeps only Poisson's equation, and the
adjoint method adds up their values.
"""

from typing import Any

from pvopt_drift.compiler.language import Lanes, Pointer, formula, lanes
from pvopt_drift.kernel.interfaces import interface_terms
from pvopt_drift.kernel.recombination import bulk_sink
from pvopt_drift.kernel.transport import contact_flux, densities, drift_diffusion
from pvopt_drift.layout import Cell
from pvopt_drift.records import NodeSolution


@formula
def assemble(
    cell: Pointer[Cell],
    solution: Pointer[NodeSolution],
    bias: Lanes,
    light: Lanes,
    on_sink: Any,
    on_flux: Any,
    on_interface: Any,
    context: Any,
    total: Any,
) -> Any:
    """Evaluate each term at a solution, from front to back, and pass it to a formula.

    Each formula is called as `total = on_...(context, node index, total, term)`, and the last
    total is returned. The term is
    - for `on_sink`, a `Sink` at the node;
    - for `on_flux`, the `EdgeTerm` of the flux to the next node, or finally to the back metal;
    - for `on_interface`, three `EdgeTerm`s: the flux, and the sinks at this node and the next.

    Derivatives that the formulas ignore are not computed.
    """
    # The front metal's Fermi level is fixed, so the flux into it is a sink of the first node.
    total = on_sink(context, 0, total, contact_flux(cell.contacts, solution.state, lanes(0.0))[:2])
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        graded, node, state = layer.knots > 1, cell.nodes[layer.first], solution[layer.first].state
        carriers = densities(node, state)
        sink = bulk_sink(layer, layer.first, node, state, carriers, light)
        total = on_sink(context, layer.first, total, sink)
        for i in range(layer.first, layer.last):
            node, next_state = cell.nodes[i], solution[i + 1].state
            next_carriers = densities(node[1], next_state)
            flux = drift_diffusion(node, graded, state, next_state, carriers, next_carriers)
            total = on_flux(context, i, total, flux)
            state, carriers = next_state, next_carriers
            sink = bulk_sink(layer, i + 1, node[1], state, carriers, light)
            total = on_sink(context, i + 1, total, sink)
        if j < cell.layer_count - 1:
            sides = solution + layer.last
            terms = interface_terms(layer, cell.nodes[layer.last], sides.state, sides[1].state)
            total = on_interface(context, layer.last, total, terms)
    last = cell.node_count - 1
    return on_flux(context, last, total, contact_flux(cell.contacts[1], solution[last].state, bias))

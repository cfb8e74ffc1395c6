"""Place each layer's nodes where its solution changes most.

The number of nodes is given. At first they are denser towards both edges, which suits most cells.
Each further pass moves them, so that each edge of the mesh holds an equal share of a weight taken
from the equilibrium solution. Nodes move smoothly with the design, so gradients can follow them.
"""

from pvopt_drift.compiler.language import (
    ZERO,
    Lanes,
    Pointer,
    absolute,
    as_lanes,
    formula,
    lanes,
    routine,
    rows,
    smaller,
    sqrt,
)
from pvopt_drift.kernel.equilibrium import guess_potential, solve_equilibrium
from pvopt_drift.kernel.functions import exp, interpolate, log
from pvopt_drift.kernel.materials import set_coefficients
from pvopt_drift.kernel.recombination import local_terms
from pvopt_drift.kernel.transport import densities
from pvopt_drift.layout import Cell, Layer
from pvopt_drift.records import MeshNode

_NEAR_EDGE = 1e-7  # cm
_NODE_ROWS = rows(MeshNode)


@formula
def _margin(cell: Pointer[Cell], layer: Pointer[Layer], inverse_length: Lanes) -> Lanes:
    """The depth from an edge within which the mesh is uniform. Rounding sets its least value."""
    per_cm = cell.edge_refinement / _NEAR_EDGE + 8.0 * inverse_length
    return 1e-12 + 1.0 / (layer.materials.thickness * per_cm)


@formula
def _place_first_nodes(cell: Pointer[Cell], layer: Pointer[Layer]) -> None:
    """Let the spacing grow with the distance from the nearer edge, but less so in the middle."""
    margin, edges = _margin(cell, layer, lanes(0.0)), layer.last - layer.first
    largest_log_ratio = log(1.0 + 1.0 / margin)
    for k in range(1, edges):
        place = 2.0 * k / edges - 1.0
        ratio = exp(largest_log_ratio * (place * (0.66 + 0.34 * abs(place))))
        cell.details[layer.first + k].depth = (ratio * (1.0 + margin) - margin) / (1.0 + ratio)
    cell.details[layer.first].depth, cell.details[layer.last].depth = lanes(0.0), lanes(1.0)


@formula
def _inverse_length(cell: Pointer[Cell], layer: Pointer[Layer], index: int) -> Lanes:
    """√|ψ''| [1/cm]: one over the Debye length wherever there is space charge."""
    node, state = cell.nodes[index], cell.solution[index].state
    charge = local_terms(layer, index, node, state, densities(node, state))[0]
    return sqrt(absolute(charge[0]) / cell.details[index].permittivity)


@routine
def _redistribute(cell: Pointer[Cell], layer: Pointer[Layer]) -> None:
    """The weight adds up changes of ln(distance to an edge), depth, Debye lengths and potential."""
    edges, thickness = layer.last - layer.first, layer.materials.thickness
    weights, old, new = cell.scratch.mesh_weights, cell.scratch.old_mesh, cell.scratch.new_node
    front = _margin(cell, layer, _inverse_length(cell, layer, layer.first))
    back = _margin(cell, layer, _inverse_length(cell, layer, layer.last))
    total, inverse_length, log_ratio = lanes(0.0), lanes(0.0), lanes(0.0)
    for k in range(edges + 1):
        i = layer.first + k
        details, psi = cell.details[i], cell.solution[i].state[0]
        last_inverse_length, inverse_length = inverse_length, _inverse_length(cell, layer, i)
        last_log_ratio = log_ratio
        log_ratio = log((details.depth + front) / (1.0 - details.depth + back))
        if k:
            length = details.depth - details[-1].depth
            debye_lengths = 0.5 * (inverse_length + last_inverse_length) * length * thickness
            total += log_ratio - last_log_ratio + 4.0 * length + 0.7 * smaller(2.0, debye_lengths)
            total += 0.2 * absolute(psi - old[k - 1].psi)
            total += details.variation - details[-1].variation
        weights[k], old[k].depth, old[k].psi = total, details.depth, psi
    for k in range(1, edges):
        weight = total * (k / edges)
        interpolate(as_lanes(new), _NODE_ROWS, as_lanes(old), weights, edges + 1, weight)
        cell.details[layer.first + k].depth = new.depth
        cell.solution[layer.first + k].state = new.psi, ZERO, ZERO


@routine
def build_mesh(cell: Pointer[Cell]) -> None:
    """Place the nodes, and set the coefficients there."""
    for j in range(cell.layer_count):
        _place_first_nodes(cell, cell.layers[j])
    set_coefficients(cell)
    if cell.mesh_passes:
        guess_potential(cell)
    for _ in range(cell.mesh_passes):
        solve_equilibrium(cell, 1e-2)
        for j in range(cell.layer_count):
            _redistribute(cell, cell.layers[j])
        set_coefficients(cell)

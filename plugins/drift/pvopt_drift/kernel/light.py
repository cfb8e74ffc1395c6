"""Generation and thermal emission, from whatever optics model traces the beams."""

from pvopt_drift.compiler.language import Pointer, call, formula, lanes, routine, where
from pvopt_drift.kernel.functions import TINY
from pvopt_drift.layout import Beam, Cell


@formula
def clear_absorption(cell: Pointer[Cell], beam: Pointer[Beam]) -> None:
    """Set to zero what a tracer adds to."""
    for i in range(cell.node_count):
        cell.details[i].absorbed = 0.0
    for ray in range(beam.ray_count):
        beam.collected[ray] = 0.0


@routine
def trace(cell: Pointer[Cell], beam: Pointer[Beam]) -> None:
    """Set what each node absorbs from a beam, and what is collected from each ray."""
    clear_absorption(cell, beam)
    if beam.ray_count:
        call(beam.tracer, cell, beam)


@routine
def find_emission(cell: Pointer[Cell]) -> None:
    """Set each node's emission, and with it the radiative coefficients that were not given.

    At equilibrium, each node emits out of the cell what it absorbs of black-body radiation.
    """
    trace(cell, cell.thermal)
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        for i in range(layer.first, layer.last + 1):
            node, details = cell.nodes[i], cell.details[i]
            details.emission = details.absorbed
            if layer.needs_radiative:
                pairs = node.width * node.intrinsic_squared
                node.radiative = where(pairs > TINY, details.emission / pairs, 0.0)


@routine
def illuminate(cell: Pointer[Cell]) -> None:
    """Set the generation, and the radiative coefficients that detailed balance decides."""
    trace(cell, cell.sunlight)
    generated = lanes(0.0)
    for i in range(cell.node_count):
        cell.nodes[i].generation = cell.conditions.suns * cell.details[i].absorbed
        generated += cell.nodes[i].generation
    cell.status.generated = generated
    if cell.needs_radiative:
        find_emission(cell)

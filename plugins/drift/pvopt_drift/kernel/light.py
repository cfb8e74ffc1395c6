"""Beer-Lambert absorption, integrated over each node's width."""

from pvopt_drift.kernel.compiler import formula, routine
from pvopt_drift.kernel.lanes import anywhere, lanes, larger, where
from pvopt_drift.kernel.maths import TINY, clip, expm1, interpolate
from pvopt_drift.kernel.pointers import as_lanes, viewer
from pvopt_drift.layout import Beam, Cell
from pvopt_drift.records import GivenGeneration, Lanes, Many

_as_generation = viewer(GivenGeneration)


@routine
def _cross(cell: Many[Cell], beam: Many[Beam], backwards: bool) -> None:
    """Send the fluxes in the scratch rows through the stack once."""
    count = beam.ray_count
    fluxes, collected = cell.scratch, cell.scratch + count
    for step in range(cell.layer_count):
        j = cell.layer_count - 1 - step if backwards else step
        layer, absorber = cell.layers[j], beam.absorbers[j]
        alphas, first_ray = absorber.alphas, 0
        if absorber.knots > 1:
            alphas = cell.scratch + 2 * count
        else:
            while first_ray < count and not anywhere(alphas[first_ray] > 0.0):
                first_ray += 1
        for k in range(layer.last - layer.first + 1):
            i = layer.last - k if backwards else layer.first + k
            site, width, absorbed = cell.sites[i], cell.nodes[i].width, lanes(0.0)
            if absorber.knots > 1:
                before = site[-1] if i > layer.first else site
                after = site[1] if i < layer.last else site
                centre = 0.5 * site.depth + 0.25 * (before.depth + after.depth)
                interpolate(alphas, count, absorber.alphas, absorber.depths, absorber.knots, centre)
            collection = site.collection
            for ray in range(first_ray, count):
                taken = -fluxes[ray] * expm1(-alphas[ray] * width)
                fluxes[ray] -= taken
                collected[ray] += taken * collection
                absorbed += taken
            site.absorbed += absorbed


@formula
def _darken(cell: Many[Cell], beam: Many[Beam]) -> None:
    for i in range(cell.node_count):
        cell.sites[i].absorbed = lanes(0.0)
    for ray in range(beam.ray_count):
        cell.scratch[beam.ray_count + ray] = 0.0


@routine
def trace(cell: Many[Cell], beam: Many[Beam]) -> Many[Lanes]:
    """Set what each site absorbs from a beam. Return the pairs collected from each ray."""
    fluxes, rays, backwards = cell.scratch, beam.rays, cell.lit_from_back > 0
    inner, mirrored = cell.conditions.internal_reflectance, False
    for ray in range(beam.ray_count):
        fluxes[ray] = 1.0
        mirrored |= anywhere(rays[ray].far_reflectance > 0.0)
    if mirrored and anywhere(inner > 0.0):
        _cross(cell, beam, backwards)  # for the transmittance, which sums all later round trips
    for ray in range(beam.ray_count):
        returning = inner * rays[ray].far_reflectance * fluxes[ray] * fluxes[ray]
        fluxes[ray] = rays[ray].flux / larger(1e-12, 1.0 - returning)
    _darken(cell, beam)
    _cross(cell, beam, backwards)
    if mirrored:
        for ray in range(beam.ray_count):
            fluxes[ray] *= rays[ray].far_reflectance
        _cross(cell, beam, not backwards)
    return cell.scratch + beam.ray_count


@formula
def _add_given_generation(cell: Many[Cell]) -> None:
    positions, count = cell.given_positions, cell.given_count
    row, face, before = _as_generation(cell.scratch), lanes(0.0), lanes(0.0)
    for i in range(-1, cell.node_count):
        if i >= 0:
            face += cell.nodes[i].width
        x = clip(face, positions[0], positions[count - 1])
        interpolate(cell.scratch, 2, as_lanes(cell.given_generation), positions, count, x)
        integral = row.offset + 0.5 * x * row.rate
        if i >= 0:
            cell.sites[i].absorbed += larger(0.0, integral - before)
        before = integral


@routine
def find_emission(cell: Many[Cell]) -> None:
    """Set each site's emission, and with it the radiative coefficients that were not given."""
    # At equilibrium, each node sends out of the cell what it absorbs of the surroundings' glow.
    trace(cell, cell.thermal)
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        for i in range(layer.first, layer.last + 1):
            node, site = cell.nodes[i], cell.sites[i]
            site.emission = site.absorbed
            if layer.emits:
                pairs = node.width * node.intrinsic_squared
                node.radiative = where(pairs > TINY, site.emission / pairs, 0.0)


@routine
def illuminate(cell: Many[Cell]) -> None:
    """Set the generation, and the radiative coefficients that detailed balance decides."""
    trace(cell, cell.sunlight)
    if cell.given_count:
        _add_given_generation(cell)
    generated = lanes(0.0)
    for i in range(cell.node_count):
        cell.nodes[i].generation = cell.conditions.suns * cell.sites[i].absorbed
        generated += cell.nodes[i].generation
    cell.status.generated = generated
    if cell.emits:
        find_emission(cell)

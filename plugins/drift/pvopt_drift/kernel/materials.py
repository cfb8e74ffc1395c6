"""Turn the given layers, traps and metals into the coefficients of the equations on a mesh."""

from pvopt_drift.compiler.language import (
    Lanes,
    Mask,
    Pointer,
    absolute,
    anywhere,
    as_lanes,
    formula,
    lanes,
    larger,
    routine,
    rows,
    smaller,
    sqrt,
    where,
)
from pvopt_drift.kernel.functions import exp, interpolate, log
from pvopt_drift.kernel.recombination import levels_at, local_terms
from pvopt_drift.kernel.transport import densities
from pvopt_drift.layout import Cell, Layer
from pvopt_drift.records import Level, Material, Trap

VACUUM_PERMITTIVITY = 8.8541878128e-14  # F/cm

_MATERIAL_ROWS, _TRAP_ROWS = rows(Material), rows(Trap)


@formula
def _densities_of_states(cell: Pointer[Cell], material: Pointer[Material]) -> tuple[Lanes, Lanes]:
    """Nc and Nv [cm⁻³], which scale as T^1.5."""
    factor = cell.conditions.relative_temperature * sqrt(cell.conditions.relative_temperature)
    return material.cb_dos * factor, material.vb_dos * factor


@routine
def _set_level(
    cell: Pointer[Cell], level: Pointer[Level], trap: Pointer[Trap], material: Pointer[Material]
) -> None:
    """cn = σn vn [cm³/s] and en = cn Nc exp(Et − Ec) [1/s]; likewise for holes."""
    kt, velocity_factor = cell.conditions.kt, sqrt(cell.conditions.relative_temperature)
    cb_dos, vb_dos = _densities_of_states(cell, material)
    level.density, level.donor, level.acceptor = trap.density, trap.donor, trap.acceptor
    level.capture_n = trap.cross_section_n * material.velocity_n * velocity_factor
    level.capture_p = trap.cross_section_p * material.velocity_p * velocity_factor
    level.emission_n = level.capture_n * cb_dos * exp(-trap.below_ec / kt)
    level.emission_p = level.capture_p * vb_dos * exp((trap.below_ec - material.gap) / kt)


@routine
def _set_nodes(cell: Pointer[Cell], first: int, last: int, material: Pointer[Material]) -> None:
    """Give nodes `first` to `last` the coefficients of one material."""
    kt = cell.conditions.kt
    cb_dos, vb_dos = _densities_of_states(cell, material)
    band_n = log(cb_dos) + material.affinity / kt
    band_p = log(vb_dos) - (material.affinity + material.gap) / kt
    intrinsic_squared = exp(band_n + band_p)
    mobility_factor = exp(material.mobility_exponent * log(cell.conditions.relative_temperature))
    permittivity = material.permittivity * VACUUM_PERMITTIVITY * kt / cell.conditions.charge
    for i in range(first, last + 1):
        node, details = cell.nodes[i], cell.details[i]
        node.band_n, node.band_p, node.intrinsic_squared = band_n, band_p, intrinsic_squared
        node.doping, node.radiative = material.doping, material.radiative
        node.auger_n, node.auger_p = material.auger_n, material.auger_p
        details.permittivity, details.variation = permittivity, material.variation
        details.diffusivity_n = material.mobility_n * (mobility_factor * kt)
        details.diffusivity_p = material.mobility_p * (mobility_factor * kt)


@formula
def _set_edges(cell: Pointer[Cell], layer: Pointer[Layer], start: Lanes) -> None:
    """An edge takes the mean of its two nodes, and gives half of its length to each."""
    thickness, before = layer.materials.thickness, lanes(0.0)
    for i in range(layer.first, layer.last):
        node, details = cell.nodes[i], cell.details[i]
        length = (details[1].depth - details.depth) * thickness
        details.position = start + details.depth * thickness
        node.width, before = 0.5 * (before + length), length
        half = 0.5 / length
        node.capacitance = half * (details.permittivity + details[1].permittivity)
        node.transfer_n = half * (details.diffusivity_n + details[1].diffusivity_n)
        node.transfer_p = half * (details.diffusivity_p + details[1].diffusivity_p)
    cell.nodes[layer.last].width = 0.5 * before
    cell.details[layer.last].position = start + thickness


@routine
def _set_layer(cell: Pointer[Cell], layer: Pointer[Layer], start: Lanes) -> None:
    """Set the nodes, edges and trap levels of a layer whose front edge is at `start`."""
    count = layer.trap_count
    if layer.knots == 1:
        _set_nodes(cell, layer.first, layer.last, layer.materials)
        for k in range(count):
            _set_level(cell, layer.levels[k], layer.traps[k], layer.materials)
    else:
        material, local_traps = cell.scratch.material, cell.scratch.traps
        for i in range(layer.first, layer.last + 1):
            place = layer.depths, layer.knots, cell.details[i].depth
            interpolate(as_lanes(material), _MATERIAL_ROWS, as_lanes(layer.materials), *place)
            interpolate(as_lanes(local_traps), count * _TRAP_ROWS, as_lanes(layer.traps), *place)
            _set_nodes(cell, i, i, material)
            for k in range(count):
                _set_level(cell, levels_at(layer, i)[k], local_traps[k], material)
    _set_edges(cell, layer, start)


@formula
def _set_interface(cell: Pointer[Cell], layer: Pointer[Layer]) -> None:
    """Carriers cross the higher band edge, with the smaller velocity and density of states."""
    front, back = layer.materials[layer.knots - 1], layer[1].materials
    kt, node = cell.conditions.kt, cell.nodes[layer.last]
    factor = cell.conditions.relative_temperature * cell.conditions.relative_temperature
    supply_n = smaller(front.velocity_n, back.velocity_n) * smaller(front.cb_dos, back.cb_dos)
    supply_p = smaller(front.velocity_p, back.velocity_p) * smaller(front.vb_dos, back.vb_dos)
    highest_ec = -smaller(front.affinity, back.affinity)
    lowest_ev = -larger(front.affinity + front.gap, back.affinity + back.gap)
    node.transfer_n = log(supply_n * factor) - highest_ec / kt
    node.transfer_p = log(supply_p * factor) + lowest_ev / kt
    for k in range(2 * layer.interface_trap_count):
        side = back if k & 1 else front
        _set_level(cell, layer.interface_levels[k], layer.interface_traps[k], side)


@routine
def neutral_potential(
    cell: Pointer[Cell], layer: Pointer[Layer], index: int, with_traps: Mask, halvings: int
) -> Lanes:
    """The potential at which a node holds no charge at equilibrium. Traps need bisection."""
    node, zero = cell.nodes[index], lanes(0.0)
    half = 0.5 * absolute(node.doping)
    majority = log(half + sqrt(half * half + node.intrinsic_squared))
    psi = where(node.doping > 0.0, majority - node.band_n, node.band_p - majority)
    if not (layer.charged and anywhere(with_traps)):
        return psi
    low, high = node.band_p - 60.0, 60.0 - node.band_n  # no density reaches exp(60)
    for _ in range(halvings):
        middle = 0.5 * (low + high)
        state = middle, zero, zero
        charge = local_terms(layer, index, node, state, densities(node, state))[0]
        positive = charge[0] > 0.0
        low, high = where(positive, middle, low), where(positive, high, middle)
    return where(with_traps, 0.5 * (low + high), psi)


@routine
def _set_contact(cell: Pointer[Cell], side: int, layer: Pointer[Layer], index: int) -> None:
    metal, contact, zero = cell.metals[side], cell.contacts[side], lanes(0.0)
    flat_band = metal.work_function == 0.0
    neutral = neutral_potential(cell, layer, index, flat_band & (metal.counts_defects > 0.0), 56)
    contact.psi = where(flat_band, neutral, -metal.work_function / cell.conditions.kt)
    n, p = densities(cell.nodes[index], (contact.psi, zero, zero))
    contact.supply_n, contact.supply_p = metal.velocity_n * n, metal.velocity_p * p


@routine
def set_coefficients(cell: Pointer[Cell]) -> None:
    """Set all coefficients except the generation, on the present mesh."""
    start, last = lanes(0.0), cell.layer_count - 1
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        _set_layer(cell, layer, start)
        start += layer.materials.thickness
        if j < last:
            _set_interface(cell, layer)
    for side in range(2):
        _set_contact(cell, side, cell.layers[side * last], side * (cell.node_count - 1))

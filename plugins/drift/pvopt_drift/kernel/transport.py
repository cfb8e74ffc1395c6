"""Carrier densities, and the fluxes along an edge of the mesh and into a contact.

A flux is (electric displacement / q, conduction-band electrons, valence-band electrons), towards
the back [cm⁻², cm⁻²s⁻¹, cm⁻²s⁻¹]. Holes move against the valence-band electrons.
"""

from pvopt_drift.compiler.language import (
    ZERO,
    Lanes,
    Pointer,
    absolute,
    formula,
    lanes,
    smaller,
    unrolled,
    where,
)
from pvopt_drift.kernel.blocks import diagonal, negative
from pvopt_drift.kernel.functions import exp, expm1, net_rate
from pvopt_drift.records import Contact, EdgeTerm, Node, Vector

LARGE_CAPACITANCE = 1e40
"""So large that it fixes the potential, at contacts and across interfaces."""


@formula
def densities(node: Pointer[Node], state: Vector) -> tuple[Lanes, Lanes]:
    """n and p [cm⁻³] by Boltzmann statistics: n = Nc exp(Fn − Ec), p = Nv exp(Ev − Fp)."""
    psi, fn, fp = state
    return exp(node.band_n + psi + fn), exp(node.band_p - psi - fp)


@unrolled
def _bernoulli(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """B(−x), B(x) and d ln B(−x) / dx, where B(x) = x / (exp(x) − 1)."""
    size = absolute(x) + 1e-30
    denominator = expm1(smaller(600.0, size))
    reciprocal = 1.0 / (size * denominator)
    lower = size * size * reciprocal
    higher = lower + size
    log_slope = where(size < 1e-4, 0.5 - size * (1 / 12), (denominator - size) * reciprocal)
    positive = x > 0.0
    return (
        where(positive, higher, lower),
        where(positive, lower, higher),
        where(positive, log_slope, 1.0 - log_slope),
    )


@formula
def drift_diffusion(
    node: Pointer[Node],
    graded: bool,
    state: Vector,
    next_state: Vector,
    carriers: tuple[Lanes, Lanes],
    next_carriers: tuple[Lanes, Lanes],
) -> EdgeTerm:
    """The Scharfetter-Gummel flux from `node` to the next: (D/h) [B(−Δ) n − B(Δ) n_next].

    Δ is the rise of the potential along the edge, plus that of `band_n` in a graded layer.
    Scharfetter and Gummel, IEEE Trans. Electron Devices 16, 64 (1969).
    """
    rise = next_state[0] - state[0]
    if graded:
        forward_n, backward_n, log_slope_n = _bernoulli(rise + (node[1].band_n - node.band_n))
        backward_p, forward_p, log_slope_p = _bernoulli(rise - (node[1].band_p - node.band_p))
    else:
        forward_n, backward_n, log_slope_n = _bernoulli(rise)
        backward_p, forward_p, log_slope_p = forward_n, backward_n, log_slope_n
    forward_n *= node.transfer_n * carriers[0]
    backward_n *= node.transfer_n * next_carriers[0]
    forward_p *= node.transfer_p * carriers[1]
    backward_p *= node.transfer_p * next_carriers[1]
    electrons = net_rate(forward_n, backward_n, next_state[1] - state[1])
    holes = net_rate(forward_p, backward_p, state[2] - next_state[2])
    capacitance = node.capacitance
    by_here = (
        (capacitance, ZERO, ZERO),
        (electrons * (1.0 - log_slope_n), forward_n, ZERO),
        (holes * log_slope_p, ZERO, forward_p),
    )
    by_next = (
        (-capacitance, ZERO, ZERO),
        (electrons * log_slope_n, -backward_n, ZERO),
        (holes * (1.0 - log_slope_p), ZERO, -backward_p),
    )
    return (-capacitance * rise, electrons, -holes), by_here, by_next


@formula
def contact_flux(contact: Pointer[Contact], state: Vector, fermi_level: Lanes) -> EdgeTerm:
    """The flux into a metal: S (n − n₀) and −S (p − p₀).

    The metal counts as a node with the unknowns (−Fermi level, Fermi level, Fermi level).
    """
    psi, fn, fp = state
    supply_n, supply_p = contact.supply_n, contact.supply_p
    flux = (
        LARGE_CAPACITANCE * (psi + fermi_level - contact.psi),
        supply_n * expm1(fn - fermi_level),
        -supply_p * expm1(fermi_level - fp),
    )
    conductance_n = supply_n * exp(fn - fermi_level)
    conductance_p = supply_p * exp(fermi_level - fp)
    by_here = diagonal((lanes(LARGE_CAPACITANCE), conductance_n, conductance_p))
    return flux, by_here, negative(by_here)

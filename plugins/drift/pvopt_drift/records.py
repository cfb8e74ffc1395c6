"""The records of numbers that Python and the kernel share. Those of `layout` point to them.

Inside the kernel, lengths are in cm, energies and voltages in kT, and currents in particles per
cm² and second.
"""

from enum import IntEnum
from typing import NamedTuple

from pvopt_drift.compiler.language import Lanes

Vector = tuple[Lanes, Lanes, Lanes]
"""A node's unknowns (ψ, Fn, Fp), or its equations (Poisson, electrons, holes)."""
Matrix = tuple[Vector, Vector, Vector]
"""A row for each equation, and a column for each unknown."""
Sink = tuple[Vector, Matrix]
"""What a node removes from each flux, with the derivatives by the node's unknowns."""
EdgeTerm = tuple[Vector, Matrix, Matrix]
"""A value, with its derivatives by the unknowns of the nodes in front of and behind an edge."""


class Task(IntEnum):
    """What the kernel is asked for."""

    TRIAL = 0
    """The figures by which a mesh is chosen: a dark cell is given one sun."""
    FIGURES = 1
    GRADIENTS = 2
    CURRENTS = 3
    QUANTUM_EFFICIENCY = 4
    PROFILE = 5


class Goal(IntEnum):
    """A point on the J-V curve."""

    VOLTAGE = 0
    OPEN_CIRCUIT = 1
    MAXIMUM_POWER = 2
    EQUILIBRIUM = 3


class Fault(IntEnum):
    """Why a design has no result."""

    NONE = 0
    EQUILIBRIUM = 1
    LIGHT = 2
    BIAS = 3
    SEARCH = 4
    SEVERAL_PEAKS = 5
    EXCESS_CURRENT = 6
    OVERFLOW = 7
    MESH = 8


# The inputs, in the device's own units except for lengths, which are in cm.


class Conditions(NamedTuple):
    """What holds for the whole cell."""

    kt: Lanes
    """[eV]"""
    relative_temperature: Lanes
    """T / 300 K"""
    charge: Lanes
    series_resistance: Lanes
    shunt_conductance: Lanes
    suns: Lanes
    """Multiplies the generation. A dark cell has 1 here, and 0 in `lit`."""
    lit: Lanes
    incident_power: Lanes
    """[mW/cm²]"""


class Settings(NamedTuple):
    """How carefully to solve: one of `solver.FALLBACKS`."""

    tolerance: Lanes
    """The largest last Newton step [kT] at a point that is reported."""
    rough_tolerance: Lanes
    """The same, at an intermediate point."""
    light_tolerance: Lanes
    """The same, while the light is increased."""
    bias_step: Lanes
    """[kT]"""
    iterations: Lanes
    first_light: Lanes
    """The logarithm of the share of the light that is switched on first."""
    largest_move: Lanes
    """Of the potential in one Newton step [kT]."""
    regularisation: Lanes
    """See `kernel.newton._regularised`."""


class Material(NamedTuple):
    """A layer at one depth. All but the gap are at 300 K."""

    thickness: Lanes
    gap: Lanes
    affinity: Lanes
    permittivity: Lanes
    cb_dos: Lanes
    vb_dos: Lanes
    mobility_n: Lanes
    mobility_p: Lanes
    mobility_exponent: Lanes
    velocity_n: Lanes
    velocity_p: Lanes
    doping: Lanes
    """Donors minus acceptors."""
    radiative: Lanes
    auger_n: Lanes
    auger_p: Lanes
    variation: Lanes
    """How much tabulated properties have changed since the front edge. The mesh follows it."""


class Trap(NamedTuple):
    """One defect level, relative to one layer. An interface has a pair: front side, then back."""

    below_ec: Lanes
    density: Lanes
    cross_section_n: Lanes
    cross_section_p: Lanes
    donor: Lanes
    acceptor: Lanes


class Metal(NamedTuple):
    """A contact."""

    work_function: Lanes
    """0 for flat band."""
    counts_defects: Lanes
    velocity_n: Lanes
    velocity_p: Lanes


# What the kernel computes.


class Level(NamedTuple):
    """A trap's capture coefficients [cm³/s] and emission rates [1/s] at the cell's temperature."""

    density: Lanes
    capture_n: Lanes
    capture_p: Lanes
    emission_n: Lanes
    emission_p: Lanes
    donor: Lanes
    acceptor: Lanes


class Contact(NamedTuple):
    """A contact at 0 V: its potential, and the flux S n₀ or S p₀ that the metal sends in."""

    psi: Lanes
    supply_n: Lanes
    supply_p: Lanes


class Node(NamedTuple):
    """What a Newton step needs of a mesh node, and of the edge to the next one."""

    width: Lanes
    band_n: Lanes
    """n = exp(band_n + ψ + Fn)"""
    band_p: Lanes
    """p = exp(band_p − ψ − Fp)"""
    intrinsic_squared: Lanes
    doping: Lanes
    radiative: Lanes
    auger_n: Lanes
    auger_p: Lanes
    generation: Lanes
    """Pairs made within the node's width [cm⁻²s⁻¹]."""
    capacitance: Lanes
    """ε kT / (q² h) [cm⁻²], for an edge of length h."""
    transfer_n: Lanes
    """D/h [cm/s]; across an interface, the logarithm of the thermionic flux at ψ + Fn = 0."""
    transfer_p: Lanes


class NodeDetails(NamedTuple):
    """What is needed of a node less often."""

    depth: Lanes
    """From 0 to 1 within its layer."""
    position: Lanes
    permittivity: Lanes
    """ε kT/q² [1/cm]"""
    diffusivity_n: Lanes
    diffusivity_p: Lanes
    variation: Lanes
    absorbed: Lanes
    """From the beam that was traced last [cm⁻²s⁻¹]."""
    emission: Lanes
    """Thermal photons that leave the cell from here at equilibrium [cm⁻²s⁻¹]."""
    collection: Lanes
    """The probability that a pair made here reaches the terminals."""


class MeshNode(NamedTuple):
    """What is interpolated when the nodes move."""

    depth: Lanes
    psi: Lanes


class NodeSolution(NamedTuple):
    """A node's unknowns at one point of the curve."""

    state: Vector
    tangent: Vector
    """d state / d bias"""


class Factors(NamedTuple):
    """An eliminated node. Its Newton step is `step + response × the next node's Newton step`."""

    step: Vector
    response: Matrix


class PoissonFactors(NamedTuple):
    """`Factors` for the potential alone."""

    step: tuple[Lanes]
    response: tuple[tuple[Lanes]]


class AdjointFactors(NamedTuple):
    """The rest of a node's share of the factorised Jacobian."""

    inverse_pivot: Matrix
    next_inflow: Matrix
    """Minus the derivative of the next node's residual by this node's unknowns."""


class Adjoint(NamedTuple):
    """A node's part of the adjoint solution."""

    weights: Vector
    """d (flux into the front metal) / d (the node's residual)"""


class OperatingPoint(NamedTuple):
    """The solved cell, at its contacts."""

    bias: Lanes
    """The back metal's Fermi level; the front metal's is 0."""
    light: Lanes
    """The share of the generation that is switched on."""
    flux: Lanes
    """Electrons into the front metal."""
    slope: Lanes
    """d flux / d bias"""
    curvature: Lanes
    """d ln(slope) / dV, estimated from the last two points."""
    error: Lanes
    """The size of the last Newton step."""


class Status(NamedTuple):
    """What is known of each design so far."""

    fault: Lanes
    polarity: Lanes
    """1 if photo-electrons leave by the front, −1 if by the back."""
    generated: Lanes


class PowerScan(NamedTuple):
    """The power at the points between short circuit and open circuit."""

    best: Lanes
    peaks: Lanes
    hidden: Lanes
    """The most power that a peak between two points could have."""


class Figures(NamedTuple):
    """The figures of merit of a J-V curve."""

    pce: Lanes
    """[%]"""
    voc: Lanes
    """[V]"""
    jsc: Lanes
    """[mA/cm²]"""
    ff: Lanes
    """[%]"""
    vmp: Lanes
    """The terminal voltage at maximum power [V]."""
    jmp: Lanes
    """The current at maximum power [mA/cm²]."""


class Balance(NamedTuple):
    """The fluxes that set the radiative limit [cm⁻²s⁻¹]."""

    absorbed: Lanes
    """Photons of the light that are absorbed near or above a gap."""
    emitted: Lanes
    """Thermal photons that leave the cell at equilibrium."""
    emitted_at_voc: Lanes
    """The same, with each depth weighted by exp(Fn − Fp − Voc), if that is below 1."""


class ProfileRow(NamedTuple):
    """A node of a profile. Rates are within the node's width [cm⁻²s⁻¹]."""

    position: Lanes
    width: Lanes
    depth: Lanes
    psi: Lanes
    fn: Lanes
    fp: Lanes
    n: Lanes
    p: Lanes
    generation: Lanes
    defects: Lanes
    radiative: Lanes
    auger: Lanes
    interface: Lanes
    """Recombination at the interface behind this node."""
    emission: Lanes


class Terminals(NamedTuple):
    """The totals of a profile [cm⁻²s⁻¹]."""

    polarity: Lanes
    voltage: Lanes
    """[kT], without the series resistance."""
    collected: Lanes
    shunted: Lanes
    front_loss: Lanes
    back_loss: Lanes

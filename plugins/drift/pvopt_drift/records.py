"""The records that Python and the compiled kernel share.

A `Lanes` field holds one number for each of the `LANES` designs that are solved side by side.
These records are the physics; those of `layout` say where they are.

Inside the kernel, lengths are in cm, energies and voltages in kT, and currents in particles per
cm² and second. Each `Vector` is (Poisson, electrons, holes), for the unknowns (ψ, Fn, Fp).
"""

from enum import IntEnum
from typing import Any, Generic, NamedTuple, TypeVar

LANES = 8

Lanes = Any
Mask = Any
Vector = tuple[Lanes, Lanes, Lanes]
Matrix = tuple[Vector, Vector, Vector]
"""By rows."""

T = TypeVar("T")


class Many(int, Generic[T]):
    """A pointer to records. In Python it is a row of the kernel's memory."""

    def __getitem__(self, index: int) -> Any: ...
    def __setitem__(self, index: int, value: Any) -> None: ...
    def __getattr__(self, field: str) -> Any: ...
    def __setattr__(self, field: str, value: Any) -> None: ...


def rows(kind: Any) -> int:
    """How many `Lanes` a field or a record holds."""
    if hasattr(kind, "_fields"):
        return sum(map(rows, kind.__annotations__.values()))
    return {Vector: 3, Matrix: 9}.get(kind, 1)


class Task(IntEnum):
    """What the kernel is asked for."""

    TRIAL = 0
    """The figures that judge a mesh: a dark cell is given one sun."""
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


# What Python gives, in the device's own units but for lengths, which are in cm.


class Conditions(NamedTuple):
    """What holds for the whole cell."""

    kt: Lanes
    warmth: Lanes
    """T / 300 K"""
    charge: Lanes
    series_resistance: Lanes
    shunt_conductance: Lanes
    suns: Lanes
    """Multiplies the generation. A dark cell has 1 here, and 0 in `lit`."""
    lit: Lanes
    incident_power: Lanes
    """[mW/cm²]"""
    internal_reflectance: Lanes


class Effort(NamedTuple):
    """How carefully to solve: one rung of the ladder of fallbacks."""

    tolerance: Lanes
    """The largest last Newton step [kT] at a point that is reported."""
    rough_tolerance: Lanes
    """The same, at a point on the way."""
    light_tolerance: Lanes
    """The same, while the light is turned up."""
    bias_step: Lanes
    """[kT]"""
    iterations: Lanes
    first_light: Lanes
    """The logarithm of the share of the light that is switched on first."""
    largest_move: Lanes
    """Of the potential in one Newton step [kT]."""
    anchor: Lanes
    """See `kernel.newton._anchored`."""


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
    """Donors less acceptors."""
    radiative: Lanes
    auger_n: Lanes
    auger_p: Lanes
    variation: Lanes
    """How much tabulated properties have changed since the front edge; it draws nodes."""


class Trap(NamedTuple):
    """One defect level as one layer sees it. An interface has a pair: front side, then back."""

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


class Ray(NamedTuple):
    """Light of one energy."""

    flux: Lanes
    """What enters the cell [cm⁻²s⁻¹]."""
    far_reflectance: Lanes


class GivenGeneration(NamedTuple):
    """A row of G(x), such that the integral up to x is `offset + x rate / 2` between rows too."""

    offset: Lanes
    rate: Lanes


# What the kernel works out.


class Level(NamedTuple):
    """A trap's rate constants at the cell's temperature."""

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
    transfer_n: Lanes
    """D/h [cm/s]; across an interface, the logarithm of the thermionic flux at ψ + Fn = 0."""
    transfer_p: Lanes
    state: Vector
    tangent: Vector
    """d state / d bias"""
    step: Vector
    """This node's Newton step is `step + follows × the next node's step`."""
    follows: Matrix


class Site(NamedTuple):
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
    """The chance that a pair made here reaches the terminals."""


class Factors(NamedTuple):
    """The rest of a node's share of the factorised Jacobian, kept for the adjoint."""

    inverse: Matrix
    feeds: Matrix
    """Minus the derivative of the next node's residual by this node's unknowns."""


class Probe(NamedTuple):
    """A node's solution at one point of the curve."""

    state: Vector
    tangent: Vector
    influence: Vector
    """d flow / d (the node's residual)"""


class Point(NamedTuple):
    """The solved cell, seen from outside."""

    bias: Lanes
    """The back metal's Fermi level; the front metal's is 0."""
    light: Lanes
    """The share of the generation that is switched on."""
    flow: Lanes
    """Electrons into the front metal."""
    slope: Lanes
    """d flow / d bias"""
    bend: Lanes
    """d ln(slope) / dV, estimated from the last two points."""
    error: Lanes
    """The size of the last Newton step."""


class Status(NamedTuple):
    """What is known of each design so far."""

    fault: Lanes
    polarity: Lanes
    """1 if photo-electrons leave by the front, −1 if by the back."""
    generated: Lanes


class Survey(NamedTuple):
    """What was seen of the power on the way to open circuit."""

    best: Lanes
    peaks: Lanes
    hidden: Lanes
    """The most power that a peak between two points could have."""


class Figures(NamedTuple):
    """What a J-V curve is summed up by."""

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
    """What detailed balance is judged by [cm⁻²s⁻¹]."""

    absorbed: Lanes
    """Photons of the light that are absorbed near or above a gap."""
    emitted: Lanes
    """Thermal photons that leave the cell at equilibrium."""
    emitted_at_voc: Lanes
    """The same, with each depth weighted by exp(Fn − Fp − Voc), if that is below 1."""


class Report(NamedTuple):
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
    """What heads a profile [cm⁻²s⁻¹]."""

    polarity: Lanes
    voltage: Lanes
    """[kT], inside the series resistance."""
    collected: Lanes
    shunted: Lanes
    front_loss: Lanes
    back_loss: Lanes

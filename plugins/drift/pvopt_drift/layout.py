"""The records of integers and pointers that tell the kernel where things are."""

from typing import NamedTuple

from pvopt_drift.records import (
    Conditions,
    Contact,
    Effort,
    Factors,
    GivenGeneration,
    Lanes,
    Level,
    Many,
    Material,
    Metal,
    Node,
    Point,
    Probe,
    Ray,
    Site,
    Status,
    Survey,
    Trap,
)


class Layer(NamedTuple):
    """A layer, and the interface behind it."""

    first: int
    last: int
    """Its nodes, inclusive."""
    knots: int
    """Depths at which it is given; 1 if it is uniform."""
    depths: Many[Lanes]
    materials: Many[Material]
    trap_count: int
    traps: Many[Trap]
    levels: Many[Level]
    """For each node if the layer is graded."""
    charged: int
    emits: int
    """Whether detailed balance sets its radiative coefficient."""
    sheet_count: int
    sheet_traps: Many[Trap]
    sheet_levels: Many[Level]


class Absorber(NamedTuple):
    """A layer's absorption coefficients [1/cm], by depth and then by ray."""

    knots: int
    depths: Many[Lanes]
    alphas: Many[Lanes]


class Beam(NamedTuple):
    """Rays that fall on the lit side."""

    ray_count: int
    rays: Many[Ray]
    absorbers: Many[Absorber]


class Cell(NamedTuple):
    """All that the kernel knows of the designs in its lanes."""

    conditions: Many[Conditions]
    effort: Many[Effort]
    metals: Many[Metal]
    layer_count: int
    layers: Many[Layer]
    lit_from_back: int
    emits: int
    """Whether detailed balance sets any layer's radiative coefficient."""
    sunlight: Many[Beam]
    usable_sunlight: Many[Beam]
    """Without what tables absorb deep in a gap. It has no rays if they absorb nothing there."""
    thermal: Many[Beam]
    monochromator: Many[Beam]
    given_count: int
    given_positions: Many[Lanes]
    given_generation: Many[GivenGeneration]
    mesh_passes: int
    crowding: int
    """Divides the distance from a layer's edge within which the mesh is even."""
    node_count: int
    nodes: Many[Node]
    sites: Many[Site]
    factors: Many[Factors]
    contacts: Many[Contact]
    point: Many[Point]
    status: Many[Status]
    survey: Many[Survey]
    saved_points: Many[Point]
    saved_nodes: Many[Probe]
    scratch: Many[Lanes]


SAVED_POINTS = 4
"""One for each goal."""


class Job(NamedTuple):
    """One call of the kernel. A pack is `LANES` designs."""

    task: int
    goal: int
    balance: int
    cell: Many[Cell]
    packs: int
    variants: int
    """Each design is followed by this many copies, each with one parameter nudged."""
    given: Many[Lanes]
    varied_count: int
    varied_rows: Many[int]
    varied: Many[Lanes]
    """By pack, then variant, then row."""
    voltage_count: int
    reverse_count: int
    voltages: Many[Lanes]
    result_count: int
    results: Many[Lanes]
    """By pack: the fault, then what the task yields."""

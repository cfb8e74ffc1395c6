"""The records of integers, pointers and routines that tell the kernel where things are."""

from typing import Any, NamedTuple

from pvopt_drift import records
from pvopt_drift.compiler.language import Lanes, Pointer, Routine

CURVE_GOALS = 3
"""The first goals are the points of a J-V curve that give its figures."""


class Layer(NamedTuple):
    """A layer, and the interface behind it."""

    first: int
    last: int
    """Its nodes, inclusive."""
    knots: int
    """The number of depths at which it is given; 1 if it is uniform."""
    depths: Pointer[Lanes]
    materials: Pointer[records.Material]
    trap_count: int
    traps: Pointer[records.Trap]
    levels: Pointer[records.Level]
    """For each node if the layer is graded."""
    charged: int
    """Whether any of its traps can hold charge."""
    needs_radiative: int
    """Whether detailed balance sets its radiative coefficient."""
    interface_trap_count: int
    interface_traps: Pointer[records.Trap]
    interface_levels: Pointer[records.Level]


class Beam(NamedTuple):
    """Light that falls on the cell, as an optics model describes it."""

    tracer: Routine
    """`tracer(cell, beam)` adds the pairs made within each node's width [cm⁻²s⁻¹] to its
    `details.absorbed`, and each ray's pairs × `details.collection` to `collected`."""
    data: Pointer[Any]
    """The tracer's own record."""
    ray_count: int
    """A beam without rays is not traced."""
    collected: Pointer[Lanes]


NOWHERE: Any = 0
"""For a pointer that the kernel does not follow."""
NO_BEAM = Beam(NOWHERE, NOWHERE, 0, NOWHERE)


class Scratch(NamedTuple):
    """Work space whose contents do not last beyond one routine."""

    material: Pointer[records.Material]
    traps: Pointer[records.Trap]
    """These two describe one node of a graded layer."""
    mesh_weights: Pointer[Lanes]
    old_mesh: Pointer[records.MeshNode]
    """These two have an entry for each node of one layer."""
    new_node: Pointer[records.MeshNode]


class Cell(NamedTuple):
    """All that the kernel knows of the designs in its lanes."""

    conditions: Pointer[records.Conditions]
    settings: Pointer[records.Settings]
    metals: Pointer[records.Metal]
    layer_count: int
    layers: Pointer[Layer]
    needs_radiative: int
    """Whether detailed balance sets any layer's radiative coefficient."""
    sunlight: Pointer[Beam]
    usable_sunlight: Pointer[Beam]
    """Without what is absorbed deep in a gap. It has no rays if nothing is absorbed there."""
    thermal: Pointer[Beam]
    monochromator: Pointer[Beam]
    mesh_passes: int
    edge_refinement: int
    """Divides the distance from a layer's edge within which the mesh is uniform."""
    node_count: int
    nodes: Pointer[records.Node]
    details: Pointer[records.NodeDetails]
    solution: Pointer[records.NodeSolution]
    factors: Pointer[records.Factors]
    poisson_factors: Pointer[records.PoissonFactors]
    adjoint_factors: Pointer[records.AdjointFactors]
    adjoints: Pointer[records.Adjoint]
    """For each goal of the curve: the nodes, and then the back metal."""
    contacts: Pointer[records.Contact]
    point: Pointer[records.OperatingPoint]
    status: Pointer[records.Status]
    power_scan: Pointer[records.PowerScan]
    saved_points: Pointer[records.OperatingPoint]
    saved_solutions: Pointer[records.NodeSolution]
    """These two have a slot for each goal."""
    scratch: Pointer[Scratch]


class Job(NamedTuple):
    """One call of the kernel. A pack is `LANES` designs."""

    task: Routine
    """`task(job, pack, results)` is called when a pack has been solved at 0 V."""
    goal: int
    balance: int
    always_lit: int
    """Whether a dark cell is given one sun."""
    cell: Pointer[Cell]
    packs: int
    variants: int
    """Each design is followed by this many copies, each with one parameter slightly changed."""
    inputs: Pointer[Lanes]
    varied_count: int
    varied_rows: Pointer[int]
    varied: Pointer[Lanes]
    """By pack, then variant, then row."""
    voltage_count: int
    reverse_count: int
    """How many of the voltages are negative."""
    voltages: Pointer[Lanes]
    result_count: int
    results: Pointer[Lanes]
    """By pack: the fault, then what the task writes."""

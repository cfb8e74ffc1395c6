"""Run the kernel on a batch: choose each design's mesh, fill the lanes, and retry hard designs.

Every choice depends on the design alone, so its result is the same in any batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.compiler.language import LANES, Lanes, rows
from pvopt_drift.kernel.job import run_job
from pvopt_drift.layout import Job
from pvopt_drift.program import PROGRAM, TASK_ROUTINES
from pvopt_drift.records import Fault, Figures, Goal, ProfileRow, Settings, Task, Terminals
from pvopt_drift.stack import Stack

_QUICK = Settings(
    tolerance=0.0,  # the simulator's option
    rough_tolerance=0.4,
    light_tolerance=1.5,
    bias_step=7.0,
    iterations=20,
    first_light=0.0,
    largest_move=5.0,
    regularisation=1e-14,
)
_CAREFUL = _QUICK._replace(rough_tolerance=0.1, bias_step=1.0, iterations=150, first_light=-15.0)
FALLBACKS = (
    _QUICK,
    _CAREFUL._replace(largest_move=10.0, regularisation=1e-15),
    _CAREFUL._replace(largest_move=1.0, regularisation=1e-15, light_tolerance=0.2, iterations=400),
    _CAREFUL._replace(
        largest_move=3.0, regularisation=1e-12, first_light=-50.0, rough_tolerance=0.03
    ),
)
"""A design gets the first of these that gives a checked result."""

ACCURACY = np.array([0.03, 5e-4, 4e-3, 0.2])
"""The error that the mesh may cause in PCE [points], Voc [V], Jsc [relative] and FF [points]."""
_FINEST_SCALE, _FINEST_FACTOR = 32, 5
"""The finest mesh, and how many times `ACCURACY` its error may be before the design fails."""
_ROUGH_TOLERANCE = 0.03  # kT: tolerance enough for figures that only check a mesh
LOW_PCE, _LOW_PCE_FACTORS = [1e-4, 1e-2], np.array([np.inf, 10, 1])
"""Below these PCEs [%], the errors may be so many times `ACCURACY`."""

_REASONS = {
    Fault.EQUILIBRIUM: "the solver did not converge at equilibrium",
    Fault.LIGHT: "the solver did not converge under light at 0 V",
    Fault.BIAS: "the solver did not converge under bias",
    Fault.SEARCH: "the solver could not locate a point of the J-V curve",
    Fault.SEVERAL_PEAKS: "the solver could not locate the maximum-power point",
    Fault.EXCESS_CURRENT: "the solver found more current than the absorbed light can give",
    Fault.OVERFLOW: "the solver's numbers left the range of a float",
    Fault.MESH: "the figures still changed on the finest mesh",
}


@dataclass(frozen=True)
class Request:
    """What to compute for each design."""

    task: Task
    width: int = 0
    """How many numbers it yields; a profile's depends on the mesh."""
    goal: Goal = Goal.VOLTAGE
    voltages: pv.Floats = field(default_factory=lambda: np.zeros(1))
    variants: int = 0
    balance: bool = False
    """Whether a `Balance` follows the `Figures`."""


_FIGURES, _TRIAL = Request(Task.FIGURES, rows(Figures)), Request(Task.TRIAL, rows(Figures))


class Solver:
    """Solves the designs of a stack, in which each may be followed by slightly changed `variants`.

    Its tables have a row for each design: the fault, then the results.
    """

    def __init__(self, stack: Stack, refinement: float, tolerance: float, variants: int = 0):
        self._stack, self._tolerance, self._stride = stack, tolerance, 1 + variants
        self._edges = refinement * edge_counts(stack)[:, :: self._stride]
        self._refinement = refinement

    def solve(self, count: int, request: Request) -> pv.Results:
        """The results of all `count` designs."""
        if request.task in (Task.FIGURES, Task.GRADIENTS):
            found, _ = self._refine(count, _FIGURES, request)
        else:
            trial, scales = self._refine(count, _TRIAL, _TRIAL)
            found = self._solve_on_meshes(np.arange(count), scales, request)
            found[trial[:, 0] == Fault.MESH, 0] = Fault.MESH
        failed = np.flatnonzero(found[:, 0]).tolist()
        return pv.Results(found[:, 1:], {row: _REASONS[Fault(found[row, 0])] for row in failed})

    def solve_on_first_mesh(self, request: Request) -> pv.Floats:
        """One design's results on its first mesh, even if its solve failed."""
        return self._solve_on_meshes(np.arange(1), np.ones(1), request)[0, 1:]

    def _refine(self, count: int, first: Request, request: Request) -> tuple[pv.Floats, pv.Floats]:
        """Double each mesh until the figures agree with those before. Also return its scale."""
        pending, scale, scales = np.arange(count), 1, np.ones(count)
        found = fine = coarse = self._solve_on_meshes(pending, scales, request)
        while True:
            if scale <= 2:  # meshes 1 and 2 are placed differently, and could agree by chance
                coarse = self._solve_on_meshes(pending, scales[pending], first, halved=True)
            finest = 2 * scale > max(_FINEST_SCALE / self._refinement, 2)
            disagree = ~_agree(fine, coarse, _FINEST_FACTOR if finest else 1)
            if scale > 2:  # a finer mesh is the last fallback, but two failures in a row end it
                disagree &= (fine[:, 0] == 0) | (coarse[:, 0] == 0)
            pending, coarse = pending[disagree], fine[disagree]
            if finest or not len(pending):
                found[pending[coarse[:, 0] == 0], 0] = Fault.MESH
                return found, scales
            scales[pending] = scale = 2 * scale
            found[pending] = fine = self._solve_on_meshes(pending, scales[pending], request)

    def _solve_on_meshes(
        self, designs: Any, scales: pv.Floats, request: Request, halved: bool = False
    ) -> pv.Floats:
        """Solve designs on their meshes, or roughly on half of them, with fallbacks as needed."""
        share, tolerance = (0.5, _ROUGH_TOLERANCE) if halved else (1.0, self._tolerance)
        edges = self._edges[:, designs] if self._edges.shape[1] > 1 else self._edges
        parts = []
        meshes = np.empty((len(edges) + 1, len(designs)), int)
        meshes[:-1] = np.ceil(edges * scales * share) + 1
        meshes[-1] = np.maximum(self._refinement * scales, 1)
        for mesh, places in _by_mesh(meshes):
            for settings in FALLBACKS:
                settings = settings._replace(tolerance=tolerance)
                found = self._run(mesh, designs[places], request, settings)
                if not (finite := np.isfinite(found)).all():
                    found[~finite.all(axis=1) & (found[:, 0] == 0), 0] = Fault.OVERFLOW
                parts.append((places, found))
                places = places[found[:, 0] != 0]
                if not len(places):
                    break
        if len(parts) == 1:
            return parts[0][1]
        table = np.empty((len(designs), parts[0][1].shape[1]))
        for places, found in parts:
            table[places] = found
        return table

    def _run(
        self, mesh: list[int], designs: Any, request: Request, settings: Settings
    ) -> pv.Floats:
        """One call of the kernel."""
        *nodes, fineness = mesh
        memory, packs = self._stack.memory.copy(), -(-len(designs) // LANES)
        width = 1 + (request.width or rows(Terminals) + rows(ProfileRow) * sum(nodes))
        stored_settings, voltages = memory.add(settings), memory.add(request.voltages.tolist())
        varied = memory.reserve(Lanes, packs * (1 + request.variants) * len(memory.varied_rows))
        results = memory.reserve(Lanes, packs * width)
        job = Job(
            task=TASK_ROUTINES[request.task],
            goal=request.goal,
            balance=request.balance,
            always_lit=request.task == Task.TRIAL,
            cell=self._stack.lay_out(memory, nodes, fineness, stored_settings),
            packs=packs,
            variants=request.variants,
            inputs=memory.inputs(),
            varied_count=len(memory.varied_rows),
            varied_rows=memory.place(memory.varied_rows),
            varied=varied,
            voltage_count=len(request.voltages),
            reverse_count=int(request.voltages.searchsorted(0)),
            voltages=voltages,
            result_count=width,
            results=results,
        )
        placed_job = memory.place([job])
        memory.allocate()
        memory.write_varied(varied, designs * self._stride, request.variants)
        PROGRAM.run(run_job, memory, placed_job)
        found = memory[results].reshape(packs, width, LANES)
        return found.transpose(0, 2, 1).reshape(-1, width)[: len(designs)].copy()


def _agree(fine: pv.Floats, coarse: pv.Floats, least_factor: float) -> Any:
    """Which designs have figures on both meshes that are close enough to trust the finer.

    Errors fall as the square of the spacing, so that of the finer is a third of the difference.
    """
    factor = _LOW_PCE_FACTORS[np.searchsorted(LOW_PCE, np.maximum(fine[:, 1], coarse[:, 1]))]
    with np.errstate(all="ignore"):
        change = np.abs(fine[:, 1:5] - coarse[:, 1:5])
        change[:, 2] /= np.maximum(fine[:, 3], 1e-300)
    close = change <= 2 * np.maximum(factor, least_factor)[:, None] * ACCURACY
    return close.all(axis=1) & (fine[:, 0] == 0) & (coarse[:, 0] == 0)


def edge_counts(stack: Stack) -> pv.Floats:
    """Each layer's share of the first mesh, shape (layers, 1 or designs).

    It changes in few steps, so that many designs share a mesh and fill the lanes. The steps are at
    unusual values, so that a design with round numbers is not on one.
    """
    values = [*stack.gaps, *stack.variations, *(layer.thickness for layer in stack.device.layers)]
    table = np.empty((len(values), max(getattr(value, "size", 1) for value in values)))
    for row, value in enumerate(values):
        table[row] = value
    gap, variation, thickness = table.reshape(3, len(stack.gaps), -1)
    absorbs = gap < np.maximum(gap.min(axis=0) + 0.613, 2.137)
    thick = 1 * (thickness > 1.27) + (thickness > 12.7)
    graded = np.minimum(variation // 5.1, 40)
    return 14 + 22 * absorbs + (6 + 8 * absorbs) * thick + 12 * graded


def _by_mesh(nodes: Any) -> Iterator[tuple[list[int], Any]]:
    """Each distinct column of node counts and fineness, with the places that have it."""
    if nodes.shape[1] == 1 or (nodes == nodes[:, :1]).all():
        yield nodes[:, 0].tolist(), np.arange(nodes.shape[1])
        return
    meshes, which = np.unique(nodes, axis=1, return_inverse=True)
    for index, mesh in enumerate(meshes.T.tolist()):
        yield mesh, np.flatnonzero(which == index)

"""Run the kernel on a batch: choose each design's mesh, fill the lanes, and retry hard designs.

Every choice depends on the design alone, so its result is the same in any batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift import native
from pvopt_drift.layout import Job
from pvopt_drift.memory import Memory
from pvopt_drift.records import (
    LANES,
    Effort,
    Fault,
    Figures,
    Goal,
    Lanes,
    Many,
    Report,
    Task,
    Terminals,
    rows,
)
from pvopt_drift.stack import Stack

_QUICK = Effort(
    tolerance=0.0,  # the simulator's option
    rough_tolerance=0.4,
    light_tolerance=1.5,
    bias_step=7.0,
    iterations=20,
    first_light=0.0,
    largest_move=5.0,
    anchor=1e-14,
)
_PATIENT = _QUICK._replace(rough_tolerance=0.1, bias_step=1.0, iterations=150, first_light=-15.0)
LADDER = (
    _QUICK,
    _PATIENT._replace(largest_move=10.0, anchor=1e-15),
    _PATIENT._replace(largest_move=1.0, anchor=1e-15, light_tolerance=0.2, iterations=400),
    _PATIENT._replace(largest_move=3.0, anchor=1e-12, first_light=-50.0, rough_tolerance=0.03),
)
"""A design gets the first of these that gives a checked result."""

ACCURACY = np.array([0.03, 5e-4, 4e-3, 0.2])
"""What the mesh may cost in PCE [points], Voc [V], Jsc [relative] and FF [points]."""
_FINEST_SCALE, _LAST_SLACK = 32, 5
"""The finest mesh, and how many times `ACCURACY` it may miss by before the design fails."""
_ROUGH = 0.03  # kT: tolerance enough for figures that only judge a mesh
_FEEBLE, _SLACK = [1e-4, 1e-2], np.array([np.inf, 10, 1])
"""Below these PCEs [%], a cell's other figures are not worth so fine a mesh."""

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
    """Solves the designs of a stack, in which each may be followed by nudged `variants`.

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
            found = self._climb(np.arange(count), scales, request)
            found[trial[:, 0] == Fault.MESH, 0] = Fault.MESH
        failed = np.flatnonzero(found[:, 0]).tolist()
        return pv.Results(found[:, 1:], {row: _REASONS[Fault(found[row, 0])] for row in failed})

    def glance(self, request: Request) -> pv.Floats:
        """One design's results on its first mesh, even if its solve failed."""
        return self._climb(np.arange(1), np.ones(1), request)[0, 1:]

    def _refine(self, count: int, first: Request, request: Request) -> tuple[pv.Floats, pv.Floats]:
        """Double each mesh until the figures agree with those before. Also return its scale."""
        pending, scale, scales = np.arange(count), 1, np.ones(count)
        found = fine = coarse = self._climb(pending, scales, request)
        while True:
            if scale <= 2:  # these two differ in kind, and could agree by chance
                coarse = self._climb(pending, scales[pending], first, halved=True)
            finest = 2 * scale > max(_FINEST_SCALE / self._refinement, 2)
            unsettled = ~_agree(fine, coarse, _LAST_SLACK if finest else 1)
            if scale > 2:  # a finer mesh is the last fallback, and not worth repeating for ever
                unsettled &= (fine[:, 0] == 0) | (coarse[:, 0] == 0)
            pending, coarse = pending[unsettled], fine[unsettled]
            if finest or not len(pending):
                found[pending[coarse[:, 0] == 0], 0] = Fault.MESH
                return found, scales
            scales[pending] = scale = 2 * scale
            found[pending] = fine = self._climb(pending, scales[pending], request)

    def _climb(
        self, designs: Any, scales: pv.Floats, request: Request, halved: bool = False
    ) -> pv.Floats:
        """Solve designs on their meshes, or roughly on half of them, with the effort each needs."""
        share, tolerance = (0.5, _ROUGH) if halved else (1.0, self._tolerance)
        edges = self._edges[:, designs] if self._edges.shape[1] > 1 else self._edges
        parts = []
        fineness = np.maximum(self._refinement * scales, 1).astype(int)
        meshes = np.vstack([np.ceil(edges * scales * share).astype(int) + 1, fineness])
        for mesh, places in _by_mesh(meshes):
            for effort in LADDER:
                effort = effort._replace(tolerance=tolerance)
                found = self._run(mesh, designs[places], request, effort)
                found[~np.isfinite(found).all(axis=1) & (found[:, 0] == 0), 0] = Fault.OVERFLOW
                parts.append((places, found))
                places = places[found[:, 0] != 0]
                if not len(places):
                    break
        table = np.empty((len(designs), parts[0][1].shape[1]))
        for places, found in parts:
            table[places] = found
        return table

    def _run(self, mesh: list[int], designs: Any, request: Request, effort: Effort) -> pv.Floats:
        """One call of the kernel. Spare lanes repeat the last design."""
        *nodes, fineness = mesh
        given, copies, packs = self._stack.given, 1 + request.variants, -(-len(designs) // LANES)
        width = 1 + (request.width or rows(Terminals) + rows(Report) * sum(nodes))
        memory = Memory(given)
        settings = memory.reserve(Effort)
        voltages = memory.reserve(Lanes, len(request.voltages))
        varied = memory.reserve(Lanes, packs * copies * len(given.varied_rows))
        results = memory.reserve(Lanes, packs * width)
        job = Job(
            task=request.task,
            goal=request.goal,
            balance=request.balance,
            cell=self._stack.lay_out(memory, nodes, fineness, settings),
            packs=packs,
            variants=request.variants,
            given=Many(0),
            varied_count=len(given.varied_rows),
            varied_rows=memory.place(given.varied_rows),
            varied=varied,
            voltage_count=len(request.voltages),
            reverse_count=int(request.voltages.searchsorted(0)),
            voltages=voltages,
            result_count=width,
            results=results,
        )
        start, table = memory.place([job]), memory.build()
        table[settings:voltages] = np.array(effort)[:, None]
        table[voltages:varied] = request.voltages[:, None]
        lanes = designs.take(np.arange(packs * LANES), mode="clip").reshape(packs, 1, LANES)
        given.pack(lanes * self._stride + np.arange(copies)[:, None], into=table[varied:results])
        native.run(table[start:].ctypes.data)
        found = table[results : results + packs * width].reshape(packs, width, LANES)
        return found.transpose(0, 2, 1).reshape(-1, width)[: len(designs)].copy()


def _agree(fine: pv.Floats, coarse: pv.Floats, least_slack: float) -> Any:
    """Which designs have figures on both meshes that are close enough to trust the finer.

    Errors fall as the square of the spacing, so the finer's is a third of the difference.
    """
    slack = _SLACK[np.searchsorted(_FEEBLE, np.maximum(fine[:, 1], coarse[:, 1]))]
    with np.errstate(all="ignore"):
        change = np.abs(fine[:, 1:5] - coarse[:, 1:5])
        change[:, 2] /= np.maximum(fine[:, 3], 1e-300)
    close = change <= 2 * np.maximum(slack, least_slack)[:, None] * ACCURACY
    return close.all(axis=1) & (fine[:, 0] == 0) & (coarse[:, 0] == 0)


def edge_counts(stack: Stack) -> pv.Floats:
    """Each layer's share of the first mesh, shape (layers, 1 or designs).

    It changes in few steps, so that lanes fill, and at odd values, which users do not sit on.
    """
    narrowest = reduce(np.minimum, stack.gaps)
    counts = []
    for layer, gap, varies in zip(stack.device.layers, stack.gaps, stack.variations, strict=True):
        absorbs = (gap < narrowest + 0.613) | (gap < 2.137)
        thick = 1 * (layer.thickness > 1.27) + (layer.thickness > 12.7)
        graded = np.minimum(varies // 5.1, 40)
        counts.append(14 + 22 * absorbs + (6 + 8 * absorbs) * thick + 12 * graded)
    table = np.empty((len(counts), max(map(np.size, counts))))
    for row, count in zip(table, counts, strict=True):
        row[:] = count
    return table


def _by_mesh(nodes: Any) -> Iterator[tuple[list[int], Any]]:
    """Each distinct column of node counts and fineness, with the places that have it."""
    if (nodes == nodes[:, :1]).all():
        yield nodes[:, 0].tolist(), np.arange(nodes.shape[1])
        return
    meshes, which = np.unique(nodes, axis=1, return_inverse=True)
    for index, mesh in enumerate(meshes.T.tolist()):
        yield mesh, np.flatnonzero(which == index)

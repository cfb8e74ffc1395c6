"""Which figures each kind of subject has. None is computed until it is asked for."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_core.plotting import fit_plot
from pvopt_report.engines import Engines
from pvopt_report.figures import analyses, scatter, searches, stack, sweeps
from pvopt_report.figures.analyses import Drawings
from pvopt_report.figures.drawing import draw
from pvopt_report.figures.sensitivity import sensitivity
from pvopt_report.outputs import output_units, shown_outputs
from pvopt_report.sheets import Sheet, split_heading
from pvopt_report.subjects import Subject
from pvopt_report.variables import Namer, Variable

_MOST_PARAMETERS = 4 * scatter.MOST_PANELS
_MOST_MAPS = 6

log = logging.getLogger("pvopt")


def catalogue(subject: Subject, engines: Engines, only: Sequence[str] = ()) -> Drawings:
    """The functions that draw a subject's figures, by name. Some exist `only` if they are named."""
    content, of_device = subject.content, partial(_device, engines, only)
    if isinstance(content, pv.Device):
        return of_device(content)
    if isinstance(content, dict):
        return analyses.of_devices(content, engines, only)
    if isinstance(content, pv.AnalysisResult):
        return analyses.of_result(content)
    if isinstance(content, pv.Run):
        return _run(content, subject, of_device)
    if isinstance(content, pv.Comparison):
        return _comparison(content, subject.namer)
    if isinstance(content, pv.Fit):
        return {"fit": lambda: draw(fit_plot(content))} | of_device(content.device)
    if isinstance(content, Sheet):
        drawings = _grid(content) if content.is_grid else _scattered(content)
        return drawings if subject.record else analyses.of_table(content.table) | drawings
    return {} if content is None else _other_table(content)


def _numbered(name: str, index: int) -> str:
    return f"{name}-{index + 1}" if index else name


def _device(
    engines: Engines, only: Sequence[str], device: pv.Device, start: pv.Device | None = None
) -> Drawings:
    drawings: Drawings = {
        "stack": partial(stack.stack, device),
        "alignment": partial(stack.alignment, device),
    }
    return drawings | analyses.of_devices({device.name: device}, engines, only, start) | drawings


def _against(inputs: list[Variable], *arguments: Any, name: str = "parameters") -> Drawings:
    if len(inputs) > _MOST_PARAMETERS:
        log.info("Only the first %d of %d parameters are drawn.", _MOST_PARAMETERS, len(inputs))
    starts = range(0, min(len(inputs), _MOST_PARAMETERS), scatter.MOST_PANELS)
    return {
        _numbered(name, page): partial(
            scatter.against, inputs[start : start + scatter.MOST_PANELS], *arguments
        )
        for page, start in enumerate(starts)
    }


def _run(run: pv.Run, subject: Subject, of_device: Callable[..., Drawings]) -> Drawings:
    if run.failed == run.evaluations:
        why = f" The first failure: {run.columns()['error'][0]}." if run.failed else ""
        raise pv.PvoptError(f"{run.folder or 'the run'}: no trial has figures to draw.{why}")
    columns, namer = run.columns(), subject.namer
    objectives = [
        namer.objective(run, index, columns[name])
        for index, name in enumerate(run.objective_columns)
    ]
    allowed = columns.get("feasible", np.isfinite(objectives[0].values)) & (
        columns["warning"] == ""
    )
    drawings: Drawings = {"history": partial(searches.history, run, objectives[0], allowed)}
    if run.found and len(objectives) > 1:
        drawings["pareto"] = partial(searches.pareto, run, objectives, allowed)
    inputs = [namer.variable(name, columns[name]) for name in run.problem.dimensions]
    best = run.best.number - 1 if run.found else None
    trial = Variable("Trial", "", columns["trial"])
    drawings |= _against(inputs, objectives[0], best, trial, allowed)
    known = {
        name: columns[name] for name in (*pv.FIGURES, *output_units(run.record)) if name in columns
    }
    for name in shown_outputs(known, subject.outputs, subject.name):
        if (subject.outputs or name not in pv.FIGURES) and name != run.objective_columns[0]:
            output = namer.output(name, known[name])
            drawings |= _against(inputs, output, best, trial, allowed, name=f"parameters-{name}")
    if run.found and run.best_device:
        drawings |= of_device(run.best_device, run.problem.device)
    return drawings


def _comparison(comparison: pv.Comparison, namer: Namer) -> Drawings:
    finals = np.concatenate([history[:, -1] for history in comparison.histories.values()])
    if np.isnan(finals).all():
        raise pv.PvoptError(f"{comparison.folder}: no run found a usable design.")
    result = namer.objective(next(iter(comparison.runs.values()))[0], 0, finals)
    return {
        "convergence": partial(searches.convergence, comparison, replace(result, log=False)),
        "boxes": partial(searches.boxes, comparison, result),
    }


def _scattered(sheet: Sheet) -> Drawings:
    trial = None
    if "trial" in sheet.table.columns and sheet.table.is_numeric("trial"):
        trial = Variable("Trial", "", np.nan_to_num(sheet.table.numbers("trial")).astype(int))
    inputs, marks = list(sheet.inputs.values()), (sheet.best, trial, sheet.allowed)
    drawings = _against(inputs, sheet.main_output, *marks)
    for name, output in sheet.outputs.items():
        if (sheet.requested or name not in pv.FIGURES) and output is not sheet.main_output:
            drawings |= _against(inputs, output, *marks, name=f"parameters-{name}")
    return drawings | {"spread": partial(scatter.spread, list(sheet.outputs.values()))}


def _pair(sheet: Sheet, name: str, *pair: str) -> Drawings:
    """What suits two parameters: contours of numbers, lines for a few cases, or else a chart."""
    counts = {name: len(sheet.inputs[name].levels) for name in pair}
    numeric = [name for name in pair if not sheet.inputs[name].choices and counts[name] > 3]
    if len(numeric) == 2:
        return {name: partial(sweeps.contours, sheet, *pair)}
    continuous = [name for name in pair if not sheet.inputs[name].choices and counts[name] > 2]
    if continuous:
        along = max(continuous, key=counts.__getitem__)
        (other,) = set(pair) - {along}
        if counts[other] <= sweeps.MOST_LINES:
            return {name: partial(sweeps.lines, sheet, along, other)}
    across, down = sorted(pair, key=counts.__getitem__)
    if counts[across] <= 5 and counts[down] <= 14:
        return {name: partial(sweeps.chart, sheet, across, down, list(sheet.outputs))}
    return {
        f"{name}-{output}": partial(sweeps.chart, sheet, across, down, [output])
        for output in sheet.outputs
    }


def _grid(sheet: Sheet) -> Drawings:
    drawings: Drawings = {}
    pairs = list(combinations(sheet.inputs, 2))
    if len(pairs) > _MOST_MAPS:
        return _scattered(sheet)
    for index, pair in enumerate(pairs):
        drawings |= _pair(sheet, _numbered("map", index), *pair)
    for index, (name, variable) in enumerate(sheet.inputs.items()):
        draw = sweeps.ranking if variable.choices and not variable.unit else sweeps.lines
        drawings[_numbered("sweep", index)] = partial(draw, sheet, name)
    return drawings | analyses.of_sweep(sheet)


def _other_table(table: pv.Table) -> Drawings:
    """One of the tables that `pvopt simulate` writes."""
    headings = {split_heading(heading)[0]: heading for heading in table.columns}
    if {"parameter", "pce_change"} <= headings.keys():
        names, changes = table.text(headings["parameter"]), table.numbers(headings["pce_change"])
        return {"sensitivity": partial(sensitivity, {"parameter": names, "pce_change": changes})}
    return analyses.of_table(table)

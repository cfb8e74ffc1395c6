"""Which figures each kind of subject has. None is computed until it is asked for."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import pvopt_core as pv
from pvopt_report.engines import Engines
from pvopt_report.figures import calibration, clouds, curves, inside, searches, stack, style, sweeps
from pvopt_report.sheets import Sheet, split_heading
from pvopt_report.subjects import Subject
from pvopt_report.variables import Namer, Variable

Drawings = dict[str, Callable[[], Figure]]

_MOST_PARAMETERS = 4 * clouds.MOST_PANELS
_MOST_MAPS = 6
_OWN_UNITS = ("V", "mA/cm2", "nm", "%", "% points", "um", "eV", "cm-3", "cm-3s-1")
_AT_MAXIMUM_POWER = " at the maximum-power point"

log = logging.getLogger("pvopt")


def catalogue(subject: Subject, engines: Engines) -> Drawings:
    """The functions that draw a subject's figures, by name."""
    content = subject.content
    if isinstance(content, pv.Device):
        return _device(content, engines)
    if isinstance(content, pv.Run):
        return _run(content, subject.namer, engines)
    if isinstance(content, pv.Comparison):
        return _comparison(content, subject.namer)
    if isinstance(content, pv.Fit):
        return {"fit": partial(calibration.fitted, content)} | _device(content.device, engines)
    if isinstance(content, Sheet):
        return _grid(content) if content.is_grid else _scattered(content)
    return {} if content is None else _analysis(content)


def _numbered(name: str, index: int) -> str:
    return f"{name}-{index + 1}" if index else name


def _cell_curves(kind: str, devices: Mapping[str, pv.Device], simulator: Any) -> Figure:
    """The last device must give a curve. The one that a search began with need not."""
    compute: Any = pv.jv_curve if kind == "jv" else pv.quantum_efficiency
    found, figures = {}, {}
    for name, device in devices.items():
        try:
            dark = {"dark": True} if kind == "jv" and not device.light.intensity else {}
            table = compute(device, simulator=simulator, **dark)
            if kind == "jv" and not dark:
                figures[name] = pv.simulate(device, simulator=simulator)
            found[name] = curves.curve_of(kind, table)
        except pv.PvoptError as error:
            if name == list(devices)[-1]:
                raise
            log.warning("The start has no %s curve: %s", kind, error)
    return curves.cell_curves(kind, found, figures)


def _device(device: pv.Device, engines: Engines, start: pv.Device | None = None) -> Drawings:
    def computed(method: str, draw: Callable[[Any], Figure]) -> Callable[[], Figure]:
        def drawing() -> Figure:
            simulator = engines.giving(method)
            figure = draw(simulator)
            style.footnote(figure, engines.credit(simulator, device))
            return figure

        return drawing

    lit = bool(device.light.intensity)
    states: dict[str, pv.Bias] = {"Equilibrium in the dark": "equilibrium"}
    states |= {"Open circuit under light": "oc"} if lit else {}
    devices = {"Start": start, "Best": device} if start else {"": device}
    drawings: Drawings = {
        "stack": partial(stack.stack, device),
        "alignment": partial(stack.alignment, device),
        "bands": computed(
            "profile",
            lambda it: inside.bands({name: it.profile(device, at) for name, at in states.items()}),
        ),
        "jv": computed("currents", partial(_cell_curves, "jv", devices)),
    }
    if device.light.generation is None:
        drawings["qe"] = computed("quantum_efficiency", partial(_cell_curves, "qe", devices))
    if lit:
        drawings["losses"] = computed(
            "losses", lambda it: inside.losses(it.losses(device, "mpp"), _AT_MAXIMUM_POWER)
        )
        drawings["carriers"] = computed(
            "profile", lambda it: inside.carriers(it.profile(device, "mpp"), _AT_MAXIMUM_POWER)
        )
    return drawings


def _against(inputs: list[Variable], *arguments: Any) -> Drawings:
    if len(inputs) > _MOST_PARAMETERS:
        log.info("Only the first %d of %d parameters are drawn.", _MOST_PARAMETERS, len(inputs))
    starts = range(0, min(len(inputs), _MOST_PARAMETERS), clouds.MOST_PANELS)
    return {
        _numbered("parameters", page): partial(
            clouds.against, inputs[start : start + clouds.MOST_PANELS], *arguments
        )
        for page, start in enumerate(starts)
    }


def _run(run: pv.Run, namer: Namer, engines: Engines) -> Drawings:
    if run.failed == run.evaluations:
        why = f" The first failure: {run.columns()['error'][0]}." if run.failed else ""
        raise pv.PvoptError(f"{run.folder or 'the run'}: no trial has figures to draw.{why}")
    columns = run.columns()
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
    if run.found and run.best_device:
        drawings |= _device(run.best_device, engines, run.problem.device)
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
    drawings = _against(list(sheet.inputs.values()), sheet.lead, sheet.best, trial, sheet.allowed)
    return drawings | {"spread": partial(clouds.spread, list(sheet.outputs.values()))}


def _pair(sheet: Sheet, name: str, *pair: str) -> Drawings:
    """What suits two parameters: contours of numbers, lines for a few cases, or else a chart."""
    counts = {it: len(sheet.inputs[it].levels) for it in pair}
    numeric = [it for it in pair if not sheet.inputs[it].choices and counts[it] > 3]
    if len(numeric) == 2:
        return {name: partial(sweeps.contours, sheet, *pair)}
    across = [it for it in pair if not sheet.inputs[it].choices and counts[it] > 2]
    if across:
        along = max(across, key=counts.__getitem__)
        (other,) = set(pair) - {along}
        if counts[other] <= sweeps.MOST_LINES:
            return {name: partial(sweeps.lines, sheet, along, other)}
    narrow, tall = sorted(pair, key=counts.__getitem__)
    if counts[narrow] <= 5 and counts[tall] <= 14:
        return {name: partial(sweeps.chart, sheet, narrow, tall, list(sheet.outputs))}
    return {
        f"{name}-{it}": partial(sweeps.chart, sheet, narrow, tall, [it]) for it in sheet.outputs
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
    return drawings | {kind: partial(curves.overlaid, sheet, kind) for kind in sheet.curves}


def _analysis(table: pv.Table) -> Drawings:
    """One of the tables that `pvopt simulate` writes."""
    columns: dict[str, Any] = {}
    for heading in table.columns:
        name, unit = split_heading(heading)
        if unit in ("", *_OWN_UNITS):
            columns[name] = (table.numbers if table.is_numeric(heading) else table.text)(heading)
    if {
        "x",
        "layer",
        "ec",
        "ev",
        "fn",
        "fp",
        "n",
        "p",
        "generation",
        "recombination",
    } <= columns.keys():
        return {
            "bands": partial(inside.bands, {"": columns}),
            "carriers": partial(inside.carriers, columns),
        }
    if {"place", "mechanism", "current"} <= columns.keys():
        return {"losses": partial(inside.losses, columns)}
    if {"parameter", "pce_change"} <= columns.keys():
        return {"sensitivity": partial(calibration.sensitivity, columns)}
    return {
        kind: partial(curves.cell_curves, kind, {"": curves.curve_of(kind, columns)})
        for kind, names in curves.COLUMNS.items()
        if columns.keys() == set(names)
    }

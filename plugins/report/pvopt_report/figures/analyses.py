"""The figures of analyses: for devices, across a sweep, and from a saved table."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import pvopt_core as pv
from pvopt_core import plots, plotting
from pvopt_core.analysis import Analysis, Case, Chart
from pvopt_report.engines import Engines
from pvopt_report.figures.axes import colour_scale
from pvopt_report.figures.drawing import draw
from pvopt_report.sheets import Sheet
from pvopt_report.variables import Variable

Drawings = dict[str, Callable[[], Figure]]

_MOST_CURVES = 12
_MOST_IN_A_LEGEND = 8

log = logging.getLogger("pvopt")


def of_devices(
    devices: Mapping[str, pv.Device],
    engines: Engines,
    only: Sequence[str],
    start: pv.Device | None = None,
) -> Drawings:
    """Each analysis's figures that all of the devices have. Several devices are overlaid."""
    first, *others = devices.values()

    def drawing(analysis: Analysis, chart: Chart) -> Figure:
        simulator = engines.simulator_with(analysis.requires)
        with _faults_of(analysis):
            plot = plotting.device_plot(analysis, chart, devices, simulator, start)
        credit = engines.credit(simulator, first)
        credit = f"Computed by {simulator.engine(first).name}." if others else credit
        return draw(replace(plot, note=f"{plot.note} {credit}".strip()))

    def shared_charts(analysis: Analysis) -> list[Chart]:
        theirs = [{chart.name for chart in analysis.charts(device)} for device in others]
        return [
            chart
            for chart in analysis.charts(first)
            if all(chart.name in names for names in theirs)
        ]

    drawings: Drawings = {}
    for analysis in plotting.default_analyses():
        try:
            with _faults_of(analysis):
                charts = shared_charts(analysis)
        except pv.PvoptError as error:
            log.warning("No figures of %s: %s", analysis.name, error)
            continue
        for chart in charts:
            if chart.by_default or chart.name in only:
                drawings.setdefault(chart.name, partial(drawing, analysis, chart))
    return drawings


@contextmanager
def _faults_of(analysis: Analysis) -> Iterator[None]:
    """Make any fault of an analysis a `PvoptError`, so that it stops no other figure."""
    try:
        yield
    except pv.PvoptError:
        raise
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        raise pv.PvoptError(f'the analysis "{analysis.name}" failed with {fault}') from error


def of_result(result: pv.AnalysisResult) -> Drawings:
    """The figures of what `pv.analyze` returned."""

    def drawing(chart: Chart) -> Figure:
        return draw(plotting.result_plot(result, chart))

    return {chart.name: partial(drawing, chart) for chart in result.analysis.charts(None)}


def of_table(table: pv.Table) -> Drawings:
    """The figures of a table that `pvopt simulate` wrote."""

    def drawing(chart: Chart, columns: pv.Columns) -> Figure:
        return draw(plotting.plot_of(chart, chart.panels([Case(columns)])))

    return {
        chart.name: partial(drawing, chart, columns)
        for analysis, columns in plotting.saved_analyses(table)
        for chart in analysis.charts(None)
        if chart.by_default
    }


def of_sweep(sheet: Sheet) -> Drawings:
    """The figures of the curves that a sweep kept."""
    return {
        chart.name: partial(_across_sweep, sheet, analysis, chart, table)
        for analysis, table in sheet.curves
        for chart in analysis.charts(None)
        if sheet.inputs
    }


def _chosen(sheet: Sheet, variable: Variable, rows: Any) -> Any:
    """A readable number of designs: the best materials, or evenly spaced values."""
    if len(rows) > _MOST_CURVES and variable.choices:
        rows = rows[np.argsort(-sheet.main_output.values[rows])[:_MOST_CURVES]]
    rows = rows[np.argsort(variable.values[rows])]
    return rows[np.unique(np.linspace(0, len(rows) - 1, _MOST_CURVES).round().astype(int))]


def _case(columns: pv.Columns, variable: Variable, row: int, index: int) -> Case:
    own, value = columns["design"] == row + 1, variable.values[row]
    appearance = plots.Style.numbered(index)
    if not variable.choices:
        appearance = plots.Style(to_hex(tuple(colour_scale(variable).to_rgba(value))))
    table = {name: column[own] for name, column in columns.items()}
    return Case(table, variable.show(value), replace(appearance, width=1.1))


def _with_legend(panel: plots.Panel, variable: Variable, count: int) -> plots.Panel:
    """The panel, with the name of the parameter that differs between its cases."""
    if panel.y.categories:
        return replace(panel, y=replace(panel.y, label=variable.words, unit=variable.unit))
    is_listed = variable.choices or count <= _MOST_IN_A_LEGEND
    limits = None if is_listed else (variable.levels[0], variable.levels[-1])
    return replace(panel, legend=plots.Axis(variable.words, variable.unit, variable.log, limits))


def _across_sweep(sheet: Sheet, analysis: Analysis, chart: Chart, table: pv.Table) -> Figure:
    """Panels for each parameter, with the others at their best values."""
    columns = plotting.saved_columns(analysis, table)
    if columns is None or not {"design", "error"} <= set(table.columns):
        raise pv.PvoptError(f"{table.name}: lacks some of the columns that the sweep wrote.")
    columns["design"] = table.numbers("design")
    solved = np.unique(columns["design"][table.text("error") == ""]) - 1
    panels, notes = [], []
    for name, variable in sheet.inputs.items():
        every = np.intersect1d(sheet.through_best(name)[0], solved).astype(int)
        if not len(every):
            continue
        rows = _chosen(sheet, variable, every)
        if len(rows) < len(every):
            which = "the best " * bool(variable.choices)
            notes.append(f"{variable.words}: {which}{len(rows)} of {len(every)} are shown.")
        own = chart.panels([_case(columns, variable, row, at) for at, row in enumerate(rows)])
        if len(rows) > 1:
            panels += [_with_legend(panel, variable, len(rows)) for panel in own]
        else:
            panels += [
                replace(panel, title=variable.setting(variable.values[rows[0]])) for panel in own
            ]
    if not panels:
        raise pv.PvoptError(f"{table.name}: the best design has no curve.")
    if len(sheet.inputs) > 1:
        notes.insert(0, f"Unless varied: {', '.join(sheet.through_best()[1])}.")
    return draw(plotting.plot_of(chart, panels, ", across the sweep", " ".join(notes)))

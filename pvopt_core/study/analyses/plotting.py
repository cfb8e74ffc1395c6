"""Describe the plots of any analysis: for devices, and for tables that are already computed."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pvopt_core.analysis import Analysis, Case, Chart, Column
from pvopt_core.arrays import Columns
from pvopt_core.capabilities import supports
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.plots import GREY, Panel, Plot, Style
from pvopt_core.registry import create
from pvopt_core.study.analyses.choice import installed_analyses
from pvopt_core.study.analyses.running import AnalysisResult, analyze
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.one_device import simulate

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table

log = logging.getLogger("pvopt")


def default_analyses() -> list[Analysis]:
    """Every installed analysis that needs no option."""
    found = []
    for _, kind in installed_analyses():
        with suppress(PvoptError):  # it has a required option
            found.append(kind.parse({}))
    return found


def plot_of(chart: Chart, panels: Sequence[Panel], remark: str = "", note: str = "") -> Plot:
    """A chart's panels as a plot. `remark` continues its caption, and `note` its footnote."""
    notes = dict.fromkeys([*(panel.note for panel in panels), note])
    caption = f"{chart.caption}{remark}. {chart.note}".strip()
    share_y = len(panels) > 1 and all(
        panel.y == panels[0].y and not panel.legend for panel in panels
    )
    return Plot(caption, panels, " ".join(filter(None, notes)), share_y)


def _scalars_in_words(scalars: Sequence[Column], case: Case) -> str:
    items = [
        f"{scalar.words} {case.scalars[scalar.name]:.3g} {scalar.unit}".strip().replace(" -", " −")
        for scalar in scalars
    ]
    prefix = f"{case.label}: " if case.label else ""
    return f"{prefix}{'; '.join(items)}." if items else ""


def device_plot(
    analysis: Analysis,
    chart: Chart,
    devices: Mapping[str, Device],
    simulator: SimulatorLike = None,
    start: Device | None = None,
) -> Plot:
    """A chart of one device, or of several overlaid, by label.

    `start` is the design that a search began with. It is drawn in grey, if it can be computed.
    """
    simulator = create("simulator", simulator)
    is_overlay = len(devices) > 1
    cells = [
        (label if is_overlay else "", device, Style.numbered(index))
        for index, (label, device) in enumerate(devices.items())
    ]
    before = (Style(GREY, "dashed", marker=1), start) if start and chart.shows_start else None
    panels: list[Panel] = []
    notes = []
    remark = ", for each device" if is_overlay else ""
    for title, options in chart.states.items():
        state = analysis.parse(analysis.model_dump(exclude_unset=True) | dict(options))
        cases = [_case(state, chart, simulator, *cell) for cell in cells]
        if before:
            try:
                first = _case(state, chart, simulator, "Start", before[1], before[0])
            except PvoptError as error:
                log.warning("The start has no %s curve: %s", chart.name, error)
            else:
                cases = [first, replace(cases[0], label="Best")]
                remark = ", before and after the search"
        panels += [replace(panel, title=panel.title or title) for panel in chart.panels(cases)]
        notes += [_scalars_in_words(analysis.scalars, case) for case in cases]
    return plot_of(chart, panels, remark, " ".join(filter(None, notes)))


def _case(
    analysis: Analysis,
    chart: Chart,
    simulator: SimulatorLike,
    label: str,
    device: Device,
    style: Style,
) -> Case:
    result = analyze(analysis, device, simulator=simulator)
    has_figures = chart.shows_figures and device.light.intensity and supports(simulator, "simulate")
    figures = simulate(device, simulator=simulator) if has_figures else None
    return Case(result.columns, label, style, result.scalars, figures)


def result_plot(result: AnalysisResult, chart: Chart) -> Plot:
    """A chart of a result that is already computed."""
    case = Case(result.columns, scalars=result.scalars)
    note = _scalars_in_words(result.analysis.scalars, case)
    return plot_of(chart, chart.panels([case]), note=note)


def saved_columns(analysis: Analysis, table: "Table") -> Columns | None:
    """The columns of a table, by name, if it has those of this analysis in their units."""
    headers = {header.lower(): header for header in table.columns}
    columns: Columns = {}
    for column in (*analysis.axes, *analysis.outputs):
        header = headers.pop(column.heading.lower(), None) or headers.pop(column.name.lower(), None)
        if header and (column.text or table.is_numeric(header)):
            columns[column.name] = table.text(header) if column.text else table.numbers(header)
        elif not column.optional:
            return None
    further = filter(table.is_numeric, headers.values())
    return {header.partition(" (")[0]: table.numbers(header) for header in further} | columns


def saved_analyses(table: "Table") -> Iterator[tuple[Analysis, Columns]]:
    """The analyses that one device's table can have come from, each with its columns."""
    for _, kind in installed_analyses():
        analysis = kind.model_construct()
        if columns := saved_columns(analysis, table):
            declared = (*analysis.axes, *analysis.outputs)
            # With further columns, names without units could belong to any table.
            states_units = all(
                column.heading in table.columns for column in declared if not column.optional
            )
            if states_units or len(table.columns) == sum(
                column.name in columns for column in declared
            ):
                yield analysis, columns

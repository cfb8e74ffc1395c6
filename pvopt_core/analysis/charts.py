"""The figures that an analysis declares, and how their plots are put together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pvopt_core.analysis.columns import Column
from pvopt_core.arrays import Columns
from pvopt_core.plots import Panel, Series, Style, log_limits
from pvopt_core.results import Figures

_MOST_MARKED = 25


@dataclass(frozen=True)
class Case:
    """One cell's result in a plot, which may overlay several. A single case has no `label`."""

    columns: Columns
    label: str = ""
    style: Style = field(default_factory=Style)
    scalars: Mapping[str, float] = field(default_factory=dict)
    figures: Figures | None = None
    """The cell's four figures, if the chart `shows_figures` and they are known."""


@dataclass(frozen=True)
class Chart:
    """A figure of an analysis. `panels` describes it for one case, or for several overlaid."""

    name: str
    caption: str
    """Without a full stop, since more may follow."""
    panels: Callable[[Sequence[Case]], Sequence[Panel]]
    states: Mapping[str, Mapping[str, Any]] = field(default_factory=lambda: {"": {}})
    """Options to compute a device with, by title. Their panels stand side by side."""
    note: str = ""
    """A sentence to end the caption with."""
    by_default: bool = True
    """Whether a device's figures and report have it without being asked."""
    shows_start: bool = True
    """Whether a run overlays the design that it began with."""
    shows_figures: bool = False
    """Whether the cases should come with their figures."""


def line_panel(x: Column, y: Column, cases: Sequence[Case], **settings: Any) -> Panel:
    """A line of y against x for each case. `settings` replace fields of the panel."""
    curves = [(case.columns[x.name], case.columns[y.name]) for case in cases]
    y_axis = y.axis()
    if y.log:
        if any((values < 0).any() for _, values in curves):
            y_axis = replace(y_axis, label=f"|{y.words}|")
        curves = [(x_values, np.abs(values)) for x_values, values in curves]
        y_axis = replace(
            y_axis, limits=log_limits(np.concatenate([values for _, values in curves]))
        )
    is_marked = max(len(x_values) for x_values, _ in curves) <= _MOST_MARKED
    series = [
        Series(*curve, case.label, case.style, "marked-line" if is_marked else "line")
        for curve, case in zip(curves, cases, strict=True)
    ]
    return replace(Panel(x.axis(), y_axis, series), **settings)

"""Describe the plot of a fit: measured points and fitted lines, above their residuals."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pvopt_core.analysis import Analysis, Column
from pvopt_core.plots import Axis, Panel, Plot, Series, Style, log_limits
from pvopt_core.study.fitting.outcome import Fit

_MOST_POINTS = 120
_CAPTION = "The measured curves (points), the fit (lines), and measured minus fitted below."


def _label(analysis: Analysis, curve: Any) -> str:
    """The file's name, and its light unless that is an axis."""
    name, suns = str(curve["curve"].iloc[0]).partition(": ")[2], float(curve["intensity"].iloc[0])
    if any(axis.name == "intensity" for axis in analysis.axes):
        return name
    unit = "suns" if suns > 1 else "sun"
    return f"{name}, {suns:.4g} {unit}" if suns else f"{name}, dark"


def _with_gaps(analysis: Analysis, curve: Any, values: Any) -> Any:
    """Values with NaN wherever an axis other than the last changes, so that a line breaks there."""
    others = curve[[axis.name for axis in analysis.axes[:-1]]].to_numpy()
    return np.insert(values, np.flatnonzero((others[1:] != others[:-1]).any(axis=1)) + 1, np.nan)


def _panel(analysis: Analysis, output: Column, rows: Any, order: list[str]) -> Panel:
    x_axis = analysis.axes[-1]
    series, residuals, sizes = [], [], []
    for name, curve in rows.groupby("curve", sort=False):
        style = replace(Style.numbered(order.index(name)), dash="solid", width=1.0)
        x, measured, fitted, residual = (
            curve[column].to_numpy(float)
            for column in (x_axis.name, "measured", "fitted", "residual")
        )
        if output.log:  # where the axis is 0, as for a dark current at 0 V, there is only noise
            measured, fitted = (
                np.where(x * values != 0, values, np.nan) for values in (measured, fitted)
            )
            residual = 100 * residual / fitted
            measured, fitted = np.abs(measured), np.abs(fitted)
        shown = slice(None, None, math.ceil(len(x) / _MOST_POINTS))
        series.append(Series(x[shown], measured[shown], _label(analysis, curve), style, "points"))
        line_x, line_y = (_with_gaps(analysis, curve, values) for values in (x, fitted))
        series.append(Series(line_x, line_y, "", style))
        residuals.append(Series(x, residual, "", style, "points"))
        sizes.append(measured)
    y = output.axis()
    if output.log:
        label = f"|{y.label}|" if (rows["measured"] < 0).any() else y.label
        y = replace(y, label=label, limits=log_limits(np.concatenate(sizes)))
    unit = "%" if output.log else output.unit.replace("%", "% points")
    below = Panel(x_axis.axis(), Axis("Residual", unit), residuals, zero_line=True)
    crosses_zero = not output.log and bool(rows["measured"].min() < 0)
    return Panel(x_axis.axis(), y, series, zero_line=crosses_zero, below=below)


def fit_plot(fit: Fit) -> Plot:
    """A panel for each output of each analysis that was fitted."""
    order, panels = list(dict.fromkeys(fit.curves["curve"])), []
    for (name, output), rows in fit.curves.groupby(["analysis", "output"], sort=False):
        analysis = fit.analysis(name)
        (column,) = (column for column in analysis.outputs_of(fit.device) if column.name == output)
        panels.append(_panel(analysis, column, rows, order))
    return Plot(_CAPTION, panels)

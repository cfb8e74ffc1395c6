"""The outputs over a grid: as lines, contour maps, or a chart of materials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.figures import style
from pvopt_report.figures.axes import colour_bar, label, set_axis
from pvopt_report.figures.style import text
from pvopt_report.sheets import Sheet
from pvopt_report.variables import Variable

MOST_LINES = 8
_MOST_MARKED = 30
_MOST_NUMBERED = 16
_LEAST_SPAN = 2e-3
"""Of a figure's size. A narrower axis would show the solver's rounding errors as a trend."""


def _add_footnote(figure: Figure, sheet: Sheet, rows: Any, held: list[str], more: str = "") -> None:
    failed = np.count_nonzero(np.isnan(sheet.main_output.values[rows]))
    impossible = np.count_nonzero(sheet.impossible[rows])
    notes = [
        f"At {', '.join(held)}." * bool(held),
        f"Gaps: {failed:,} of {len(rows):,} designs failed." * bool(failed),
        f"× beats detailed balance: {impossible:,} of {len(rows):,} designs." * bool(impossible),
        more,
    ]
    style.footnote(figure, " ".join(filter(None, notes)))


def _cross_out(axes: Axes, sheet: Sheet, rows: Any, x: Any, y: Any) -> None:
    """Mark those of `rows`, which are drawn at (x, y), that exceed the radiative limit."""
    if (marked := sheet.impossible[rows]).any():
        size = 7 if marked.sum() <= _MOST_MARKED else 2.5
        axes.plot(x[marked], y[marked], "x", color="black", markersize=size, mew=0.8, zorder=4)


def _limits(variable: Variable) -> tuple[float, float]:
    low, high = variable.levels[[0, -1]]
    lacking = max(_LEAST_SPAN * (abs(high) or 1) - (high - low), 0)
    return low - lacking / 2, high + lacking / 2


def _set_result_axis(axes: Axes, side: str, result: Variable, inches: float) -> None:
    set_axis(axes, side, result, inches)
    low, high = _limits(result)
    axes.set(**{f"{side}lim": (low - 0.07 * (high - low), high + 0.07 * (high - low))})


def lines(sheet: Sheet, across: str, each: str | None = None) -> Figure:
    """The figures against one parameter, with a line for `each` value of another."""
    rows, held = sheet.through_best(across, *filter(None, [each]))
    rows = rows[np.argsort(sheet.inputs[across].values[rows], kind="stable")]
    x = sheet.inputs[across].at(rows)
    series = sheet.inputs[each].at(rows) if each else Variable("", "", np.zeros(len(rows)))
    figure, grid = style.panels(
        f"The figures of merit against {x.label}.", len(sheet.outputs), height=2.05
    )
    for axes, output in zip(grid, sheet.outputs.values(), strict=True):
        y = output.at(rows)
        for index, level in enumerate(series.levels):
            own = series.values == level
            marker = style.MARKERS[index] * bool(own.sum() <= _MOST_MARKED)
            name = text(f"{series.show(level)} {series.unit}", 24)
            axes.plot(x.values[own], y.values[own], marker=marker, label=name)
        _cross_out(axes, sheet, rows, x.values, y.values)
        set_axis(axes, "x", x, 2.8)
        _set_result_axis(axes, "y", y, 1.7)
        axes.grid()
    if each:
        style.legend_above(figure, grid[0])
        figure.legends[0].set_title(text(series.words))
    _add_footnote(figure, sheet, rows, held)
    return figure


def ranking(sheet: Sheet, name: str) -> Figure:
    """The figures of each material or metal, the best on top."""
    every, held = sheet.through_best(name)
    rows = every[np.lexsort([-sheet.main_output.values[every], sheet.impossible[every]])][:60]
    choice = sheet.inputs[name]
    figure, grid = style.panels(
        f"The figures of merit for each {choice.words}, from the best down.",
        len(sheet.outputs),
        columns=4 if len(sheet.outputs) <= 4 else 3,
        height=0.55 + 0.17 * max(len(rows), 4),
        sharey=True,
    )
    for axes, output in zip(grid, sheet.outputs.values(), strict=True):
        colours = [style.RED] + [style.BLUE] * (len(rows) - 1)
        axes.scatter(output.values[rows], range(len(rows)), 18, colours, zorder=3)
        _cross_out(axes, sheet, rows, output.values[rows], np.arange(len(rows)))
        _set_result_axis(axes, "x", output.at(rows), 1.3)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.grid()
    grid[0].set_yticks(
        range(len(rows)), [text(choice.show(value), 24) for value in choice.values[rows]]
    )
    grid[0].set(ylim=(len(rows) - 0.4, -0.6), ylabel=label(choice, figure.get_figheight() - 0.6))
    more = f"The best {len(rows)} of {len(every)}." * (len(rows) < len(every))
    _add_footnote(figure, sheet, every, held, more)
    return figure


def _matrix(x: Variable, y: Variable, z: Variable) -> pv.Floats:
    matrix = np.full((len(y.levels), len(x.levels)), np.nan)
    matrix[np.searchsorted(y.levels, y.values), np.searchsorted(x.levels, x.values)] = z.values
    return matrix


def contours(sheet: Sheet, across: str, up: str) -> Figure:
    """Contour maps of the figures over two numeric parameters."""
    rows, held = sheet.through_best(across, up)
    x, y = sheet.inputs[across].at(rows), sheet.inputs[up].at(rows)
    figure, grid = style.panels(
        f"The figures of merit over {x.label} and {y.label}. "
        f"The star marks the highest {sheet.main_output.words}.",
        len(sheet.outputs),
        height=2.5,
    )
    for axes, output in zip(grid, sheet.outputs.values(), strict=True):
        z = output.at(rows)
        set_axis(axes, "x", x, 2.1)
        set_axis(axes, "y", y, 1.9)
        # Contours are interpolated in the axes' own scale, so that they are smooth on a log axis.
        scaled = [
            np.log10(variable.levels) if variable.log else variable.levels for variable in (x, y)
        ]
        levels = ticker.MaxNLocator(18).tick_values(*_limits(z))
        filled = axes.contourf(
            *scaled, _matrix(x, y, z), levels, transform=axes.transLimits + axes.transAxes
        )
        filled.set(edgecolor="face", linewidth=0.2)
        best = (sheet.inputs[name].values[sheet.best] for name in (across, up))
        _cross_out(axes, sheet, rows, x.values, y.values)
        axes.plot(*best, **style.STAR, clip_on=False)
        axes.set(xlim=x.levels[[0, -1]], ylim=y.levels[[0, -1]])
        colour_bar(axes, filled, z)
    _add_footnote(figure, sheet, rows, held)
    return figure


def chart(sheet: Sheet, across: str, down: str, outputs: Sequence[str]) -> Figure:
    """A coloured cell, with its value, for each pair of materials or settings."""
    rows, held = sheet.through_best(across, down)
    x, y = (sheet.inputs[name].at(rows).as_choices() for name in (across, down))
    shown = wording.listed([sheet.outputs[name].words for name in outputs])
    height = min(0.22 * max(len(y.levels), 6), 6.5)
    figure, grid = style.panels(
        f"{shown} for each {x.words} and {y.words}. "
        f"The frame marks the highest {sheet.main_output.words}.",
        len(outputs),
        height=height + 1.1,
    )
    width = 1.9
    if len(outputs) == 1:
        width = float(np.clip(0.4 * len(x.levels), 2, 5.2))
        figure.set_figwidth(width + 1.8)
    for axes, name in zip(grid, outputs, strict=True):
        z = sheet.outputs[name].at(rows)
        matrix, (low, high) = _matrix(x, y, z), _limits(z)
        cells = axes.pcolormesh(
            x.levels, y.levels, matrix, vmin=low, vmax=high, edgecolor="white", lw=0.3
        )
        numbered = len(x.levels) <= _MOST_NUMBERED and len(y.levels) <= 2 * _MOST_NUMBERED
        for (row, column), value in np.ndenumerate(matrix) if numbered else ():
            colour = "white" if value < low + 0.55 * (high - low) else "black"
            number = wording.figure_value(name, value)
            axes.text(
                column, row, number, color=colour, size=6, ha="center", va="center", in_layout=False
            )
        _cross_out(axes, sheet, rows, x.values + 0.35, y.values)
        column, row = (variable.values[rows == sheet.best][0] for variable in (x, y))
        axes.bar(
            column,
            1,
            1,
            row - 0.5,
            fill=False,
            edgecolor=style.RED,
            lw=1.4,
            clip_on=False,
            zorder=3,
        )
        set_axis(axes, "x", x, width)
        set_axis(axes, "y", y, height)
        axes.tick_params(length=0)
        colour_bar(axes, cells, z)
    _add_footnote(figure, sheet, rows, held)
    return figure

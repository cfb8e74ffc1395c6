"""Draw a described plot with matplotlib."""

import string
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pvopt_core import plots
from pvopt_report import wording
from pvopt_report.figures import style
from pvopt_report.figures.axes import colour_bar, colour_scale, label, number_ticks
from pvopt_report.figures.regions import draw_regions, positions
from pvopt_report.figures.style import SMALL, text
from pvopt_report.variables import Variable

_ROW = 0.075  # of a panel's height, for each row of its table


def _appearance(series: plots.Series, width: int) -> dict[str, Any]:
    return {"color": series.style.colour, "label": text(wording.formula(series.label), width)}


def _draw_line(axes: Axes, series: plots.Series, x: Any, width: int, is_low: bool) -> None:
    own, appearance = series.style, _appearance(series, width)
    appearance |= {"linewidth": own.width, "linestyle": style.LINESTYLES[own.dash]}
    if series.kind != "line":
        appearance |= {"marker": style.MARKERS[own.marker % len(style.MARKERS)], "ms": 3}
    if series.kind == "points":
        appearance |= {"linestyle": "", "mew": 0.6} | ({"ms": 2} if is_low else {"mfc": "none"})
    axes.plot(x, series.y, **appearance)


def _draw_bars(axes: Axes, panel: plots.Panel, bars: list[plots.Series]) -> None:
    """Horizontal stacked bars, each with its total."""
    rows = len(panel.y.categories)
    ends = np.zeros((2, rows))  # of the bars so far, to the left and to the right
    for series in bars:
        lengths = np.zeros(rows)
        lengths[np.asarray(series.y, int)] = series.x
        axes.barh(
            range(rows), lengths, 0.68, np.where(lengths < 0, *ends), **_appearance(series, 28)
        )
        ends += [np.minimum(lengths, 0), np.maximum(lengths, 0)]
    decimals = int(np.clip(3 - np.floor(np.log10(np.abs(ends).max(initial=1e-4))), 1, 6))
    for row, total in enumerate(panel.totals or ends.sum(axis=0)):
        amount = f"{round(total, decimals) + 0:.{decimals}f}".replace("-", "−")
        axes.annotate(
            amount, (ends[1, row], row), (3, 0), textcoords="offset points", va="center", size=SMALL
        )
    axes.set_yticks(
        range(rows), [text(wording.formula(category), 22) for category in panel.y.categories]
    )
    room = 0.26 * (np.ptp(np.append(ends, 0)) or 1)
    axes.set(xlim=(ends.min(initial=0), ends.max(initial=0) + room), ylim=(rows - 0.45, -0.55))
    axes.tick_params("y", length=0)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_table(axes: Axes, panel: plots.Panel) -> None:
    """Under the curves if there is room there, and otherwise above them."""
    names, *columns = panel.table
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    edge = left + (right - left) * (0.5 + 0.15 * (len(columns) - 1))
    lowest = min(np.interp(edge, series.x, series.y) for series in panel.series)
    height, bottom = _ROW * len(names.cells), 0.05
    if lowest < low + (height + 0.08) * (high - low):
        bottom = 0.97 - height
        axes.set_ylim(low, low + (high - low) / bottom)
    for index, column in enumerate(panel.table):
        placing: dict[str, Any] = {"transform": axes.transAxes, "size": SMALL}
        placing |= {"ha": "right" if index else "left", "color": column.colour}
        for row, cell in enumerate(reversed(column.cells)):
            axes.text(
                0.3 + 0.14 * index if index else 0.04, bottom + _ROW * row, text(cell), **placing
            )


def _variable(axis: plots.Axis) -> Variable:
    return Variable(axis.label, axis.unit, np.array(axis.limits or (), float), axis.log)


def _set_axis(axes: Axes, side: str, axis: plots.Axis, inches: float) -> None:
    own = axes.xaxis if side == "x" else axes.yaxis
    own.set_label_text(label(_variable(axis), inches) + ", not to scale" * bool(axis.knots))
    if axis.log:
        getattr(axes, f"set_{side}scale")("log", nonpositive="mask")
    if axis.limits:
        axes.set(**{f"{side}lim": tuple(positions(axis, axis.limits))})
    low, high = own.get_view_interval()
    if axis.log or not (axis.categories or axis.knots or 1e-2 <= max(-low, high) < 1e5):
        number_ticks(own, low, high, axis.log)


def draw_panel(axes: Axes, panel: plots.Panel, inches: float = 2.8, is_low: bool = False) -> float:
    """Draw into axes that are about `inches` wide. Returns the room [points] used above them."""
    floor: Any = 0.0
    for series in panel.series:
        x = positions(panel.x, series.x)
        if series.kind == "area":
            axes.fill_between(x, floor, floor + series.y, linewidth=0, **_appearance(series, 28))
            floor = floor + series.y
        elif series.kind != "bar":
            _draw_line(axes, series, x, 14 if panel.legend else 36, is_low)
    if panel.y.categories:
        _draw_bars(axes, panel, [series for series in panel.series if series.kind == "bar"])
    if panel.zero_line:
        axes.axhline(0, color=style.GREY if is_low else style.FAINT, linewidth=0.6, zorder=0)
    _set_axis(axes, "x", panel.x, inches)
    _set_axis(axes, "y", panel.y, 0.8 if is_low else 2.1)
    if panel.table:
        _draw_table(axes, panel)
    if panel.legend and panel.legend.limits:
        variable = _variable(panel.legend)
        colour_bar(axes, colour_scale(variable), variable)
    elif panel.legend:
        title = label(_variable(panel.legend), 0.85)
        axes.legend(title=title, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.4)
    return draw_regions(axes, panel, inches)


def _height(panel: plots.Panel, count: int) -> float:
    """[inches] With its labels."""
    if panel.y.categories:
        return 0.65 + 0.19 * max(len(panel.y.categories), 4)
    return 3.2 if panel.below else 2.5 if panel.legend else 2.3 if count < 3 else 2.05


def _grid(figure: Figure, plot: plots.Plot, columns: int) -> list[tuple[Axes, Axes | None]]:
    """The axes of each panel, with those below it if it has some."""
    parts = [2.6, 1] if any(panel.below for panel in plot.panels) else [1]
    rows = -(-len(plot.panels) // columns)
    cells = figure.add_gridspec(rows * len(parts), columns, height_ratios=parts * rows)
    places = [(index // columns * len(parts), index % columns) for index in range(len(plot.panels))]
    mains: list[Axes] = []
    for place in places:
        mains.append(
            figure.add_subplot(cells[place], sharey=mains[0] if mains and plot.share_y else None)
        )
    return [
        (main, figure.add_subplot(cells[row + 1, column], sharex=main) if panel.below else None)
        for main, panel, (row, column) in zip(mains, plot.panels, places, strict=True)
    ]


def draw(plot: plots.Plot) -> Figure:
    """A figure in the house style, one or two columns of a journal wide."""
    count = len(plot.panels)
    columns, rows = min(count, 2), -(-count // 2)
    height = max(_height(panel, count) for panel in plot.panels)
    figure = style.canvas(plot.caption, style.DOUBLE if count > 1 else style.SINGLE)
    grid, above = _grid(figure, plot, columns), 0.0
    for index, (panel, (axes, below)) in enumerate(zip(plot.panels, grid, strict=True)):
        used = draw_panel(axes, panel, 2.1 if panel.legend else 2.8)
        letter = f"({string.ascii_lowercase[index % 26]})" * (count > 1)
        axes.set_title(f"{letter} {text(panel.title, 44)}".strip(), y=1, pad=used + 4)
        above = max(above, used)
        if below and panel.below:
            draw_panel(below, panel.below, is_low=True)
            axes.set_xlabel("")
            axes.tick_params(labelbottom=False)
        if plot.share_y and index % columns:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
    figure.set_figheight(rows * (height + max(above - 7, 0) / 72) + 0.3)
    figure.align_ylabels()
    shared = [axes for (axes, _), panel in zip(grid, plot.panels, strict=True) if not panel.legend]
    style.legend_above(figure, *shared)
    style.footnote(figure, plot.note)
    return figure

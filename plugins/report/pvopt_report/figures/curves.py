"""J-V and QE curves: of one cell, before and after a search, and across a sweep."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.figures import style
from pvopt_report.figures.axes import colour_bar, colour_scale, label, number_ticks
from pvopt_report.figures.style import SMALL, text
from pvopt_report.sheets import Sheet

COLUMNS = {"jv": ("voltage", "current"), "qe": ("wavelength", "qe")}
CURRENT = "Current density (mA/cm²)"
_CAPTIONS = {"jv": "Current density against voltage", "qe": "External quantum efficiency"}
_MOST_CURVES = 12
_MOST_IN_A_LEGEND = 8

Curve = tuple[pv.Floats, pv.Floats]


def curve_of(kind: str, table: Mapping[str, Any]) -> Curve:
    """The two columns of a J-V or QE table."""
    across, value = COLUMNS[kind]
    return np.asarray(table[across], float), np.asarray(table[value], float)


def _is_dark(curve: Curve) -> bool:
    """Whether a J-V curve gives no power worth showing."""
    power = curve[0] * curve[1]
    return bool(np.fmax.reduce(power, initial=0) <= 1e-7 * np.fmax.reduce(np.abs(power), initial=0))


def frame_dark(axes: Axes, currents: pv.Floats) -> None:
    """Axes for the size of a dark current."""
    high = 3 * np.fmax.reduce(currents, initial=1e-20)
    low = max(currents[currents > 0].min(initial=high / 30) / 3, high * 1e-14)
    axes.set(ylim=(low, high), xlabel="Voltage (V)", ylabel="|Current density| (mA/cm²)")
    axes.set_yscale("log", nonpositive="mask")
    number_ticks(axes.yaxis, low, high, log=True)


def _frame(axes: Axes, kind: str, curves: Sequence[Curve]) -> None:
    """Axes for QE, or for the quadrant in which J-V curves give power."""
    x, y = np.concatenate(curves, axis=1)
    top = np.fmax.reduce(y, initial=0) or 1
    if kind == "qe":
        axes.set(xlabel="Wavelength (nm)", ylabel="EQE (%)", ylim=(0, 1.04 * max(top, 100)))
        axes.margins(x=0)
        return
    reach = np.sort(x)[
        min(np.searchsorted(np.sort(x), x[y > 0].max(initial=0), "right"), len(x) - 1)
    ]
    axes.set(xlabel="Voltage (V)", ylabel=CURRENT, ylim=(0, 1.08 * top))
    axes.set_xlim(min(x.min(), 0), 1.04 * (reach if reach > 0 else 1))


def _draw(axes: Axes, kind: str, curves: Sequence[Curve], looks: Sequence[dict[str, Any]]) -> None:
    """Curves in axes that suit them. Dark currents span decades."""
    dark = kind == "jv" and all(map(_is_dark, curves))
    if dark:
        curves = [(voltage, np.where(voltage, np.abs(it), np.nan)) for voltage, it in curves]
    for curve, own in zip(curves, looks, strict=True):
        axes.plot(*curve, **own)
    if dark:
        frame_dark(axes, np.concatenate([current for _, current in curves]))
    else:
        _frame(axes, kind, curves)


def draw_curves(axes: Axes, kind: str, curves: Mapping[str, Curve]) -> None:
    """The last curve in colour, and any before it in grey."""
    *earlier, last = curves
    looks = [{"label": name, "color": style.GREY, "ls": style.DASHES[1]} for name in earlier]
    _draw(axes, kind, list(curves.values()), [*looks, {"label": last, "color": style.BLUE}])


def _figures_table(axes: Axes, figures: Mapping[str, pv.Figures], curves: Sequence[Curve]) -> None:
    """The four figures, under the curves if there is room there, and otherwise above them."""
    right = 0.36 + 0.15 * (len(figures) - 1)
    edge = np.interp(right + 0.06, [0, 1], axes.get_xlim())
    ceiling = axes.get_ylim()[1]
    rows = [[*figures]] * (len(figures) > 1) + [
        [wording.figure_value(name, getattr(it, name)) for it in figures.values()]
        for name in pv.FIGURES
    ]
    names = [""] * (len(figures) > 1) + [
        wording.with_unit(pv.FIGURE_LABELS[name], pv.FIGURE_UNITS[name]) for name in pv.FIGURES
    ]
    known = list(figures.values())
    if any(it.unusual_power for it in known):
        names.append("Light (mW/cm²)")
        rows.append([wording.number(it.unusual_power or 100, 3) for it in known])
    if any(it.warning for it in known):
        names.append("Impossible")
        rows.append(["yes" if it.warning else "no" for it in known])
    height, bottom = 0.075 * len(rows), 0.05
    if (
        min(np.interp(edge + 0.08 * axes.get_xlim()[1], *it) for it in curves)
        < (height + 0.08) * ceiling
    ):
        bottom = 0.97 - height
        axes.set_ylim(0, ceiling / bottom)
    for row, (name, cells) in enumerate(zip(names[::-1], rows[::-1], strict=True)):
        placing: dict[str, Any] = {"transform": axes.transAxes, "size": SMALL}
        axes.text(0.04, bottom + 0.075 * row, text(name), **placing)
        for column, cell in enumerate(cells):
            axes.text(0.44 + 0.14 * column, bottom + 0.075 * row, cell, ha="right", **placing)


def cell_curves(
    kind: str, curves: Mapping[str, Curve], figures: Mapping[str, pv.Figures] | None = None
) -> Figure:
    """One cell's curve, or the curves before and after a search."""
    both = ", before and after the search" * (len(curves) > 1)
    figure, axes = style.single(f"{_CAPTIONS[kind]}{both}.")
    draw_curves(axes, kind, curves)
    if figures and axes.get_yscale() == "linear":
        _figures_table(axes, figures, list(curves.values()))
    if both:
        style.legend_above(figure, axes)
    return figure


def _chosen(sheet: Sheet, name: str, rows: Any) -> Any:
    """Few enough designs to tell apart: the best materials, or evenly spaced values."""
    variable = sheet.inputs[name]
    if len(rows) > _MOST_CURVES and variable.choices:
        rows = rows[np.argsort(-sheet.lead.values[rows])[:_MOST_CURVES]]
    rows = rows[np.argsort(variable.values[rows])]
    return rows[np.unique(np.linspace(0, len(rows) - 1, _MOST_CURVES).round().astype(int))]


def overlaid(sheet: Sheet, kind: str) -> Figure:
    """A sweep's curves: a panel for each parameter, with the others at their best values."""
    table, names = sheet.curves[kind], list(sheet.inputs)[:6]
    design, (x, y) = table.numbers("design"), (table.numbers(it) for it in COLUMNS[kind])
    figure, grid = style.panels(f"{_CAPTIONS[kind]}, across the sweep.", len(names), height=2.5)
    notes = []
    for axes, name in zip(grid, names, strict=True):
        variable, (every, _) = sheet.inputs[name], sheet.through_best(name)
        rows = _chosen(sheet, name, every)
        if len(rows) < len(every):
            which = "the best " * bool(variable.choices)
            notes.append(f"{variable.words}: {which}{len(rows)} of {len(every)} are shown.")
        curves = [(x[design == row + 1], y[design == row + 1]) for row in rows]
        colours = colour_scale(variable)
        looks = [
            {"label": text(variable.show(value), 14), "linewidth": 1.1}
            | (style.line_style(index) if variable.choices else {"color": colours.to_rgba(value)})
            for index, value in enumerate(variable.values[rows])
        ]
        _draw(axes, kind, curves, looks)
        if variable.choices or len(rows) <= _MOST_IN_A_LEGEND:
            title = label(variable, 0.85)
            axes.legend(title=title, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.4)
        else:
            colour_bar(axes, colours, variable)
    if len(sheet.inputs) > 1:
        notes.insert(0, f"Unless varied: {', '.join(sheet.through_best()[1])}.")
    style.footnote(figure, " ".join(notes))
    return figure

"""The plot of J-V curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pvopt_core.analysis import Case, Column, line_panel
from pvopt_core.plots import BLACK, Panel, TableColumn
from pvopt_core.results import FIGURE_LABELS, FIGURE_UNITS, FIGURES

_MOST_TABULATED = 4
_LONGEST_HEADER = 6


def _is_dark(case: Case) -> bool:
    """Whether a curve gives negligible power."""
    power = case.columns["voltage"] * case.columns["current"]
    return bool(np.fmax.reduce(power, initial=0) <= 1e-7 * np.fmax.reduce(np.abs(power), initial=0))


def _without_zero_bias(case: Case) -> Case:
    """Leave out 0 V, where a dark current is rounding error and would stretch a log axis."""
    current = np.where(case.columns["voltage"], case.columns["current"], np.nan)
    return replace(case, columns=case.columns | {"current": current})


def _figures_table(cases: Sequence[Case]) -> list[TableColumn]:
    """The four figures of each case. If labels are long, colours identify the cases instead."""
    cells = [case.figures for case in cases if case.figures]
    if not len(cells) == len(cases) <= _MOST_TABULATED:
        return []
    has_header = all(0 < len(case.label) <= _LONGEST_HEADER for case in cases)
    rows = {"": [case.label for case in cases]} if has_header else {}
    for name in FIGURES:
        decimals = 3 if name == "voc" else 2
        title = f"{FIGURE_LABELS[name]} ({FIGURE_UNITS[name]})"
        rows[title] = [f"{getattr(cell, name):.{decimals}f}" for cell in cells]
    powers = [cell.unusual_power or 100.0 for cell in cells]
    if any(cell.unusual_power for cell in cells):
        rows["Light (mW/cm²)"] = [f"{float(f'{power:.3g}'):g}" for power in powers]
    if any(cell.warning for cell in cells):
        rows["Impossible"] = ["yes" if cell.warning else "no" for cell in cells]
    colours = [BLACK if has_header or len(cases) == 1 else case.style.colour for case in cases]
    columns = zip(*rows.values(), strict=True)
    return [TableColumn(list(rows)), *map(TableColumn, columns, colours)]


def jv_panel(voltage: Column, current: Column, cases: Sequence[Case]) -> Panel:
    """The quadrant in which the curves give power or, if all are dark, a logarithmic axis."""
    if all(map(_is_dark, cases)):
        return line_panel(voltage, replace(current, log=True), list(map(_without_zero_bias, cases)))
    x, y = (
        np.concatenate([case.columns[column.name] for case in cases])
        for column in (voltage, current)
    )
    past_voc = x[x > x[y > 0].max(initial=0)]
    right_end = past_voc.min() if len(past_voc) else np.nanmax(x)
    panel = line_panel(voltage, current, cases, table=_figures_table(cases))
    return replace(
        panel,
        x=voltage.axis(limits=(min(np.nanmin(x), 0), 1.04 * (right_end if right_end > 0 else 1))),
        y=current.axis(limits=(0, 1.08 * (np.fmax.reduce(y, initial=0) or 1))),
    )

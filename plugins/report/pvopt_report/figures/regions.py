"""The named regions of a panel, such as layers, and an x axis that is not to scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import pvopt_core as pv
from pvopt_core import plots
from pvopt_report import wording
from pvopt_report.figures import style
from pvopt_report.figures.stack import layer_colour
from pvopt_report.figures.style import SMALL, text


def positions(axis: plots.Axis, values: Any) -> Any:
    """Where values lie along an axis."""
    return np.interp(values, *np.transpose(axis.knots)) if axis.knots else np.asarray(values)


def _spread(wanted: pv.Floats, widths: pv.Floats) -> pv.Floats:
    """Centres from 0 to 1 near `wanted`, at which labels of these widths do not touch."""
    packed = np.cumsum(widths) - widths / 2
    slack = wanted - packed
    rising = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return packed + np.clip(rising, 0, 1 - widths.sum())


def _name_regions(axes: Axes, names: Sequence[str], centres: pv.Floats, inches: float) -> float:
    """Write the names above a panel, and return the height that they take [points]."""
    names = [style.shortened(wording.formula(name), 18) for name in names]
    widths = np.array([0.062 * len(name) + 0.07 for name in names]) / inches
    upright = widths.sum() > 1
    if upright:
        widths = np.full(len(names), 0.12 / inches)
    if widths.sum() > 1:
        return 0
    for name, centre, place in zip(names, centres, _spread(centres, widths), strict=True):
        axes.plot(
            [centre, place],
            [1, 1.03],
            transform=axes.transAxes,
            clip_on=False,
            color=style.GREY,
            lw=0.5,
        )
        placing: dict[str, Any] = {"ha": "center", "va": "bottom", "rotation": 90 * upright}
        axes.text(place, 1.04, text(name), transform=axes.transAxes, size=SMALL, **placing)
    return 16 + (4.4 * max(map(len, names)) - 6) * upright


def draw_regions(axes: Axes, panel: plots.Panel, inches: float) -> float:
    """Shade and name the regions, and return the height that the names take [points]."""
    if panel.x.knots:
        values, places = map(np.array, zip(*panel.x.knots, strict=True))
        stride = -(-len(values) // int(inches / 0.25))
        ticks = [f"{value:.7g}" for value in np.round(values, 4)[::stride]]
        crowded = np.diff(places).min() * inches < 0.07 * max(map(len, ticks))
        axes.set_xticks(places[::stride], ticks, rotation=90 * crowded)
    if not panel.regions:
        return 0
    left, right = axes.get_xlim()
    ends = positions(panel.x, [(region.start, region.stop) for region in panel.regions])
    for index, (start, stop) in enumerate(ends):
        axes.axvspan(start, stop, color=layer_colour(index, 0.16), lw=0, zorder=0)
    centres = (ends.mean(axis=1) - left) / (right - left)
    return _name_regions(axes, [region.label for region in panel.regions], centres, inches)

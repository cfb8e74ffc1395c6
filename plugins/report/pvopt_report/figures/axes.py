"""Put a variable on an axis or a colour bar: its scale, ticks and label."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize

from pvopt_report import wording
from pvopt_report.figures.style import SEQUENCE, text
from pvopt_report.variables import Variable

_LETTERS_PER_INCH = 15.5


def number_ticks(axis: Axis, low: float, high: float, log: bool, most: int = 6) -> None:
    """Ticks such as 0.1 and 10¹⁵, without the offsets and factors that readers overlook."""
    decades = np.log10(high / low) if log else 0
    size = max(abs(low), abs(high))
    powers = bool(size >= 1e5 or 0 < size < 1e-2)
    if decades >= 1.9:
        stride = int(np.ceil((decades + 0.99) / most))
        exponents = np.arange(np.floor(np.log10(low)) - 1, np.log10(high) + 1)
        axis.set_major_locator(
            ticker.FixedLocator(list(10.0 ** exponents[exponents % stride == 0]))
        )
    elif decades >= 0.9:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if powers or most < 6 else (1, 2, 5)))
    else:
        bins = max(most // 2, 2) if powers else most - (most < 6)
        axis.set_major_locator(
            ticker.MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3 - powers)
        )
    if log or powers:
        axis.set_major_formatter(lambda value, _: wording.number(value))
    axis.set_minor_formatter(ticker.NullFormatter())
    if log and (decades > 3.5 or most < 6):
        axis.set_minor_locator(ticker.NullLocator())


def label(variable: Variable, inches: float) -> str:
    """A variable's words and unit, wrapped to an axis of this length."""
    unit = variable.unit.replace(" ", "\xa0")
    return text(wording.with_unit(variable.words, unit), int(inches * _LETTERS_PER_INCH), lines=4)


def set_axis(axes: Axes, side: str, variable: Variable, inches: float = 2.6) -> None:
    """Make the `side` ("x" or "y") of a panel, about `inches` long, show a variable."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_label_text(label(variable, inches))
    if variable.choices:
        stride = -(-len(variable.choices) // max(int(inches / 0.115), 1))
        names = [text(name, 22) for name in variable.choices[::stride]]
        neighbours = max(len(one + other) for one, other in pairwise(["", *names]))
        crowded = (neighbours / 2 + 1) * len(names) > inches * _LETTERS_PER_INCH
        places = range(0, len(variable.choices), stride)
        axis.set_ticks(places, names, rotation=90 * (crowded and side == "x"))
        ends = (-0.5, len(variable.choices) - 0.5)
        axes.set(**{f"{side}lim": ends if side == "x" else ends[::-1]})
        return
    low, high = variable.bounds or variable.levels[[0, -1]]
    if variable.log:
        axes.set(**{f"{side}scale": "log"})
    if variable.bounds:
        margin = (high / low) ** 0.05 if variable.log else 0.05 * (high - low)
        ends = (low / margin, high * margin) if variable.log else (low - margin, high + margin)
        axes.set(**{f"{side}lim": ends})
    number_ticks(axis, low, high, variable.log, most=6 if inches > 2 or side == "y" else 4)


def colour_scale(variable: Variable) -> ScalarMappable:
    """Colours from dark to light over a variable's values."""
    return ScalarMappable(
        (LogNorm if variable.log else Normalize)(*variable.levels[[0, -1]]), SEQUENCE
    )


def colour_bar(
    axes: Any, colours: ScalarMappable, variable: Variable, inches: float = 2.0, **placing: Any
) -> None:
    """A colour bar beside one panel or several."""
    figure = np.ravel(axes)[0].figure
    bar = figure.colorbar(colours, ax=axes, **{"pad": 0.02} | placing)
    bar.set_label(label(variable, inches))
    number_ticks(bar.ax.yaxis, variable.levels[0], variable.levels[-1], variable.log)
    if variable.values.dtype.kind == "i":  # a count
        bar.set_ticks(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        bar.ax.yaxis.set_major_formatter("{x:,.0f}")

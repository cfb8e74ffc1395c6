"""A plot as plain data, which matplotlib or a browser can draw.

All text is plain Unicode, never markup. Colours are written as in CSS.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

# Okabe and Ito's palette, with a darker yellow that shows on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#A39A1F")
BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK = COLOURS[:7]
GREY = "#666666"

Dash = Literal["solid", "dashed", "dotted", "dash-dot"]
DASHES: tuple[Dash, ...] = ("solid", "dashed", "dotted", "dash-dot")


@dataclass(frozen=True)
class Style:
    """How a series looks. `width` is in points, and `marker` is the number of a shape."""

    colour: str = BLUE
    dash: Dash = "solid"
    width: float = 1.3
    marker: int = 0

    @classmethod
    def numbered(cls, index: int) -> "Style":
        """Each colour in turn, and another dash when they have all been used."""
        repeat, colour = divmod(index, len(COLOURS))
        return cls(COLOURS[colour], DASHES[repeat % len(DASHES)], marker=index)


@dataclass(frozen=True)
class Axis:
    """What an axis shows. Without `limits`, it fits the data."""

    label: str = ""
    unit: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None
    categories: Sequence[str] = ()
    """The names of the positions 0, 1, 2 and so on, for bars."""
    knots: Sequence[tuple[float, float]] = ()
    """For an x axis that is not to scale: values, each with its position from 0 to 1."""


@dataclass(frozen=True)
class Series:
    """Points (x, y), with a gap at NaN. One without a `label` is not in the legend.

    The areas of a panel are stacked upwards, in order. Its bars are horizontal, of length x at
    the category y, and are stacked too.
    """

    x: Any
    y: Any
    label: str = ""
    style: Style = Style()
    kind: Literal["line", "marked-line", "points", "area", "bar"] = "line"


@dataclass(frozen=True)
class Region:
    """A named, shaded range of x, such as a layer."""

    label: str
    start: float
    stop: float


@dataclass(frozen=True)
class TableColumn:
    """A column of the small table inside a panel."""

    cells: Sequence[str]
    colour: str = BLACK


@dataclass(frozen=True)
class Panel:
    """A pair of axes and what is drawn in them."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    title: str = ""
    regions: Sequence[Region] = ()
    table: Sequence[TableColumn] = ()
    """The first column names the rows."""
    totals: Sequence[float] = ()
    """What to write beside each bar, if that is not the sum of its parts."""
    zero_line: bool = False
    legend: Axis | None = None
    """What distinguishes the series, for a legend of the panel's own. If it has limits, the
    colours run over them from dark to light (viridis), and a colour bar replaces the legend."""
    below: "Panel | None" = None
    """A low panel with the same x axis, as for residuals."""
    note: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure. Its `note` is a footnote that must stay with it."""

    caption: str
    panels: Sequence[Panel]
    note: str = ""
    share_y: bool = False

    def to_dict(self) -> dict[str, Any]:
        """As dicts, lists, text and numbers, ready for JSON. NaN becomes None."""
        return dict(_plain(asdict(self)))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def log_limits(values: Any, decades: float = 14, margin: float = 3) -> tuple[float, float]:
    """Limits for a logarithmic axis that spans at most so many `decades` below the top."""
    positive = np.asarray(values, float)
    positive = positive[positive > 0]
    high = margin * float(positive.max()) if len(positive) else 1.0
    low = float(positive.min(initial=high / margin)) / margin
    return max(low, high / 10**decades), high

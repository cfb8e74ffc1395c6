"""The house style: journal column widths, colour-blind-safe colours, and escaped text."""

import io
import re
import string
import textwrap
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler

from pvopt_core import plots

SINGLE, DOUBLE = 3.4, 7.0  # inches: one and two columns of a journal
SMALL = 7.0  # points

COLOURS = plots.COLOURS
BLUE, RED, GREEN, PINK, ORANGE, SKY = COLOURS[:6]
GREY, FAINT = plots.GREY, "#BBBBBB"
LINESTYLES: dict[plots.Dash, Any] = {
    "solid": "-",
    "dashed": (0, (4, 1.5)),
    "dotted": (0, (1, 1.2)),
    "dash-dot": (0, (5, 1.2, 1, 1.2)),
}
MARKERS = "osD^vPX*"
STAR: dict[str, Any] = {
    "marker": "*",
    "ms": 10,
    "color": RED,
    "mec": "white",
    "mew": 0.6,
    "ls": "",
    "zorder": 5,
}
"""Marks the best design."""
SEQUENCE = ListedColormap(mpl.colormaps["viridis"](np.linspace(0, 0.92, 256)))
"""For lines and points: viridis without its palest yellow."""

FORMATS: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
"""Without dates, so that the same figure is always the same file."""

_EAST_ASIAN_FONTS = ("Microsoft YaHei", "Malgun Gothic", "Hiragino Sans GB", "Noto Sans CJK JP")
_SYMBOLS = {"Voc": r"$V_\mathrm{OC}$", "Jsc": r"$J_\mathrm{SC}$"}
_SYMBOLS |= {"Ec": r"$E_\mathrm{C}$", "Ev": r"$E_\mathrm{V}$"}
_SYMBOLS |= {"EFn": r"$E_\mathrm{Fn}$", "EFp": r"$E_\mathrm{Fp}$"}
_SYMBOL = re.compile(rf"(?<![^ \n])({'|'.join(_SYMBOLS)})(?![^ \n])")


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": [
            "DejaVu Sans",
            *(
                east_asian_font
                for east_asian_font in _EAST_ASIAN_FONTS
                if east_asian_font in installed
            ),
        ],
        "font.size": 8,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.linewidth": 0.6,
        "axes.titlesize": 8,
        "axes.titlelocation": "left",
        "axes.titlepad": 4,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.use_mathtext": True,
        "figure.figsize": (SINGLE, 2.6),
        "figure.titlesize": 9,
        "grid.color": "#E6E6E6",
        "grid.linewidth": 0.5,
        "legend.fontsize": SMALL,
        "legend.title_fontsize": SMALL,
        "legend.frameon": False,
        "legend.handlelength": 1.8,
        "legend.columnspacing": 1.2,
        "legend.labelspacing": 0.35,
        "lines.linewidth": 1.3,
        "lines.markersize": 3.5,
        "patch.linewidth": 0.6,
        "pdf.fonttype": 42,
        "savefig.dpi": 600,
        "svg.hashsalt": "pvopt",
    } | {
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "labelsize": SMALL,
            "major.size": 3,
            "major.width": 0.6,
            "major.pad": 2.5,
            "minor.size": 1.6,
            "minor.width": 0.4,
        }.items()
    }


def house_style() -> AbstractContextManager[None]:
    """pvopt's style in place of the user's own settings, which are restored afterwards."""
    return matplotlib.style.context(["default", _settings()])


class PrintFigure(Figure):
    """A figure that keeps the house style whenever it is saved, and shows in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with house_style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return rendered(self, 150)[0]

    @classmethod
    def wrap_plain(cls, figure: Figure) -> Callable[[], Figure]:
        """A function that returns a plugin's plain figure as a `PrintFigure`."""
        if type(figure) is Figure:
            figure.__class__ = cls
        return lambda: figure


def rendered(figure: Figure, dpi: int, formats: Sequence[str] = ("png",)) -> list[bytes]:
    """The content of a figure's file in each format. It is laid out once, since that is slow."""
    files, layout = [io.BytesIO() for _ in formats], figure.get_layout_engine()
    with house_style():
        if layout:
            layout.execute(figure)
        figure.set_layout_engine(None)
        try:
            for file, suffix in zip(files, formats, strict=True):
                figure.savefig(file, format=suffix, dpi=dpi, **FORMATS[suffix])
        finally:
            figure.set_layout_engine(layout)
    return [file.getvalue() for file in files]


def shortened(words: str, most: int) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    if len(words) <= most:
        return words
    return f"{words[: most - most // 3 - 1]}…{words[-(most // 3) :]}"


def text(words: str, width: int = 60, lines: int = 1) -> str:
    """Any text, fitted into `lines` of `width` characters, and never read as mathtext."""
    words = "".join(word if word.isprintable() or word == "\xa0" else " " for word in words)
    room = width * lines
    while len(parts := textwrap.wrap(shortened(words, room), width)) > lines:
        room -= 1
    safe = "\n".join(parts).replace("$", r"\$")
    safe = _SYMBOL.sub(lambda match: _SYMBOLS[match[0]], safe)
    return f"\N{WORD JOINER}{safe}" if safe.startswith("_") else safe  # legends skip "_name"


def line_style(index: int) -> dict[str, Any]:
    """Colours in turn, and another dash when they run out."""
    appearance = plots.Style.numbered(index)
    return {"color": appearance.colour, "linestyle": LINESTYLES[appearance.dash]}


def canvas(caption: str, width: float = SINGLE, height: float = 2.6) -> Figure:
    """An empty figure, its size in inches."""
    figure = PrintFigure(figsize=(width, height), layout="constrained")
    figure.set_label(caption)
    return figure


def single(caption: str, width: float = SINGLE, height: float = 2.6) -> tuple[Figure, Axes]:
    """A figure with one panel."""
    figure = canvas(caption, width, height)
    return figure, figure.add_subplot()


def panels(
    caption: str, count: int, columns: int = 2, height: float = 2.3, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with lettered panels, each `height` inches tall."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = canvas(caption, SINGLE if count == 1 else DOUBLE, rows * height + 0.3)
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in grid[count:]:
        spare.remove()
    for letter, axes in zip(string.ascii_lowercase, grid[:count] * (count > 1), strict=False):
        axes.set_title(f"({letter})", y=1)
    return figure, grid[:count]


def legend_above(figure: Figure, *sources: Axes) -> None:
    """A legend above the panels, where it can cover nothing."""
    entries = [
        entry for axes in sources for entry in zip(*axes.get_legend_handles_labels(), strict=True)
    ]
    if by_label := {label: handle for handle, label in entries}:
        handles, labels = list(by_label.values()), list(by_label)
        for rows in range(1, len(labels) + 1):
            legend = figure.legend(
                handles, labels, loc="outside upper center", ncols=-(-len(labels) // rows)
            )
            if legend.get_window_extent().width < 0.95 * figure.bbox.width or rows == len(labels):
                break
            legend.remove()
        figure.set_figheight(figure.get_figheight() + 0.14 * rows)


def footnote(figure: Figure, words: str) -> None:
    """A note that must stay with the figure. It is also added to the caption."""
    if words:
        lines = text(words, int(figure.get_figwidth() * 19), lines=6)
        figure.supxlabel(lines, fontsize=6, color=GREY)
        figure.set_figheight(figure.get_figheight() + 0.11 * len(lines.splitlines()))
        figure.set_label(f"{figure.get_label()} {words}")

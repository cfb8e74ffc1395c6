"""A ranking of the parameters by their effect on PCE."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pvopt_report import wording
from pvopt_report.figures import style
from pvopt_report.figures.style import text

_MOST_RANKED = 15


def sensitivity(table: Mapping[str, Any]) -> Figure:
    """The parameters whose step changes PCE most."""
    change = np.asarray(table["pce_change"], float)
    rows = np.argsort(-np.abs(change), kind="stable")[:_MOST_RANKED]
    figure, axes = style.single(
        "The parameters that change PCE most.",
        5.0,
        0.7 + 0.19 * len(rows),
    )
    axes.barh(
        range(len(rows)), change[rows], color=np.where(change[rows] > 0, style.BLUE, style.RED)
    )
    names = [wording.formula(re.sub(r"[._]", " ", table["parameter"][row])) for row in rows]
    axes.set_yticks(range(len(rows)), [text(name, 52) for name in names])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Change in PCE (% points)")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.grid(axis="x")
    style.footnote(figure, "Each rises by 10 %, 25 meV or 10 K.")
    return figure

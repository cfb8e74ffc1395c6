"""Many designs as points: each parameter against the result, and how the results are spread."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pvopt_report.figures import style
from pvopt_report.figures.axes import colour_bar, colour_scale, set_axis
from pvopt_report.variables import Variable

MOST_PANELS = 16
MOST_POINTS = 3000
_MOST_VECTOR_POINTS = 1000


def thinned(rows: Any) -> tuple[Any, str]:
    """Few enough rows to draw, and a note if some were left out."""
    if len(rows) <= MOST_POINTS:
        return rows, ""
    # At random, since every nth row could match the period of a population or a grid.
    drawn = np.sort(np.random.default_rng(0).choice(rows, MOST_POINTS, replace=False))
    return drawn, f"The dots are a random {MOST_POINTS:,} of {len(rows):,} designs."


def points(axes: Axes, x: Any, y: Any, **appearance: Any) -> None:
    """Draw dots, smaller if there are many. Very many are rasterised in a vector file."""
    size = float(np.clip(130 / np.sqrt(len(x) or 1), 2.5, 14))
    if len(x):
        axes.scatter(
            x, y, size, linewidths=0, rasterized=len(x) > _MOST_VECTOR_POINTS, **appearance
        )


def against(
    inputs: Sequence[Variable],
    result: Variable,
    best: int | None,
    trial: Variable | None = None,
    allowed: Any = True,
) -> Figure:
    """Each input against the result. With `trial`, later designs are lighter."""
    rows, note = thinned(np.flatnonzero(np.isfinite(result.values)))
    kept = np.broadcast_to(allowed, result.values.shape)[rows]
    columns = {1: 1, 2: 2, 4: 2, 3: 3, 5: 3, 6: 3, 9: 3}.get(len(inputs), 4)
    figure, grid = style.panels(
        f"{result.words} against each parameter"
        + ", with later trials lighter" * bool(trial)
        + ("." if best is None else ". The star is the best design."),
        len(inputs),
        columns,
        height=(2.3 if columns < 3 else 1.85) + 0.4 * any(variable.choices for variable in inputs),
        sharey=True,
    )
    appearance: dict[str, Any] = {"color": style.BLUE, "alpha": 0.55}
    if trial:
        colours = colour_scale(trial)
        appearance = {"c": trial.values[rows[kept]], "norm": colours.norm, "cmap": colours.cmap}
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(rows)) * (rows != best)
    inches = (figure.get_figwidth() - 1.1) / columns
    for index, (axes, variable) in enumerate(zip(grid, inputs, strict=True)):
        x, y = variable.values[rows] + jitter * bool(variable.choices), result.values[rows]
        points(axes, x[~kept], y[~kept], color=style.FAINT)
        points(axes, x[kept], y[kept], **appearance)
        if best is not None:
            axes.plot(variable.values[best], result.values[best], **style.STAR)
        set_axis(axes, "x", variable, inches)
        if index % columns == 0:
            set_axis(axes, "y", result, 1.4)
    grid[0].margins(y=0.08)
    if trial:
        share = 1 / -(-len(inputs) // columns)
        colour_bar(grid, colours, trial, shrink=max(share, 0.4), aspect=28, pad=0.015)
    style.footnote(
        figure, f"{'Grey designs are impossible or infeasible. ' * (not kept.all())}{note}".strip()
    )
    return figure


def spread(outputs: Sequence[Variable]) -> Figure:
    """A histogram of each figure."""
    figure, grid = style.panels("How the figures of merit are spread.", len(outputs), height=1.9)
    for axes, output in zip(grid, outputs, strict=True):
        values = output.values[np.isfinite(output.values)]
        low, high = values.min(), values.max()
        margin = 0.0 if high - low > 1e-6 * abs(high) else 1e-3 * abs(high) or 1.0
        bins = int(np.clip(np.sqrt(len(values)), 5, 50))
        counts, edges = np.histogram(values, bins, (low - margin, high + margin))
        axes.stairs(counts, edges, fill=True, facecolor=style.SKY, edgecolor=style.BLUE, lw=0.7)
        set_axis(axes, "x", replace(output, bounds=(low - margin, high + margin)))
        axes.set_ylabel("Designs")
        axes.locator_params("y", integer=True, nbins=5)
    return figure

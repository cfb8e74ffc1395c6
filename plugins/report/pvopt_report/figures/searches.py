"""Figures of searches: a run's history and Pareto front, and optimisers side by side."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import pvopt_core as pv
from pvopt_report.figures import style
from pvopt_report.figures.axes import set_axis
from pvopt_report.figures.scatter import points, thinned
from pvopt_report.figures.style import text
from pvopt_report.variables import Variable

_MOST_STEPS = 600


def _count_axis(axes: Axes, words: str, most: int) -> None:
    axes.set(xlabel=words, xlim=(-0.02 * most, 1.02 * most + 0.3))
    axes.locator_params("x", integer=True, nbins=5 if most < 1e5 else 4, steps=[1, 2, 2.5, 5, 10])
    axes.xaxis.set_major_formatter("{x:,.0f}")


def draw_history(axes: Axes, run: pv.Run, result: Variable, allowed: Any) -> str:
    """Each trial and the best so far. Returns a note if only some trials are drawn."""
    rows, note = thinned(np.arange(run.evaluations))
    values, kept = result.values[rows], allowed[rows]
    failed = np.isnan(values)
    impossible = run.columns()["warning"][rows] != ""
    points(axes, rows[kept] + 1, values[kept], color=style.SKY, label="Trial")
    for which, label, colour in (
        (~kept & ~failed & ~impossible, "Breaks a constraint", style.FAINT),
        (impossible, "Impossible", style.RED),
    ):
        points(axes, rows[which] + 1, values[which], color=colour, label=label, zorder=0.9)
    if failed.any():
        tick_marks: dict[str, Any] = {
            "transform": axes.get_xaxis_transform(),
            "color": "black",
            "mew": 0.5,
        }
        axes.plot(rows[failed] + 1, np.full(failed.sum(), 0.02), "|", label="Failed", **tick_marks)
    if run.found:
        best = run.history
        steps = np.append(
            np.flatnonzero(np.isfinite(best) & (np.diff(best, prepend=np.nan) != 0)), len(best) - 1
        )
        axes.step(steps + 1, best[steps], where="post", color=style.BLUE, label="Best so far")
        axes.plot(run.best.number, result.values[run.best.number - 1], **style.STAR, label="Best")
    _count_axis(axes, "Trial", run.evaluations)
    set_axis(axes, "y", result, 2.0)
    axes.margins(y=0.08)
    return note


def history(run: pv.Run, result: Variable, allowed: Any) -> Figure:
    """The first objective, trial by trial."""
    figure, axes = style.single(f"{result.words} of each trial, and the best so far.", height=2.5)
    note = draw_history(axes, run, result, allowed)
    style.legend_above(figure, axes)
    style.footnote(figure, note)
    return figure


def pareto(run: pv.Run, objectives: Sequence[Variable], allowed: Any) -> Figure:
    """Each pair of objectives, with the Pareto front."""
    pairs = list(combinations(objectives[:4], 2))
    columns = 3 if len(pairs) > 1 else 1
    figure, grid = style.panels(
        "The Pareto front: the designs that no other beats in every objective.",
        len(pairs),
        columns,
        height=2.3 if columns == 1 else 2.0,
    )
    rows, note = thinned(np.flatnonzero(allowed))
    front = np.array(run.pareto_rows)
    for axes, (y, x) in zip(grid, pairs, strict=True):
        points(axes, x.values[rows], y.values[rows], color=style.FAINT, label="Trial")
        axes.plot(
            x.values[front],
            y.values[front],
            "o-" if len(objectives) == 2 else "o",
            drawstyle="steps-pre",
            color=style.BLUE,
            linewidth=0.8,
            markersize=3,
            label="Pareto front",
        )
        axes.plot(x.values[front[0]], y.values[front[0]], **style.STAR, label="Reported")
        set_axis(axes, "x", x.at(allowed), 2.6 if columns == 1 else 1.7)
        set_axis(axes, "y", y.at(allowed), 1.6)
    style.legend_above(figure, grid[0])
    style.footnote(figure, note)
    return figure


def _losses(comparison: pv.Comparison) -> tuple[float, dict[str, pv.Floats]]:
    """The objective's sign, and each history as a loss that is infinite until a design is found."""
    sign = float(next(iter(comparison.runs.values()))[0].goals.signs[0])
    histories = comparison.histories.items()
    return sign, {name: np.nan_to_num(sign * history, nan=np.inf) for name, history in histories}


def _evaluations(comparison: pv.Comparison) -> Any:
    return np.unique(np.linspace(0, comparison.record["budget"] - 1, _MOST_STEPS).astype(int))


def _target(axes: Axes, comparison: pv.Comparison) -> None:
    axes.axhline(comparison.threshold, color=style.GREY, lw=0.7, ls=":", label="Target", zorder=1)


def convergence(comparison: pv.Comparison, result: Variable) -> Figure:
    """The best value so far, and the fraction of runs that have reached the target."""
    figure, (left, right) = style.panels(
        f"(a) The best {result.words} so far: the median of {comparison.record['repeats']} runs, "
        "with a band between the quartiles. (b) The share of runs that have reached the target.",
        2,
        height=2.6,
    )
    (sign, losses), steps = _losses(comparison), _evaluations(comparison)
    shown = [sign * comparison.threshold, sign * comparison.optimum]
    for index, (name, loss) in enumerate(losses.items()):
        appearance = style.line_style(index)
        with np.errstate(invalid="ignore"):  # between two runs that have found nothing yet
            bands = np.quantile(loss[:, steps], [0.25, 0.5, 0.75], axis=0)
        bands[np.isinf(bands)] = np.nan
        low, median, high = sign * bands
        left.fill_between(steps + 1, low, high, color=appearance["color"], alpha=0.14, linewidth=0)
        left.plot(steps + 1, median, label=text(name, 24), **appearance)
        share = (loss[:, steps] <= sign * comparison.threshold).mean(axis=0)
        right.plot(steps + 1, 100 * share, drawstyle="steps-post", **appearance)
        shown += [
            bands[1, len(steps) // 20],
            *bands[:, -1],
        ]  # the first guesses are so poor that they would set the scale
    _target(left, comparison)
    low, high = np.sort(sign * np.array([np.nanmin(shown), np.nanmax(shown)]))
    margin = 0.06 * ((high - low) or abs(high) or 1)
    set_axis(left, "y", result, 2.2)
    left.set(ylim=(low - margin, high + margin), ylabel=text(f"Best {result.label}", 34, 3))
    right.set(ylim=(-3, 103), ylabel="Runs on target (%)")
    for axes in (left, right):
        _count_axis(axes, "Evaluations", comparison.record["budget"])
    style.legend_above(figure, left)
    return figure


def boxes(comparison: pv.Comparison, result: Variable) -> Figure:
    """Each optimiser's final values."""
    finals = [history[np.isfinite(history[:, -1]), -1] for history in comparison.histories.values()]
    width = style.SINGLE if len(finals) <= 8 else style.DOUBLE
    figure, axes = style.single(
        f"The final {result.words} of each run. A box spans the quartiles, with the median; "
        "the dotted line is the target.",
        width,
        2.7,
    )
    for index, values in enumerate(finals):
        colour = style.line_style(index)["color"]
        axes.boxplot(
            values,
            positions=[index],
            widths=0.62,
            patch_artist=True,
            showfliers=False,
            boxprops={"facecolor": (colour, 0.25), "edgecolor": colour},
            medianprops={"color": "black"},
            whiskerprops={"color": colour},
            capprops={"color": colour},
            manage_ticks=False,
        )
        jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(values))
        axes.scatter(index + jitter, values, 6, colour, linewidths=0, zorder=3)
    _target(axes, comparison)
    set_axis(
        axes, "x", Variable("Optimiser", "", None, choices=tuple(comparison.runs)), width - 0.6
    )
    set_axis(axes, "y", result)
    axes.set_ylabel(text(f"Final {result.label}", 34, 3))
    empty = sum(map(len, comparison.runs.values())) - sum(map(len, finals))
    style.footnote(figure, f"{empty} runs found no usable design." * bool(empty))
    return figure

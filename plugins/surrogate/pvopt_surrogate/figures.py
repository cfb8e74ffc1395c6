"""The plots of a model's folder."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pvopt_surrogate.explanation import Explanation
    from pvopt_surrogate.model import Model

_MOST_INPUTS = 15
_MOST_POINTS = 5000


def model_figures(path: Path) -> dict[str, "Figure"]:
    """Parity, learning curve (of a network), importance and SHAP; nothing for any other path."""
    if not (Path(path) / "model.json").is_file() or not (Path(path) / "rows.npz").is_file():
        return {}
    from pvopt_core.toolkit import supports
    from pvopt_surrogate import explain, load_model

    model = load_model(path)
    explanation = explain(model)
    figures = {"parity": _parity(model)}
    regressor: Any = model.surrogate
    if supports(regressor, "learning_curve"):
        figures["learning-curve"] = _learning_curve(regressor.learning_curve())
    return figures | {"importance": _importance(explanation), "shap": _beeswarm(explanation)}


def _plain(text: str) -> str:
    return text.replace("$", r"\$")


def _panels(count: int, height: float, caption: str, **shared: Any) -> tuple["Figure", list[Any]]:
    from matplotlib.figure import Figure

    across = min(count, 2)
    down = math.ceil(count / across)
    width = 7.0 if across > 1 or shared else 3.4
    figure = Figure(figsize=(width, height * down), layout="constrained")
    figure.set_label(caption)
    panels = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _parity(model: "Model") -> "Figure":
    card, rows = model.card, model.rows
    caption = f"Predictions of {card.model} for rows that it was not trained on."
    figure, panels = _panels(len(card.outputs), 2.9, caption)
    some = slice(None, None, math.ceil(len(rows.test_designs) / _MOST_POINTS))
    true, predicted = rows.test_results[some], model.evaluate(rows.test_designs[some])
    for axes, output, x, y in zip(panels, card.outputs, true.T, predicted.T, strict=True):
        scores, label = card.test[output.name], _plain(output.label)
        axes.axline((x.mean(), x.mean()), slope=1, color="0.6", linewidth=0.8, zorder=1)
        axes.scatter(x, y, s=7, alpha=0.7, linewidths=0, zorder=2)
        note = ("" if scores.r2 is None else f"R² = {scores.r2:.4f}\n") + f"MAE = {scores.mae:.3g}"
        axes.text(0.04, 0.96, note, transform=axes.transAxes, va="top")
        axes.set(xlabel=f"{label}, in the table", ylabel=f"{label}, predicted")
    return figure


def _learning_curve(history: Any) -> "Figure":
    figure, (axes,) = _panels(1, 2.6, "Loss on the training rows, and on those kept to validate.")
    axes.plot(history[:, 0], history[:, 1], label="Training")
    axes.plot(history[:, 0], history[:, 2], label="Validation")
    axes.set(xlabel="Epoch", ylabel="Mean squared error (standardised)", yscale="log")
    axes.legend()
    return figure


def _ranked_panels(explanation: "Explanation", caption: str) -> tuple["Figure", list[Any], Any]:
    """A panel for each output, and the inputs on its axis: the most important at the top."""
    means = abs(explanation.values).mean(axis=0)
    shares = means / means.sum(axis=0).clip(min=1e-300)
    order = shares.sum(axis=1).argsort()[-_MOST_INPUTS:]
    height = 0.8 + 0.24 * len(order)
    figure, panels = _panels(len(explanation.outputs), height, caption, sharey=True)
    for axes in panels:
        axes.locator_params(axis="x", nbins=5)
    panels[0].set_yticks(
        range(len(order)), [_plain(explanation.inputs[index].name) for index in order]
    )
    return figure, panels, order


def _importance(explanation: "Explanation") -> "Figure":
    figure, panels, order = _ranked_panels(explanation, "How far each input moves a prediction.")
    for axes, output, values in zip(panels, explanation.outputs, explanation.values.T, strict=True):
        axes.barh(range(len(order)), abs(values[order]).mean(axis=1))
        axes.set_xlabel(f"Mean |SHAP| of {_plain(output.label)}")
    return figure


def _beeswarm(explanation: "Explanation") -> "Figure":
    import numpy as np
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    caption = "SHAP values: a dot for each design. Categories are grey."
    figure, panels, order = _ranked_panels(explanation, caption)
    palette = ScalarMappable(Normalize(0, 1))
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(explanation.designs))
    for level, place in enumerate(order):
        variable, colours = explanation.inputs[place], "0.5"
        if variable.varies and not variable.categories:
            low, high = variable.scaled(np.array([variable.min, variable.max]))
            share = (variable.scaled(explanation.designs[:, place]) - low) / (high - low)
            colours = palette.to_rgba(share)  # type: ignore[assignment]
        for axes, values in zip(panels, explanation.values[:, place].T, strict=True):
            axes.scatter(values, level + jitter, s=5, color=colours, linewidths=0)
    for axes, output in zip(panels, explanation.outputs, strict=True):
        axes.axvline(0, color="0.6", linewidth=0.8, zorder=0)
        axes.set_xlabel(f"SHAP value of {_plain(output.label)}")
    bar = figure.colorbar(palette, ax=panels, aspect=30, label="Value of the input")
    bar.set_ticks([0, 1], labels=["low", "high"])
    return figure

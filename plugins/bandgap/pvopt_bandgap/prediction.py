"""Predict gaps with the first model whose domain holds each formula."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pvopt_core as pv
from pvopt_bandgap.chemistry.perovskites import site_assignments
from pvopt_bandgap.models.predictor import Predictor, load_predictor
from pvopt_bandgap.models.recipes import OWN_MODELS
from pvopt_bandgap.tables import read_formulas

Model = str | Path | Predictor

_CHUNK = 2048
_NUMBERS = ["band_gap", "low", "high"]
_COLUMNS = ["formula", "sites", *_NUMBERS, "model", "kind", "note"]


def predict(
    formulas: str | Iterable[str] = (),
    model: Model = "default",
    *,
    table: Any = None,
    formula_column: str | None = None,
) -> pd.DataFrame:
    """The `band_gap` of each formula and its 90 % interval from `low` to `high` [eV].

    Give `formulas`, or a `table` (a file or DataFrame) whose other columns pass through. `model`
    is `default`, `oxide`, `general`, a folder or a `Predictor`. Each row names its `model` and its
    `kind` of gap. Outside every domain there is no number, and the `note` says why. Ambiguous
    `sites` give a row for each assignment; the index is the formula's position in the input.
    """
    typed = [formulas] if isinstance(formulas, str) else list(formulas)
    others: pv.Columns = {}
    if isinstance(formulas, pd.DataFrame) or (typed and table is not None):
        raise pv.PvoptError("give either a list of formulas, or a table as `table` (--table).")
    if table is not None:
        typed, others = read_formulas(table, formula_column)
    for position, formula in enumerate(typed):
        if not isinstance(formula, str):
            raise pv.PvoptError(f"formula {position + 1} is {formula!r}, but should be text.")
    predictors = _predictors(model)
    starts = range(0, max(len(typed), 1), _CHUNK)
    result = pd.concat(_predict(typed[at : at + _CHUNK], at, predictors) for at in starts)
    for name, column in others.items():
        result[f"given_{name}" if name.lower() in _COLUMNS else name] = column[result.index]
    return result


def _predictors(model: Model) -> list[Predictor]:
    if isinstance(model, Predictor):
        return [model]
    is_default = isinstance(model, str) and model.lower() == "default"
    return [load_predictor(name) for name in (OWN_MODELS if is_default else [model])]


def _predict(formulas: list[str], offset: int, predictors: list[Predictor]) -> pd.DataFrame:
    rows = [
        (position, formula, *row)
        for position, formula in enumerate(formulas, offset)
        for row in _route(formula, predictors)
    ]
    frame = pd.DataFrame(rows, columns=["position", "formula", "sites", "model", "kind", "note"])
    numbers = np.full((len(frame), len(_NUMBERS)), np.nan)
    for predictor in predictors:
        if (own := np.flatnonzero(frame["model"] == predictor.name)).size:
            inputs = [rows[row][2] or rows[row][1] for row in own]
            numbers[own] = np.column_stack(predictor.estimate(inputs)).round(3)
    frame[_NUMBERS] = numbers
    frame.loc[frame["band_gap"] == 0, "note"] = "predicted to be a metal"
    return frame.set_index("position").rename_axis(None)[_COLUMNS]


def _route(formula: str, predictors: list[Predictor]) -> list[tuple[str, str, str, str]]:
    """The sites, model, kind of gap and note of each row that a formula gets."""
    for predictor in predictors:
        manifest = predictor.manifest
        if why_outside := manifest.domain.why_outside(formula):
            continue
        if not manifest.recipe.by_site:
            return [("", predictor.name, manifest.kind, "")]
        assignments = site_assignments(formula)
        note = "the sites are ambiguous" if len(assignments) > 1 else ""
        return [
            (str(assignment), predictor.name, manifest.kind, note) for assignment in assignments
        ]
    return [("", "", "", f"outside the {predictors[-1].name} model: {why_outside}")]

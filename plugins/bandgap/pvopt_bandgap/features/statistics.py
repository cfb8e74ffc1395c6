"""The paper's features: statistics of element properties over a formula, as CBFV defines them."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, PrivateAttr

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import SYMBOLS, properties
from pvopt_bandgap.chemistry.formulas import blocks, composition
from pvopt_core.caching import cached_jit

STATISTICS = ("avg", "dev", "range", "max", "min", "mode")
_ROUNDING = 1e-9


class ElementStatistics(pv.Backend):
    """Six statistics of each property in some element tables."""

    prune: bool = Field(
        True,
        description="Drop features that on the training rows are missing, constant, or perfectly "
        "correlated with an earlier one.",
    )

    tables: ClassVar[tuple[str, ...]]
    _kept: Any = PrivateAttr(None)

    def fit(self, formulas: Sequence[str]) -> Self:
        """Choose the features from these rows."""
        self._kept = None
        if self.prune:
            used = _elements_in(formulas)
            missing = [properties(table).missing[used] for table in self.tables]
            holes = np.hstack([item[~item.all(axis=1)].any(axis=0) for item in missing])
            self._kept = _informative(self.transform(formulas), ~np.tile(holes, len(STATISTICS)))
        return self

    def select(self, names: Sequence[str]) -> None:
        """Take on the features that an earlier `fit` chose."""
        column = {name: index for index, name in enumerate(_all_names(self.tables))}
        self._kept = np.array([column[name] for name in names], int)

    def feature_names(self) -> list[str]:
        """Such as `avg_Electronegativity (magpie)`."""
        names = _all_names(self.tables)
        return [names[column] for column in self._columns()]

    def transform(self, formulas: Sequence[str]) -> pv.Floats:
        """Shape (formulas, features)."""
        values = np.hstack([properties(table).values for table in self.tables])
        columns = self._columns()
        features = np.empty((len(formulas), len(columns)))
        for rows, elements, fractions in blocks(formulas, 4096):
            _statistics(values, elements, fractions, columns, rows, features)
            for element in np.unique(elements):
                _warn_if_absent(self.tables, element)
        return features

    def _columns(self) -> np.ndarray:
        return np.arange(len(_all_names(self.tables))) if self._kept is None else self._kept


class Jarvis(ElementStatistics):
    """Statistics of JARVIS's element properties."""

    tables = ("jarvis",)


class Magpie(ElementStatistics):
    """Statistics of Magpie's element properties."""

    tables = ("magpie",)


class Oliynyk(ElementStatistics):
    """Statistics of Oliynyk's element properties."""

    tables = ("oliynyk",)


class Union(ElementStatistics):
    """Statistics of all three tables."""

    tables = ("jarvis", "magpie", "oliynyk")


@cache
def _all_names(tables: tuple[str, ...]) -> list[str]:
    return [
        f"{statistic}_{name} ({table})"
        for statistic in STATISTICS
        for table in tables
        for name in properties(table).names
    ]


def _elements_in(formulas: Sequence[str]) -> list[int]:
    return sorted({element for formula in formulas for element in composition(formula).elements})


@cache
def _warn_if_absent(tables: tuple[str, ...], element: int) -> None:
    for table in tables:
        if properties(table).missing[element].all():
            message = "The %s table lacks %s, so the median over the elements stands in for it."
            logging.getLogger("pvopt").warning(message, table, SYMBOLS[element])


def _informative(features: pv.Floats, complete: np.ndarray) -> np.ndarray:
    """The complete columns that vary, and that no earlier one predicts exactly."""
    varies = np.ptp(features, axis=0) > _ROUNDING * np.maximum(np.abs(features).max(axis=0), 1)
    columns = np.flatnonzero(complete & varies)
    if not columns.size:
        raise pv.PvoptError("no feature varies: the formulas all have one composition.")
    correlation = np.atleast_2d(np.corrcoef(features[:, columns], rowvar=False))
    return columns[~np.triu(np.abs(correlation) > 1 - _ROUNDING, 1).any(axis=0)]


@cached_jit(nogil=True)
def _statistics(
    values: Any, elements: Any, fractions: Any, columns: Any, rows: Any, features: Any
) -> None:
    """Fill `rows` of `features`. The mode is the lowest value among the most abundant elements."""
    count = values.shape[1]
    every = np.empty(6 * count)
    table = every.reshape(6, count)
    mean, deviation, span = table[0], table[1], table[2]
    highest, lowest, mode = table[3], table[4], table[5]
    for formula in range(len(rows)):
        mean[:], deviation[:], highest[:], lowest[:], mode[:] = 0.0, 0.0, -np.inf, np.inf, np.inf
        most = fractions[formula].max()
        for slot in range(elements.shape[1]):
            value, fraction = values[elements[formula, slot]], fractions[formula, slot]
            for i in range(count):
                mean[i] += fraction * value[i]
                highest[i], lowest[i] = max(highest[i], value[i]), min(lowest[i], value[i])
            if fraction > most * (1 - 1e-5):
                for i in range(count):
                    mode[i] = min(mode[i], value[i])
        for slot in range(elements.shape[1]):
            value, fraction = values[elements[formula, slot]], fractions[formula, slot]
            for i in range(count):
                deviation[i] += fraction * abs(value[i] - mean[i])
        for i in range(count):
            span[i] = highest[i] - lowest[i]
        row = features[rows[formula]]
        for i in range(len(columns)):
            row[i] = every[columns[i]]

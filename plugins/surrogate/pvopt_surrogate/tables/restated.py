"""Find the columns that were worked out from a table's results, whatever their names."""

from collections.abc import Mapping

import numpy as np

import pvopt_core as pv

_MOST_ROWS = 2000
_EXACT = 0.999
_DEPENDENT = 0.5


def restated(candidates: Mapping[str, np.ndarray], results: pv.Floats) -> list[str]:
    """The candidates that follow from the `results` (rows, figures), and were not freely chosen.

    A true input can follow from the results too, as the light's intensity does from Jsc. But
    it does not follow from the other inputs, and a restated result does.
    """
    numbers = {
        name: candidate for name, candidate in candidates.items() if candidate.dtype.kind == "f"
    }
    rows = np.flatnonzero(np.isfinite(np.column_stack([results, *numbers.values()])).all(axis=1))
    rows = rows[:: max(1, len(rows) // _MOST_ROWS)]
    varying = {
        name: candidate[rows]
        for name, candidate in candidates.items()
        if len(set(candidate[rows])) > 1
    }
    if len(varying) < 2 or not results.size:
        return []
    results = results[rows]
    suspects = [
        column for column in varying if column in numbers and _follows(varying[column], results)
    ]
    free = [name for name in varying if name not in suspects] or [suspects.pop(0)]
    found = []
    for name in suspects:
        terms = np.column_stack([_terms(varying[name]) for name in free])
        if (
            _is_copy(varying[name], results)
            or _explained(_ranks(varying[name]), terms) > _DEPENDENT
        ):
            found.append(name)
        else:
            free.append(name)
    return found


def _follows(column: pv.Floats, results: pv.Floats) -> bool:
    """Whether a column is a sum or a product of results, or rises or falls with one alone."""
    fits = [
        (column, results),
        *((_ranks(column), _ranks(each_column)) for each_column in results.T),
    ]
    if (nonzero := (column != 0) & results.all(axis=1)).any():
        fits.append((np.log(abs(column[nonzero])), np.log(abs(results[nonzero]))))
    return _is_copy(column, results) or any(_explained(*fit) > _EXACT for fit in fits)


def _is_copy(column: pv.Floats, results: pv.Floats) -> bool:
    """Whether a column is one of the results, perhaps with fewer decimals."""
    # A switch of 0 and 1 could equal a rounded Voc by chance.
    decimals = (0, 1, 2, 3, 12) if len(np.unique(column)) > 3 else (12,)
    copies = (column.round(count) for column in results.T for count in decimals)
    return any(np.allclose(column, copy, rtol=1e-3, atol=0) for copy in copies)


def _ranks(values: np.ndarray) -> pv.Floats:
    """From 0 to 1; equal values share a rank."""
    return np.searchsorted(np.sort(values), values) / len(values)


def _terms(values: np.ndarray) -> pv.Floats:
    if values.dtype.kind == "f":
        return np.column_stack([_ranks(values) ** power for power in (1, 2, 3)])
    return np.asarray(values[:, None] == np.unique(values)[:200], float)


def _explained(values: pv.Floats, terms: pv.Floats) -> float:
    """The adjusted R² of a linear fit; zero if there are too few rows to tell."""
    terms = np.column_stack([terms, np.ones(len(values))])
    weights, _, rank, _ = np.linalg.lstsq(terms, values)
    if len(values) < rank + 5 or not np.ptp(values):
        return 0.0
    residual = ((values - terms @ weights) ** 2).sum() / (len(values) - rank)
    return float(1 - residual / values.var(ddof=1))

"""Tables of designs and their figures: a sweep, a sample, or one that a user brings."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_core.analysis import Analysis
from pvopt_report.outputs import output_units, shown_outputs
from pvopt_report.variables import Namer, Variable
from pvopt_report.wording import figure_unit

Curves = list[tuple[Analysis, pv.Table]]
"""The analyses whose curves a sweep kept, each with its table."""

log = logging.getLogger("pvopt")

_NOTHING = Variable("", "", np.empty(0))
_NOT_INPUTS = re.compile(
    r"(?i)error|warning|feasible|trial|design|(given|simulated)_.*"
    r"|(column|unnamed:) \d+"
)
_OTHER_NAMES = {"eta": "pce", "efficiency": "pce", "fillfactor": "ff"}
_BRACKETS = re.compile(r"[()\[\]（）]")


def split_heading(heading: str) -> tuple[str, str]:
    """A heading such as "V_oc (mV)" as pvopt's name for the column, and the unit that it states."""
    name, unit, *_ = (part.strip() for part in [*_BRACKETS.split(heading), ""])
    bare = re.sub(r"[\s_]", "", name.lower())
    bare = _OTHER_NAMES.get(bare, bare)
    return bare if bare in pv.FIGURES else name.lower(), unit


@dataclass(frozen=True)
class Sheet:
    """What varied, and the figures that it gave. Failed designs have NaN."""

    inputs: dict[str, Variable]
    outputs: dict[str, Variable]
    """Those that are shown."""
    results: dict[str, Variable]
    """All of them."""
    main_output: Variable
    """What makes a design the best: PCE, or else the first figure that the table has."""
    curves: Curves
    table: pv.Table
    sampled: bool
    requested: bool
    """Whether the user chose the `outputs`."""

    @cached_property
    def allowed(self) -> Any:
        """The rows that are possible and, if the table is a run's trials, meet the constraints."""
        if "feasible" not in self.table.columns:
            return ~self.impossible
        feasible = np.char.lower(self.table.text("feasible").astype(str)) != "false"
        return feasible & ~self.impossible

    @cached_property
    def impossible(self) -> Any:
        """The rows that exceed the detailed-balance limit."""
        if "warning" not in self.table.columns:
            return np.zeros(len(self.table), bool)
        return self.table.text("warning") != ""

    @cached_property
    def best(self) -> int:
        """The allowed row with the highest `main_output`."""
        score = np.where(self.allowed, self.main_output.values, np.nan)
        if np.isnan(score).all():
            raise pv.PvoptError(
                f"{self.table.name}: every design failed, is impossible or breaks a constraint."
            )
        return int(np.nanargmax(score))

    @cached_property
    def is_grid(self) -> bool:
        """Whether the rows are every combination of the inputs' values, once each."""
        columns = [variable.values for variable in self.inputs.values()]
        if self.sampled or not columns or np.isnan(columns).any():
            return False
        count = math.prod(len(variable.levels) for variable in self.inputs.values())
        return count == len(self.table) == np.unique(columns, axis=1).shape[1]

    def through_best(self, *free: str) -> tuple[Any, list[str]]:
        """The rows that differ from the best design in `free` alone, and what they share."""
        rows, held = np.ones(len(self.table), bool), []
        for name, variable in self.inputs.items():
            if name not in free:
                rows &= variable.values == variable.values[self.best]
                held.append(variable.setting(variable.values[self.best]))
        return np.flatnonzero(rows), held


def companions(path: Path, record: dict[str, Any] | None) -> Curves:
    """The tables of curves that a sweep wrote beside its own."""
    found = []
    for name, options in (record["analyses"] if record and "vary" in record else {}).items():
        if (file := pv.toolkit.curves_path(path, name)).exists():
            try:
                found.append((pv.create("analysis", name, options), pv.read_table(file)))
            except pv.PvoptError as error:
                log.warning("The curves of %s are not drawn: %s", name, error)
    return found


def _output_headings(table: pv.Table, record: Any, requested: Sequence[str]) -> dict[str, str]:
    """The heading of each output, by name: the figures, and then any others."""
    headings = {split_heading(heading)[0]: heading for heading in reversed(table.columns)}
    names = [*pv.FIGURES, *output_units(record)]
    if not record:
        if {"ff", "error"} <= set(table.columns):  # between these, pvopt writes only outputs
            names += table.columns[table.columns.index("ff") + 1 : table.columns.index("error")]
        names += requested
    found = {name: headings[name.lower()] for name in names if name.lower() in headings}
    return {
        name: heading
        for name, heading in found.items()
        if name in pv.FIGURES or (table.is_numeric(heading) and name != "feasible")
    }


def _in_usual_units(numbers: pv.Columns, headings: dict[str, str]) -> pv.Columns:
    """The figures whose headings state no unit, converted from the unit that their size shows."""
    figures = {
        name: values * pv.toolkit.unstated_factor(name, values)
        for name, values in numbers.items()
        if name in pv.FIGURES and not split_heading(headings[name])[1]
    }
    if pv.toolkit.is_pce_a_fraction(figures):
        figures["pce"] = 100 * figures["pce"]
    return figures


def _pce_unit(powers: pv.Floats) -> str:
    return "% of each design's own light" if len(powers) > 1 else figure_unit("pce", powers[0])


def read_sheet(
    table: pv.Table, curves: Curves, record: Any, namer: Namer, requested: Sequence[str] = ()
) -> Sheet | None:
    """The table as designs and outputs; None if it has none of the four figures."""
    headings, results = _output_headings(table, record, requested), {}
    if not headings.keys() & set(pv.FIGURES):
        return None
    numbers = {name: table.numbers(heading) for name, heading in headings.items()}
    if not record:
        numbers |= _in_usual_units(numbers, headings)
    for name, heading in headings.items():
        variable = namer.output(name, numbers[name])
        results[name] = replace(variable, unit=split_heading(heading)[1] or variable.unit)
    present_figures = [name for name in pv.FIGURES if name in results and len(results[name].levels)]
    if not present_figures:
        raise pv.PvoptError(f"{table.name}: no row has figures, so there is nothing to draw.")
    if "pce" in results and len(powers := results.get("incident_power", _NOTHING).levels):
        results["pce"] = replace(results["pce"], unit=_pce_unit(powers))
    known = {name: result.values for name, result in results.items()}
    outputs = {name: results[name] for name in shown_outputs(known, requested, table.name)}
    recorded = pv.toolkit.design_columns(record) if record else []
    inputs = {}
    for heading in recorded or table.columns:
        is_result = heading in headings.values() or split_heading(heading)[0] in pv.FIGURES
        if is_result or _NOT_INPUTS.fullmatch(heading):
            continue
        values = (table.numbers if table.is_numeric(heading) else table.text)(heading)
        variable = namer.variable(heading, values)
        is_a_label = not recorded and len(variable.choices) > 60
        if len(variable.levels) > 1 and not is_a_label:
            inputs[heading] = variable
    sampled = (record or {}).get("method") in ("lhs", "sobol")
    return Sheet(
        inputs,
        outputs,
        results,
        results[present_figures[0]],
        curves,
        table,
        sampled,
        bool(requested),
    )

"""Tables of designs and their figures: a sweep, a sample, or one that a user brings."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_report.variables import Namer, Variable
from pvopt_report.wording import figure_unit

CURVE_SUFFIXES = ("jv", "qe")
_NOT_INPUTS = re.compile(
    r"(?i)error|warning|incident_power|feasible|trial|design|(given|simulated)_.*"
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
    curves: dict[str, pv.Table]
    """Each design's J-V and QE curves, if they were kept."""
    table: pv.Table
    sampled: bool

    @property
    def lead(self) -> Variable:
        """PCE, or else the first figure that the table has."""
        return next(iter(self.outputs.values()))

    @cached_property
    def allowed(self) -> Any:
        """The rows that are possible and, if the table is a run's trials, meet the constraints."""
        if "feasible" not in self.table.columns:
            return ~self.impossible
        feasible = np.char.lower(self.table.text("feasible").astype(str)) != "false"
        return feasible & ~self.impossible

    @cached_property
    def impossible(self) -> Any:
        """The rows that beat detailed balance."""
        if "warning" not in self.table.columns:
            return np.zeros(len(self.table), bool)
        return self.table.text("warning") != ""

    @cached_property
    def best(self) -> int:
        """The allowed row with the highest `lead`."""
        score = np.where(self.allowed, self.lead.values, np.nan)
        if np.isnan(score).all():
            raise pv.PvoptError(
                f"{self.table.name}: every design failed, is impossible or breaks a constraint."
            )
        return int(np.nanargmax(score))

    @cached_property
    def is_grid(self) -> bool:
        """Whether the rows are every combination of the inputs' values, once each."""
        columns = [it.values for it in self.inputs.values()]
        if self.sampled or not columns or np.isnan(columns).any():
            return False
        count = math.prod(len(it.levels) for it in self.inputs.values())
        return count == len(self.table) == np.unique(columns, axis=1).shape[1]

    def through_best(self, *free: str) -> tuple[Any, list[str]]:
        """The rows that differ from the best design in `free` alone, and what they share."""
        rows, held = np.ones(len(self.table), bool), []
        for name, it in self.inputs.items():
            if name not in free:
                rows &= it.values == it.values[self.best]
                held.append(it.setting(it.values[self.best]))
        return np.flatnonzero(rows), held


def companions(path: Path, record: dict[str, Any] | None) -> dict[str, pv.Table]:
    """The tables of curves that a sweep wrote beside its own."""
    kept = {"jv": record.get("jv"), "qe": record.get("wavelengths")} if record else {}
    paths = {name: path.with_stem(f"{path.stem}_{name}") for name in CURVE_SUFFIXES}
    return {name: pv.read_table(it) for name, it in paths.items() if kept.get(name) and it.exists()}


def read_sheet(
    table: pv.Table, curves: dict[str, pv.Table], record: dict[str, Any] | None, namer: Namer
) -> Sheet | None:
    """The table as designs and figures; None if it has none of the four figures."""
    headings = {split_heading(heading)[0]: heading for heading in reversed(table.columns)}
    outputs = {}
    for name in (name for name in pv.FIGURES if name in headings):
        variable = namer.variable(name, table.numbers(headings[name]))
        if np.isfinite(variable.values).any():
            outputs[name] = replace(
                variable, unit=split_heading(headings[name])[1] or variable.unit
            )
    if "pce" in outputs and "incident_power" in table.columns:
        power = namer.variable("incident_power", table.numbers("incident_power"))
        if len(power.levels) > 1:
            outputs["pce"] = replace(outputs["pce"], unit="% of each design's own light")
        elif len(power.levels):
            outputs["pce"] = replace(outputs["pce"], unit=figure_unit("pce", power.levels[0]))
    if not outputs:
        if headings.keys() & set(pv.FIGURES):
            raise pv.PvoptError(f"{table.name}: no row has figures, so there is nothing to draw.")
        return None
    recorded = pv.toolkit.design_columns(record) if record else []
    inputs = {}
    for heading in recorded or table.columns:
        if split_heading(heading)[0] in pv.FIGURES or _NOT_INPUTS.fullmatch(heading):
            continue
        values = (table.numbers if table.is_numeric(heading) else table.text)(heading)
        variable = namer.variable(heading, values)
        is_a_label = not recorded and len(variable.choices) > 60
        if len(variable.levels) > 1 and not is_a_label:
            inputs[heading] = variable
    return Sheet(inputs, outputs, curves, table, (record or {}).get("method") in ("lhs", "sobol"))

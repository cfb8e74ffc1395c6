"""Simulate the rows of a user's table."""

import hashlib
import logging
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.paths import Parameter, Paths
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.headers import is_rescaled
from pvopt_core.registry import create
from pvopt_core.results import RESULT_COLUMNS
from pvopt_core.study.batches.streaming import Plan, Tables, check_count, run_plan
from pvopt_core.study.batches.table_file import TableFile
from pvopt_core.study.loading.changes import structure_location
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.loading.files import read_table
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation.bench import Bench, SimulatorLike
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.outputs import declared_outputs
from pvopt_core.study.simulation.workers import Jobs, Progress

if TYPE_CHECKING:
    import pandas as pd

    from pvopt_core.files.tables import Table

log = logging.getLogger("pvopt")


def _task(names: list[str], bench: Bench, columns: Columns, rows: slice) -> Tables:
    return {"": columns | bench.run({name: columns[name] for name in names}).columns()}


def _without_brackets(header: str) -> str:
    return re.sub(r"\s*[(\[].*", "", header)


def _numbers(table: "Table", column: str, name: str, parameter: Parameter) -> Floats:
    """A parameter's column, in the parameter's unit."""
    if (parameter.reciprocal or parameter.scale != 1) and name != column:
        raise PvoptError(f'{table.name}: "{name}" takes bare numbers, in its file\'s own unit.')
    return table.numbers(column, parameter.unit, is_name=name == column)


def simulate_designs(
    device: DeviceLike,
    designs: Any,
    *,
    simulator: SimulatorLike = None,
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> "pd.DataFrame | TableFile | Any":
    """Simulate each row of a file, DataFrame, dict or `Table` whose columns are parameter paths.

    A header or a cell may carry a unit. An empty cell changes nothing, and other columns pass
    through. The result has each parameter in pvopt's unit, and gains the simulator's outputs,
    `error` and `warning`. It is a DataFrame or, with `out`, a `TableFile`.
    """
    device, table = load_device(device), read_table(designs).without_summaries()
    simulator = create("simulator", simulator)
    results = {*RESULT_COLUMNS, *map(str.lower, declared_outputs(simulator, device))}
    paths, columns, names, others = Paths(device), {}, [], []
    for column in table.columns:
        is_path = structure_location(device, column) or column in paths
        name = column if is_path else table.label(column)
        if name in names:
            raise PvoptError(f'{table.name}: two columns give "{name}".')
        if structure_location(device, column):
            columns[name] = np.where(table.text(column) == "-", "", table.text(column))
        elif name in paths:
            columns[name] = _numbers(table, column, name, paths[name])
        elif is_rescaled(column) and any(
            part in paths for part in re.split(r"[\s()\[\]]+", column)
        ):
            table.numbers(column, "")  # refuses a logarithm or a factor
        elif paths.resembles(name) or _without_brackets(column) in paths:
            with located(f'{table.name}: column "{column}"'):
                if _without_brackets(column) in paths:
                    raise PvoptError("its brackets hold no unit that is known.")
                paths[name]
        else:
            kept = f"given_{column}" if column.lower() in results else column
            while kept != column and (kept in table.columns or kept in columns):
                kept = f"given_{kept}"
            columns[kept] = table.cells(column)
            others.append(column if kept == column else f"{column} (as {kept})")
            continue
        names.append(name)
    if not names:
        raise PvoptError(
            f"{table.name}: no column is a parameter path, such as "
            f"{device.layers[0].name}.thickness. Its columns are: {', '.join(table.columns[:20])}."
        )
    if others:
        log.info("Passed through, not simulated: %s.", ", ".join(others))
    with located(table.name):
        check_count(len(table))
        bench = bench_for(simulator, device, names)
        for name in bench.named:
            bench.learn(name, [choice for choice in np.unique(columns[name]) if choice])
    digest = hashlib.sha256(table.frame.write_csv().encode()).hexdigest()
    record = make_record("designs", bench, columns=names, table_sha256=digest, device=device)

    def rows_of(rows: slice) -> Columns:
        return {name: column[rows] for name, column in columns.items()}

    plan = Plan(bench, record, len(table), rows_of, partial(_task, names))
    return run_plan(plan, out, jobs, resume, overwrite, progress)

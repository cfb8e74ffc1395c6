"""Simulate the rows of a user's table."""

import hashlib
import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Columns
from pvopt_core.device.paths import Paths
from pvopt_core.errors import PvoptError, located
from pvopt_core.results import FIGURES
from pvopt_core.study.batches.streaming import Plan, Tables, carry_out, check_count
from pvopt_core.study.batches.table_file import TableFile
from pvopt_core.study.loading.changes import structure_location, typed_number
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.loading.files import read_table
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation.bench import Bench, SimulatorLike, bench_for
from pvopt_core.study.simulation.workers import Jobs, Progress

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("pvopt")


def _task(names: list[str], bench: Bench, columns: Columns, rows: slice) -> Tables:
    return {"": columns | bench.run({name: columns[name] for name in names}).columns()}


def simulate_designs(
    device: DeviceLike,
    designs: Any,
    *,
    simulator: SimulatorLike = "drift",
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> "pd.DataFrame | TableFile | Any":
    """Simulate each row of a file, DataFrame or dict whose columns are parameter paths.

    An empty cell changes nothing, and other columns pass through. The result gains `pce`, `voc`,
    `jsc`, `ff` and `error`. It is a DataFrame or, with `out`, a `TableFile`.
    """
    device, table = load_device(device), read_table(designs)
    paths, columns, names, others = Paths(device), {}, [], []
    for column in table.columns:
        if structure_location(device, column):
            columns[column] = np.where(table.text(column) == "-", "", table.text(column))
        elif column in paths:
            columns[column] = table.numbers(column, partial(typed_number, paths[column]))
        elif paths.resembles(column):
            with located(f'{table.name}: column "{column}"'):
                paths[column]
        else:
            kept = f"given_{column}" if column.lower() in (*FIGURES, "error") else column
            while kept != column and (kept in table.columns or kept in columns):
                kept = f"given_{kept}"
            columns[kept] = table.cells(column)
            others.append(column if kept == column else f"{column} (as {kept})")
            continue
        names.append(column)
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
            bench.learn(name, [it for it in np.unique(columns[name]) if it])
    digest = hashlib.sha256(table.frame.write_csv().encode()).hexdigest()
    record = make_record("designs", bench, columns=names, table_sha256=digest, device=device)

    def rows_of(rows: slice) -> Columns:
        return {name: column[rows] for name, column in columns.items()}

    plan = Plan(bench, record, len(table), rows_of, partial(_task, names))
    return carry_out(plan, out, jobs, resume, overwrite, progress)

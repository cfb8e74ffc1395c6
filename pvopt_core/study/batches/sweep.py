"""Simulate every combination of some parameter values, materials or metals."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Columns, Floats, joined
from pvopt_core.device.paths import Paths
from pvopt_core.device.slips import refuse_slip_values
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError, located
from pvopt_core.registry import plugins
from pvopt_core.study.batches.streaming import (
    Plan,
    Tables,
    carry_out,
    check_count,
    figures_table,
)
from pvopt_core.study.batches.table_file import TableFile
from pvopt_core.study.loading.changes import structure_location, typed_numbers
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.problems.space import Range, split_range, typed_bounds
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation import analyses
from pvopt_core.study.simulation.bench import Bench, SimulatorLike, require
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.workers import Jobs, Progress

if TYPE_CHECKING:
    import pandas as pd


def _names(location: Any, given: list[str]) -> list[str]:
    """Materials or metals. A role such as `ETL`, or `all`, stands for the library's."""
    names = []
    for name in given:
        if location[0] == "layers" and len(location) == 2:
            group = [
                it.name
                for it in plugins().records("material")
                if name.lower() in (it.role.lower(), "all")
            ]
        else:
            group = [it.name for it in plugins().records("metal") if name.lower() == "all"]
        names += group or [name]
    return names


def _grid_values(device: Device, path: str, given: Any) -> np.ndarray:
    """The values of one axis, from a sequence, `"A,B,C"` or `"MIN:MAX:COUNT[:log]"`."""
    items = (
        [it.strip() for it in given.split(",")]
        if isinstance(given, str)
        else list(np.atleast_1d(given))
    )
    if location := structure_location(device, path):
        return np.array(_names(location, [str(item) for item in items]))
    parameter = Paths(device)[path]
    with located(f'vary "{path}"'):
        if isinstance(given, str) and ":" in given:
            span, count = split_range(given, counted=True)
            check_count(count)
            if count == 1:
                raise PvoptError(
                    f'"{given}" is one value: the third number is a count, not a step.'
                )
            spaced = Range.parse(typed_bounds(parameter, span)).values(np.linspace(0, 1, count))
            values = np.array([float(f"{value:.12g}") for value in spaced])
        else:
            values = np.array(typed_numbers(parameter, items))
        native = parameter.native(values)
        for value in native[~parameter.quantity.allows(native)][:1]:
            raise PvoptError(f"a value {parameter.quantity.complaint(value)}.")
        refuse_slip_values(device, parameter, native)
    return values


def _curves(
    bench: Bench, designs: Columns, first: int, rows: Any, method: str, axis: Floats
) -> Columns:
    """The curves of some designs, one row for each point."""
    chosen = {name: column[rows] for name, column in designs.items()}
    results = bench.run(chosen, method, axis)
    across, value = ("voltage", "current") if method == "currents" else ("wavelength", "qe")
    repeated = {"design": first + rows + 1} | chosen
    return {name: np.repeat(column, len(axis)) for name, column in repeated.items()} | {
        across: np.tile(axis, len(rows)),
        value: results.values.ravel(),
        "error": np.repeat(results.reasons(), len(axis)),
    }


def _with_curves(
    jv: bool,
    voltages: Floats | None,
    wavelengths: Floats | None,
    bench: Bench,
    designs: Columns,
    rows: slice,
) -> Tables:
    tables = figures_table(bench, designs, rows)
    curves = partial(_curves, bench, designs, rows.start)
    everyone = np.arange(rows.stop - rows.start)
    if voltages is not None:
        tables["_jv"] = curves(everyone, "currents", voltages)
    elif jv:  # each curve ends just past its own Voc
        steps = analyses.steps_past(np.nan_to_num(tables[""]["voc"]))
        parts = [
            curves(everyone[steps == n], "currents", analyses.default_voltages(n))
            for n in np.unique(steps)
        ]
        table = joined(parts)
        order = np.argsort(table["design"], kind="stable")
        tables["_jv"] = {name: column[order] for name, column in table.items()}
    if wavelengths is not None:
        tables["_qe"] = curves(everyone, "quantum_efficiency", wavelengths)
    return tables


def sweep(
    device: DeviceLike = None,
    vary: Mapping[str, Any] | None = None,
    *,
    jv: bool = False,
    qe: bool = False,
    voltages: Any = None,
    wavelengths: Any = None,
    simulator: SimulatorLike = None,
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> "pd.DataFrame | TableFile | Any":
    """Simulate a grid. `vary` gives each path a list, `"A,B,C"` or `"MIN:MAX:COUNT[:log]"`.

    The result is a DataFrame or, with `out`, a `TableFile`. `jv` and `qe` keep each design's
    curves: as `SweptCurves` or, with `out`, in tables whose names end in `_jv` and `_qe`.
    """
    device = load_device(device)
    if not vary:
        raise PvoptError("a sweep needs something to vary, such as RbGeI3.thickness=0.1:1:10.")
    grid = {path: _grid_values(device, path, given) for path, given in vary.items()}
    shape = [len(values) for values in grid.values()]
    check_count(math.prod(shape))
    bench = bench_for(simulator, device, list(grid))
    for name in bench.named:
        bench.learn(name, grid[name].tolist())
    jv, qe = jv or voltages is not None, qe or wavelengths is not None
    if jv:
        require(bench.simulator, "currents")
        voltages = None if voltages is None else analyses.curve_axis(voltages, "voltages")
    if qe:
        require(bench.simulator, "quantum_efficiency")
        if wavelengths is None:  # far enough for the narrowest gap at either end of any axis
            ends = [
                {name: it}
                for name, values in grid.items()
                for it in (values if name in bench.named else values[[0, -1]])
            ]
            unchanged = {name: "" if name in bench.named else np.nan for name in grid}
            wavelengths = max(
                (analyses.default_wavelengths(bench.design(unchanged | end)) for end in ends),
                key=len,
            )
        wavelengths = analyses.curve_axis(wavelengths, "wavelengths")

    def designs(rows: slice) -> Columns:
        indices = np.unravel_index(np.arange(rows.start, rows.stop), shape)
        return {
            name: values[index] for (name, values), index in zip(grid.items(), indices, strict=True)
        }

    axes = {"voltages": voltages, "wavelengths": wavelengths}
    settings = {name: None if axis is None else axis.tolist() for name, axis in axes.items()}
    listed = {name: values.tolist() for name, values in grid.items()}
    record = make_record("sweep", bench, vary=listed, jv=jv, **settings, device=device)
    suffixes = ("", *["_jv"] * jv, *["_qe"] * qe)
    task = partial(_with_curves, jv, voltages, wavelengths)
    plan = Plan(bench, record, math.prod(shape), designs, task, suffixes)
    return carry_out(plan, out, jobs, resume, overwrite, progress)

"""Simulate every combination of some parameter values, materials or metals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.analysis import Analysis
from pvopt_core.arrays import Columns
from pvopt_core.device.paths import Paths
from pvopt_core.device.stack import Device
from pvopt_core.device.typos import refuse_typo_values
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.table_records import curves_suffix
from pvopt_core.registry import plugins, require
from pvopt_core.study.analyses.choice import AnalysisLike, chosen_analyses
from pvopt_core.study.analyses.running import long_table, run_analysis
from pvopt_core.study.batches.streaming import (
    Plan,
    Tables,
    check_count,
    run_plan,
)
from pvopt_core.study.batches.table_file import TableFile
from pvopt_core.study.loading.changes import structure_location, typed_numbers
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.problems.space import Range, split_range, typed_bounds
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation.bench import Bench, SimulatorLike
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.outputs import RESERVED_NAMES
from pvopt_core.study.simulation.workers import Jobs, Progress

if TYPE_CHECKING:
    import pandas as pd


def _names(location: Any, given: list[str]) -> list[str]:
    """Materials or metals. A role such as `ETL`, or `all`, means all such in the library."""
    names = []
    for name in given:
        if location[0] == "layers" and len(location) == 2:
            group = [
                record.name
                for record in plugins().records("material")
                if name.lower() in (record.role.lower(), "all")
            ]
        else:
            group = [record.name for record in plugins().records("metal") if name.lower() == "all"]
        names += group or [name]
    return names


def _grid_values(device: Device, path: str, given: Any) -> np.ndarray:
    """The values of one axis, from a sequence, `"A,B,C"` or `"MIN:MAX:COUNT[:log]"`."""
    items = (
        [part.strip() for part in given.split(",")]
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
        if len(refused := native[~parameter.quantity.allows(native)]):
            raise PvoptError(f"a value {parameter.quantity.complaint(refused[0])}.")
        refuse_typo_values(device, parameter, native)
    return values


def _with_curves(
    analyses: Sequence[Analysis], bench: Bench, designs: Columns, rows: slice
) -> Tables:
    """The main table, with the analyses' scalars, and a table for each analysis."""
    results = bench.run(designs)
    scalars: Columns = {}
    tables = {}
    for analysis in analyses:
        curves = run_analysis(analysis, bench, designs, results)
        declared = (*analysis.axes, *analysis.outputs_of(bench.device))
        design, points = long_table(curves, declared, len(results))
        repeated = {name: column[design] for name, column in designs.items()}
        tables[curves_suffix(analysis.name)] = (
            {"design": rows.start + design + 1} | repeated | points
        )
        scalars |= curves.scalars
    return {"": designs | results.named() | scalars | results.columns()} | tables


def _extremes(bench: Bench, grid: Columns) -> Iterator[Device]:
    """The designs at either end of each axis of the grid, and those with each material."""
    unchanged = {name: "" if name in bench.named else np.nan for name in grid}
    for name, values in grid.items():
        for value in values if name in bench.named else values[[0, -1]]:
            yield bench.design(unchanged | {name: value})


def _scalar_units(analyses: Sequence[Analysis], bench: Bench, varied: list[str]) -> dict[str, str]:
    """The units of the analyses' scalars. No two columns of a table may share a name."""
    units: dict[str, str] = {}
    for analysis in analyses:
        columns = (*analysis.axes, *analysis.outputs_of(bench.device))
        taken = {*varied, *RESERVED_NAMES, *bench.outputs, *units}
        clashes = [column.name for column in columns if column.name in map(str.lower, varied)]
        clashes += [scalar.name for scalar in analysis.scalars if scalar.name in taken]
        if clashes:
            raise PvoptError(
                f'the analysis "{analysis.name}" gives "{clashes[0]}", which this sweep has too.'
            )
        units |= {scalar.name: scalar.unit for scalar in analysis.scalars}
    return units


def sweep(
    device: DeviceLike = None,
    vary: Mapping[str, Any] | None = None,
    *,
    analyses: Sequence[AnalysisLike] = (),
    simulator: SimulatorLike = None,
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    **requests: Any,
) -> "pd.DataFrame | TableFile | Any":
    """Simulate a grid. `vary` gives each path a list, `"A,B,C"` or `"MIN:MAX:COUNT[:log]"`.

    The result is a DataFrame or, with `out`, a `TableFile`. Each design's curves are kept for
    the `analyses`, which can also be named in `requests`, with their options: `jv=True`,
    `profile=True, bias="oc"`. They come as `SweptCurves` or, with `out`, in tables whose names
    end in `_jv`, `_profile` and so on.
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
    chosen = chosen_analyses(requests, [analyses] if isinstance(analyses, str) else analyses)
    for analysis in chosen:
        require(bench.simulator, analysis.requires)
    chosen = [analysis.prepared(_extremes(bench, grid)) for analysis in chosen]
    scalars = _scalar_units(chosen, bench, list(grid))

    def designs(rows: slice) -> Columns:
        indices = np.unravel_index(np.arange(rows.start, rows.stop), shape)
        return {
            name: values[index] for (name, values), index in zip(grid.items(), indices, strict=True)
        }

    listed = {name: values.tolist() for name, values in grid.items()}
    kept = {analysis.name: analysis.model_dump(mode="json") for analysis in chosen}
    record = make_record("sweep", bench, vary=listed, analyses=kept, scalars=scalars, device=device)
    plan = Plan(bench, record, math.prod(shape), designs, partial(_with_curves, chosen), chosen)
    return run_plan(plan, out, jobs, resume, overwrite, progress)

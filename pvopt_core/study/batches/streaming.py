"""Simulate many designs into a table, in bounded memory, so that a stopped study can resume."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pvopt_core.arrays import Columns, joined, to_pandas
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.export import as_frame, check_table_path
from pvopt_core.files.locks import exclusive, table_lock
from pvopt_core.files.stored import Record, read_json
from pvopt_core.files.table_records import companion, curves_suffix, record_beside
from pvopt_core.registry import plugins
from pvopt_core.study.batches.partial_table import PartialTable
from pvopt_core.study.batches.table_file import TableFile, summarize_table
from pvopt_core.study.loading.files import read_table
from pvopt_core.study.record import check_same, resumable
from pvopt_core.study.simulation.bench import Bench
from pvopt_core.study.simulation.workers import Cluster, Jobs, Progress, workers

if TYPE_CHECKING:
    import pandas as pd

    from pvopt_core.analysis import Analysis

MAX_DESIGNS = 20_000_000

Tables = dict[str, Columns]
"""The main table under "", and any others under the suffix of their file's name."""


@dataclass(frozen=True)
class SweptCurves:
    """A sweep's figures, and the `curves` of each analysis by name.

    A curve's `design` is its row of `figures`, from 1. `swept.suns_voc` is short for
    `swept.curves.get("suns-voc")`. It unpacks as `figures, jv, qe`.
    """

    figures: "pd.DataFrame"
    curves: dict[str, "pd.DataFrame"]
    analyses: Sequence["Analysis"] = ()

    def __getattr__(self, name: str) -> "pd.DataFrame | None":
        known = [
            *vars(self).get("curves", ()),
            *(record.name for record in plugins().records("analysis")),
        ]
        for analysis in known:
            if analysis.replace("-", "_") == name:
                return self.curves.get(analysis)
        raise AttributeError(name)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.figures, self.jv, self.qe))


@dataclass(frozen=True)
class Plan:
    """`count` designs, of which `designs` gives any slice, and the task that simulates them."""

    bench: Bench
    record: Record
    count: int
    designs: Callable[[slice], Columns]
    task: Callable[[Bench, Columns, slice], Tables]
    analyses: Sequence["Analysis"] = ()
    """The analyses whose curves the task gives too."""

    @property
    def suffixes(self) -> list[str]:
        """The suffix of each table's name."""
        return ["", *(curves_suffix(analysis.name) for analysis in self.analyses)]


def figures_table(bench: Bench, designs: Columns, _rows: slice) -> Tables:
    """The designs, with their figures and errors."""
    return {"": designs | bench.run(designs).columns()}


def check_count(count: int) -> None:
    """Refuse a study with no designs, or more than the limit."""
    if not 1 <= count <= MAX_DESIGNS:
        raise PvoptError(f"that is {count:,} designs, but a study has from 1 to {MAX_DESIGNS:,}.")


def _pieces(
    plan: Plan, start: int, cluster: Cluster, progress: Progress | None
) -> Iterator[tuple[slice, Tables]]:
    pieces = cluster.split(start, plan.count, plan.bench.chunk_size)
    tasks = ((plan.bench, plan.designs(rows), rows) for rows in pieces)
    for rows, tables in zip(pieces, cluster.map(plan.task, tasks), strict=True):
        yield rows, tables
        if progress:
            progress(rows.stop, plan.count)


def run_plan(
    plan: Plan,
    out: str | Path | None,
    jobs: Jobs,
    resume: bool,
    overwrite: bool,
    progress: Progress | None,
) -> Any:
    """The plan's table: a DataFrame or `SweptCurves`, or with `out` a `TableFile`."""
    with workers(jobs, plan.bench.simulator) as cluster:
        if out is None:
            return _in_memory(plan, cluster, progress)
        return _to_disk(plan, Path(out), cluster, resume, overwrite, progress)


def _in_memory(plan: Plan, cluster: Cluster, progress: Progress | None) -> Any:
    parts = [tables for _, tables in _pieces(plan, 0, cluster, progress)]
    tables = {
        suffix: to_pandas(joined([part[suffix] for part in parts])) for suffix in plan.suffixes
    }
    tables[""].attrs["record"] = plan.record
    if len(tables) == 1:
        return tables[""]
    curves = {analysis.name: tables[curves_suffix(analysis.name)] for analysis in plan.analyses}
    return SweptCurves(tables[""], curves, plan.analyses)


def _to_disk(
    plan: Plan,
    out: Path,
    cluster: Cluster,
    resume: bool,
    overwrite: bool,
    progress: Progress | None,
) -> TableFile:
    """Simulate the plan into the file `out`, holding the table's lock throughout."""
    check_table_path(out, plan.count)
    paths = {suffix: companion(out, suffix) for suffix in plan.suffixes}
    for analysis in plan.analyses:
        points = [getattr(analysis, axis.option) or () for axis in analysis.axes if axis.option]
        rows = plan.count * math.prod(map(len, points))
        check_table_path(paths[curves_suffix(analysis.name)], rows)
    with exclusive(table_lock(out), out):
        table = PartialTable(paths, plan.record, overwrite)
        if resume and not table.begun and out.is_file() and record_beside(out).is_file():
            return _finished(plan, paths)
        if table.begun and not (resume or overwrite):
            raise PvoptError(f"{out} was begun and not finished. Pass --resume or --overwrite.")
        advice = f'Continue with the same command and: --resume --out "{out}"'
        with table.opened(resume), resumable(out, advice):
            for _, tables in _pieces(plan, table.designs, cluster, progress):
                table.add(
                    {suffix: as_frame(columns) for suffix, columns in tables.items()}, plan.count
                )
            summary = summarize_table(table.frames(), paths)
            table.finish()
    return summary


def _finished(plan: Plan, paths: dict[str, Path]) -> TableFile:
    out = paths[""]
    with located(out):
        check_same(read_json(record_beside(out)), plan.record)
    frame = as_frame(dict(read_table(out).to_pandas()))
    if frame.height != plan.count or not all(path.is_file() for path in paths.values()):
        raise PvoptError(
            f"{out}: cannot resume: it was finished, and its rows or its curves have changed "
            "since. To simulate it again, pass --overwrite in place of --resume."
        )
    return summarize_table(iter([frame]), paths)

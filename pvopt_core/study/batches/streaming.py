"""Simulate many designs into a table, in bounded memory, so that a stopped study can resume."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from pvopt_core.arrays import Columns, joined, to_pandas
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.export import as_frame, check_table_path, write_csv_rows
from pvopt_core.files.stored import Record, drop_record, read_json, write_json
from pvopt_core.files.writing import replacing
from pvopt_core.study.batches.table_file import TableFile, summarize_table
from pvopt_core.study.loading.files import read_table
from pvopt_core.study.record import check_same, exclusive
from pvopt_core.study.simulation.bench import Bench
from pvopt_core.study.simulation.workers import Cluster, Jobs, Progress, workers

if TYPE_CHECKING:
    import pandas as pd

MAX_DESIGNS = 20_000_000

Tables = dict[str, Columns]
"""The main table under "", and any others under the suffix of their file's name."""


class SweptCurves(NamedTuple):
    """A sweep's figures and curves. A curve's `design` is its row of `figures`, from 1."""

    figures: "pd.DataFrame"
    jv: "pd.DataFrame | None"
    qe: "pd.DataFrame | None"


@dataclass(frozen=True)
class Plan:
    """`count` designs, of which `designs` gives any stretch, and the task that simulates them."""

    bench: Bench
    record: Record
    count: int
    designs: Callable[[slice], Columns]
    task: Callable[[Bench, Columns, slice], Tables]
    suffixes: tuple[str, ...] = ("",)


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


def carry_out(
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
        try:
            return _to_disk(plan, Path(out), cluster, resume, overwrite, progress)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f'Continue with the same command and: --resume --out "{out}"')
            raise


def _in_memory(plan: Plan, cluster: Cluster, progress: Progress | None) -> Any:
    parts = [tables for _, tables in _pieces(plan, 0, cluster, progress)]
    tables = {
        suffix: to_pandas(joined([part[suffix] for part in parts])) for suffix in plan.suffixes
    }
    tables[""].attrs["record"] = plan.record
    if len(tables) == 1:
        return tables[""]
    return SweptCurves(tables[""], tables.get("_jv"), tables.get("_qe"))


def _to_disk(
    plan: Plan,
    out: Path,
    cluster: Cluster,
    resume: bool,
    overwrite: bool,
    progress: Progress | None,
) -> TableFile:
    """Finished pieces wait in `<out>.partial/`, named by their last row, until all are there."""
    paths = {suffix: out.with_stem(out.stem + suffix) for suffix in plan.suffixes}
    partial, record = out.with_name(f"{out.name}.partial"), out.with_name(f"{out.name}.json")
    begun = any(partial.glob("[0-9]*.arrow"))
    if resume and not begun and out.is_file() and record.is_file():
        with located(out):
            check_same(read_json(record), plan.record)
        return summarize_table(iter([as_frame(dict(read_table(out).to_pandas()))]), paths)
    if begun and not (resume or overwrite):
        raise PvoptError(f"{out} was begun and not finished. Pass --resume or --overwrite.")
    for path in paths.values():
        check_table_path(path, overwrite or (begun and resume))
    if record.exists() and not (overwrite or begun or "engine" in read_json(record)):
        raise PvoptError(f"{record} already exists. Choose another name, or pass --overwrite.")
    partial.mkdir(parents=True, exist_ok=True)
    with _removed_if_unused(partial), exclusive(partial / ".lock", out):
        if begun and resume:
            with located(out):
                check_same(recorded := read_json(partial / "record.json"), plan.record)
        # An older format has other columns, and its numbers may differ.
        if not (begun and resume and recorded.get("format") == plan.record["format"]):
            for stale in partial.glob("*.arrow"):
                stale.unlink()
            write_json(partial / "record.json", plan.record)
        stops = sorted(int(path.stem) for path in partial.glob("*.arrow") if path.stem.isdigit())
        for rows, tables in _pieces(plan, max(stops, default=0), cluster, progress):
            for suffix in reversed(plan.suffixes):  # the main piece last: it marks the rows as done
                with replacing(partial / f"{rows.stop}{suffix}.arrow") as scratch:
                    as_frame(tables[suffix]).write_ipc(scratch)
            stops.append(rows.stop)
        drop_record(out)
        for suffix, path in paths.items():
            _join([partial / f"{stop}{suffix}.arrow" for stop in stops], path)
        write_json(record, plan.record)
        summary = summarize_table((_piece(partial / f"{stop}.arrow") for stop in stops), paths)
    shutil.rmtree(partial)
    return summary


@contextmanager
def _removed_if_unused(partial: Path) -> Iterator[None]:
    """A study that is refused before its first piece must not block its own correction."""
    in_use = (partial / "record.json").exists()
    try:
        yield
    except PvoptError:
        if not in_use and not any(partial.glob("*.arrow")):
            shutil.rmtree(partial)
        raise


def _piece(path: Path) -> pl.DataFrame:
    return pl.read_ipc(path.read_bytes())  # not mapped, so that Windows can delete it


def _join(pieces: list[Path], path: Path) -> None:
    with replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            pl.scan_ipc(pieces, glob=False).sink_parquet(scratch)
            return
        with scratch.open("wb") as file:
            for number, piece in enumerate(pieces):
                write_csv_rows(_piece(piece), file, header=number == 0)

"""What a table of results on disk holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pvopt_core.device.stack import Device
from pvopt_core.files.stored import Record
from pvopt_core.schema import Frozen
from pvopt_core.study.loading.changes import Catalog, changed
from pvopt_core.study.loading.files import read_table

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


@dataclass(frozen=True)
class TableFile:
    """A table of results on disk."""

    path: Path
    rows: int
    failed: int
    first_error: str
    best: dict[str, Any] | None
    """The row with the highest PCE, among those without a warning."""
    companions: tuple[Path, ...] = ()
    """The tables of curves that were written beside it."""
    impossible: int = 0
    """The rows that beat detailed balance."""
    first_warning: str = ""

    def to_pandas(self) -> "pd.DataFrame":
        """Read the whole table."""
        return read_table(self.path).to_pandas()


def summarize_table(frames: Iterator["pl.DataFrame"], paths: dict[str, Path]) -> TableFile:
    """Count the rows of a table, given in pieces, and find its best design."""
    rows, best = 0, None
    counts, firsts = {"error": 0, "warning": 0}, {"error": "", "warning": ""}
    for frame in frames:
        rows += frame.height
        for name in counts.keys() & frame.columns:
            remarks = frame[name].drop_nulls()
            counts[name] += len(remarks)
            firsts[name] = firsts[name] or next(iter(remarks), "")
        valid = frame.filter(frame["warning"].is_null()) if "warning" in frame else frame
        top = valid["pce"].arg_max()
        if top is not None and (best is None or valid["pce"][top] > best["pce"]):
            best = valid.row(top, named=True)
    main, *companions = paths.values()
    failures, warnings = ((counts[name], firsts[name]) for name in counts)
    return TableFile(main, rows, *failures, best, tuple(companions), *warnings)


def design_columns(record: Record) -> list[str]:
    """The columns that a study varied or tied."""
    if "problem" in record:
        return [
            name for key in ("vary", "variables", "tie") for name in record["problem"].get(key, ())
        ]
    return list(record.get("vary") or record.get("columns", ()))


def recorded_design(record: Record, row: Mapping[str, Any]) -> Device | None:
    """One row of a study's table as a device, with the materials that the study used."""
    holder = record.get("problem", record)
    if not holder.get("device"):
        return None
    stored = _Stored.parse({"device": holder["device"], "catalog": holder.get("catalog", {})})
    names = [name for name in design_columns(record) if name not in holder.get("variables", ())]
    cells = {name: row[name] for name in names if row[name] not in (None, "")}
    return changed(stored.device, cells, stored.catalog)


class _Stored(Frozen):
    device: Device
    catalog: Catalog

"""Work out what a name, path or object is."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_report import sheets
from pvopt_report.variables import Namer

_LOADERS = {"run": pv.load_run, "compare": pv.load_comparison, "fit": pv.load_fit}


@dataclass(frozen=True)
class Subject:
    """What is to be drawn or reported."""

    name: str
    content: Any
    """A `Device`, `Run`, `Comparison`, `Fit`, `Sheet` or `Table`; None for a plugin's folder."""
    path: Path | None = None
    record: dict[str, Any] | None = None
    device: pv.Device | None = None
    """The device before a study changed it."""
    problem: pv.Problem | None = None
    folder: Path | None = None
    """The folder that a table was found in, if the user named that."""

    @property
    def namer(self) -> Namer:
        """Names the subject's parameters."""
        return Namer(self.device, self.problem, self.record)

    def beside(self, name: str, label: str) -> Path:
        """Where an output goes by default: in the folder, beside the table, or under `runs/`."""
        if self.path is None:
            return pv.new_folder(None, label) / name
        if self.folder or self.path.is_dir():
            return (self.folder or self.path) / name
        return self.path.with_name(f"{self.path.stem}_{name}")


def _recorded(record: dict[str, Any] | None) -> tuple[pv.Device | None, pv.Problem | None]:
    if record and "problem" in record:
        problem = pv.Problem.parse(record["problem"])
        return problem.device, problem
    return (pv.Device.parse(record["device"]) if record and "device" in record else None), None


def _table(
    table: pv.Table, curves: dict[str, pv.Table], record: Any, path: Path | None = None
) -> Subject:
    if record and not set(pv.toolkit.design_columns(record)) <= set(table.columns):
        record, curves = None, {}  # it was edited, and its record no longer describes it
    device, problem = _recorded(record)
    sheet = sheets.read_sheet(table, curves, record, Namer(device, problem, record))
    return Subject(path.name if path else "table", sheet or table, path, record, device, problem)


def _is_device_file(path: Path) -> bool:
    known = pv.plugins().get("format", path.suffix)
    return path.suffix.lower() == ".toml" or bool(known and known.content == "device")


def _open_path(path: Path) -> Subject:
    if path.is_dir():
        if record := pv.read_record(path):
            if record["kind"] not in _LOADERS:
                raise pv.PvoptError(f"{path}: its record is damaged.")
            return open_subject(_LOADERS[record["kind"]](path))
        tables = [it.with_suffix("") for it in path.glob("*.*.json")]
        if len(tables) == 1 and tables[0].is_file() and pv.read_record(tables[0]):
            # This is where `sweep` and `sample` write by default.
            return replace(_open_path(tables[0]), folder=path)
        return Subject(path.resolve().name, None, path)
    if path.suffix == ".json":  # a record stands for its study
        study = path.parent if path.stem in _LOADERS else path.with_suffix("")
        if pv.read_record(study):
            return _open_path(study)
    if _is_device_file(path) or not (path.suffix or path.exists()):
        return open_subject(pv.load_device(path))
    stem, _, suffix = path.stem.rpartition("_")
    if stem and suffix in sheets.CURVE_SUFFIXES and pv.read_record(path.with_stem(stem)):
        return _open_path(path.with_stem(stem))
    table, record = pv.read_table(path), pv.read_record(path)
    return _table(table, sheets.companions(path, record), record, path)


def open_subject(thing: Any) -> Subject:
    """From a built-in device's name, a path, or what one of pvopt's functions returned."""
    if isinstance(thing, str | Path):
        return _open_path(Path(thing))
    if isinstance(thing, pv.Device):
        return Subject(thing.name, thing, device=thing)
    if isinstance(thing, pv.Run | pv.Comparison | pv.Fit):
        device, problem = _recorded(thing.record)
        named = device if isinstance(thing, pv.Fit) else problem
        assert named is not None
        return Subject(named.name, thing, thing.folder, thing.record, device, problem)
    if isinstance(thing, pv.TableFile):
        return _open_path(thing.path)
    curves = {}
    if isinstance(thing, pv.SweptCurves):
        kept = {name: getattr(thing, name) for name in sheets.CURVE_SUFFIXES}
        thing = thing.figures
        curves = {name: pv.read_table(it) for name, it in kept.items() if it is not None}
    if not hasattr(thing, "keys") and not isinstance(thing, pv.Table):
        raise pv.PvoptError(
            f"cannot draw a {type(thing).__name__}. Give a device, a study, a table or a path."
        )
    return _table(pv.read_table(thing), curves, getattr(thing, "attrs", {}).get("record"))

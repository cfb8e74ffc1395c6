"""Work out what a name, path or object is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_report import sheets
from pvopt_report.variables import Namer

MOST_OVERLAID = 12
_LOADERS = {"run": pv.load_run, "compare": pv.load_comparison, "fit": pv.load_fit}


@dataclass(frozen=True)
class Subject:
    """What is to be drawn or reported."""

    name: str
    content: Any
    """A `Device`, `Run`, `Comparison`, `Fit`, `AnalysisResult`, `Sheet` or `Table`, or a dict of
    devices by label; None for a plugin's folder."""
    path: Path | None = None
    record: dict[str, Any] | None = None
    device: pv.Device | None = None
    """The device before a study changed it."""
    problem: pv.Problem | None = None
    folder: Path | None = None
    """The folder that a table was found in, if the user named that."""
    outputs: tuple[str, ...] = ()
    """The outputs that the user asked to see."""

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
    table: pv.Table,
    curves: sheets.Curves,
    record: Any,
    outputs: Sequence[str],
    path: Path | None = None,
) -> Subject:
    if record and not set(pv.toolkit.design_columns(record)) <= set(table.columns):
        record, curves = None, []  # it was edited, and its record no longer describes it
    device, problem = _recorded(record)
    sheet = sheets.read_sheet(table, curves, record, Namer(device, problem, record), outputs)
    return Subject(path.name if path else "table", sheet or table, path, record, device, problem)


def _label(thing: Any) -> str:
    """What to call a device in a legend: its file's name, or else its own."""
    if isinstance(thing, pv.Device):
        return thing.name
    path = Path(thing)
    return path.stem if path.is_file() else path.resolve().name if path.is_dir() else str(thing)


def labelled(things: Sequence[Any]) -> dict[str, Any]:
    """Devices by label. Those that would share one are numbered."""
    things = [thing.best_device if isinstance(thing, pv.Run) else thing for thing in things]
    if not all(isinstance(thing, str | Path | pv.Device) for thing in things):
        raise pv.PvoptError("only devices can be overlaid: names, files, or the folders of runs.")
    labels = list(map(_label, things))
    return {
        f"{label} ({number})" if labels.count(label) > 1 else label: thing
        for number, (label, thing) in enumerate(zip(labels, things, strict=True), 1)
    }


def _overlay(things: Mapping[str, Any]) -> Subject:
    if not 1 <= len(things) <= MOST_OVERLAID:
        raise pv.PvoptError(f"from 1 to {MOST_OVERLAID} devices can be overlaid.")
    return Subject("the overlay", {label: pv.load_device(thing) for label, thing in things.items()})


def _is_device_file(path: Path) -> bool:
    known = pv.plugins().get("format", path.suffix)
    return path.suffix.lower() == ".toml" or bool(known and known.content == "device")


def _open_path(path: Path, outputs: Sequence[str]) -> Subject:
    if path.is_dir():
        if record := pv.read_record(path):
            if record["kind"] not in _LOADERS:
                raise pv.PvoptError(f"{path}: its record is damaged.")
            return _open(_LOADERS[record["kind"]](path))
        tables = [record_path.with_suffix("") for record_path in path.glob("*.*.json")]
        if len(tables) == 1 and tables[0].is_file() and pv.read_record(tables[0]):
            # This is where `sweep` and `sample` write by default.
            return replace(_open_path(tables[0], outputs), folder=path)
        return Subject(path.resolve().name, None, path)
    if path.suffix == ".json":  # a record stands for its study
        study = path.parent if path.stem in _LOADERS else path.with_suffix("")
        if pv.read_record(study):
            return _open_path(study, outputs)
    if _is_device_file(path) or not (path.suffix or path.exists()):
        return _open(pv.load_device(path))
    stem, _, analysis = path.stem.rpartition("_")
    sweep = pv.read_record(path.with_stem(stem)) if stem else None
    if sweep and analysis in sweep.get("analyses", ()):  # its curves stand for the sweep
        return _open_path(path.with_stem(stem), outputs)
    table, record = pv.read_table(path), pv.read_record(path)
    return _table(table, sheets.companions(path, record), record, outputs, path)


def open_subject(thing: Any, outputs: str | Sequence[str] = ()) -> Subject:
    """From a built-in device's name, a path, or what one of pvopt's functions returned.

    A list of devices, or a dict of them by label, is an overlay. `outputs` are those to show.
    """
    names = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    subject = replace(_open(thing, names), outputs=names)
    if names and not isinstance(subject.content, pv.Run | sheets.Sheet):
        raise pv.PvoptError("outputs can be chosen for a run, a sample, a sweep or a table.")
    return subject


def _open(thing: Any, outputs: Sequence[str] = ()) -> Subject:
    if isinstance(thing, str | Path):
        return _open_path(Path(thing), outputs)
    if isinstance(thing, list | tuple):
        return _open(thing[0], outputs) if len(thing) == 1 else _overlay(labelled(thing))
    if (
        isinstance(thing, dict)
        and thing
        and all(isinstance(value, pv.Device) for value in thing.values())
    ):
        return _overlay(thing)
    if isinstance(thing, pv.Device):
        return Subject(thing.name, thing, device=thing)
    if isinstance(thing, pv.Run | pv.Comparison | pv.Fit):
        device, problem = _recorded(thing.record)
        named = device if isinstance(thing, pv.Fit) else problem
        assert named is not None
        return Subject(named.name, thing, thing.folder, thing.record, device, problem)
    if isinstance(thing, pv.TableFile):
        return _open_path(thing.path, outputs)
    curves = []
    if isinstance(thing, pv.AnalysisResult):
        return Subject(thing.analysis.name, thing)
    if isinstance(thing, pv.SweptCurves):
        curves = [
            (analysis, pv.read_table(thing.curves[analysis.name])) for analysis in thing.analyses
        ]
        thing = thing.figures
    if not hasattr(thing, "keys") and not isinstance(thing, pv.Table):
        raise pv.PvoptError(
            f"cannot draw a {type(thing).__name__}. Give a device, a study, a table or a path."
        )
    return _table(pv.read_table(thing), curves, getattr(thing, "attrs", {}).get("record"), outputs)

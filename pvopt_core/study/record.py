"""The JSON record that says how a result was made, and that lets a study resume."""

import errno
import json
import math
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from pvopt_core import __version__
from pvopt_core.device.markers import Label
from pvopt_core.device.stack import Device
from pvopt_core.device.tree import markers, members
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.locks import FOLDER_LOCK, exclusive
from pvopt_core.files.stored import (
    SETTINGS_DIGEST,
    Record,
    read_json,
    settings_digest,
    write_json,
)
from pvopt_core.files.table_records import DIGESTS, record_beside
from pvopt_core.files.upgrades import FORMAT
from pvopt_core.files.writing import WriteError, new_folder, refuse_used
from pvopt_core.registry import describe
from pvopt_core.schema import Model
from pvopt_core.study.loading.changes import Catalog
from pvopt_core.study.problems.problem import Problem
from pvopt_core.study.simulation.bench import Bench

_ALWAYS_USED = ("numpy", "numba", "llvmlite")
_OPTIONAL = ("scipy", "optuna", "nevergrad", "pyswarms", "torch")
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NOT_COMPARED = ("versions", "source", "description")


def make_record(kind: str, bench: Bench, **settings: Any) -> Record:
    """Everything that a study's results depend on, as plain data."""
    record = {
        "format": FORMAT,
        "kind": kind,
        "engine": asdict(bench.engine()),
        "simulator": describe("simulator", bench.simulator),
        "outputs": bench.outputs,
        **settings,
        **({"catalog": bench.catalog} if bench.catalog and "problem" not in settings else {}),
        "versions": _versions(),
    }
    plain: Record = json.loads(to_json(record))
    return plain | {SETTINGS_DIGEST: settings_digest(plain)}


def _versions() -> dict[str, str]:
    """Versions from package metadata, since the solver runs without importing Numba."""
    versions = {"pvopt": __version__, "python": platform.python_version()}
    for name in (*_ALWAYS_USED, *(name for name in _OPTIONAL if name in sys.modules)):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def record_path(result: Path) -> Path | None:
    """The record of a study's folder or table, if it has one."""
    if result.is_dir():
        candidates = [result / f"{kind}.json" for kind in ("run", "compare", "fit")]
    else:
        candidates = [record_beside(result)]
    return next((path for path in candidates if path.is_file()), None)


def read_record(result: str | Path) -> Record | None:
    """How a run, comparison, fit, sample or sweep was made; None for anything else.

    It has `kind`, `engine`, `simulator`, `versions`, and a `problem` or a `device`.
    """
    path = record_path(Path(result))
    record = read_json(path) if path else {}
    return record if {"kind", "engine", "simulator"} <= record.keys() else None


def check_same(recorded: Record, wanted: Record) -> None:
    """Refuse to resume a study with other settings than it began with."""
    before, now = _settings(recorded), _settings(wanted)
    powers = [record["engine"].get("incident_power") or 0.0 for record in (before, now)]
    # The power differs in its last digits between processors. An older format is simulated again.
    if recorded.get("format") != wanted["format"] or math.isclose(*powers, rel_tol=1e-9):
        for settings in (before, now):
            settings["engine"] = {"name": settings["engine"].get("name")}
    _compare(before, now, "")


class _Models(Model):
    """The parts of a record that hold devices or layers."""

    problem: Problem | None = None
    device: Device | None = None
    catalog: Catalog | None = None


def _settings(record: Record) -> Record:
    """A record with defaults for fields that have been added since, and without labels."""
    derived = ("format", "outputs", DIGESTS, SETTINGS_DIGEST)
    settings = {key: value for key, value in record.items() if key not in derived}
    with located("cannot resume"):
        models = _Models.parse({key: record.get(key) for key in _Models.model_fields})
    parsed: Record = json.loads(to_json(_unlabelled(models)))
    return settings | parsed


def _unlabelled(value: Any) -> Any:
    """Models as dicts, without the fields that change no result."""
    if isinstance(value, Model):
        labels = markers(type(value), Label)
        return {name: _unlabelled(item) for name, item in value if name not in labels}
    if isinstance(value, dict):
        return {key: _unlabelled(item) for key, item in value.items()}
    return [_unlabelled(item) for item in value] if members(value) else value


def _compare(recorded: Any, wanted: Any, place: str) -> None:
    if isinstance(recorded, dict) and isinstance(wanted, dict):
        if place.endswith(("vary.", "variables.")) and list(recorded) != list(wanted):
            _compare(", ".join(recorded), ", ".join(wanted), place)
        for key in sorted(recorded.keys() | wanted.keys(), key=lambda key: (key != "name", key)):
            if key not in _NOT_COMPARED:
                _compare(recorded.get(key), wanted.get(key), f"{place}{key}.")
    elif isinstance(recorded, list) and isinstance(wanted, list) and len(recorded) == len(wanted):
        for number, pair in enumerate(zip(recorded, wanted, strict=True), 1):
            _compare(*pair, f"{place}{number}.")
    elif recorded != wanted:
        raise PvoptError(
            f"cannot resume: it began with {place[:-1]} = {str(recorded)[:80]}, "
            f"not {str(wanted)[:80]}."
        )


@contextmanager
def study_folder(
    record: Record, out: str | Path | None, label: str, resume: bool
) -> Iterator[Path]:
    """A locked folder that holds `record`: a new one, or with `resume` one that has the same."""
    if resume and out is None:
        raise PvoptError("to resume, name the folder with --out.")
    folder = new_folder(None, label) if out is None else Path(out)
    kind = record["kind"]
    path = folder / f"{kind}.json"
    if not path.is_file():
        refuse_used(folder)  # so that no lock is put among a user's own files
    with exclusive(folder / FOLDER_LOCK, folder):
        if not path.is_file():
            refuse_used(folder)
            write_json(path, record)
        elif resume:
            with located(folder):
                check_same(read_json(path), record)
        else:
            raise PvoptError(
                f"{folder} already holds a {kind}. "
                "Continue it with --resume, or choose another --out."
            )
        with resumable(folder, f'Continue with: pvopt {kind} --resume --out "{folder}"'):
            yield folder


@contextmanager
def resumable(out: Path, advice: str) -> Iterator[None]:
    """Give `advice` on how to go on, if Ctrl-C or a failed write stops the study in `out`."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(advice)
        raise
    except WriteError as error:
        raise PvoptError(f"{error} Finished work is kept. {advice}") from None
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        raise PvoptError(
            f"{error.filename or out}: cannot be written: {error.strerror}. "
            f"Finished work is kept. {advice}"
        ) from None

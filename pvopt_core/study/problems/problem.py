"""A problem: which parameters of a device vary, and what is wanted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from pvopt_core.capabilities import supports
from pvopt_core.device.light import Spectrum
from pvopt_core.device.paths import Paths
from pvopt_core.device.stack import Device
from pvopt_core.device.typos import refuse_typo_values
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.stored import read_json
from pvopt_core.files.text import parse_number, read_toml
from pvopt_core.files.upgrades import FORMAT, upgraded
from pvopt_core.protocols import Domain
from pvopt_core.study.loading.changes import look_up, structure_location, undone_by_material
from pvopt_core.study.loading.device_data import device_from_data
from pvopt_core.study.loading.devices import load_device, locate
from pvopt_core.study.problems.goals import Goals
from pvopt_core.study.problems.space import Choice, Range, typed_bounds
from pvopt_core.study.problems.statement import Statement, Tolerance
from pvopt_core.study.simulation.outputs import declared_outputs


class Problem(Statement):
    """What to vary and what to aim for. With no aim given, PCE is maximised."""

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        if not self.dimensions:
            raise ValueError("nothing varies. List parameters under [vary]")
        highest, lowest = (
            {str(aim).lower() for aim in aims} for aims in (self.maximize, self.minimize)
        )
        if both := sorted(highest & lowest):
            raise ValueError(f'"{both[0]}" cannot be both maximised and minimised')
        try:
            Goals(self)
        except PvoptError as error:
            raise ValueError(str(error)) from None
        return self


ProblemLike = Problem | Mapping[str, Any] | str | Path | None


def load_problem(
    source: ProblemLike = None,
    changes: Mapping[str, Any] | None = None,
    *,
    spectrum: Spectrum | str | Path | None = None,
    spectrum_units: str | None = None,
    simulator: Any = None,
) -> Problem:
    """A problem from a built-in name, a TOML file, a dict with such content, or a study's record.

    `changes` and `spectrum` apply to its device. Without a source it is the default problem or, if
    `simulator` is a learned model, that model's own.
    """
    if source is None and supports(simulator, "domain"):
        source = _problem_of(simulator.domain())
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".json":
        record = read_json(Path(source))
        with located(source):
            source = Problem.parse(record.get("problem", {}))
    if isinstance(source, Problem):
        if not changes and spectrum is None:
            return source
        source = dict(source)
    if isinstance(source, Mapping):
        label, data, folder = source.get("name", "problem"), dict(source), Path()
    else:
        path = locate(source, "problem")
        label = source or path.stem
        if path.suffix.lower() != ".toml":
            raise PvoptError(f"{path}: a problem is a .toml file. `pvopt init {path}` writes one.")
        data, folder = {"name": path.stem} | read_toml(path), path.parent
    with located(label):
        data = upgraded("problem", {key.lower(): value for key, value in data.items()})
        if "layers" in data:
            raise PvoptError(
                f"is a device, but a problem is needed. `pvopt init {label}` writes one."
            )
        fixed = _flat(data.pop("set", {}), "set") | dict(changes or {})
        for key in ("vary", "variables"):
            data[key] = _flat(data.get(key, {}), key, {*Range.model_fields, *Choice.model_fields})
        data["tie"] = _flat(data.get("tie", {}), "tie")
        if isinstance(robust := data.get("robust"), dict) and "tolerances" in robust:
            tolerances = _flat(robust["tolerances"], "tolerances", set(Tolerance.model_fields))
            data["robust"] = robust | {"tolerances": tolerances}
        device = data.get("device")
        if device is None:
            data["vary"] |= {
                name: {"choices": [_number_or_name(value)]} for name, value in fixed.items()
            }
        else:
            if isinstance(device, Mapping):
                device = device_from_data({**device, "format": FORMAT}, folder)
            elif not isinstance(device, Device):
                device = locate(str(device), "device", folder)
            data["device"] = load_device(
                device, fixed, spectrum=spectrum, spectrum_units=spectrum_units
            )
            _fit_to_device(data, fixed, folder)
        problem = Problem.parse(data)
        goals = Goals(problem)
        goals.refuse_fractional_fill_factor()
        if supports(simulator, "outputs") and goals.outputs:
            goals.match_outputs(declared_outputs(simulator, problem.device))
        return problem


def _number_or_name(value: Any) -> Any:
    try:
        return parse_number(str(value))
    except PvoptError:
        return value


def _fit_to_device(data: dict[str, Any], fixed: dict[str, Any], folder: Path) -> None:
    """Read typed units, look up materials, and keep fixed values through a change of material."""
    device, robust = data["device"], data.get("robust")
    paths = Paths(device)
    for table in (data["vary"], robust.get("tolerances", {}) if isinstance(robust, dict) else {}):
        for path, keys in table.items():
            if path in paths and isinstance(keys, Mapping):
                with located(path):
                    table[path] = keys = typed_bounds(paths[path], keys)
                    listed = [
                        *np.ravel(keys.get("choices", ())),
                        *(keys.get(key, 0) for key in ("min", "max")),
                    ]
                    refuse_typo_values(device, paths[path], paths[path].native(np.array(listed)))
    catalog = data["catalog"] = dict(_as_table(data.get("catalog", {}), "catalog"))
    for path, keys in data["vary"].items():
        if structure_location(device, path) and path not in catalog:
            with located(f'vary "{path}"'):
                names = keys.choices if isinstance(keys, Choice) else Choice.parse(keys).choices
                catalog[path] = {
                    str(name): look_up(device, path, str(name), folder) for name in names
                }
    varied = {paths[path].location for path in (*data["vary"], *data["tie"]) if path in paths}
    for path in undone_by_material(device, fixed, data["vary"]):
        if paths[path].location not in varied:
            data["tie"][path] = repr(paths[path].given)


def _problem_of(domain: Domain) -> dict[str, Any]:
    aim = "pce" if "pce" in domain.outputs or not domain.outputs else domain.outputs[0]
    problem = {"name": "surrogate", "device": domain.device, "maximize": aim}
    return problem | {
        "vary": {
            name: dimension
            for name, dimension in domain.vary.items()
            if name not in domain.variables
        },
        "variables": {name: domain.vary[name] for name in domain.variables},
        "tie": domain.tie or {},
    }


def _as_table(value: Any, place: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise PvoptError(f"{place} must be a table, written [{place}].")
    return value


def _flat(table: Any, place: str, leaf_keys: Any = frozenset()) -> dict[str, Any]:
    """Join the nested tables that TOML makes of a path written without quotes."""
    flat, pending = {}, list(_as_table(table, place).items())
    while pending:
        path, value = pending.pop(0)
        nested = (
            isinstance(value, Mapping) and value and not leaf_keys & {str(k).lower() for k in value}
        )
        if nested and (
            not leaf_keys or all(isinstance(inner, Mapping) for inner in value.values())
        ):
            pending[:0] = [(f"{path}.{key}", inner) for key, inner in value.items()]
        else:
            flat[path] = value
    return flat

"""The command that makes a study again, from its record."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_report.subjects import Subject


class _MadeInPython(Exception):
    """The study used an object that no command can name."""


def _quoted(word: str) -> str:
    """For any shell if double quotes are enough, and otherwise for bash, zsh and PowerShell."""
    if re.fullmatch(r"[\w./=:+-]+", word, re.ASCII):
        return word
    return shlex.quote(word) if re.search(r'[$`"\\!%“”]', word) else f'"{word}"'


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _options(kind: Any, described: dict[str, Any], flag: str, prefix: str = "") -> Iterator[str]:
    """The options that differ from today's defaults; all of them, if the plugin is not here."""
    if ":" in described["name"]:
        raise _MadeInPython
    installed = pv.plugins().get(kind, described["name"])
    table = pv.load_target(installed.target).option_table() if installed else []
    defaults = {option["name"]: json.dumps(option["default"], default=str) for option in table}
    for key, value in described["options"].items():
        if value is None and not installed:
            continue
        if json.dumps(value) != defaults.get(key):
            yield from (flag, f"{prefix}{key}={_typed(value)}")


def _settings(record: dict[str, Any], *names: str) -> Iterator[str]:
    for name in names:
        if record.get(name) is not None:
            yield from (f"--{name}", _typed(record[name]))


def _points(values: list[float]) -> str:
    """Values as MIN:MAX:STEP if they are evenly spaced, and otherwise as a list."""
    step = (values[-1] - values[0]) / max(len(values) - 1, 1)
    offsets = (abs(values[0] + index * step - value) for index, value in enumerate(values))
    if len(values) < 3 or max(offsets) > 1e-12 * step:
        return ",".join(f"{value:.15g}" for value in values)
    return f"{values[0]:.12g}:{values[-1]:.12g}:{step:.12g}"


def _analysis_settings(name: str, options: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
    """An analysis's required options, and those that differ from its defaults, as typed."""
    if not (installed := pv.plugins().get("analysis", name)):
        raise _MadeInPython
    kind = pv.load_target(installed.target)
    required = [key for key, model_field in kind.model_fields.items() if model_field.is_required()]
    usual = kind.parse({key: options[key] for key in required}).model_dump(mode="json")
    return required, {
        key: _points(value) if isinstance(value, list) else _typed(value)
        for key, value in options.items()
        if key in required or value != usual.get(key)
    }


def _sweep(record: dict[str, Any]) -> Iterator[str]:
    for name, values in record["vary"].items():
        typed = (value if isinstance(value, str) else f"{value:.15g}" for value in values)
        yield from ("--vary", f"{name}={','.join(typed)}")
    shared: dict[str, Any] = {}
    for analysis, options in record["analyses"].items():
        if any(shared.setdefault(key, value) != value for key, value in options.items()):
            raise _MadeInPython  # a command gives an option to every analysis that has it
        required, settings = _analysis_settings(analysis, options)
        yield f"--{analysis}" + "".join(f"={settings.pop(key)}" for key in required[:1])
        for key, value in settings.items():
            yield f"--{key.replace('_', '-')}" + f"={value}" * (options[key] is not True)


def _compare(record: dict[str, Any]) -> Iterator[str]:
    names = [optimizer["name"] for optimizer in record["optimizers"].values()]
    if len(set(names)) < len(names):
        raise _MadeInPython
    yield from ("--optimizers", ",".join(names))
    for optimizer in record["optimizers"].values():
        yield from _options("optimizer", optimizer, "-O", f"{optimizer['name']}.")
    yield from _settings(record, "repeats", "budget", "seed", "target", "optimum")


def _fit(record: dict[str, Any], folder: Path) -> Iterator[str]:
    measurements = zip(record["analyses"], record["intensities"], strict=True)
    for number, (analysis, suns) in enumerate(measurements, 1):
        _, settings = _analysis_settings(analysis["name"], analysis["options"])
        parts = [(folder / f"measured-{number}.csv").as_posix(), *[str(suns)] * (suns is not None)]
        parts += [f"{key}={value}" for key, value in settings.items()]
        yield from (f"--{analysis['name']}", "@".join(parts))
    for name, dimension in record["problem"]["vary"].items():
        yield from (
            "--vary",
            f"{name}={dimension['min']}:{dimension['max']}{':log' * dimension['log']}",
        )
    yield from _settings(record, "seed")


def _arguments(record: dict[str, Any], path: Path) -> Iterator[str]:
    kind = record["kind"]
    problem = record.get("problem", {})
    aims = [aim for key in ("maximize", "minimize", "constraints") for aim in problem.get(key, ())]
    if not all(isinstance(aim, str) for aim in aims):
        raise _MadeInPython
    file = path / f"{kind}.json" if path.is_dir() else path.with_name(f"{path.name}.json")
    yield from ("simulate" if kind == "designs" else kind, file.as_posix())
    if kind == "run":
        yield from ("--optimizer", record["optimizer"]["name"])
        yield from _options("optimizer", record["optimizer"], "-O")
        yield from _settings(record, "budget", "seed")
    elif kind == "compare":
        yield from _compare(record)
    elif kind == "fit":
        yield from _fit(record, path)
    elif kind == "sweep":
        yield from _sweep(record)
    elif kind == "sample":
        yield from ("-n", str(record["n"]), *_settings(record, "method", "seed"))
        yield from _settings(record, *["levels"] * (record["method"] == "factorial"))
    else:
        yield from ("--designs", path.as_posix())
    yield from ("--simulator", record["simulator"]["name"])
    yield from _options("simulator", record["simulator"], "-S")


def repeat_command(subject: Subject) -> str | None:
    """It runs in the present folder, and writes to a new one. None if only Python can do it."""
    assert subject.record is not None and subject.path is not None
    try:
        return " ".join(["pvopt", *map(_quoted, _arguments(subject.record, subject.path))])
    except _MadeInPython:
        return None

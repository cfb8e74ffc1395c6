"""The steps that bring stored devices, problems and records up to today's format, in order.

To change what is stored, append a `Step`. A new field with a default needs no more than an empty
one. A file that states no format is taken to have format 1, although a user may have written it
today, so a step must not change data that is already up to date.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pvopt_core.errors import PvoptError

Data = dict[str, Any]
Kind = Literal["record", "problem", "device", "layer"]
_NESTED: tuple[Kind, ...] = ("problem", "device")


@dataclass(frozen=True)
class Step:
    """From one format to the next: a function for each kind of data, which returns the new data."""

    record: Callable[[Data], Data] = dict
    problem: Callable[[Data], Data] = dict
    device: Callable[[Data], Data] = dict
    layer: Callable[[Data], Data] = dict
    """For a layer in a device, or among the materials that a study stored."""


def _with_outputs(record: Data) -> Data:
    """Format 1 had the four figures and no further outputs."""
    return record | {"outputs": record.get("outputs", {})}


def _with_analyses(record: Data) -> Data:
    """A sweep or fit from before analyses had names, as it would be written now."""
    if "analyses" in record or "engine" not in record:
        return record
    if record.get("kind") == "sweep":
        jv, voltages, wavelengths = (
            record.pop(key, None) for key in ("jv", "voltages", "wavelengths")
        )
        record["analyses"] = {"jv": {"voltages": voltages}} if jv else {}
        record["analyses"] |= {"qe": {"wavelengths": wavelengths}} if wavelengths else {}
        record["scalars"] = {}
    elif record.get("kind") == "fit":
        names = [
            "dark-jv" if intensity == 0 else "jv" for intensity in record.get("intensities", ())
        ]
        record["analyses"] = [{"name": name, "options": {}} for name in names]
        record["misfits"] = [{"output": "current", "rmse": record.get("rmse"), "unit": "mA/cm²"}]
    return record


STEPS = [Step(record=lambda record: _with_analyses(_with_outputs(record)))]
"""The first step leads from format 1 to format 2."""
FORMAT = 1 + len(STEPS)


def check_format(version: object, newest: int) -> None:
    """Refuse a format from a later release."""
    if version not in range(1, newest + 1):
        raise PvoptError(f"format {version!r} is unknown here. A newer pvopt may read it.")


def upgraded(kind: Kind, data: Mapping[str, Any], version: int = 1) -> Data:
    """Stored data in today's format. `version` is its format, unless it has a `format` key."""
    data = dict(data)
    version = data.pop("format", version)
    check_format(version, 1 + len(STEPS))
    for step in STEPS[int(version) - 1 :]:
        data = getattr(step, kind)(data)

    def part(own_kind: Kind, value: Any) -> Any:
        return upgraded(own_kind, value, version) if isinstance(value, Mapping) else value

    if kind in ("record", "problem"):
        data |= {key: part(key, data[key]) for key in _NESTED if key in data}
        if isinstance(catalog := data.get("catalog"), Mapping):
            data["catalog"] = {
                path: {name: part("layer", choice) for name, choice in choices.items()}
                if isinstance(choices, Mapping)
                else choices
                for path, choices in catalog.items()
            }
    elif kind == "device" and isinstance(data.get("layers"), list):
        data["layers"] = [part("layer", layer) for layer in data["layers"]]
    return data

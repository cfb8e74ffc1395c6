"""Load and save devices."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pvopt_core.device.features import refuse_features
from pvopt_core.device.light import Spectrum
from pvopt_core.device.paths import Paths, substituted
from pvopt_core.device.stack import Device
from pvopt_core.device.toml import device_toml
from pvopt_core.device.typos import refuse_typos
from pvopt_core.errors import PvoptError, did_you_mean, located
from pvopt_core.files.stored import read_json
from pvopt_core.files.text import read_toml
from pvopt_core.files.writing import refuse_overwrite, write_text
from pvopt_core.registry import load_target, plugins
from pvopt_core.study.loading.changes import changed, warn_of_dropped_values
from pvopt_core.study.loading.device_data import device_from_data
from pvopt_core.study.loading.files import load_spectrum, plugin_reader

BEST_FILE = "best.toml"

DeviceLike = Device | str | Path | None


def locate(source: str | Path | None, content: str, folder: Path = Path()) -> Path:
    """The file of a device or problem, given as a built-in name or a path; None is the default."""
    if source is None:
        return Path(plugins().default("preset", content).record.path)
    path = folder / source
    presets = {
        record.name: record for record in plugins().records("preset") if record.content == content
    }
    if not path.is_file() and str(source).lower() in presets:
        found: Path = plugins().find("preset", str(source)).path
        return found
    if content == "device" and (path / BEST_FILE).is_file():
        return path / BEST_FILE
    if not path.is_file() and (other := plugins().get("preset", str(source))):
        raise PvoptError(
            f'"{source}" is a {other.content}, but a {content} is needed here.'
            + did_you_mean(str(source), presets)
        )
    if not path.suffix and not path.is_file():
        hint = did_you_mean(str(source), presets) or " `pvopt plugins` lists the built-in ones."
        raise PvoptError(f'no {content} "{source}".{hint}')
    return path


def load_device(
    source: DeviceLike = None,
    changes: Mapping[str, Any] | None = None,
    *,
    spectrum: Spectrum | str | Path | None = None,
    spectrum_units: str | None = None,
) -> Device:
    """A device from a built-in name, a file or a run's folder, with `changes` by parameter path.

    Besides numbers, `changes` can hold `"ETL.material": "TiO2"`, `"back.metal": "Au"`,
    `"light.side": "back"`, and None for a default rule such as a flat-band contact.
    """
    device = source if isinstance(source, Device) else _read(locate(source, "device"))
    if spectrum_units and spectrum is None:
        raise PvoptError("--spectrum-units goes with --spectrum.")
    if spectrum is not None:
        if device.light.generation is not None:
            notes = (*device.source.notes, "The device gives G(x), so the spectrum is not used.")
            device = device.model_copy(update={"source": replace(device.source, notes=notes)})
        else:
            if not isinstance(spectrum, Spectrum):
                spectrum = load_spectrum(spectrum, spectrum_units)
            device = substituted(
                device, {("light", "spectrum"): spectrum, ("light", "total_power"): None}
            )
    if not changes:
        return device
    result = changed(device, changes)
    for path, name in changes.items():
        warn_of_dropped_values(device, path, [name])
    paths = Paths(result)
    with located(device.name):
        refuse_typos(result, filter(None, map(paths.get, changes)))
    return result


def _read(path: Path) -> Device:
    if path.suffix.lower() == ".json":  # the base device in a study's record
        record = read_json(path)
        holder = record.get("problem", record)
        with located(path):
            if not isinstance(holder, dict) or not holder.get("device"):
                raise PvoptError("is not the record of a study with a device.")
            return Device.parse(holder["device"])
    if path.suffix.lower() != ".toml":
        if not (reader := plugin_reader(path, "device")):
            raise PvoptError(f"{path}: a device file ends in {_device_suffixes()}.")
        device: Device = reader(path)
        with located(path):
            refuse_typos(device)
        return device
    data = read_toml(path)
    records = (path.with_name(f"{kind}.json") for kind in ("run", "fit") if path.name == BEST_FILE)
    study = next((record for record in records if record.is_file()), None)
    with located(path):
        device = device_from_data({"name": path.stem} | data, path.parent, stored=bool(study))
    if study:  # keep the aliases by which the study varied it
        source = _read(study).source
        aliases = {name: alias for name, alias in source.aliases.items() if not alias.conflicts}
        device = device.model_copy(update={"source": replace(source, aliases=aliases)})
    return device


def _device_suffixes() -> str:
    formats = plugins().records("format")
    return ", ".join(
        [".toml", *(file_format.name for file_format in formats if file_format.content == "device")]
    )


def save_device(device: DeviceLike, path: str | Path, *, overwrite: bool = False) -> None:
    """Write a device in the format that the suffix of `path` names, such as `.toml` or `.def`."""
    device, path = load_device(device), Path(path)
    refuse_overwrite(path, overwrite)
    if path.suffix.lower() == ".toml":
        return write_text(path, device_toml(device), overwrite=overwrite)
    found = plugins().get("format", path.suffix)
    if found is None or found.writer is None:
        writable = [record.name for record in plugins().records("format") if record.writer]
        raise PvoptError(f"{path}: a device is written as {' or '.join(['.toml', *writable])}.")
    with located(path):
        refuse_features(device, found.features, f"the {found.name} format")
    load_target(found.writer)(device, path, overwrite)
    return None

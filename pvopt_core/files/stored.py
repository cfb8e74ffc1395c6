"""The versioned files that pvopt stores."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.text import read_text
from pvopt_core.files.writing import write_text

RECORD_FORMAT = 2

SETTINGS_DIGEST = "settings_sha256"
"""The key under which a study's record has the digest of what its results depend on."""
_SETTINGS = ("problem", "device", "catalog", "vary", "simulator", "optimizer", "budget", "seed")

Record = dict[str, Any]


def settings_digest(record: Record) -> str:
    """The SHA-256 of the settings that give a study's stored numbers their meaning."""
    settings = to_json([record.get(key) for key in _SETTINGS], inf_nan_mode="null")
    return hashlib.sha256(settings).hexdigest()


def check_format(data: dict[str, Any], newest: int) -> None:
    """Take the `format` version out of a file's data, and refuse one from a later release."""
    version = data.pop("format", 1)
    if version not in range(1, newest + 1):
        raise PvoptError(f"format {version!r} is unknown here. A newer pvopt may read it.")


def write_json(path: Path, content: Any) -> None:
    """Write or replace a JSON file in one step. NaN becomes null."""
    write_text(
        path, to_json(content, indent=1, inf_nan_mode="null").decode() + "\n", overwrite=True
    )


def read_json(path: Path, newest: int = RECORD_FORMAT) -> Record:
    """The content of a JSON file that pvopt wrote, whose `format` is at most `newest`."""
    try:
        content: Record = dict(json.loads(read_text(path)))
    except (ValueError, TypeError, RecursionError):
        raise PvoptError(f"{path}: is damaged.") from None
    with located(path):
        check_format(dict(content), newest)
        if SETTINGS_DIGEST in content and content[SETTINGS_DIGEST] != settings_digest(content):
            raise PvoptError(
                "is damaged: its settings were changed after the study began, so its results no "
                "longer belong to them. Restore the file, or start a new study."
            )
    return _with_analyses(content)


def _with_analyses(record: Record) -> Record:
    """A sweep or fit from before analyses had names, as it would be written now."""
    if "analyses" in record or "engine" not in record:
        return record
    if record.get("kind") == "sweep":
        jv, voltages, wavelengths = (
            record.pop(it, None) for it in ("jv", "voltages", "wavelengths")
        )
        record["analyses"] = {"jv": {"voltages": voltages}} if jv else {}
        record["analyses"] |= {"qe": {"wavelengths": wavelengths}} if wavelengths else {}
        record["scalars"] = {}
    elif record.get("kind") == "fit":
        names = ["dark-jv" if it == 0 else "jv" for it in record.get("intensities", ())]
        record["analyses"] = [{"name": name, "options": {}} for name in names]
        record["misfits"] = [{"output": "current", "rmse": record.get("rmse"), "unit": "mA/cm²"}]
    return record

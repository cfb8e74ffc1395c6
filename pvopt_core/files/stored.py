"""The versioned files that pvopt stores."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.text import read_text
from pvopt_core.files.upgrades import FORMAT, check_format, upgraded
from pvopt_core.files.writing import write_text

SETTINGS_DIGEST = "settings_sha256"
"""The key under which a study's record has the digest of what its results depend on."""
_SETTINGS = ("problem", "device", "catalog", "vary", "simulator", "optimizer", "budget", "seed")

Record = dict[str, Any]


def settings_digest(record: Record) -> str:
    """The SHA-256 of the settings that give a study's stored numbers their meaning."""
    settings = to_json([record.get(key) for key in _SETTINGS], inf_nan_mode="null")
    return hashlib.sha256(settings).hexdigest()


def write_json(path: Path, content: Any) -> None:
    """Write or replace a JSON file in one step. NaN becomes null."""
    write_text(
        path, to_json(content, indent=1, inf_nan_mode="null").decode() + "\n", overwrite=True
    )


def read_json(path: Path, newest: int | None = None) -> Record:
    """The content of a JSON file that pvopt wrote, whose `format` is at most `newest`.

    By default that is today's format of studies. A record is upgraded, but keeps its `format`.
    """
    try:
        content: Record = dict(json.loads(read_text(path)))
    except (ValueError, TypeError, RecursionError):
        raise PvoptError(f"{path}: is damaged.") from None
    with located(path):
        version = content.get("format", 1)
        check_format(version, newest or FORMAT)
        if SETTINGS_DIGEST in content and content[SETTINGS_DIGEST] != settings_digest(content):
            raise PvoptError(
                "is damaged: its settings were changed after the study began, so its results no "
                "longer belong to them. Restore the file, or start a new study."
            )
        if {"kind", "engine"} <= content.keys() and version <= FORMAT:
            return {"format": version} | upgraded("record", content)
    return content

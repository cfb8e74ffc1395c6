"""The versioned files that pvopt stores."""

import json
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.text import read_text
from pvopt_core.files.writing import write_text

RECORD_FORMAT = 2

Record = dict[str, Any]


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
    return content

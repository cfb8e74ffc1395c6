"""Comment lines that store data for which SCAPS has no key, so that pvopt can read it back."""

import json
import re
from typing import Any

import pvopt_core as pv

_WIDTH = 80
_REMARK = re.compile(r"^> pvopt \|(.*)\| *$", re.MULTILINE)


def remark_lines(content: dict[str, Any], version: int) -> list[str]:
    """Short ASCII comment lines that hold `content` as JSON."""
    text = json.dumps({"format": version, **content})
    return [f"> pvopt |{text[start : start + _WIDTH]}|" for start in range(0, len(text), _WIDTH)]


def read_remarks(text: str, latest: int) -> dict[str, Any]:
    """What `remark_lines` wrote into a file; empty for a file that came from elsewhere."""
    try:
        content = dict(json.loads("".join(_REMARK.findall(text)) or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise pv.PvoptError('its "> pvopt" comment lines are damaged. Delete them all.') from None
    if content.pop("format", 1) not in range(1, latest + 1):
        raise pv.PvoptError("was written by a later release. Upgrade pvopt.")
    return content

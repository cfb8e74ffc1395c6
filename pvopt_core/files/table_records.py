"""The files that go with a study's table: its record, and its tables of curves."""

import hashlib
import re
import sys
from contextlib import suppress
from pathlib import Path

from pvopt_core.errors import PvoptError
from pvopt_core.files.stored import Record, read_json

DIGESTS = "curves_sha256"
"""The key of a record under which its tables of curves have their digests, by suffix."""


def record_beside(table: Path) -> Path:
    """Where the record of a table is."""
    return table.with_name(f"{table.name}.json")


def curves_suffix(analysis: str) -> str:
    """The suffix in the name of a table of this analysis's curves."""
    return "_" + re.sub(r"[^a-z0-9-]", "-", analysis.lower())


def companion(table: Path, suffix: str) -> Path:
    """Where one of its tables of curves is."""
    return table.with_stem(table.stem + suffix)


def curves_path(table: Path, analysis: str) -> Path:
    """Where a sweep's table has the curves of this analysis."""
    return companion(table, curves_suffix(analysis))


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stored_record(table: Path) -> Record | None:
    """The record under this table's name, of any format. None for a user's own JSON file."""
    with suppress(PvoptError):
        path = record_beside(table)
        if path.is_file() and "engine" in (record := read_json(path, sys.maxsize)):
            return record
    return None


def refuse_orphan_record(table: Path) -> None:
    """Raise if a table that was moved left its record, which would misdescribe a new table."""
    if stored_record(table):
        raise PvoptError(
            f"{record_beside(table)} describes an earlier {table.name}. Move it to where that "
            "table went, choose another name, or pass --overwrite to drop it."
        )


def outdated_with(table: Path) -> list[Path]:
    """The files to delete when a table is replaced: its record and its own tables of curves.

    The curves of a table that was moved away stay, and so do any that the user has changed.
    """
    if not (record := stored_record(table)):
        return []
    digests = dict(record.get(DIGESTS) or {}) if table.exists() else {}
    curves = {
        companion(table, suffix): digests[suffix]
        for suffix in digests
        if suffix == curves_suffix(suffix[1:])
    }
    own = [
        path for path, digest in curves.items() if path.is_file() and file_digest(path) == digest
    ]
    return [record_beside(table), *own]

"""The append-only record of a run's trials: a line of JSON for each batch."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError
from pvopt_core.files.writing import replacing
from pvopt_core.results import Results

JOURNAL_FILE = "journal.jsonl"
_SYNC_SECONDS = 2.0


@dataclass(frozen=True)
class Entry:
    """Points of the unit cube, and their scores."""

    points: Floats
    scores: Results
    judged: bool = True
    """Whether impossible designs are marked. Those of format 1 are not."""

    def line(self) -> bytes:
        """The entry as JSON, in which every number reads back exactly."""
        content = {
            "points": self.points.tolist(),
            "scores": self.scores.values.tolist(),
            "errors": self.scores.errors,
            "warnings": self.scores.warnings,
            "outputs": {name: output.tolist() for name, output in self.scores.outputs.items()},
        }
        return to_json(content, inf_nan_mode="null") + b"\n"


def _entry(content: dict[str, Any]) -> Entry:
    errors, warnings = (
        {int(row): str(why) for row, why in reasons.items()}
        for reasons in (content["errors"], content.get("warnings", {}))
    )
    values = np.array(content["scores"], float)
    outputs = {
        name: np.array(column, float).reshape(len(values))
        for name, column in content.get("outputs", {}).items()
    }
    points = np.array(content["points"], float).reshape(len(values), -1)
    if values.ndim != 2 or not ((points >= 0) & (points <= 1)).all():
        raise ValueError
    return Entry(points, Results(values, errors, outputs, warnings), "warnings" in content)


def write_journal(path: Path, entries: Iterable[Entry]) -> None:
    """Write or replace a whole journal in one step."""
    with replacing(path) as scratch:
        scratch.write_bytes(b"".join(entry.line() for entry in entries))


def read_journal(path: Path) -> Iterator[Entry]:
    """The entries of a journal. A last line that a crash cut short is left out."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            try:
                yield _entry(from_json(line))
            except (ValueError, KeyError, TypeError, IndexError, AttributeError):
                raise PvoptError(f"{path}: line {number} is damaged.") from None


class Journal:
    """A run's entries, in memory and, given a folder, on disk as soon as they are known."""

    def __init__(self, folder: Path | None = None) -> None:
        self.entries = list(read_journal(folder / JOURNAL_FILE)) if folder else []
        self._file = (folder / JOURNAL_FILE).open("a+b") if folder else None
        self._synced = time.monotonic()
        if self._file:
            self._file.seek(0)
            self._file.truncate(sum(len(line) for line in self._file if line.endswith(b"\n")))

    def append(self, entry: Entry) -> None:
        """Record an entry. It is flushed at once, and synced to disk within seconds."""
        self.entries.append(entry)
        if self._file:
            self._file.write(entry.line())
            self._file.flush()
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()

    def close(self) -> None:
        """Release the file."""
        if self._file:
            self._file.close()

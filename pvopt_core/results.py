"""What simulators return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns, Floats

FIGURES = ("pce", "voc", "jsc", "ff")
FIGURE_UNITS = {"pce": "%", "voc": "V", "jsc": "mA/cm²", "ff": "%"}
FIGURE_LABELS = {"pce": "PCE", "voc": "Voc", "jsc": "Jsc", "ff": "FF"}
RESULT_COLUMNS = (*FIGURES, "incident_power", "error", "warning")
"""What a study adds to a table of designs. None of these is ever an input."""


@dataclass(frozen=True)
class Figures:
    """One cell's efficiency [%], open-circuit voltage [V], current [mA/cm²] and fill factor [%]."""

    pce: float
    voc: float
    jsc: float
    ff: float


@dataclass
class Results:
    """Numbers for each design of a batch. A failed design has a reason, and NaN throughout."""

    values: Floats
    """One row per design. From `simulate`, the columns are pce, voc, jsc and ff."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why designs failed, by row."""

    def __post_init__(self) -> None:
        if self.errors:
            self.values[list(self.errors)] = np.nan

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> "Results":
        """The rows of `parts`, one after another."""
        errors: dict[int, str] = {}
        offset = 0
        for part in parts:
            errors |= {offset + row: reason for row, reason in part.errors.items()}
            offset += len(part)
        return cls(np.concatenate([part.values for part in parts]), errors)

    def reasons(self) -> np.ndarray[Any, np.dtype[np.object_]]:
        """The reason for each design; empty where it succeeded."""
        reasons = np.full(len(self), "", dtype=object)
        reasons[list(self.errors)] = list(self.errors.values())
        return reasons

    def columns(self) -> Columns:
        """The four figures and `error`, as table columns."""
        return dict(zip(FIGURES, self.values.T, strict=True)) | {"error": self.reasons()}


@dataclass(frozen=True)
class Engine:
    """What really computed a result, for the first line of output and the run's record."""

    name: str
    """Such as "pvopt's drift-diffusion solver with SCAPS's conventions (not the SCAPS program)"."""
    spectrum: str = ""
    incident_power: float | None = None
    """[mW/cm²]"""


@dataclass(frozen=True)
class RadiativeLimit:
    """The best Voc [V] and PCE [%] that detailed balance allows with this cell's absorptance."""

    voc: float
    pce: float

"""A measurement of an analysis, and what a fit says about it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pvopt_core.arrays import Columns
from pvopt_core.results import FIGURES, Figures


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a measured table; see `load_measurement`."""

    intensity: float | None = None
    column: str | int | None = None
    area: float | str | None = None
    current_unit: str | None = None
    direction: str | None = None


class Measurement:
    """Measured columns of an analysis, in its units. Each is also an attribute.

    By default it is a J-V curve [V, mA/cm²], in which forward bias and photocurrent are positive.
    Others name their analysis: `Measurement("lab", analysis="qe", columns={...})`.
    `intensity` [suns] is None for the device's own. `clamped` counts the points that were left
    out because they lay at the meter's limit.
    """

    def __init__(
        self,
        name: str,
        voltage: Any = None,
        current: Any = None,
        intensity: float | None = None,
        clamped: int = 0,
        *,
        analysis: Any = "jv",
        columns: Columns | None = None,
    ) -> None:
        self.name, self.intensity, self.clamped, self.analysis = name, intensity, clamped, analysis
        given = {"voltage": voltage, "current": current, **(columns or {})}
        self.columns: Columns = {
            key: np.asarray(value) for key, value in given.items() if value is not None
        }

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["columns"][name]
        except KeyError:
            raise AttributeError(name) from None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __repr__(self) -> str:
        return f"Measurement({self.name!r}, {len(self)} points of {', '.join(self.columns)})"

    def replaced(self, **changes: Any) -> "Measurement":
        """A copy with another `name`, `intensity`, `analysis` or `columns`."""
        return Measurement(**vars(self) | changes)


@dataclass(frozen=True)
class CurveFigures:
    """A lit sweep's figures, measured and fitted. One that the sweep does not reach is NaN."""

    curve: str
    incident_power: float
    """[mW/cm²] The power that both PCEs refer to."""
    measured: Figures
    fitted: Figures

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The inverse of `asdict`, after JSON has turned NaN into null."""
        measured, fitted = (
            Figures(*np.array([data[side][figure] for figure in FIGURES], float).tolist())
            for side in ("measured", "fitted")
        )
        return cls(data["curve"], data["incident_power"], measured, fitted)

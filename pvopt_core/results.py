"""What simulators return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, asdict, dataclass, field, fields
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from pvopt_core.arrays import Columns, Floats

FIGURES = ("pce", "voc", "jsc", "ff")
FIGURE_UNITS = {"pce": "%", "voc": "V", "jsc": "mA/cm²", "ff": "%"}
FIGURE_LABELS = {"pce": "PCE", "voc": "Voc", "jsc": "Jsc", "ff": "FF"}
RESULT_COLUMNS = (*FIGURES, "incident_power", "error", "warning")
"""What a study adds to a table of designs. None of these is ever an input."""
_REMARKS = ("incident_power", "warning")


@dataclass(frozen=True, repr=False)
class Figures:
    """One cell's efficiency [%], open-circuit voltage [V], current [mA/cm²] and fill factor [%]."""

    pce: float
    voc: float
    jsc: float
    ff: float
    _: KW_ONLY
    remarks: InitVar[Mapping[str, Any] | None] = None  # no field, so `astuple` gives four numbers

    def __post_init__(self, remarks: Mapping[str, Any] | None) -> None:
        kept = {name: it for name, it in (remarks or {}).items() if it}
        if is_one_sun(kept.get("incident_power", 100.0)):
            kept.pop("incident_power", None)
        if kept:
            vars(self)["_remarks"] = kept

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. A figure that is None or missing becomes NaN."""
        numbers = {
            name: np.nan if data.get(name) is None else float(data[name]) for name in FIGURES
        }
        own = {it.name: data[it.name] for it in fields(cls) if it.name not in FIGURES}
        return cls(**numbers, **own, remarks={name: data.get(name) for name in _REMARKS})

    @property
    def incident_power(self) -> float | None:
        """The power [mW/cm²] that PCE refers to; None if that is one sun, or unknown."""
        power = vars(self).get("_remarks", {}).get("incident_power")
        return None if power is None else float(power)

    @property
    def warning(self) -> str:
        """Why no real cell can have these figures; empty for a sound design."""
        return str(vars(self).get("_remarks", {}).get("warning", ""))

    def to_dict(self) -> dict[str, Any]:
        """As plain data, with `incident_power` and `warning` where there is one."""
        return asdict(self) | {name: it for name in _REMARKS if (it := getattr(self, name))}

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={it!r}" for name, it in self.to_dict().items())
        return f"{type(self).__name__}({listed})"


@dataclass
class Results:
    """Numbers for each design of a batch. A failed design has a reason, and NaN throughout."""

    values: Floats
    """One row per design. From `simulate`, the columns are pce, voc, jsc and ff."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why designs failed, by row."""
    outputs: dict[str, Floats] = field(default_factory=dict)
    """Further numbers by name, one for each design, such as `incident_power` [mW/cm²]."""
    warnings: dict[int, str] = field(default_factory=dict)
    """Why designs are impossible although they have numbers, by row. None is ever the best."""

    def __post_init__(self) -> None:
        if self.errors:
            self.values[list(self.errors)] = np.nan
            self.warnings = {row: it for row, it in self.warnings.items() if row not in self.errors}

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> "Results":
        """The rows of `parts`, one after another."""
        edges = list(accumulate(map(len, parts), initial=0))
        rows = [np.arange(start, stop) for start, stop in pairwise(edges)]
        return cls.gathered((edges[-1], *parts[0].values.shape[1:]), zip(rows, parts, strict=True))

    @classmethod
    def gathered(cls, shape: tuple[int, ...], parts: Iterable[tuple[Any, "Results"]]) -> "Results":
        """Results with values of this shape, from parts that each come with their rows in it."""
        whole = cls(np.full(shape, np.nan))
        for rows, part in parts:
            whole.values[rows] = part.values
            whole.errors |= {int(rows[row]): it for row, it in part.errors.items()}
            whole.warnings |= {int(rows[row]): it for row, it in part.warnings.items()}
            for name, column in part.outputs.items():
                if name not in whole.outputs:
                    whole.outputs[name] = np.full(shape[0], np.nan)
                whole.outputs[name][rows] = column
        return whole

    def reasons(self) -> np.ndarray[Any, np.dtype[np.object_]]:
        """The reason for each design; empty where it succeeded."""
        return self._texts(self.errors)

    def _texts(self, by_row: dict[int, str]) -> np.ndarray[Any, np.dtype[np.object_]]:
        texts = np.full(len(self), "", dtype=object)
        texts[list(by_row)] = list(by_row.values())
        return texts

    def sound(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        """Which designs have neither an error nor a warning."""
        sound = np.ones(len(self), bool)
        sound[[*self.errors, *self.warnings]] = False
        return sound

    def figures(self, row: int) -> Figures:
        """The figures of one design."""
        remarks = {name: column[row] for name, column in self.outputs.items()}
        remarks["warning"] = self.warnings.get(row, "")
        return Figures(*self.values[row, : len(FIGURES)].tolist(), remarks=remarks)

    def columns(self) -> Columns:
        """The four figures, any further outputs, `error` and `warning`, as table columns."""
        remarks = {"error": self.reasons(), "warning": self._texts(self.warnings)}
        return dict(zip(FIGURES, self.values.T, strict=False)) | self.outputs | remarks


def is_one_sun(power: Any) -> Any:
    """Whether a power [mW/cm²] is the standard 100, as nearly as tables of AM1.5G give it."""
    return np.abs(power - 100.0) < 0.1


@dataclass(frozen=True)
class Engine:
    """What really computed a result, for the first line of output and the run's record."""

    name: str
    """Such as "pvopt's drift-diffusion solver with SCAPS's conventions (not the SCAPS program)"."""
    spectrum: str = ""
    incident_power: float | None = None
    """[mW/cm²]"""

    def __str__(self) -> str:
        light = f". Spectrum: {self.spectrum}" if self.spectrum else ""
        power = "" if self.incident_power is None else f", {self.incident_power:.5g} mW/cm²"
        return f"{self.name}{light}{power}"


@dataclass(frozen=True)
class RadiativeLimit:
    """The best Voc [V] and PCE [%] that detailed balance allows with this cell's absorptance."""

    voc: float
    pce: float

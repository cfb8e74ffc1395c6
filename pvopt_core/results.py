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
RESULT_COLUMNS = (*FIGURES, "vmp", "jmp", "incident_power", "error", "warning")
"""What the bundled solver adds to a table of designs. None of these is ever an input."""
_OUTPUT_LABELS = FIGURE_LABELS | {"vmp": "Vmp", "jmp": "Jmp", "incident_power": "Incident power"}


def output_label(name: str) -> str:
    """An output's name as it is printed."""
    return _OUTPUT_LABELS.get(name, name)


class _Extras:
    """Slots, so that `vars`, `asdict` and `astuple` of `Figures` hold its four numbers alone."""

    __slots__ = ("outputs", "warning")
    outputs: dict[str, float]
    """The simulator's further outputs, by name. Each is an attribute too, such as `vmp`."""
    warning: str
    """Why no real cell can have these figures; empty for a valid design."""

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        for name, value in (state[0] | state[1]).items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True, repr=False)
class Figures(_Extras):
    """One cell's efficiency [%], open-circuit voltage [V], current [mA/cm²] and fill factor [%].

    Further outputs are in `outputs`. Any output is also `figures["cost"]` or `figures.cost`.
    """

    pce: float
    voc: float
    jsc: float
    ff: float
    _: KW_ONLY
    extras: InitVar[Mapping[str, Any] | None] = None

    def __post_init__(self, extras: Mapping[str, Any] | None) -> None:
        outputs = dict(extras or {})
        object.__setattr__(self, "warning", outputs.pop("warning", None) or "")
        object.__setattr__(
            self, "outputs", {name: _number(output) for name, output in outputs.items()}
        )

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], outputs: Iterable[str] | None = None) -> Self:
        """The inverse of `to_dict`. If `data` holds more, name the further `outputs` to take."""
        own = {field.name: data[field.name] for field in fields(cls) if field.name not in FIGURES}
        names = data if outputs is None else (*outputs, "warning")
        extras = {
            name: data[name] for name in names if name in data and name not in (*FIGURES, *own)
        }
        return cls(**{name: _number(data.get(name)) for name in FIGURES}, **own, extras=extras)

    def __getitem__(self, name: str) -> float:
        return float(getattr(self, name)) if name in FIGURES else self.outputs[name]

    def __getattr__(self, name: str) -> float:
        if name not in _Extras.__slots__ and name in getattr(self, "outputs", ()):
            return self.outputs[name]
        raise AttributeError(f"{type(self).__name__} has no output or attribute {name!r}")

    @property
    def unusual_power(self) -> float | None:
        """The power [mW/cm²] that PCE refers to; None if that is one sun, or unknown."""
        power = self.outputs.get("incident_power", np.nan)
        return None if np.isnan(power) or is_one_sun(power) else power

    def to_dict(self) -> dict[str, Any]:
        """As plain data, with the further outputs and any `warning`."""
        return asdict(self) | self.outputs | ({"warning": self.warning} if self.warning else {})

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.to_dict().items())
        return f"{type(self).__name__}({listed})"


def _number(value: Any) -> float:
    return np.nan if value is None else float(value)


@dataclass
class Results:
    """Numbers for each design of a batch. A failed design has a reason, and NaN throughout.

    `results["pce"]` or `results["cost"]` is one output of every design.
    """

    values: Floats
    """One row per design. From `simulate`, the columns are pce, voc, jsc and ff."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why designs failed, by row."""
    outputs: dict[str, Floats] = field(default_factory=dict)
    """Further numbers by name, one for each design. From `gradients`, an output with derivatives
    has the shape (designs, 1 + parameters)."""
    warnings: dict[int, str] = field(default_factory=dict)
    """Why designs are impossible although they have numbers, by row. They cannot be the best."""

    def __post_init__(self) -> None:
        if self.errors:
            self.values[list(self.errors)] = np.nan
            self.outputs = {name: np.array(output, float) for name, output in self.outputs.items()}
            for column in self.outputs.values():
                if column.shape[:1] == (len(self),):  # `Bench` reports any other shape
                    column[list(self.errors)] = np.nan
            self.warnings = {
                row: warning for row, warning in self.warnings.items() if row not in self.errors
            }

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> Floats:
        return self.values[:, FIGURES.index(name)] if name in FIGURES else self.outputs[name]

    def named(self) -> dict[str, Floats]:
        """The four figures and the further outputs, by name."""
        return {name: self[name] for name in (*FIGURES, *self.outputs)}

    def without_derivatives(self) -> "Results":
        """From the results of `gradients`, those of `simulate`."""
        outputs = {
            name: output[:, 0] if output.ndim == 2 else output
            for name, output in self.outputs.items()
        }
        return Results(self.values[:, :, 0], self.errors, outputs, self.warnings)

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
            whole.errors |= {int(rows[row]): error for row, error in part.errors.items()}
            whole.warnings |= {int(rows[row]): warning for row, warning in part.warnings.items()}
            for name, column in part.outputs.items():
                if name not in whole.outputs:
                    whole.outputs[name] = np.full((shape[0], *column.shape[1:]), np.nan)
                whole.outputs[name][rows] = column
        return whole

    def rows(self, chosen: Any) -> "Results":
        """The results of the designs with these indices."""
        errors, warnings = (
            {new: texts[old] for new, old in enumerate(chosen.tolist()) if old in texts}
            for texts in (self.errors, self.warnings)
        )
        outputs = {name: column[chosen] for name, column in self.outputs.items()}
        return Results(self.values[chosen], errors, outputs, warnings)

    def reasons(self) -> np.ndarray[Any, np.dtype[np.object_]]:
        """The reason for each design; empty where it succeeded."""
        return self._texts(self.errors)

    def _texts(self, by_row: dict[int, str]) -> np.ndarray[Any, np.dtype[np.object_]]:
        texts = np.full(len(self), "", dtype=object)
        texts[list(by_row)] = list(by_row.values())
        return texts

    def usable(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        """Which designs have neither an error nor a warning."""
        usable = np.ones(len(self), bool)
        usable[[*self.errors, *self.warnings]] = False
        return usable

    def figures(self, row: int) -> Figures:
        """The figures of one design."""
        named = {name: column[row] for name, column in self.named().items()}
        return Figures.from_dict(named | {"warning": self.warnings.get(row, "")})

    def columns(self) -> Columns:
        """The four figures, any further outputs, `error` and `warning`, as table columns."""
        remarks = {"error": self.reasons(), "warning": self._texts(self.warnings)}
        return self.named() | remarks


def is_one_sun(power: Any) -> Any:
    """Whether a power [mW/cm²] is the standard 100, as nearly as tables of AM1.5G give it."""
    return np.abs(power - 100.0) < 0.1


@dataclass(frozen=True)
class Engine:
    """What really computed a result, for the first line of output and the run's record."""

    name: str
    """In words that a methods paragraph can use."""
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

"""What the names in a problem's expressions stand for."""

from dataclasses import dataclass, field
from functools import reduce

from pvopt_core.device.paths import Location, Paths
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError, did_you_mean
from pvopt_core.results import FIGURES
from pvopt_core.study.problems.expressions import Expression

TOTAL_THICKNESS = "total_thickness"


@dataclass
class Scope:
    """The names that an expression may use. It grows as the ties are read, in their order."""

    device: Device | None
    paths: Paths | None
    variables: list[str]
    columns: list[str]
    """The numeric parameters that vary, and the ties that have been read."""
    later_ties: list[str]
    swapped: set[Location]
    """The layers and contacts whose material is chosen."""
    outputs: list[str] | None = field(default=None)
    """Other names in use, which must be outputs of the simulator. None if none is allowed."""

    def known(self, name: str) -> Expression | None:
        """A figure, a column that varies, or a constant of the device."""
        if name.lower() in FIGURES:
            return Expression.column(name.lower())
        if name in self.columns or name in self.variables:
            return Expression.column(name)
        if self.device and name.lower() == TOTAL_THICKNESS:
            layers = [self.known(f"{layer.name}.thickness") for layer in self.device.layers]
            return reduce(
                lambda total, thickness: total.combined("+", thickness), filter(None, layers)
            )
        return self._parameter(self.paths, name) if self.paths and name in self.paths else None

    def unknown(self, name: str) -> Expression:
        """A further output, which is checked once the simulator is known."""
        if self.outputs is None or not name.isidentifier():
            raise PvoptError(self.explain(name))
        self.outputs.append(name)
        return Expression.column(name)

    def explain(self, name: str, outputs: tuple[str, ...] = ()) -> str:
        """Say that nothing has this name, and what may have been meant."""
        known = [*FIGURES, *outputs, TOTAL_THICKNESS, *self.variables, *self.columns]
        hint = did_you_mean(name, [*known, *(self.paths or ())])
        return f'no figure or parameter "{name[:80]}".{hint}'

    def _parameter(self, paths: Paths, name: str) -> Expression:
        wanted = paths[name]
        for column in (*self.columns, *self.later_ties):
            if (varied := paths[column]).location == wanted.location:
                if column in self.later_ties:
                    raise PvoptError(f'"{name}" is tied further down. Put its tie first.')
                if varied.reciprocal != wanted.reciprocal:
                    raise PvoptError(f'"{name}" varies as "{column}": use that name.')
                ratio = varied.scale / wanted.scale
                return Expression.column(column, 1 / ratio if varied.reciprocal else ratio)
        if wanted.location[:2] in self.swapped and wanted.location[-1] != "thickness":
            raise PvoptError(f'"{name}" changes with a choice, so it cannot be used here.')
        if wanted.given is None:
            raise PvoptError(f'"{name}" has no value in the device.')
        return Expression.number(wanted.given)

"""Many designs of one device, with no Python object per design."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.device.checks import LEVEL_FIELDS, joint_checks, range_checks
from pvopt_core.device.paths import Location, Parameter, Paths, substituted
from pvopt_core.device.stack import Device
from pvopt_core.device.table_gaps import table_gaps
from pvopt_core.device.typos import light_checks, typo_checks


def dependent_changes(device: Device, changing: list[Location]) -> dict[Location, Any]:
    """The other fields that must change when the numbers at these locations change."""
    unnamed = {
        (location[0], "metal_name"): None
        for location in changing
        if location[1:] == ("work_function",)
    }
    return table_gaps(device, changing) | unnamed


@dataclass(frozen=True)
class Batch:
    """A base device, and a row of values for each design.

    `Batch(device)` is the device itself, as a batch of one. A study hands a simulator only designs
    that passed `faults`.
    """

    device: Device
    parameters: tuple[Parameter, ...] = ()
    values: Floats = field(default_factory=lambda: np.empty((1, 0)))
    """Shape (designs, parameters), in the device's own units."""

    @classmethod
    def of(cls, device: Device, columns: dict[str, Any]) -> "Batch":
        """A batch from equally long arrays of numbers, by parameter path."""
        paths = Paths(device)
        values = [paths[path].native(np.asarray(cells, float)) for path, cells in columns.items()]
        return cls(device, tuple(paths[path] for path in columns), np.column_stack(values))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Batch":
        """The designs picked by a slice, a mask or an array of indices."""
        return Batch(self.device, self.parameters, self.values[rows])

    @cached_property
    def view(self) -> Device:
        """The device with each varied number replaced by its column, of shape (designs,)."""
        return self._with(np.ascontiguousarray(self.values.T)) if self.parameters else self.device

    def design(self, row: int) -> Device:
        """One design as a device of its own."""
        return self._with(self.values[row].tolist())

    def _with(self, values: Any) -> Device:
        locations = [parameter.location for parameter in self.parameters]
        changes = dict(zip(locations, values, strict=True))
        device: Device = substituted(
            self.device, changes | dependent_changes(self.device, locations)
        )
        return device

    def faults(self, *, always_joint: bool = False) -> dict[int, str]:
        """Why designs are impossible, by row. `always_joint` is for an unvalidated base."""
        columns = zip(self.parameters, self.values.T, strict=True)
        varied = [replace(parameter, value=column) for parameter, column in columns]
        checks = chain(range_checks(self.device, varied), typo_checks(self.device, varied))
        if any(parameter.location[0] == "light" for parameter in varied):
            checks = chain(checks, light_checks(self.view.light))
        if always_joint or any(
            LEVEL_FIELDS.intersection(parameter.location) for parameter in self.parameters
        ):
            checks = chain(checks, joint_checks(self.view))
        faults: dict[int, str] = {}
        with np.errstate(all="ignore"):
            for passes, message in checks:
                if np.asarray(passes).all():  # much quicker than np.all
                    continue
                for row in np.flatnonzero(~np.broadcast_to(passes, len(self))).tolist():
                    if row not in faults:
                        faults[row] = message(lambda x, i=row: np.broadcast_to(x, len(self))[i])  # type: ignore[misc]
        return faults

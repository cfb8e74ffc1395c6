"""The input of an analysis: a batch of designs and their simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pvopt_core.analysis.curves import Curves
from pvopt_core.arrays import Columns
from pvopt_core.capabilities import traits
from pvopt_core.device.batch import Batch
from pvopt_core.device.paths import Paths, substituted
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.registry import require
from pvopt_core.results import FIGURES, Results


@dataclass(frozen=True)
class Designs:
    """A batch of valid designs, and the simulator that the user chose."""

    simulator: Any
    batch: Batch
    simulated: Results | None = None
    """Their figures, if a study has computed them already."""

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, indices: Any) -> "Designs":
        return Designs(self.simulator, self.batch[indices])

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the simulator, such as `currents`, with the batch and `arguments`."""
        return require(self.simulator, method)(self.batch, *arguments)

    def figures(self) -> Results:
        """PCE, Voc, Jsc and FF of each design."""
        results: Results = self.call("simulate") if self.simulated is None else self.simulated
        return results

    def with_value(self, path: str, value: Any) -> "Designs":
        """The same designs with a parameter set to one number, or to one for each design."""
        batch, parameter = self.batch, Paths(self.batch.device)[path]
        others = [other.location != parameter.location for other in batch.parameters]
        parameters = tuple(
            parameter for parameter, kept in zip(batch.parameters, others, strict=True) if kept
        )
        values = np.column_stack([batch.values[:, others], np.broadcast_to(value, len(batch))])
        device = batch.device
        if np.ndim(value) == 0:  # so that a simulator which looks only at the base device agrees
            device = substituted(device, {parameter.location: float(value)})
        return Designs(self.simulator, Batch(device, (*parameters, parameter), values))

    def figures_over(self, path: str, values: Any) -> tuple[Columns, dict[int, str]]:
        """Each output at each value of a parameter, of shape (designs, values), and the errors.

        A design that fails at any value has NaN throughout.
        """
        count, points = len(self), len(values)
        expanded = self[np.repeat(np.arange(count), points)].with_value(
            path, np.tile(values, count)
        )
        faults = expanded.batch.faults()
        valid = np.delete(np.arange(len(expanded)), list(faults))
        size = traits(self.simulator).chunk_size
        chunks = [valid[start : start + size] for start in range(0, len(valid), size)]
        found = Results.gathered(
            (len(expanded), len(FIGURES)), ((rows, expanded[rows].figures()) for rows in chunks)
        )
        errors: dict[int, str] = {}
        for row, why in sorted((faults | found.errors).items()):
            errors.setdefault(row // points, f"at {path} = {values[row % points]:g}, {why}")
        outputs = {name: column.reshape(count, points) for name, column in found.named().items()}
        for column in outputs.values():
            column[list(errors)] = np.nan
        return outputs, errors

    def one_by_one(self, table_of: Callable[[Device], Columns]) -> Curves:
        """The curves from a function of one device, which raises `PvoptError` if it fails."""
        parts, errors = [], {}
        for index in range(len(self)):
            try:
                table = table_of(self.batch.design(index))
            except PvoptError as error:
                name = self.batch.device.name
                errors[index] = str(error).removeprefix(f"{name}: ").removesuffix(".")
                continue
            columns = {name: np.asarray(column) for name, column in table.items()}
            rows = len(next(iter(columns.values())))
            parts.append(([index], Curves(np.zeros(rows, int), columns)))
        return Curves.gathered(len(self), parts, errors)

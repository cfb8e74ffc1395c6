"""What an analysis returns for a batch of designs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns, Floats, joined


@dataclass
class Curves:
    """A table with a row for each point of each design. Designs may differ in their points."""

    design: Any
    """The design of each row, by its index in the batch. It is sorted."""
    columns: Columns
    """The axes and outputs, by name."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why designs failed, by index. Such a design may have no rows."""
    scalars: dict[str, Floats] = field(default_factory=dict)
    """Results with one number for each design, by name."""

    @classmethod
    def on_grid(
        cls,
        axes: Mapping[str, Any],
        outputs: Mapping[str, Any],
        errors: Mapping[int, str] | None = None,
        scalars: Mapping[str, Floats] | None = None,
    ) -> "Curves":
        """Curves that share their points: axes of shape (points,), outputs (designs, points)."""
        count, points = np.shape(next(iter(outputs.values())))
        columns = {name: np.tile(values, count) for name, values in axes.items()}
        columns |= {name: np.ravel(values) for name, values in outputs.items()}
        design = np.repeat(np.arange(count), points)
        return cls(design, columns, dict(errors or {}), dict(scalars or {}))

    @classmethod
    def gathered(
        cls, count: int, parts: Iterable[tuple[Any, "Curves"]], errors: Mapping[int, str]
    ) -> "Curves":
        """The curves of `count` designs, from parts that each come with their designs' indices."""
        whole, designs, tables = cls(np.empty(0, int), {}, dict(errors)), [], []
        for indices, part in parts:
            whole.errors |= {int(indices[index]): why for index, why in part.errors.items()}
            for name, values in part.scalars.items():
                whole.scalars.setdefault(name, np.full(count, np.nan))[indices] = values
            if len(part.design):
                designs.append(np.asarray(indices)[part.design])
                tables.append(part.columns)
        if tables:
            design = np.concatenate(designs)
            order = np.argsort(design, kind="stable")
            whole.design = design[order]
            whole.columns = {name: column[order] for name, column in joined(tables).items()}
        return whole

    def of(self, index: int) -> Columns:
        """The table of one design."""
        rows = slice(*np.searchsorted(self.design, [index, index + 1]))
        return {name: column[rows] for name, column in self.columns.items()}

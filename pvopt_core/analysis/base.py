"""The base class of every analysis."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from pvopt_core.analysis import reading
from pvopt_core.analysis.charts import Case, Chart, line_panel
from pvopt_core.analysis.columns import Column
from pvopt_core.analysis.curves import Curves
from pvopt_core.analysis.designs import Designs
from pvopt_core.analysis.measurements import CurveFigures, Measurement, ReadOptions
from pvopt_core.arrays import Columns
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.plots import Panel
from pvopt_core.protocols import Backend
from pvopt_core.registry import describe

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table


class Analysis(Backend):
    """Computes a table for each design. Its fields are its options.

    A subclass declares `axes` and `outputs`, and writes `compute`. That gives it an option of
    `simulate`, `sweep` and `fit`, and a figure. The other methods have defaults.
    """

    axes: ClassVar[tuple[Column, ...]]
    """The columns that identify a row of a design's table. The last is a plot's x axis."""
    outputs: ClassVar[tuple[Column, ...]]
    scalars: ClassVar[tuple[Column, ...]] = ()
    """Results with one number for each design. A sweep adds them to its main table."""
    requires: ClassVar[str] = "simulate"
    """The method that a simulator must have."""

    @property
    def name(self) -> str:
        """The name in its plugin's record or, if it has none, one made from its class."""
        registered: str = describe("analysis", self)["name"]
        if ":" not in registered:
            return registered
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", type(self).__name__).strip("_").lower()

    def compute(self, designs: Designs) -> Curves:
        """The table of each design. It must not depend on the other designs."""
        raise NotImplementedError

    def outputs_of(self, device: Device) -> tuple[Column, ...]:
        """The outputs for this device, which may have more, such as one for each layer."""
        return self.outputs

    def prepared(self, devices: Iterable[Device]) -> Self:
        """A copy with the defaults that depend on the device, to suit all of `devices`."""
        return self

    # Figures

    def charts(self, device: Device | None) -> list[Chart]:
        """Its figures for this device. `device` is None for a table that is already computed."""
        shown = ", ".join(column.words for column in self.outputs)
        return [Chart(self.name, f"{shown} against {self.axes[-1].words.lower()}", self.panels)]

    def panels(self, cases: Sequence[Case]) -> Sequence[Panel]:
        """The default figure: each output that is not optional, against the last axis."""
        drawn = [output for output in self.outputs if not (output.text or output.optional)]
        return [line_panel(self.axes[-1], output, cases) for output in drawn]

    # Fitting

    @classmethod
    def can_be_fitted(cls) -> bool:
        """Whether it can be computed at measured points."""
        return any(axis.option for axis in cls.axes)

    def read(self, table: "Table", options: ReadOptions) -> Measurement:
        """A measurement from a user's table. By default, columns are found by name."""
        fitted = [output for output in self.outputs if not output.optional]
        found = reading.find_columns(table, self.axes, fitted, options)
        columns = {
            column.name: reading.values_of(table, header, column)
            for column, header in found.items()
        }
        columns = reading.complete_rows(table, columns)
        return Measurement(table.name, intensity=options.intensity, analysis=self, columns=columns)

    def for_fit(self, measured: Measurement, device: Device) -> Measurement:
        """The part of a measurement to fit. The result's analysis is computed at its points."""
        points = {axis.option: measured.columns[axis.name] for axis in self.axes if axis.option}
        return measured.replaced(analysis=self.parse(self.model_dump() | points))

    def predict(self, designs: Designs, measured: Measurement) -> Columns:
        """Each measured output at the measured points, shape (designs, points); NaN on failure."""
        curves = self.compute(designs)
        names = [column.name for column in self.outputs_of(designs.batch.device)]
        shape = (len(designs), len(measured))
        predicted = {name: np.full(shape, np.nan) for name in names if name in measured.columns}
        solved = np.delete(np.arange(len(designs)), list(curves.errors))
        if len(solved):
            starts = np.searchsorted(curves.design, solved)
            rows = starts[:, None] + self._rows_of(measured, curves.of(solved[0]))
            for name, values in predicted.items():
                values[solved] = curves.columns[name][rows]
        return predicted

    def _rows_of(self, measured: Measurement, table: Columns) -> list[int]:
        """The row of a computed table for each measured point."""
        computed, wanted = (
            zip(*(columns[axis.name].tolist() for axis in self.axes), strict=True)
            for columns in (table, measured.columns)
        )
        rows = {point: row for row, point in enumerate(computed)}
        try:
            return [rows[point] for point in wanted]
        except KeyError as point:
            raise PvoptError(f"{measured.name}: {self.name} has no point at {point}.") from None

    def check_fit(self, measured: Measurement, fitted: Columns) -> None:
        """Raise `PvoptError` if the best fit shows that the measurement was misread."""

    def fitted_figures(
        self, best: Designs, measured: Measurement, fitted: Columns
    ) -> list[CurveFigures]:
        """PCE, Voc, Jsc and FF as measured and as fitted, if the measurement gives them."""
        return []

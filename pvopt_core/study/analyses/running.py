"""Run any analysis: on the designs of a study, or on one device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.analysis import Analysis, Column, Curves, Designs
from pvopt_core.analysis.columns import heading
from pvopt_core.arrays import Columns, to_pandas
from pvopt_core.errors import PvoptError
from pvopt_core.protocols import Bias
from pvopt_core.registry import require
from pvopt_core.results import Results
from pvopt_core.study.analyses.choice import AnalysisLike, analysis_named
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.simulation.bench import Bench, SimulatorLike
from pvopt_core.study.simulation.benches import bench_for

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class AnalysisResult:
    """An analysis of one device. `result["voc"]` is a column, or a scalar, by name."""

    analysis: Analysis
    """With the options that were used."""
    columns: Columns
    scalars: dict[str, float]
    units: dict[str, str]
    """Of the columns and the scalars."""

    def __getitem__(self, name: str) -> Any:
        return self.scalars[name] if name in self.scalars else self.columns[name]

    def to_pandas(self) -> "pd.DataFrame":
        """The table, with a row for each point."""
        return to_pandas(self.columns)

    def with_units(self) -> Columns:
        """The columns, under headers that state their units."""
        return {
            heading(name, self.units.get(name, "")): column for name, column in self.columns.items()
        }

    def __repr__(self) -> str:
        scalars = [
            f"{name} = {scalar:.4g} {self.units[name]}" for name, scalar in self.scalars.items()
        ]
        return "\n".join([repr(to_pandas(self.with_units())), *map(str.strip, scalars)])


def _check_shape(analysis: Analysis, curves: Curves, count: int) -> None:
    """Refuse curves that are not what the analysis declared."""
    faults = [
        f'gave "{name}" in the shape {np.shape(values)}, not ({size},)'
        for size, named in ((len(curves.design), curves.columns), (count, curves.scalars))
        for name, values in named.items()
        if np.shape(values) != (size,)
    ]
    if len(curves.design):
        needed = (*analysis.axes, *analysis.outputs[:1], *analysis.scalars)
        given = curves.columns | curves.scalars
        faults += [f'did not give "{column.name}"' for column in needed if column.name not in given]
    if faults:
        raise PvoptError(f'the analysis "{analysis.name}" {faults[0]}.')


def _without_numbers(analysis: Analysis, curves: Curves, count: int) -> list[int]:
    """The designs that have no rows, or whose first output is not a number throughout."""
    lacking = np.bincount(curves.design, minlength=count) == 0
    if len(curves.design) and analysis.outputs and not analysis.outputs[0].text:
        lacking[curves.design[~np.isfinite(curves.columns[analysis.outputs[0].name])]] = True
    return list(np.flatnonzero(lacking).tolist())


def run_analysis(
    analysis: Analysis, bench: Bench, designs: Columns, simulated: Results | None = None
) -> Curves:
    """The curves of a table of designs. `simulated` has their figures, if those are known."""
    require(bench.simulator, analysis.requires)
    count = len(next(iter(designs.values()), [0]))
    batches, errors = bench.batches(designs)
    parts = []
    for rows, batch in batches:
        known = None if simulated is None else simulated.rows(rows)
        part = analysis.compute(Designs(bench.simulator, batch, known))
        _check_shape(analysis, part, len(rows))
        parts.append((rows, part))
    curves = Curves.gathered(count, parts, errors)
    for index in _without_numbers(analysis, curves, count):
        curves.errors.setdefault(index, "the simulator gave no number and no reason")
    scalars = {
        scalar.name: curves.scalars.get(scalar.name, np.full(count, np.nan))
        for scalar in analysis.scalars
    }
    for values in scalars.values():
        values[list(curves.errors)] = np.nan
    return Curves(curves.design, curves.columns, curves.errors, scalars)


def long_table(curves: Curves, declared: Sequence[Column], count: int) -> tuple[Any, Columns]:
    """The design of each row, and the declared columns with `error`.

    A design that has no rows gets an empty one, to hold its error.
    """
    absent = np.setdiff1d(np.arange(count), curves.design)
    design = np.concatenate([curves.design, absent])
    order = np.argsort(design, kind="stable")
    table = {}
    for column in declared:
        values = np.full(len(design), "", object) if column.text else np.full(len(design), np.nan)
        if column.name in curves.columns:
            values[: len(curves.design)] = curves.columns[column.name]
        table[column.name] = values[order]
    reasons = np.full(count, "", object)
    reasons[list(curves.errors)] = list(curves.errors.values())
    return design[order], table | {"error": reasons[design[order]]}


def analyze(
    analysis: AnalysisLike,
    device: DeviceLike = None,
    *,
    simulator: SimulatorLike = None,
    **options: Any,
) -> AnalysisResult:
    """Run an analysis, such as `"suns-voc"`, on a device.

    `pvopt plugins` lists the analyses, and `pvopt plugins NAME` the `options` of one.
    """
    device = load_device(device)
    prepared = analysis_named(analysis, options).prepared([device])
    curves = run_analysis(prepared, bench_for(simulator, device, ()), {})
    if curves.errors:
        raise PvoptError(f"{device.name}: {curves.errors[0]}.")
    declared = (*prepared.axes, *prepared.outputs_of(device), *prepared.scalars)
    scalars = {name: float(values[0]) for name, values in curves.scalars.items()}
    return AnalysisResult(
        prepared, curves.columns, scalars, {column.name: column.unit for column in declared}
    )


def jv_curve(
    device: DeviceLike = None,
    voltages: Any = None,
    *,
    dark: bool = False,
    simulator: SimulatorLike = None,
) -> "pd.DataFrame":
    """`voltage` [V] and `current` [mA/cm², photocurrent positive]; by default from 0 V to Voc."""
    name = "dark-jv" if dark else "jv"
    return analyze(name, device, simulator=simulator, voltages=voltages).to_pandas()


def quantum_efficiency(
    device: DeviceLike = None, wavelengths: Any = None, *, simulator: SimulatorLike = None
) -> "pd.DataFrame":
    """`wavelength` [nm] and external `qe` [%], at short circuit under the device's light."""
    return analyze("qe", device, simulator=simulator, wavelengths=wavelengths).to_pandas()


def profile(
    device: DeviceLike = None, bias: Bias = "mpp", *, simulator: SimulatorLike = None
) -> "pd.DataFrame":
    """Bands, densities, field, currents and rates against depth; see `ProfileSimulator.profile`.

    `bias` is a voltage [V], or `"equilibrium"`, `"sc"`, `"mpp"` or `"oc"`.
    """
    return analyze("profile", device, simulator=simulator, bias=bias).to_pandas()


def loss_breakdown(
    device: DeviceLike = None, bias: Bias = "mpp", *, simulator: SimulatorLike = None
) -> "pd.DataFrame":
    """Which layer, interface or contact takes the generated current [mA/cm²], and how.

    The column `generated` has the current that each layer makes, on the layer's first row.
    """
    return analyze("losses", device, simulator=simulator, bias=bias).to_pandas()

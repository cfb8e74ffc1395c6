"""The outcome of a fit, and its folder."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.analysis import Analysis
from pvopt_core.analysis.measurements import CurveFigures
from pvopt_core.arrays import to_pandas
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.stored import Record, read_json
from pvopt_core.registry import create
from pvopt_core.study.loading.devices import load_device
from pvopt_core.study.loading.files import read_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RmsMisfit:
    """The root mean square of measured minus fitted, over all the curves of one output."""

    output: str
    rmse: float
    unit: str


@dataclass(frozen=True)
class FittedParameter:
    """A fitted value and its 95 % interval. It is `determined` if that stays inside its range."""

    value: float
    low: float
    high: float
    unit: str
    determined: bool


@dataclass(frozen=True, repr=False)
class Fit:
    """The outcome of a calibration."""

    parameters: dict[str, FittedParameter]
    entangled: list[list[str]]
    """Groups of parameters that the data cannot tell apart."""
    rmse: float
    """The RMS misfit of the first of `misfits`: in mA/cm² for J-V curves."""
    systematic: bool
    """Whether the residuals follow a pattern, for which the intervals were widened."""
    device: Device
    curves: "pd.DataFrame"
    """A row for each measured value: its `curve`, `intensity` [suns], axes such as `voltage`,
    `measured`, `fitted` and `residual`, and the `analysis` and `output` that it belongs to."""
    record: Record
    folder: Path | None = None
    figures: list[CurveFigures] = field(default_factory=list)
    """PCE, Voc, Jsc and FF of each lit sweep, measured and fitted."""
    misfits: list[RmsMisfit] = field(default_factory=list)
    analyses: dict[str, Analysis] = field(default_factory=dict)
    """The analyses that were fitted, by name. A fit that was loaded has only their records."""

    def analysis(self, name: str) -> Analysis:
        """An analysis that was fitted."""
        options = next(
            analysis["options"] for analysis in self.record["analyses"] if analysis["name"] == name
        )
        return self.analyses.get(name) or create("analysis", name, options)

    @property
    def misfits_in_words(self) -> str:
        """Such as "0.0412 mA/cm² in current, 0.53 % in qe"."""
        return ", ".join(
            f"{misfit.rmse:.3g} {misfit.unit}".strip()
            + (f" in {misfit.output}" if len(self.misfits) > 1 else "")
            for misfit in self.misfits
        )

    def summary(self) -> dict[str, Any]:
        """The main results as plain data."""
        return {
            "parameters": {name: asdict(parameter) for name, parameter in self.parameters.items()},
            "entangled": self.entangled,
            "rmse": self.rmse,
            "misfits": [asdict(misfit) for misfit in self.misfits],
            "systematic": self.systematic,
            "figures": [asdict(figure) for figure in self.figures],
            "clamped": self.record.get("clamped", []),
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each parameter."""
        rows = [
            {"parameter": name} | asdict(parameter) for name, parameter in self.parameters.items()
        ]
        return to_pandas({key: np.array([row[key] for row in rows]) for key in rows[0]})

    def __repr__(self) -> str:
        return str(self.to_pandas().to_string(index=False))

    def _repr_html_(self) -> str:
        return str(self.to_pandas().to_html(index=False))


def load_fit(folder: str | Path) -> Fit:
    """Open the folder of a fit."""
    folder = Path(folder)
    record = read_json(folder / "fit.json")
    with located(folder / "fit.json"):
        try:
            parameters = {
                name: FittedParameter(**value) for name, value in record["parameters"].items()
            }
            rest = record["entangled"], record["rmse"], record["systematic"]
            figures = [CurveFigures.from_data(data) for data in record.get("figures", ())]
            misfits = [RmsMisfit(**misfit) for misfit in record["misfits"]]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise PvoptError("is damaged.") from None
    curves = read_table(folder / "curves.csv").to_pandas()
    if "analysis" not in curves:  # format 1 had only J-V curves
        curves["analysis"] = np.where(curves["intensity"] == 0, "dark-jv", "jv")
        curves["output"] = "current"
    return Fit(parameters, *rest, load_device(folder), curves, record, folder, figures, misfits)

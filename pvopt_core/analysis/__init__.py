"""What the author of an analysis needs. `pvopt_core.plots` has the parts of a plot."""

from pvopt_core.analysis.base import Analysis
from pvopt_core.analysis.charts import Case, Chart, line_panel
from pvopt_core.analysis.columns import Column
from pvopt_core.analysis.curves import Curves
from pvopt_core.analysis.designs import Designs
from pvopt_core.analysis.measurements import Measurement, ReadOptions
from pvopt_core.analysis.points import Points, PositivePoints

__all__ = [
    "Analysis",
    "Case",
    "Chart",
    "Column",
    "Curves",
    "Designs",
    "Measurement",
    "Points",
    "PositivePoints",
    "ReadOptions",
    "line_panel",
]

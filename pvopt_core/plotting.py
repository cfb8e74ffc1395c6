"""Describe the plots of analyses and fits, for whatever draws them. The parts are in `plots`."""

from pvopt_core.study.analyses.plotting import (
    default_analyses,
    device_plot,
    plot_of,
    result_plot,
    saved_analyses,
    saved_columns,
)
from pvopt_core.study.fitting.plotting import fit_plot

__all__ = [
    "default_analyses",
    "device_plot",
    "fit_plot",
    "plot_of",
    "result_plot",
    "saved_analyses",
    "saved_columns",
]

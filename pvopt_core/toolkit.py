"""Helper functions that plugins share with the core. Users do not need them."""

from pvopt_core.capabilities import supports
from pvopt_core.device.features import features_of, refuse_features
from pvopt_core.device.junctions import junctions
from pvopt_core.device.sunlight import lamp_power
from pvopt_core.device.table_gaps import moves_tabulated_gap
from pvopt_core.files.figure_units import is_pce_a_fraction, unstated_factor
from pvopt_core.files.table_records import curves_path
from pvopt_core.files.upgrades import FORMAT, upgraded
from pvopt_core.results import RESULT_COLUMNS, is_one_sun, output_label
from pvopt_core.study.batches.table_file import design_columns, recorded_design
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.outputs import is_output_name
from pvopt_core.study.simulation.stand_ins import stand_in

__all__ = [
    "FORMAT",
    "RESULT_COLUMNS",
    "bench_for",
    "curves_path",
    "design_columns",
    "features_of",
    "is_one_sun",
    "is_output_name",
    "is_pce_a_fraction",
    "junctions",
    "lamp_power",
    "moves_tabulated_gap",
    "output_label",
    "recorded_design",
    "refuse_features",
    "stand_in",
    "supports",
    "unstated_factor",
    "upgraded",
]

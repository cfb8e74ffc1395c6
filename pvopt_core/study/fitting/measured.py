"""Read a measurement of any analysis."""

from typing import Any

from pvopt_core.analysis import Measurement, ReadOptions
from pvopt_core.errors import PvoptError
from pvopt_core.study.analyses.choice import AnalysisLike, analysis_named
from pvopt_core.study.loading.files import open_table


def load_measurement(
    source: Any,
    intensity: float | None = None,
    *,
    analysis: AnalysisLike = "jv",
    area: float | str | None = None,
    column: str | int | None = None,
    current_unit: str | None = None,
    direction: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    **options: Any,
) -> Measurement:
    """Read a measurement from a file, DataFrame or dict: a J-V curve, or else an `analysis`.

    `intensity` [suns] is that of the light, or of an EQE's bias light; 0 is dark. `column` is the
    measured column's name or number, after those of the axes if needed: `"VOLTAGE,CURRENT"`.
    `sheet` and `header_row` are as in `read_table`, and `options` are those of the analysis.

    In a J-V curve, current and voltage may have either sign. The current's unit comes from
    the file or else from `current_unit`, and so does the `area` [cm²] that a current in amperes
    needs. `direction` keeps only the `forward` or the `reverse` sweeps.
    """
    if intensity is not None and not intensity >= 0:
        raise PvoptError("a curve's intensity must be zero or more.")
    reader = analysis_named(analysis, options)
    if not reader.can_be_fitted():
        raise PvoptError(f'the analysis "{reader.name}" cannot be fitted.')
    table = open_table(source, sheet, header_row, instrument=True).without_summaries()
    return reader.read(table, ReadOptions(intensity, column, area, current_unit, direction))

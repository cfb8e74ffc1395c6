"""The figures of slightly changed designs, to first order, from which gradients follow."""

from pvopt_drift.compiler.language import Lanes, Pointer, cast_to, lanes, routine, rows
from pvopt_drift.kernel.adjoint import corrected_flux, solve_adjoint
from pvopt_drift.kernel.continuation import restore, save
from pvopt_drift.kernel.job import load_inputs
from pvopt_drift.kernel.light import illuminate
from pvopt_drift.kernel.mesh import build_mesh
from pvopt_drift.kernel.search import junction, resistances, solve_exactly_at
from pvopt_drift.kernel.tasks.figures import find_figures, write_figures
from pvopt_drift.layout import CURVE_GOALS, Cell, Job
from pvopt_drift.records import Balance, Figures

_as_figures = cast_to(Figures)
_FIRST_VARIANT_ROW = rows(Figures) + rows(Balance)


@routine
def _correct_point(cell: Pointer[Cell], goal: int) -> tuple[Lanes, Lanes]:
    """Move a saved point to the changed cell's curve, and return its former bias and flux.

    It keeps its terminal voltage, δV = Rs δJ / (1 + Rs g): at a fixed junction voltage, a large
    series resistance would magnify δJ beyond first order.
    """
    point, series = cell.saved_points[goal], resistances(cell)[0]
    bias, flux = point.bias, point.flux
    change = corrected_flux(cell, goal) - flux
    shift = series * change / (1.0 + series * junction(cell, point)[2])
    point.bias, point.flux = bias - shift, flux + change - point.slope * shift
    return bias, flux


@routine
def gradients(job: Pointer[Job], pack: int, results: Pointer[Lanes]) -> None:
    """Write `Figures` and `Balance`, then the `Figures` of each variant, the design's own first."""
    cell, working = job.cell, find_figures(job, results)
    for goal in range(CURVE_GOALS):
        restore(cell, goal, working)
        solve_exactly_at(cell, goal, lanes(0.0), working)
        save(cell, goal, working)
        solve_adjoint(cell, goal)
    for variant in range(1 + job.variants):
        if variant:
            load_inputs(job, pack, variant)
            build_mesh(cell)
            illuminate(cell)
        former = _correct_point(cell, 0), _correct_point(cell, 1), _correct_point(cell, 2)
        write_figures(cell, working, _as_figures(results + _FIRST_VARIANT_ROW)[variant])
        for goal in range(CURVE_GOALS):
            cell.saved_points[goal].bias, cell.saved_points[goal].flux = former[goal]

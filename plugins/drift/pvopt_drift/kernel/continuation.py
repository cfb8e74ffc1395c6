"""Move a solved cell to another light or bias, in shorter steps wherever a long one fails."""

from pvopt_drift.compiler.language import (
    Lanes,
    Mask,
    Pointer,
    absolute,
    anywhere,
    as_lanes,
    formula,
    lanes,
    larger,
    routine,
    rows,
    smaller,
    where,
)
from pvopt_drift.kernel.blocks import choose
from pvopt_drift.kernel.functions import clip, exp, log
from pvopt_drift.kernel.newton import converge, predict
from pvopt_drift.layout import Cell
from pvopt_drift.records import Fault, Goal, OperatingPoint

_POINT_ROWS = rows(OperatingPoint)
_LAST_GOOD = Goal.EQUILIBRIUM.value  # the slot of the last point that converged
_ATTEMPTS = 400


@formula
def succeeded(cell: Pointer[Cell]) -> Mask:
    """The lanes that have not failed."""
    return cell.status.fault == 0.0


@formula
def fail(cell: Pointer[Cell], failed: Mask, fault: int) -> None:
    """Record a lane's first fault."""
    cell.status.fault = where(failed & succeeded(cell), fault, cell.status.fault)


@formula
def _copy_point(
    source: Pointer[OperatingPoint], target: Pointer[OperatingPoint], mask: Mask
) -> None:
    for row in range(_POINT_ROWS):
        as_lanes(target)[row] = where(mask, as_lanes(source)[row], as_lanes(target)[row])


@routine
def save(cell: Pointer[Cell], slot: int, mask: Mask) -> None:
    """Keep the present solution."""
    if anywhere(mask):
        _copy_point(cell.point, cell.saved_points[slot], mask)
        for i in range(cell.node_count):
            present, saved = cell.solution[i], cell.saved_solutions[slot * cell.node_count + i]
            saved.state = choose(mask, present.state, saved.state)
            saved.tangent = choose(mask, present.tangent, saved.tangent)


@routine
def restore(cell: Pointer[Cell], slot: int, mask: Mask) -> None:
    """Go back to a saved solution."""
    if anywhere(mask):
        _copy_point(cell.saved_points[slot], cell.point, mask)
        for i in range(cell.node_count):
            present, saved = cell.solution[i], cell.saved_solutions[slot * cell.node_count + i]
            present.state = choose(mask, saved.state, present.state)
            present.tangent = choose(mask, saved.tangent, present.tangent)


@routine
def switch_light_on(cell: Pointer[Cell], active: Mask) -> None:
    """From equilibrium to full light at 0 V. `level` is the logarithm of the share of light."""
    point, settings = cell.point, cell.settings
    level, increment, dark = settings.first_light, lanes(4.0), active
    reached = level
    for _ in range(_ATTEMPTS):
        if not anywhere(active):
            return
        save(cell, _LAST_GOOD, active)
        point.light = where(active, exp(level), point.light)
        tolerance = where(level < 0.0, settings.light_tolerance, settings.tolerance)
        done = converge(cell, active, tolerance)
        restore(cell, _LAST_GOOD, active & ~done)
        increment = where(dark, increment, where(done, 1.5 * increment, 0.3 * (level - reached)))
        reached, dark = where(done, level, reached), dark & ~done
        level = where(dark, 1.5 * level - 7.0, smaller(0.0, reached + increment))
        fail(cell, active & ((increment < 1e-3) | (level < -400.0)), Fault.LIGHT.value)
        active &= succeeded(cell) & (dark | (reached < 0.0))
    fail(cell, active, Fault.LIGHT.value)


@routine
def step_bias(cell: Pointer[Cell], change: Lanes, active: Mask, tolerance: Lanes) -> Lanes:
    """Change the bias by `change`, or by as much of it as converges. Return that much."""
    point, before = cell.point, cell.saved_points[_LAST_GOOD]
    save(cell, _LAST_GOOD, active)
    trying = active
    while anywhere(trying):
        predict(cell, change, trying)
        trying &= ~converge(cell, trying, tolerance)
        restore(cell, _LAST_GOOD, trying)
        fail(cell, trying & ~(absolute(change) > 1e-3), Fault.BIAS.value)
        trying &= succeeded(cell)
        change = where(trying, 0.25 * change, change)
    # The error of a slope is about the last Newton step, so points that are close are not used.
    reliable = active & (absolute(change) > larger(1e-3, 3.0 * (point.error + before.error)))
    reliable &= (point.slope > 0.0) & (before.slope > 0.0)
    curvature = log(point.slope / before.slope) / (-cell.status.polarity * change)
    point.curvature = where(reliable, clip(curvature, -1.0, 1.0), point.curvature)
    return change

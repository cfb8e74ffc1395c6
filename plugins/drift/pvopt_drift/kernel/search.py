"""Find points of the J-V curve without computing the whole curve.

Every solve also gives the curve's slope. So each goal is found by Newton's method on the voltage,
with the curve taken as exponential, like a diode's. Voltage and current are both positive where the
cell gives power.
"""

from pvopt_drift.compiler.language import (
    Lanes,
    Mask,
    Pointer,
    absolute,
    anywhere,
    formula,
    lanes,
    larger,
    routine,
    smaller,
    where,
)
from pvopt_drift.kernel.continuation import fail, restore, save, step_bias, succeeded
from pvopt_drift.kernel.functions import TINY, clip, log1p
from pvopt_drift.layout import CURVE_GOALS, Cell
from pvopt_drift.records import Fault, Goal, OperatingPoint

VOLTAGE, OPEN_CIRCUIT, MAXIMUM_POWER = (goal.value for goal in tuple(Goal)[:CURVE_GOALS])
_STEPS = 1000
_UNBOUNDED = 1e30
_EXACT = 1e-6  # kT: the last Newton step where residuals or rates are read from the solution
# As shares of the generated current: less than this cannot be told from none,
_ROUNDING = 1e-13
# and a cell with less than this at 0 V gives no power.
_LOW_CURRENT = 1e-9

CurvePoint = tuple[Lanes, Lanes, Lanes]
"""Voltage, current and conductance −dJ/dV."""


@formula
def resistances(cell: Pointer[Cell]) -> tuple[Lanes, Lanes]:
    """The series resistance and the shunt conductance, in the kernel's units."""
    given = cell.conditions
    ohm = given.charge / given.kt
    return given.series_resistance * ohm, given.shunt_conductance / ohm


@formula
def junction(cell: Pointer[Cell], point: Pointer[OperatingPoint]) -> CurvePoint:
    """A point of the curve, with the shunt but without the series resistance."""
    polarity, shunt = cell.status.polarity, resistances(cell)[1]
    voltage = -polarity * point.bias
    return voltage, polarity * point.flux - shunt * voltage, point.slope + shunt


@formula
def _power_slope(here: CurvePoint, series: Lanes) -> Lanes:
    """dP/dV, where P = (V − Rs J) J and V is the junction's voltage."""
    voltage, current, conductance = here
    return current - conductance * (voltage - 2.0 * series * current)


@routine
def step_to_goal(
    cell: Pointer[Cell], point: Pointer[OperatingPoint], goal: int, target: Lanes
) -> tuple[Lanes, Lanes]:
    """The change of voltage that should reach a goal, and the residual, which is zero there.

    `decline` is −d residual / dV, and `second` is the derivative of that.
    """
    here, series = junction(cell, point), resistances(cell)[0]
    voltage, current, conductance = here
    second = point.curvature * point.slope
    if goal == OPEN_CIRCUIT:
        residual, decline = current - _ROUNDING * cell.status.generated, conductance
    elif goal == VOLTAGE:
        residual, decline = target - voltage + series * current, 1.0 + series * conductance
        second *= series
    else:
        residual = _power_slope(here, series)
        decline = 2.0 * conductance * (1.0 + series * conductance)
        decline = larger(0.25 * decline, decline + second * (voltage - 2.0 * series * current))
        second *= decline / larger(TINY, conductance)
    decline = larger(TINY, decline)
    exponent = clip(second / decline, 1e-9, 1.0)
    return log1p(clip(exponent * residual / decline, -0.95, 1e30)) / exponent, residual


@formula
def _record_power(cell: Pointer[Cell], before: CurvePoint, moved: Mask) -> None:
    """Keep the best point so far, and note any sign that the power has more than one peak."""
    scan, series, after = cell.power_scan, resistances(cell)[0], junction(cell, cell.point)
    terminal = after[0] - series * after[1]
    better = moved & (terminal * after[1] > scan.best)
    scan.best = where(better, terminal * after[1], scan.best)
    save(cell, MAXIMUM_POWER, better)
    advanced = moved & (after[0] > before[0] + 0.1) & (before[1] > 0.0)
    rose, rises = _power_slope(before, series) > 0.0, _power_slope(after, series) > 0.0
    scan.peaks += where(advanced & rose & ~rises, 1.0, 0.0)
    # A peak can lie between two points if the mean conductance is far from that at both.
    mean = (before[1] - after[1]) / (after[0] - before[0])
    steep = rose & (mean > 1.1 * larger(before[2], after[2])) & (3.0 * mean * terminal > after[1])
    flat = ~rose & (1.1 * mean < smaller(before[2], after[2]))
    may_hide = advanced & (steep | flat)
    scan.hidden = where(may_hide, larger(scan.hidden, terminal * before[1]), scan.hidden)


@routine
def move_to(cell: Pointer[Cell], goal: int, target: Lanes, active: Mask) -> None:
    """Move so near to a goal that the rest can be extrapolated. `target` is a terminal voltage."""
    point, settings, series = cell.point, cell.settings, resistances(cell)[0]
    low, high, step_limit = lanes(-_UNBOUNDED), lanes(_UNBOUNDED), settings.bias_step
    below_voc, above_voc = low, high
    for _ in range(_STEPS):
        here = junction(cell, point)
        voltage = here[0]
        change, residual = step_to_goal(cell, point, goal, target)
        # A series resistance magnifies the step, and a small photovoltage needs a smaller one.
        window = settings.tolerance * clip(absolute(voltage), 1e-6, 1.0)
        window /= smaller(1e4, 1.0 + series * here[2])
        exact = point.error < settings.tolerance
        arrived = exact & (absolute(change) < window)
        if goal == OPEN_CIRCUIT:
            # Behind a blocking junction the current can level off just above zero. So the search
            # ends only after the current has changed sign.
            below_voc = where(exact & (residual > 0.0), voltage, below_voc)
            above_voc = where(exact & (residual <= 0.0), voltage, above_voc)
            bracketed = absolute(above_voc - below_voc) < 2.0 * window
            arrived = (arrived & (residual <= 0.0)) | bracketed
            change += 0.4 * window
        active &= succeeded(cell) & ~arrived
        if not anywhere(active):
            return
        reliable = absolute(change) > 3.0 * point.error
        low = where(reliable & (residual > 0.0), voltage, low)
        high = where(reliable & (residual < 0.0), voltage, high)
        change = clip(change, -step_limit, step_limit)
        # A bracket that closes without a root came from a point that was not converged enough.
        closed = high - low < 0.5 * window
        low, high = where(closed, -_UNBOUNDED, low), where(closed, _UNBOUNDED, high)
        outside = (voltage + change < low) | (voltage + change > high)
        change = where(outside, 0.5 * (where(change > 0.0, high, low) - voltage), change)
        tolerance = where(absolute(change) < 0.05, settings.tolerance, settings.rough_tolerance)
        taken = absolute(step_bias(cell, -cell.status.polarity * change, active, tolerance))
        # Far in reverse bias the curve has no features, so steps may grow with the voltage.
        longest = settings.bias_step * larger(1.0, absolute(voltage) * (1 / 100))
        step_limit = where(taken < absolute(change), taken, smaller(longest, 2.0 * step_limit))
        if goal == OPEN_CIRCUIT:
            _record_power(cell, here, active & succeeded(cell))
    fail(cell, active, Fault.SEARCH.value)


@formula
def remaining_step(
    cell: Pointer[Cell], point: Pointer[OperatingPoint], goal: int, target: Lanes
) -> Lanes:
    """What remains after `move_to`. It is limited, as a flat part of the curve overstates it."""
    limit = larger(2e-3, 2.0 * cell.settings.tolerance)
    return clip(step_to_goal(cell, point, goal, target)[0], -limit, limit)


@routine
def value_at_goal(
    cell: Pointer[Cell], point: Pointer[OperatingPoint], goal: int, target: Lanes
) -> Lanes:
    """At a goal that `point` is very near: the current, the voltage or the power."""
    voltage, current, conductance = junction(cell, point)
    if goal == OPEN_CIRCUIT:
        return voltage + remaining_step(cell, point, goal, target)
    change, residual = step_to_goal(cell, point, goal, target)
    if goal == VOLTAGE:
        return current - conductance * change
    return (voltage - resistances(cell)[0] * current) * current + 0.5 * residual * change


@routine
def find_goals(cell: Pointer[Cell]) -> Mask:
    """From 0 V under light, save short circuit, open circuit and maximum power.

    Return the lanes that give any power.
    """
    scan, zero, generated = cell.power_scan, lanes(0.0), cell.status.generated
    lit = succeeded(cell) & (cell.point.light * generated > 0.0)
    working = lit & (absolute(cell.point.flux) > _LOW_CURRENT * generated)
    for goal in range(CURVE_GOALS):
        if goal == OPEN_CIRCUIT:
            scan.best, scan.peaks, scan.hidden = zero, zero, zero
            save(cell, MAXIMUM_POWER, working)
        elif goal == MAXIMUM_POWER:
            restore(cell, goal, working)
        move_to(cell, goal, zero, working)
        save(cell, goal, working)
    current = value_at_goal(cell, cell.saved_points[VOLTAGE], VOLTAGE, zero)
    fail(cell, working & ~(current <= generated * (1 + 1e-5)), Fault.EXCESS_CURRENT.value)
    power = value_at_goal(cell, cell.point, MAXIMUM_POWER, zero)
    # Steps of about kT cannot miss a peak, so then the best point is on the highest.
    doubtful = (cell.settings.bias_step > 1.0) & ((scan.peaks > 1.0) | (scan.hidden > power))
    fail(cell, working & (doubtful | ~(power > 0.99 * scan.best)), Fault.SEVERAL_PEAKS.value)
    return working & succeeded(cell)


@formula
def solve_exactly_at(cell: Pointer[Cell], goal: int, target: Lanes, active: Mask) -> None:
    """Take the last small step to a goal, and converge fully there."""
    change = -cell.status.polarity * remaining_step(cell, cell.point, goal, target)
    step_bias(cell, change, active & succeeded(cell), lanes(_EXACT))


@routine
def go_to_goal(cell: Pointer[Cell], goal: int, target: Lanes) -> None:
    """From 0 V, converge fully at any goal. That of equilibrium is 0 V in the dark."""
    if OPEN_CIRCUIT <= goal <= MAXIMUM_POWER:
        working = find_goals(cell)
        restore(cell, goal, working)
        solve_exactly_at(cell, goal, target, working)
    else:
        move_to(cell, VOLTAGE, target, succeeded(cell))
        solve_exactly_at(cell, VOLTAGE, target, succeeded(cell))

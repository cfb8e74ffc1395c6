"""The figures of the J-V curve, and the fluxes from which the radiative limit follows."""

from pvopt_drift.compiler.language import (
    Lanes,
    Mask,
    Pointer,
    cast_to,
    formula,
    lanes,
    routine,
    rows,
    smaller,
    where,
)
from pvopt_drift.kernel.functions import exp
from pvopt_drift.kernel.light import find_emission, trace
from pvopt_drift.kernel.search import (
    MAXIMUM_POWER,
    OPEN_CIRCUIT,
    VOLTAGE,
    find_goals,
    junction,
    remaining_step,
    resistances,
    value_at_goal,
)
from pvopt_drift.layout import Cell, Job
from pvopt_drift.records import Balance, Figures

_as_figures, _as_balance = cast_to(Figures), cast_to(Balance)
_FIGURE_ROWS = rows(Figures)


@routine
def write_figures(cell: Pointer[Cell], working: Mask, figures: Pointer[Figures]) -> None:
    """From the three saved points. Lanes that are not `working` get zeros."""
    given, points, zero = cell.conditions, cell.saved_points, lanes(0.0)
    peak = points[MAXIMUM_POWER]
    jsc = value_at_goal(cell, points[VOLTAGE], VOLTAGE, zero) * given.charge * 1e3
    voc = value_at_goal(cell, points[OPEN_CIRCUIT], OPEN_CIRCUIT, zero) * given.kt
    power = value_at_goal(cell, peak, MAXIMUM_POWER, zero) * (given.kt * given.charge * 1e3)
    voltage, current, conductance = junction(cell, peak)
    change, series = remaining_step(cell, peak, MAXIMUM_POWER, zero), resistances(cell)[0]
    vmp = (voltage + change - series * (current - conductance * change)) * given.kt
    figures.pce = where(working, 100.0 * power / given.incident_power, 0.0)
    figures.voc, figures.jsc = where(working, voc, 0.0), where(working, jsc, 0.0)
    figures.ff = where(working, 100.0 * power / (voc * jsc), 0.0)
    figures.vmp, figures.jmp = where(working, vmp, 0.0), where(working, power / vmp, 0.0)


@formula
def _write_balance(cell: Pointer[Cell], balance: Pointer[Balance]) -> None:
    if not cell.needs_radiative:
        find_emission(cell)
    solution = cell.saved_solutions + OPEN_CIRCUIT * cell.node_count
    voc = junction(cell, cell.saved_points[OPEN_CIRCUIT])[0]
    emitted, weighted, absorbed = lanes(0.0), lanes(0.0), cell.status.generated
    for i in range(cell.node_count):
        emission, splitting = cell.details[i].emission, solution[i].state[1] - solution[i].state[2]
        emitted += emission
        weighted += emission * exp(smaller(0.0, splitting - voc))
    if cell.usable_sunlight.ray_count:
        trace(cell, cell.usable_sunlight)
        absorbed = lanes(0.0)
        for i in range(cell.node_count):
            absorbed += cell.conditions.suns * cell.details[i].absorbed
    balance.absorbed, balance.emitted, balance.emitted_at_voc = absorbed, emitted, weighted


@routine
def find_figures(job: Pointer[Job], results: Pointer[Lanes]) -> Mask:
    """Write `Figures`, then `Balance` if the job asks. Return the lanes that give power."""
    working = find_goals(job.cell)
    write_figures(job.cell, working, _as_figures(results))
    if job.balance:
        _write_balance(job.cell, _as_balance(results + _FIGURE_ROWS))
    return working


@routine
def figures(job: Pointer[Job], pack: int, results: Pointer[Lanes]) -> None:
    """The task."""
    find_figures(job, results)

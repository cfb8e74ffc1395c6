"""The kernel's entry point, and what it does for each task."""

from typing import Any

from pvopt_drift.kernel.adjoint import corrected_flow, find_influence
from pvopt_drift.kernel.balance import find_balance
from pvopt_drift.kernel.blocks import zeros
from pvopt_drift.kernel.compiler import formula
from pvopt_drift.kernel.continuation import fail, restore, save, sound, step_bias, switch_on
from pvopt_drift.kernel.equilibrium import guess_potential, solve_equilibrium
from pvopt_drift.kernel.lanes import lanes, size, where
from pvopt_drift.kernel.light import illuminate, trace
from pvopt_drift.kernel.mesh import build_mesh
from pvopt_drift.kernel.newton import converge
from pvopt_drift.kernel.pointers import viewer
from pvopt_drift.kernel.recombination import band_to_band, excess_product, interface, traps
from pvopt_drift.kernel.search import (
    MAXIMUM_POWER,
    OPEN_CIRCUIT,
    VOLTAGE,
    aim,
    find_figures,
    junction,
    last_step,
    read,
    resistances,
    seek,
)
from pvopt_drift.kernel.transport import densities, into_metal
from pvopt_drift.layout import Cell, Job
from pvopt_drift.records import (
    Balance,
    Fault,
    Figures,
    Goal,
    Lanes,
    Many,
    Mask,
    Report,
    Task,
    Terminals,
    rows,
)

_as_job, _as_terminals, _as_reports = viewer(Job), viewer(Terminals), viewer(Report)
_as_balance, _as_figures = viewer(Balance), viewer(Figures)
_TERMINAL_ROWS, _BALANCE_ROWS, _FIGURE_ROWS = rows(Terminals), rows(Balance), rows(Figures)
_EXACT = 1e-6  # kT: the last Newton step where residuals or rates are read from the solution


@formula
def _load(job: Many[Job], pack: int, variant: int) -> None:
    values = job.varied + (pack * (1 + job.variants) + variant) * job.varied_count
    for k in range(job.varied_count):
        job.given[job.varied_rows[k]] = values[k]


@formula
def _start(cell: Many[Cell], dark: Mask) -> None:
    """Solve at 0 V. Even a dark cell is lit once, to learn which way is forward."""
    point, status, zero = cell.point, cell.status, lanes(0.0)
    point.bias, point.light, point.flow, point.slope = zero, zero, zero, zero
    point.bend, point.error, status.fault = lanes(1.0), zero, zero
    build_mesh(cell)
    if not cell.mesh_passes:
        guess_potential(cell)
    fail(cell, ~solve_equilibrium(cell, 1e-5), Fault.EQUILIBRIUM.value)
    illuminate(cell)
    for i in range(cell.node_count):
        cell.nodes[i].tangent = zeros()
    save(cell, VOLTAGE, dark)
    switch_on(cell, sound(cell))
    built_in = cell.contacts.psi - cell.contacts[1].psi
    direction = where(size(point.flow) > 1e-12 * status.generated, point.flow, built_in)
    status.polarity = where(direction < 0.0, -1.0, 1.0)
    restore(cell, VOLTAGE, dark)
    dark &= sound(cell)
    fail(cell, dark & ~converge(cell, dark, cell.effort.tolerance), Fault.EQUILIBRIUM.value)


@formula
def _write_figures(cell: Many[Cell], points: Any, working: Mask, results: Many[Lanes]) -> None:
    given, zero = cell.conditions, lanes(0.0)
    jsc = read(cell, points[VOLTAGE], VOLTAGE, zero) * given.charge * 1e3
    voc = read(cell, points[OPEN_CIRCUIT], OPEN_CIRCUIT, zero) * given.kt
    power = read(cell, points[MAXIMUM_POWER], MAXIMUM_POWER, zero)
    power *= given.kt * given.charge * 1e3
    peak = points[MAXIMUM_POWER]
    voltage, current, conductance = junction(cell, peak)
    change, series = last_step(cell, aim(cell, peak, MAXIMUM_POWER, zero)[0]), resistances(cell)[0]
    vmp = (voltage + change - series * (current - conductance * change)) * given.kt
    figures = _as_figures(results)
    figures.pce = where(working, 100.0 * power / given.incident_power, 0.0)
    figures.voc, figures.jsc = where(working, voc, 0.0), where(working, jsc, 0.0)
    figures.ff = where(working, 100.0 * power / (voc * jsc), 0.0)
    figures.vmp, figures.jmp = where(working, vmp, 0.0), where(working, power / vmp, 0.0)


@formula
def _land(cell: Many[Cell], goal: int, target: Lanes, active: Mask) -> None:
    """Take the last small step to a goal, and converge fully there."""
    change = -cell.status.polarity * last_step(cell, aim(cell, cell.point, goal, target)[0])
    step_bias(cell, change, active & sound(cell), lanes(_EXACT))


@formula
def _correct_point(cell: Many[Cell], goal: int) -> tuple[Lanes, Lanes]:
    """Move a saved point to the changed cell's curve, and return its former bias and flow.

    It keeps its terminal voltage, δV = Rs δJ / (1 + Rs g): at a fixed junction voltage, a large
    series resistance would magnify δJ beyond first order.
    """
    point, series = cell.saved_points[goal], resistances(cell)[0]
    bias, flow = point.bias, point.flow
    change = corrected_flow(cell, goal) - flow
    shift = series * change / (1.0 + series * junction(cell, point)[2])
    point.bias, point.flow = bias - shift, flow + change - point.slope * shift
    return bias, flow


@formula
def _nudged_figures(job: Many[Job], pack: int, working: Mask, results: Many[Lanes]) -> None:
    """The figures of each variant, the design itself first, to first order."""
    cell = job.cell
    for goal in range(3):
        restore(cell, goal, working)
        _land(cell, goal, lanes(0.0), working)
        save(cell, goal, working)
        find_influence(cell, goal)
    for variant in range(1 + job.variants):
        if variant:
            _load(job, pack, variant)
            build_mesh(cell)
            illuminate(cell)
        solved = _correct_point(cell, 0), _correct_point(cell, 1), _correct_point(cell, 2)
        _write_figures(cell, cell.saved_points, working, results + _FIGURE_ROWS * variant)
        for goal in range(3):
            cell.saved_points[goal].bias, cell.saved_points[goal].flow = solved[goal]


@formula
def _currents(job: Many[Job], results: Many[Lanes]) -> None:
    """Walk outwards from 0 V: down through the reverse voltages, then up through the rest."""
    cell, count = job.cell, job.voltage_count
    save(cell, VOLTAGE, sound(cell))
    for k in range(count):
        if k == job.reverse_count:
            restore(cell, VOLTAGE, sound(cell))
        index = job.reverse_count - 1 - k if k < job.reverse_count else k
        target = job.voltages[index] / cell.conditions.kt
        seek(cell, VOLTAGE, target, sound(cell))
        results[index] = read(cell, cell.point, VOLTAGE, target) * cell.conditions.charge * 1e3


@formula
def _go_to(job: Many[Job]) -> None:
    """Converge fully at the job's goal, and find the collection there."""
    cell, goal, target = job.cell, job.goal, job.voltages[0] / job.cell.conditions.kt
    if OPEN_CIRCUIT <= goal <= MAXIMUM_POWER:
        working = find_figures(cell)
        restore(cell, goal, working)
        _land(cell, goal, target, working)
    else:
        seek(cell, VOLTAGE, target, sound(cell))
        _land(cell, VOLTAGE, target, sound(cell))
    find_influence(cell, VOLTAGE)


@formula
def _quantum_efficiency(cell: Many[Cell], results: Many[Lanes]) -> None:
    collected = trace(cell, cell.monochromator)
    divider = 1.0 + resistances(cell)[0] * junction(cell, cell.point)[2]
    for ray in range(cell.monochromator.ray_count):
        results[ray] = 100.0 * collected[ray] / divider


@formula
def _profile(cell: Many[Cell], results: Many[Lanes]) -> None:
    terminals, polarity = _as_terminals(results), cell.status.polarity
    voltage, current, _ = junction(cell, cell.point)
    front = into_metal(cell.contacts, cell.nodes.state, lanes(0.0))[0]
    back = into_metal(cell.contacts[1], cell.nodes[cell.node_count - 1].state, cell.point.bias)[0]
    terminals.polarity, terminals.voltage, terminals.collected = polarity, voltage, current
    terminals.shunted = voltage * resistances(cell)[1]
    terminals.front_loss = where(polarity > 0.0, -front[2], front[1])
    terminals.back_loss = where(polarity > 0.0, back[1], -back[2])
    for j in range(cell.layer_count):
        layer = cell.layers[j]
        for i in range(layer.first, layer.last + 1):
            node, site, row = cell.nodes[i], cell.sites[i], _as_reports(results + _TERMINAL_ROWS)[i]
            n, p = densities(node, node.state)
            excess = node.width * excess_product(node, node.state, n, p)
            radiative, auger_n, auger_p = band_to_band(node, n, p)
            row.position, row.width, row.depth = site.position, node.width, site.depth
            row.psi, row.fn, row.fp = node.state
            row.n, row.p, row.generation = n, p, cell.point.light * node.generation
            row.defects = traps(layer, i, n, p, excess)[0][0]
            row.radiative, row.auger = radiative * excess, (auger_n + auger_p) * excess
            row.emission, row.interface = site.emission, lanes(0.0)
            if i == layer.last and j < cell.layer_count - 1:
                _, before, behind = interface(layer, node, node.state, node[1].state)
                row.interface = before[0][1] + behind[0][1]


def run(address: Any) -> None:
    """Do the `Job` at an address."""
    job = _as_job(address)
    cell, task = job.cell, job.task
    for pack in range(job.packs):
        results = job.results + (pack * job.result_count + 1)
        _load(job, pack, 0)
        lit = cell.conditions.lit + (1.0 if task == Task.TRIAL.value else 0.0)
        _start(cell, (lanes(0.0) if job.goal == Goal.EQUILIBRIUM.value else lit) == 0.0)
        if task <= Task.GRADIENTS.value:
            working = find_figures(cell)
            _write_figures(cell, cell.saved_points, working, results)
            if job.balance:
                find_balance(cell, _as_balance(results + _FIGURE_ROWS))
            if task == Task.GRADIENTS.value:
                _nudged_figures(job, pack, working, results + (_FIGURE_ROWS + _BALANCE_ROWS))
        elif task == Task.CURRENTS.value:
            _currents(job, results)
        else:
            _go_to(job)
            if task == Task.PROFILE.value:
                _profile(cell, results)
            else:
                _quantum_efficiency(cell, results)
        results[-1] = cell.status.fault

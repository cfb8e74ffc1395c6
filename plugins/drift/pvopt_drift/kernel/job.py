"""The kernel's entry point: for each pack of designs, solve at 0 V and then do the task."""

from pvopt_drift.compiler.language import Mask, Pointer, absolute, call, formula, routine, where
from pvopt_drift.kernel.blocks import zeros_like
from pvopt_drift.kernel.continuation import fail, restore, save, succeeded, switch_light_on
from pvopt_drift.kernel.equilibrium import guess_potential, solve_equilibrium
from pvopt_drift.kernel.light import illuminate
from pvopt_drift.kernel.mesh import build_mesh
from pvopt_drift.kernel.newton import converge
from pvopt_drift.kernel.search import VOLTAGE
from pvopt_drift.layout import Cell, Job
from pvopt_drift.records import Fault, Goal

_EQUILIBRIUM = Goal.EQUILIBRIUM.value


@routine
def load_inputs(job: Pointer[Job], pack: int, variant: int) -> None:
    """Put a pack's own numbers among the inputs. Variant 0 is the designs themselves."""
    values = job.varied + (pack * (1 + job.variants) + variant) * job.varied_count
    for k in range(job.varied_count):
        job.inputs[job.varied_rows[k]] = values[k]


@formula
def _solve_at_zero_bias(cell: Pointer[Cell], dark: Mask) -> None:
    """Even a dark cell is lit once, to find which direction of bias is forward."""
    point, status = cell.point, cell.status
    point.bias = point.light = point.flux = point.slope = point.error = status.fault = 0.0
    point.curvature = 1.0
    build_mesh(cell)
    if not cell.mesh_passes:
        guess_potential(cell)
    fail(cell, ~solve_equilibrium(cell, 1e-5), Fault.EQUILIBRIUM.value)
    illuminate(cell)
    for i in range(cell.node_count):
        cell.solution[i].tangent = zeros_like(cell.solution[i].state)
    save(cell, VOLTAGE, dark)
    switch_light_on(cell, succeeded(cell))
    built_in = cell.contacts.psi - cell.contacts[1].psi
    direction = where(absolute(point.flux) > 1e-12 * status.generated, point.flux, built_in)
    status.polarity = where(direction < 0.0, -1.0, 1.0)
    restore(cell, VOLTAGE, dark)
    dark &= succeeded(cell)
    fail(cell, dark & ~converge(cell, dark, cell.settings.tolerance), Fault.EQUILIBRIUM.value)


@routine
def run_job(job: Pointer[Job]) -> None:
    """Write each pack's fault, and let the task write its results after that."""
    cell = job.cell
    for pack in range(job.packs):
        results = job.results + pack * job.result_count
        load_inputs(job, pack, 0)
        lit = (cell.conditions.lit + job.always_lit) * (0 if job.goal == _EQUILIBRIUM else 1)
        _solve_at_zero_bias(cell, lit == 0.0)
        call(job.task, job, pack, results + 1)
        results[0] = cell.status.fault

"""The J-V curve at given voltages."""

from pvopt_drift.compiler.language import Lanes, Pointer, routine
from pvopt_drift.kernel.continuation import restore, save, succeeded
from pvopt_drift.kernel.search import VOLTAGE, move_to, value_at_goal
from pvopt_drift.layout import Job


@routine
def currents(job: Pointer[Job], pack: int, results: Pointer[Lanes]) -> None:
    """[mA/cm²]. From 0 V, go down through the reverse voltages, and then up through the rest."""
    cell = job.cell
    save(cell, VOLTAGE, succeeded(cell))
    for k in range(job.voltage_count):
        if k == job.reverse_count:
            restore(cell, VOLTAGE, succeeded(cell))
        index = job.reverse_count - 1 - k if k < job.reverse_count else k
        target = job.voltages[index] / cell.conditions.kt
        move_to(cell, VOLTAGE, target, succeeded(cell))
        flux = value_at_goal(cell, cell.point, VOLTAGE, target)
        results[index] = flux * cell.conditions.charge * 1e3

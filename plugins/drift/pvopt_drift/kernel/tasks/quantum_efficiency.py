"""External quantum efficiency, from the adjoint."""

from pvopt_drift.compiler.language import Lanes, Pointer, routine
from pvopt_drift.kernel.adjoint import solve_adjoint
from pvopt_drift.kernel.light import trace
from pvopt_drift.kernel.search import VOLTAGE, go_to_goal, junction, resistances
from pvopt_drift.layout import Job


@routine
def quantum_efficiency(job: Pointer[Job], pack: int, results: Pointer[Lanes]) -> None:
    """For each ray [%]: Σ absorbed × collection / (1 + Rs g), where g is −dJ/dV."""
    cell, beam = job.cell, job.cell.monochromator
    go_to_goal(cell, job.goal, job.voltages[0] / cell.conditions.kt)
    solve_adjoint(cell, VOLTAGE)
    trace(cell, beam)
    divisor = 1.0 + resistances(cell)[0] * junction(cell, cell.point)[2]
    for ray in range(beam.ray_count):
        results[ray] = 100.0 * beam.collected[ray] / divisor

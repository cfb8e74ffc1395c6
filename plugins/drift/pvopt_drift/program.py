"""The kernel as a compiled program: the routine of each task, and what is compiled first."""

from pathlib import Path

from pvopt_drift.compiler.native import Program
from pvopt_drift.kernel.beer_lambert import trace_beer_lambert
from pvopt_drift.kernel.job import run_job
from pvopt_drift.kernel.tasks.currents import currents
from pvopt_drift.kernel.tasks.figures import figures
from pvopt_drift.kernel.tasks.gradients import gradients
from pvopt_drift.kernel.tasks.profile import profile
from pvopt_drift.kernel.tasks.quantum_efficiency import quantum_efficiency
from pvopt_drift.records import Task

TASK_ROUTINES = {
    Task.TRIAL: figures,
    Task.FIGURES: figures,
    Task.GRADIENTS: gradients,
    Task.CURRENTS: currents,
    Task.QUANTUM_EFFICIENCY: quantum_efficiency,
    Task.PROFILE: profile,
}


def _sources() -> list[Path]:
    package = Path(__file__).parent
    return [package / "records.py", package / "layout.py", *package.glob("kernel/**/*.py")]


PROGRAM = Program(core=(run_job, figures, trace_beer_lambert), sources=_sources)

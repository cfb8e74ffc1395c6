"""`pvopt sample`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared


@click.command()
@click.argument("problem", required=False)
@click.option("-n", "count", type=int, help="Designs, for lhs and sobol.  [default: 1000]")
@click.option(
    "--method",
    default="lhs",
    show_default=True,
    help="lhs, sobol, factorial, plackett-burman, box-behnken, central-composite.",
)
@click.option("--levels", default=2, show_default=True, help="Levels of a factorial design.")
@terminal.seed_option
@terminal.simulation_options
@shared.table_options
@shared.worker_options
@terminal.json_option
def sample(
    problem: str | None,
    count: int | None,
    method: str,
    levels: int,
    seed: int,
    out: Path | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    **options: Any,
) -> None:
    """Simulate designs spread over a problem's ranges, for a surrogate or a first look.

    \b
    Example:
      pvopt sample cs2tibr6-rbgei3-7d -n 1500 --out samples.csv
    """
    setup = shared.Setup(**options)
    loaded = setup.problem(problem)
    with (
        shared.table_path(out, "sample", resume) as path,
        terminal.progress_bar("Sampling") as progress,
    ):
        table = pv.sample(
            loaded,
            count,
            method=method.lower(),
            levels=levels,
            seed=seed,
            simulator=setup.simulator,
            jobs=scheduler or jobs,
            out=path,
            resume=resume,
            overwrite=overwrite,
            progress=progress,
        )
    shared.report_table(table, setup)

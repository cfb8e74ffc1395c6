"""`pvopt compare`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.capabilities import supports
from pvopt_core.cli import shared
from pvopt_core.study.search.compare import default_optimizers


@click.command()
@click.argument("problem", required=False)
@click.option(
    "--optimizers",
    default=lambda: ",".join(default_optimizers()),
    help="Names, with commas. By default the bundled ones.",
)
@terminal.pairs_option(
    "-O",
    "optimizer_options",
    metavar="[NAME.]KEY=VALUE",
    help="Set an option of one optimizer, or of all that have it.",
)
@click.option("--repeats", default=15, show_default=True, help="Runs of each optimizer.")
@shared.budget_option
@terminal.seed_option
@click.option(
    "--optimum",
    type=float,
    help="By default the best that any run, or one more by the default optimizer, finds.",
)
@click.option("--target", default=0.98, show_default=True, help="The share of it that is success.")
@terminal.simulation_options
@shared.folder_option
@shared.worker_options
@terminal.json_option
def compare(
    problem: str | None,
    optimizers: str,
    optimizer_options: dict[str, str],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    **options: Any,
) -> None:
    """Compare optimisers over repeated runs on one problem.

    \b
    Example:
      pvopt compare --optimizers auto,gwo,pso -O auto.gradients=false --repeats 5
    """
    settings = {key: options.pop(key) for key in ("repeats", "budget", "seed", "optimum", "target")}
    setup = shared.Setup(**options)
    resumed = shared.resumed_record("compare", out, resume)
    if resumed:
        settings |= {key: resumed[key] for key in settings if not shared.was_typed(key)}
    if resumed and not shared.was_typed("optimizers", "optimizer_options"):
        chosen = {
            label: pv.create("optimizer", optimizer["name"], optimizer["options"])
            for label, optimizer in resumed["optimizers"].items()
        }
    else:
        chosen = _optimizers(
            [name.strip().lower() for name in optimizers.split(",")], optimizer_options
        )
    loaded = setup.problem(problem, resumed)
    with terminal.progress_bar("Runs") as progress:
        result = pv.compare(
            loaded,
            chosen,
            **settings,
            simulator=setup.simulator,
            jobs=scheduler or jobs,
            out=out,
            resume=resume,
            progress=progress,
        )
    summary = result.summary()
    if setup.as_json:
        terminal.print_json(summary | {"out": result.folder})
    else:
        _print(summary, next(iter(loaded.objectives)))
    if supports(setup.simulator, "emulate"):
        setup.say(shared.PREDICTIONS)
    setup.say(f'\nSaved in {result.folder}. For figures and tables: pvopt report "{result.folder}"')


def _optimizers(names: list[str], options: dict[str, str]) -> dict[str, Any]:
    classes = {name: pv.load_target(pv.plugins().find("optimizer", name).target) for name in names}
    own: dict[str, dict[str, str]] = {name: {} for name in names}
    for typed, value in sorted(options.items(), key=lambda item: "." in item[0]):
        name, _, key = typed.lower().rpartition(".")
        recipients = (
            [name] if name else [name for name in names if key in classes[name].model_fields]
        )
        if not recipients or recipients[0] not in own:
            raise pv.PvoptError(f"-O {typed}: fits none of the optimizers {', '.join(names)}.")
        for recipient in recipients:
            own[recipient][key] = value
    return {name: pv.create("optimizer", name, own[name]) for name in names}


def _print(summary: dict[str, Any], objective: str) -> None:
    def spread(row: dict[str, float], key: str) -> str:
        mean, deviation = row[f"mean_{key}"], round(row[f"std_{key}"], 3)
        return f"{terminal.show(mean)} ± {terminal.show(deviation)}".removesuffix(" ± -")

    statistics = summary["optimizers"]
    rows = [
        [
            name,
            f"{row['successes']}/{row['repeats']}",
            spread(row, "evaluations"),
            row["cost_saved"],
            spread(row, "best"),
            round(row["mean_seconds"], 2),
        ]
        for name, row in statistics.items()
    ]
    header = [
        "Optimizer",
        "Successes",
        "Evaluations to target",
        "Cost saved (%)",
        f"Final {objective}",
        "Seconds a run",
    ]
    terminal.print_table(
        header, rows, f"Optimum {summary['optimum']:.5g}; target {summary['threshold']:.5g}."
    )
    for name, row in statistics.items():
        if row["usable_runs"] < row["repeats"]:
            click.echo(f"{name}: the final mean is of the {row['usable_runs']} usable runs.")
        if row["gradient_evaluations"]:
            click.echo(
                f"{name} used gradients; a solve with its gradient counts as one evaluation."
            )
        if row["training_evaluations"]:
            click.echo(
                f"{name} also used {row['training_evaluations']:,.0f} evaluations a run to train."
            )

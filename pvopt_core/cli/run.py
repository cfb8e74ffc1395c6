"""`pvopt run`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared

_FRONT_SHOWN = 12


@click.command()
@click.argument("problem", required=False)
@click.option("--optimizer", help="See `pvopt plugins`, which names the default.")
@terminal.pairs_option("-O", "optimizer_options", help="Set an option of the optimizer.")
@shared.budget_option
@terminal.seed_option
@terminal.simulation_options
@shared.folder_option
@shared.worker_options
@terminal.json_option
def run(
    problem: str | None,
    optimizer: str | None,
    optimizer_options: dict[str, Any],
    budget: int,
    seed: int,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    **options: Any,
) -> None:
    """Optimise a problem: a built-in name or a TOML file, by default the first paper's.

    \b
    Example:
      pvopt run --simulator scaps --optimizer gwo
    """
    setup = shared.Setup(**options)
    if resumed := shared.resumed_record("run", out, resume):
        if not shared.was_typed("optimizer", "optimizer_options"):
            optimizer, optimizer_options = (
                resumed["optimizer"][key] for key in ("name", "options")
            )
        budget = budget if shared.was_typed("budget") else resumed["budget"]
        seed = seed if shared.was_typed("seed") else resumed["seed"]
    searcher = pv.create("optimizer", optimizer, optimizer_options)
    loaded = setup.problem(problem, resumed)
    with terminal.progress_bar(pv.describe("optimizer", searcher)["name"]) as progress:
        result = pv.optimize(
            loaded,
            simulator=setup.simulator,
            optimizer=searcher,
            budget=budget,
            seed=seed,
            jobs=scheduler or jobs,
            out=out,
            resume=resume,
            progress=progress,
        )
    with pv.located(result.folder):
        best = result.best
    figures = (result.outcome and result.outcome.verified) or best
    device = result.best_device
    summary = pv.summarize(device, simulator=setup.simulator, figures=figures) if device else None
    if setup.as_json:
        caveats = (
            {key: asdict(summary)[key] for key in ("limit", "warnings", "assumptions")}
            if summary
            else {}
        )
        terminal.print_json(result.summary() | caveats | {"out": result.folder})
    else:
        _print(result, summary)
    setup.say(f'\nSaved in {result.folder}. For figures and tables: pvopt report "{result.folder}"')


def _print(result: "pv.Run", summary: "pv.Summary | None") -> None:
    best, outcome, goals = result.best, result.outcome, result.goals
    assert outcome is not None
    counts = [f"{result.evaluations:,} evaluations", f"{result.failed:,} failed"]
    if result.impossible:
        counts.append(f"{result.impossible:,} set aside for beating detailed balance")
    if result.gradient_evaluations:
        counts.append(f"{result.gradient_evaluations:,} with gradients (each counted once)")
    if outcome.training_evaluations:
        counts.append(f"{outcome.training_evaluations:,} more for training")
    optimizer = result.record["optimizer"]["name"]
    rows = [
        [
            name,
            goals.start(name),
            value,
            goals.unit(name),
            f"on its {result.on_bounds[name]}" if name in result.on_bounds else "",
        ]
        for name, value in best.design.items()
    ]
    terminal.print_table(
        ["Parameter", "Start", "Best", "Unit", ""],
        rows,
        f"{result.problem.name} with {optimizer}: {', '.join(counts)}.",
    )
    if result.best_device:
        click.echo(f"\nThe best cell, from the front: {shared.stack_in_words(result.best_device)}")
    columns: dict[str, Any] = {"Start": outcome.start, "Best": best}
    if outcome.verified_with:
        columns = {
            "Start (predicted)": outcome.start,
            "Best (predicted)": result.figures(best.number - 1),
            "Best (simulated)": outcome.verified,
        }
    columns["Radiative limit"] = summary and summary.limit
    columns = {title: figures for title, figures in columns.items() if figures}
    figures = shared.figure_rows(*columns.values(), outputs=result.record.get("outputs"))
    terminal.print_table(["", *columns, "Unit"], figures)
    if outcome.verified_with:
        click.echo(
            f"\nThe best design was simulated again, and chosen, by {outcome.verified_with}."
        )
    names = result.objective_columns
    if len(names) > 1:
        front, table = result.pareto_rows, result.columns()
        shown = front[:: math.ceil(len(front) / _FRONT_SHOWN)]
        title = f"Pareto front: {len(front)} designs, all in pareto.csv. The first is shown above."
        terminal.print_table(
            ["trial", *names],
            [[table[column][row].item() for column in ("trial", *names)] for row in shown],
            title,
        )
    elif names[0] not in (*pv.FIGURES, *best.outputs):
        click.echo(f"\nObjective: {names[0]} = {terminal.show(*best.objectives.values())}")
    if summary:
        shared.print_caveats(summary)

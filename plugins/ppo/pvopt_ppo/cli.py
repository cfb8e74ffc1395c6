"""`pvopt agent`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
import pvopt_ppo as api
from pvopt_core import terminal


@click.group()
def agent() -> None:
    """Train and run an agent that improves a design step by step.

    \b
    Example:
      pvopt agent train --out agent
      pvopt agent run agent
    """


@agent.command()
@click.argument("problem", required=False)
@click.option("--steps", type=int, help="Training steps. By default 100,000.")
@terminal.pairs_option("-O", "options", help="Set an option of the agent.")
@terminal.seed_option
@terminal.simulation_options
@click.option("--out", type=Path, help="The folder. By default a new one in runs/.")
@terminal.json_option
def train(
    problem: str | None,
    steps: int | None,
    options: dict[str, Any],
    seed: int,
    simulator: Any,
    simulator_options: dict[str, str],
    out: Path | None,
    as_json: bool,
    **device: Any,
) -> None:
    """Train a PPO agent on a problem: by default a surrogate's own, or cs2tibr6-rbgei3-7d.

    \b
    Example:
      pvopt agent train --simulator surrogate -S model=model --out agent
    """
    from pvopt_ppo.studies import default_problem

    simulator = pv.create("simulator", simulator, simulator_options)
    loaded = pv.load_problem(default_problem(problem, simulator), simulator=simulator, **device)
    click.echo(f"Engine: {simulator.engine(loaded.device)}.", err=as_json)
    options |= {} if steps is None else {"steps": steps}
    trained = api.train_agent(loaded, simulator=simulator, options=options, seed=seed, out=out)
    evaluations, trajectories = trained.card.training_evaluations, trained.trajectories
    assert trajectories is not None
    if as_json:
        extra = {"training_evaluations": evaluations, "out": trained.folder}
        terminal.print_json(trajectories.summary() | extra)
    else:
        click.echo(f"Trained on {loaded.name} with {evaluations:,} evaluations.")
        _print(trajectories)
    saved = f'\nSaved in {trained.folder}. For its plots: pvopt plot "{trained.folder}"'
    click.echo(saved, err=as_json)


@agent.command()
@click.argument("folder", type=Path)
@terminal.pairs_option(
    "--start", metavar="PATH=VALUE", help="Begin here, and not at the base device's value."
)
@click.option("--starts", type=int, help="Begin at this many random designs.")
@click.option("--steps", default=30, show_default=True, help="Steps from each start.")
@terminal.seed_option
@click.option("--simulator", help="By default the one that the agent was trained on.")
@terminal.pairs_option("-S", "simulator_options", help="Set an option of the simulator.")
@click.option("--out", type=Path, help="Write every step to a .csv, .xlsx or .parquet table.")
@terminal.overwrite_option
@terminal.json_option
def run(
    folder: Path,
    simulator: str | None,
    simulator_options: dict[str, str],
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Follow a trained agent, from the base device or from random designs.

    \b
    Example:
      pvopt agent run agent --start RbGeI3.thickness=0.2 --out steps.csv
      pvopt agent run agent --starts 100 --simulator drift
    """
    trained = api.load_agent(folder)
    if out:
        pv.refuse_overwrite(out, overwrite)
    if simulator is None:
        backend = trained.own_simulator(simulator_options)
    else:
        backend = pv.create("simulator", simulator, simulator_options)
    click.echo(f"Engine: {backend.engine(trained.card.problem.device)}.", err=as_json)
    trajectories = api.run_agent(trained, simulator=backend, **settings)
    if out:
        pv.write_table(out, trajectories.columns(), overwrite=overwrite)
        terminal.notice(f"Wrote {out}.")
    if as_json:
        terminal.print_json(trajectories.summary() | {"pce": trajectories.pce})
    else:
        _print(trajectories)


def _print(trajectories: "api.Trajectories") -> None:
    summary, run = trajectories.summary(), trajectories.run
    name, unit = pv.toolkit.output_label(run.objective_columns[0]), run.objective_unit(0)
    if trajectories.starts == 1:
        heading = f"{name} ({unit})" if unit else name
        terminal.print_table(["Step", heading], enumerate(trajectories.values[0].tolist()))
    best = f"{summary['best_known']:.4g} {unit}".rstrip()
    title = "{near_best} of {starts} starts came within 1 % of the best {name} known, {best_value}"
    title += f" at {power:.4g} mW/cm²" if (power := run.best.unusual_power) is not None else ""
    title += ", in a median of {median_steps:g} steps" * bool(summary["near_best"])
    title += ". {failed} of {evaluations:,} evaluations failed"
    title += ", and {impossible} beat detailed balance." if summary["impossible"] else "."
    title = title.format(**summary, name=name, best_value=best)
    rows = [[name, value, run.goals.unit(name)] for name, value in run.best.design.items()]
    terminal.print_table(["Parameter", "Best", "Unit"], rows, title)
    columns: dict[str, pv.Figures] = {"Best": run.best}
    if summary["verified_with"]:
        columns = {
            "Best (predicted)": run.figures(run.best.number - 1),
            "Best (simulated)": run.best,
        }
    rows = [
        [label, *(getattr(column, name) for column in columns.values()), pv.FIGURE_UNITS[name]]
        for name, label in pv.FIGURE_LABELS.items()
    ]
    for name, unit in run.record["outputs"].items():
        if name != "incident_power" or run.best.unusual_power is not None:
            values = (column.outputs.get(name) for column in columns.values())
            rows.append([pv.toolkit.output_label(name), *values, unit])
    terminal.print_table(["", *columns, "Unit"], rows)
    if summary["verified_with"]:
        click.echo(
            f"\nThe best design was simulated again, and chosen, by {summary['verified_with']}."
        )

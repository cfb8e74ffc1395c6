"""Reproduce "Accelerating the Design of Double-Absorber Solar Cells", ours beside theirs.

    python examples/reproduce_paper.py

It prints Table 3, the surrogate's accuracy, Table 4, the agent's trajectory and Table 7, and keeps
every table, model and agent in one folder. It needs the surrogate and ppo plugins, and optuna for
Bayesian optimisation. `--small` shrinks every step, so its figures only show that the steps run.
"""

import sys
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
import pvopt_ppo
import pvopt_surrogate
from pvopt_core.terminal import print_table

SOURCE, TARGET = "cs2tibr6-rbgei3-7d", "fasni3-sb2s3-7d"
LABELS = [f"{pv.FIGURE_LABELS[name]} ({pv.FIGURE_UNITS[name]})" for name in pv.FIGURES]

# Table 1 prints 1e18. We infer a misprint: only with this value does Table 3 match.
CORRECTION = {"RbGeI3.vb_dos": 1.8e18}

# The paper's figures. Designs are in the order of its Table 2, and results are PCE, Voc, Jsc, FF.
TABLE_3 = {
    1: (
        (0.424, 0.431, 6.314e16, 1.432e13, 7.642e14, 9.269e16, 9.361e15),
        (10.17, 0.76, 16.51, 81.51),
    ),
    2: (
        (0.210, 0.439, 3.273e15, 1.006e13, 5.263e13, 3.788e14, 5.535e15),
        (19.20, 0.83, 31.35, 73.88),
    ),
    3: (
        (0.439, 0.576, 3.926e15, 9.622e15, 8.253e13, 6.569e15, 5.465e16),
        (14.02, 0.84, 27.69, 60.53),
    ),
    1500: (
        (0.463, 0.799, 9.590e14, 1.121e14, 1.481e13, 1.813e15, 3.804e14),
        (17.67, 0.89, 31.94, 62.43),
    ),
}
TABLE_4 = {  # evaluations, and the best PCE
    "nm": (1400, 27.27),
    "sa": (2225, 27.41),
    "pso": (801, 27.41),
    "ga": (4638, 27.41),
    "de": (3490, 27.24),
    "gwo": (744, 27.41),
    "bo": (2509, 27.02),
    "ppo": (100_000, 27.41),
}
TABLE_7 = {  # R², RMSE, MAE and NRMSE of each figure
    "direct": (
        (0.948, 1.571, 1.196, 5.18),
        (0.944, 0.0247, 0.0189, 4.24),
        (0.878, 1.8, 1.138, 6.38),
        (0.875, 4.726, 3.236, 7.07),
    ),
    "transfer": (
        (0.959, 1.399, 1.014, 4.62),
        (0.824, 0.0435, 0.0382, 7.49),
        (0.924, 1.419, 0.877, 5.03),
        (0.926, 3.638, 2.365, 5.44),
    ),
}


@dataclass(frozen=True)
class Size:
    """How much work each step does."""

    samples: int
    patience: int
    bayesian_budget: int
    """Optuna's process would take hours to meet the paper's stopping rule, so it is capped."""
    agent_steps: int
    models: dict[str, dict[str, Any]]


FULL = Size(1500, 500, 100, 100_000, {"mlp-paper": {}, "mlp": {}})
SMALL = Size(200, 20, 11, 3000, {"mlp-paper": {"folds": 2, "max_epochs": 8}, "mlp": {"steps": 48}})


def table_3(printed: pv.Problem, corrected: pv.Problem) -> None:
    """Simulate the four designs that the paper lists."""
    rows = []
    for number, (values, theirs) in TABLE_3.items():
        design = dict(zip(corrected.vary, values, strict=True))
        rows.append([number, "paper", *theirs])
        for label, problem in (("pvopt", corrected), ("pvopt, Table 1 as printed", printed)):
            figures = pv.simulate(problem.device, design, simulator="scaps")
            rows.append([number, label, *astuple(figures)])
    print_table(["Row", "From", *LABELS], rows, "Table 3: simulated designs")


def surrogates(problem: pv.Problem, size: Size, folder: Path) -> dict[str, Any]:
    """Sample the first cell, and train the paper's network and ours on that."""
    table = pv.sample(problem, size.samples, simulator="scaps", out=folder / "source.csv").path
    models = {
        name: pvopt_surrogate.train(table, name, options=options, out=folder / name)
        for name, options in size.models.items()
    }
    rows = [["paper", *["> 0.95"] * 4, 0.97, 0.64]]
    for name, model in models.items():
        rows.append([name, *model.scores.r2, model.scores.r2.mean(), model.scores.mae.mean()])
    header = ["", *(f"R² of {it}" for it in pv.FIGURE_LABELS.values()), "Mean R²", "Mean MAE"]
    print_table(header, rows, "Figure 3: the surrogate on a held-out fifth")
    return models


def table_4(simulator: Any, agent: Any, size: Size) -> None:
    """Search the paper's network with each optimiser, under the paper's stopping rules."""
    special = {
        "nm": ({"tolerance": 1e-4}, 40 * size.patience),
        "bo": ({}, size.bayesian_budget),
        "ppo": ({"agent": agent.folder}, 31),
    }
    rows = []
    for name, (their_count, their_best) in TABLE_4.items():
        if not pv.plugins().get("optimizer", name):
            rows.append([f"{name} (not installed)", their_count, None, their_best, None, None])
            continue
        options, budget = special.get(name, ({"patience": size.patience}, 40 * size.patience))
        optimizer = pv.create("optimizer", name, options)
        run = pv.optimize(simulator=simulator, optimizer=optimizer, budget=budget, save=False)
        count = run.evaluations + (agent.card.training_evaluations if name == "ppo" else 0)
        label = f"{name} (capped)" if name != "ppo" and run.evaluations == budget else name
        simulated = run.outcome.verified and run.outcome.verified.pce
        rows.append([label, their_count, count, their_best, run.history[-1], simulated])
    header = ["", "Evaluations: paper", "pvopt", "PCE (%): paper", "pvopt", "Simulated again"]
    print_table(header, rows, "Table 4: optimisers on the surrogate mlp-paper")


def trajectory(agent: Any) -> None:
    """Follow the agent from a random design, and from a hundred."""
    found = pvopt_ppo.run_agent(agent, starts=100)
    steps = range(0, 31, 3)
    title = "Figure 11: the agent from a random design. The paper's reaches 27.41 % at step 21."
    print_table(["Step", *map(str, steps)], [["PCE (%)", *found.pce[0, steps].tolist()]], title)
    print(
        "\n{near_best} of {starts} starts came within 1 % of the best, {best[pce]:.2f} %, in a "
        "median of {median_steps:g} steps.".format(**found.summary())
    )


def table_7(problem: pv.Problem, sources: dict[str, Any], size: Size, folder: Path) -> None:
    """Train on 15 % of the second cell's samples, with and without the first cell's model."""
    table = pv.sample(problem, size.samples, seed=1, simulator="scaps")
    few = table.sample(frac=0.15, random_state=0)
    files = {"table": folder / "target.csv", "test": folder / "target-test.csv"}
    pv.write_table(files["table"], few)
    pv.write_table(files["test"], table.drop(few.index))
    scores = {("paper", way): rows for way, rows in TABLE_7.items()}
    for name, source in sources.items():
        starts = {
            "direct": {"model": name, "options": size.models[name]},
            "transfer": {"source": source, "options": {"frozen_scalers": name == "mlp-paper"}},
        }
        for way, start in starts.items():
            model = pvopt_surrogate.train(**files, **start, out=folder / f"target-{name}-{way}")
            scores[name, way] = model.scores[["r2", "rmse", "mae", "nrmse"]].to_numpy().tolist()
    print_table(
        ["Output", "Model", "Training", "R²", "RMSE", "MAE", "NRMSE (%)"],
        [
            [label, *key, *rows[place]]
            for place, label in enumerate(LABELS)
            for key, rows in scores.items()
        ],
        "Table 7: transfer to FASnI3/Sb2S3, whose parameters are ours: the paper lists none",
    )


@click.command(help=__doc__)
@click.option("--small", is_flag=True, help="A quick run that only shows the steps.")
@click.option("--spectrum", type=Path, help="SCAPS's own AM1_5G 1 sun.spe, for a closer match.")
@click.option("--out", type=Path, help="The folder. By default a new one in runs/.")
def main(small: bool, spectrum: Path | None, out: Path | None) -> None:
    size = SMALL if small else FULL
    try:
        source = pv.load_problem(SOURCE, CORRECTION, spectrum=spectrum)
        folder = pv.new_folder(out, "paper")
    except pv.PvoptError as error:
        raise click.ClickException(str(error)) from None
    engine = pv.create("simulator", "scaps").engine(source.device)
    print(f"Engine: {engine.name}. Spectrum: {engine.spectrum}.")
    print("RbGeI3.vb_dos is 1.8e18 cm^-3 where Table 1 has 1e18, which we take for a misprint.")
    table_3(pv.load_problem(SOURCE, spectrum=spectrum), source)
    models = surrogates(source, size, folder)
    simulator = models["mlp-paper"].simulator()
    options = {"steps": size.agent_steps, "pce_limit": 35, "guidance": 0}  # the paper's reward
    agent = pvopt_ppo.train_agent(simulator=simulator, options=options, out=folder / "agent")
    table_4(simulator, agent, size)
    trajectory(agent)
    table_7(pv.load_problem(TARGET, spectrum=spectrum), models, size, folder)
    print(f'\nSaved in {folder}. For the trajectory as a plot: pvopt plot "{agent.folder}"')


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")  # redirected output on Windows is cp1252
    main()

"""Compare optimisers over repeated runs on one problem."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Columns, Floats, to_pandas
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.export import write_table
from pvopt_core.files.stored import Record, read_json, write_json
from pvopt_core.registry import create, describe, plugins
from pvopt_core.results import is_one_sun
from pvopt_core.study.problems.problem import Problem, ProblemLike, load_problem
from pvopt_core.study.problems.scoring import Scorer
from pvopt_core.study.record import make_record, study_folder
from pvopt_core.study.search.journal import JOURNAL_FILE, write_journal
from pvopt_core.study.search.optimize import optimize, run_record
from pvopt_core.study.search.run_folder import load_run
from pvopt_core.study.search.runs import RESULT_FILE, Run
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.workers import Jobs, Progress, process_pool, workers

if TYPE_CHECKING:
    import pandas as pd

MAX_REPEATS = 1000
REFERENCE_BUDGET = 400
_REFERENCE = "reference"


@dataclass(frozen=True, repr=False)
class Comparison:
    """Repeated runs by optimiser. A run succeeds when it comes within `target` of the optimum."""

    record: Record
    runs: dict[str, list[Run]]
    folder: Path
    reference: Run | None = None
    """A thorough search, so that poor runs are not judged by each other alone."""

    @cached_property
    def histories(self) -> dict[str, Floats]:
        """Each run's best value after every evaluation, shape (repeats, budget), by optimiser."""
        budget = self.record["budget"]
        return {
            name: np.array(
                [
                    np.append(np.nan, run.history)[
                        np.minimum(np.arange(budget) + 1, run.evaluations)
                    ]
                    for run in runs
                ]
            )
            for name, runs in self.runs.items()
        }

    @property
    def _sign(self) -> float:
        return float(next(iter(self.runs.values()))[0].goals.signs[0])

    @cached_property
    def optimum(self) -> float:
        """The optimum that was given, or else the best that any run or the reference found."""
        if self.record["optimum"] is not None:
            return float(self.record["optimum"])
        finals = np.concatenate([history[:, -1] for history in self.histories.values()])
        finals = np.append(finals, self.reference.history[-1:] if self.reference else [])
        if np.isnan(finals).all():
            with located(f"{self.folder}: no run found a usable design. In the first"):
                _ = next(iter(self.runs.values()))[0].best
        return self._sign * float(np.fmin.reduce(self._sign * finals))

    @property
    def threshold(self) -> float:
        """The value that counts as success."""
        return float(self.optimum + self._sign * (1 - self.record["target"]) * abs(self.optimum))

    def _statistics(self, name: str) -> dict[str, float]:
        history, budget = self.histories[name], self.record["budget"]
        reached = self._sign * history <= self._sign * self.threshold
        needed = reached.argmax(axis=1)[reached.any(axis=1)] + 1.0
        outcomes = [run.outcome for run in self.runs[name] if run.outcome]
        finals = history[~np.isnan(history[:, -1]), -1]
        mean_needed = float(needed.mean()) if len(needed) else np.nan
        return {
            "successes": len(needed),
            "repeats": len(history),
            "usable_runs": len(finals),
            "mean_evaluations": mean_needed,
            "std_evaluations": float(needed.std(ddof=1)) if len(needed) > 1 else np.nan,
            "cost_saved": 100 * (1 - mean_needed / budget),
            "mean_best": float(finals.mean()) if len(finals) else np.nan,
            "std_best": float(finals.std(ddof=1)) if len(finals) > 1 else np.nan,
            "mean_seconds": float(np.mean([outcome.seconds for outcome in outcomes])),
            "gradient_evaluations": float(
                np.mean([run.gradient_evaluations for run in self.runs[name]])
            ),
            "training_evaluations": float(
                np.mean([outcome.training_evaluations for outcome in outcomes])
            ),
        }

    def summary(self) -> dict[str, Any]:
        """The optimum and each optimiser's statistics. `cost_saved` is in % of the budget."""
        optimizers = {name: self._statistics(name) for name in self.runs}
        summary = {"optimum": self.optimum, "threshold": self.threshold, "optimizers": optimizers}
        return summary | {"engine": self.record["engine"]}

    def _columns(self) -> Columns:
        rows = [{"optimizer": name} | row for name, row in self.summary()["optimizers"].items()]
        if (power := self.record["engine"].get("incident_power")) and not is_one_sun(power):
            rows = [row | {"incident_power": power} for row in rows]
        return {key: np.array([row[key] for row in rows]) for key in rows[0]}

    def to_pandas(self) -> "pd.DataFrame":
        """A row of statistics for each optimiser."""
        return to_pandas(self._columns())

    def write_results(self) -> None:
        """Write the statistics, the convergence curves and each run's final value."""
        curves: Columns = {"evaluation": np.arange(1, self.record["budget"] + 1)}
        for name, history in self.histories.items():
            deviation = history.std(axis=0, ddof=min(len(history) - 1, 1))
            curves |= {f"{name} mean": history.mean(axis=0), f"{name} std": deviation}
        finals = {"seed": self.record["seed"] + np.arange(self.record["repeats"])}
        finals |= {name: history[:, -1] for name, history in self.histories.items()}
        for name, table in {
            "summary": self._columns(),
            "convergence": curves,
            "finals": finals,
        }.items():
            write_table(self.folder / f"{name}.csv", table, overwrite=True)

    def __repr__(self) -> str:
        return str(self.to_pandas().to_string(index=False))

    def _repr_html_(self) -> str:
        return str(self.to_pandas().to_html(index=False))


def _run_folders(folder: Path, record: Record) -> dict[tuple[str, int], Path]:
    return {
        (name, seed): folder / f"{number}-{re.sub(r'[^A-Za-z0-9-]', '_', name)}" / f"seed-{seed}"
        for number, name in enumerate(record["optimizers"], 1)
        for seed in range(record["seed"], record["seed"] + record["repeats"])
    }


def load_comparison(folder: str | Path) -> Comparison:
    """Open a finished comparison."""
    folder = Path(folder)
    record = read_json(folder / "compare.json")
    try:
        runs: dict[str, list[Run]] = {name: [] for name in record["optimizers"]}
        folders = _run_folders(folder, record)
        problem, budget = Problem.parse(record["problem"]), record["budget"]
    except (KeyError, TypeError):
        raise PvoptError(f"{folder / 'compare.json'}: is damaged.") from None
    for (name, _), path in folders.items():
        if not (path / RESULT_FILE).is_file():
            raise PvoptError(
                f'{folder}: is unfinished. Run: pvopt compare --resume --out "{folder}"'
            )
        run = load_run(path)
        if run.record["budget"] != budget or run.problem != problem:
            raise PvoptError(f"{folder}: is damaged: {path} is not a run of compare.json.")
        runs[name].append(run)
    has_reference = (folder / _REFERENCE / RESULT_FILE).is_file()
    return Comparison(
        record, runs, folder, load_run(folder / _REFERENCE) if has_reference else None
    )


def _remote_run(problem: Problem, simulator: Any, optimizer: Any, budget: int, seed: int) -> Run:
    return optimize(
        problem,
        simulator=simulator,
        optimizer=optimizer,
        budget=budget,
        seed=seed,
        jobs=1,
        save=False,
    )


def _store(run: Run, folder: Path) -> None:
    write_json(folder / "run.json", run.record)
    write_journal(folder / JOURNAL_FILE, run.entries)
    run.write_results(folder)


def default_optimizers() -> list[str]:
    """The default optimiser, and the others of its plugin."""
    plugin = plugins().default("optimizer").plugin
    return [entry.record.name for entry in plugins().entries("optimizer") if entry.plugin == plugin]


def compare(
    problem: ProblemLike = None,
    optimizers: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    repeats: int = 15,
    budget: int = 400,
    seed: int = 0,
    optimum: float | None = None,
    target: float = 0.98,
    simulator: SimulatorLike = None,
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Run each optimiser with the seeds `seed` to `seed + repeats - 1`.

    `optimizers` are names or objects, or a mapping from labels to them. Without an `optimum`,
    success is judged by the best of all runs and of one more, by the default optimiser.
    """
    simulator = create("simulator", simulator)
    scorer = Scorer(load_problem(problem, simulator=simulator), simulator)
    if len(scorer.problem.objectives) > 1:
        raise PvoptError("optimisers are compared on one objective, but this problem has several.")
    if not 1 <= repeats <= MAX_REPEATS or not 0 < target <= 1:
        raise PvoptError(
            f"repeats must be from 1 to {MAX_REPEATS}, and target above 0 and up to 1."
        )
    optimizers = default_optimizers() if optimizers is None else optimizers
    if isinstance(optimizers, Mapping):
        made = {label: create("optimizer", optimizer) for label, optimizer in optimizers.items()}
    else:
        objects = [create("optimizer", optimizer) for optimizer in optimizers]
        made = {describe("optimizer", optimizer)["name"]: optimizer for optimizer in objects}
    if not made or len(made) < len(optimizers):
        raise PvoptError("give at least one optimizer, and each only once.")
    described = {
        label: run_record(scorer, optimizer, budget, seed)["optimizer"]
        for label, optimizer in made.items()
    }
    settings = {
        "repeats": repeats,
        "budget": budget,
        "seed": seed,
        "optimum": optimum,
        "target": target,
    }
    record = make_record(
        "compare", scorer.bench, optimizers=described, **settings, problem=scorer.problem
    )
    with (
        workers(jobs, simulator, process_pool) as cluster,
        study_folder(record, out, "compare", resume) as folder,
    ):
        folders = _run_folders(folder, read_json(folder / "compare.json"))
        pending = [key for key, path in folders.items() if not (path / RESULT_FILE).is_file()]
        tasks = ((scorer.problem, simulator, made[name], budget, seed) for name, seed in pending)
        if optimum is None and pending:
            optimize(
                scorer.problem,
                simulator=simulator,
                budget=REFERENCE_BUDGET,
                jobs=1,
                out=folder / _REFERENCE,
                resume=True,
            )
        remote = cluster.map(_remote_run, tasks)
        for done, (name, run_seed) in enumerate(pending, len(folders) - len(pending) + 1):
            if cluster.executor:
                _store(next(remote), folders[name, run_seed])
            else:  # journalled trial by trial, which matters when a trial takes seconds
                optimize(
                    scorer.problem,
                    simulator=simulator,
                    optimizer=made[name],
                    budget=budget,
                    seed=run_seed,
                    jobs=1,
                    out=folders[name, run_seed],
                    resume=True,
                )
            if progress:
                progress(done, len(folders))
        comparison = load_comparison(folder)
        if pending or not (folder / "summary.csv").exists():
            comparison.write_results()
    return comparison

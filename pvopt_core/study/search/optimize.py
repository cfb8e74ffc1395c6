"""Run one optimiser on one problem."""

import logging
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pvopt_core.capabilities import traits
from pvopt_core.errors import BudgetSpent, PvoptError
from pvopt_core.files.stored import Record
from pvopt_core.registry import create, describe
from pvopt_core.results import FIGURES, Figures, Results
from pvopt_core.study.loading.changes import warn_of_dropped_values
from pvopt_core.study.problems.problem import ProblemLike, load_problem
from pvopt_core.study.problems.scoring import Scorer
from pvopt_core.study.record import make_record, study_folder
from pvopt_core.study.search.confirmation import confirmed
from pvopt_core.study.search.journal import JOURNAL_FILE, Entry, Journal, write_journal
from pvopt_core.study.search.objective import StudyObjective
from pvopt_core.study.search.run_folder import load_run
from pvopt_core.study.search.runs import Outcome, Run
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.emulation import EmulatedBench
from pvopt_core.study.simulation.one_device import simulate
from pvopt_core.study.simulation.workers import Jobs, Progress, workers

MAX_BUDGET = 10_000_000

log = logging.getLogger("pvopt")


def run_record(scorer: Scorer, optimizer: Any, budget: int, seed: int) -> Record:
    """The content of `run.json`."""
    if not 1 <= budget <= MAX_BUDGET:
        raise PvoptError(f"the budget is {budget}, but must be from 1 to {MAX_BUDGET:,}.")
    settings = {"optimizer": describe("optimizer", optimizer), "budget": budget, "seed": seed}
    return make_record("run", scorer.bench, **settings, problem=scorer.problem)


def optimize(
    problem: ProblemLike = None,
    *,
    simulator: SimulatorLike = None,
    optimizer: Any = None,
    budget: int = 400,
    seed: int = 0,
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    save: bool = True,
    progress: Progress | None = None,
) -> Run:
    """Search for the best design with at most `budget` evaluations.

    `optimizer` is a name, an `Optimizer`, or a function `(objective, seed)`. The run is recorded in
    `out`, by default a new folder under `runs/`, unless `save` is false. `resume` continues it.
    """
    simulator, optimizer = create("simulator", simulator), create("optimizer", optimizer)
    budget = int(budget)
    scorer = Scorer(load_problem(problem, simulator=simulator), simulator)
    bench, problem = scorer.bench, scorer.problem
    physics = None
    if isinstance(bench, EmulatedBench) and problem.device:
        # Made now, so that a problem which cannot be confirmed is refused before the search.
        physics = Scorer(problem, bench.training_simulator)
    record = run_record(scorer, optimizer, budget, seed)
    label = record["optimizer"]["name"].rpartition(":")[2]
    with ExitStack() as stack:
        cluster = stack.enter_context(workers(jobs, simulator))
        folder = stack.enter_context(study_folder(record, out, label, resume)) if save else None
        if folder and resume and (begun := _reopen(folder, scorer)).outcome:
            return begun
        journal = stack.enter_context(closing(Journal(folder)))
        objective = StudyObjective(scorer, budget, journal, cluster, progress)
        # A model cannot tell which materials the base device has, and that device obeys no ties.
        base = None if physics and (problem.catalog or problem.tie) else problem.device
        start = _figures_or_none("The base device", base, simulator)
        for path, names in problem.catalog.items() if problem.device else ():
            warn_of_dropped_values(bench.device, path, names)
        began = time.perf_counter()
        with suppress(BudgetSpent):
            getattr(optimizer, "minimize", optimizer)(objective, seed)
        outcome = Outcome(time.perf_counter() - began, objective.rehearsals, start)
        run = Run(record, problem, journal.entries, outcome, folder)
        if physics:
            run = confirmed(run, physics)
        if folder:
            run.write_results(folder)
    return run


def _reopen(folder: Path, scorer: Scorer) -> Run:
    """The run in a folder. Unfinished trials of format 1 are simulated again."""
    run = load_run(folder)
    width = scorer.goals.layout.width()
    _check_functions(run, scorer)
    slow = traits(scorer.bench.simulator).starts_programs
    if run.outcome is None and not slow and not all(entry.judged for entry in run.entries):
        entries = (
            Entry(entry.points, scorer.score(entry.points, entry.scores.values.shape[1] > width))
            for entry in run.entries
        )
        write_journal(folder / JOURNAL_FILE, entries)
    return run


def _check_functions(run: Run, scorer: Scorer) -> None:
    """Check that Python functions, whose code is not stored, reproduce the recorded trials."""
    if not scorer.goals.functions or not run.entries:
        return
    if scorer.robust:  # its samples are not recorded
        stored = run.entries[0].scores
        again = scorer.score(run.entries[0].points)
    else:
        stored = Results.joined([entry.scores for entry in run.entries])
        results = replace(stored, values=stored.values[:, : len(FIGURES)].copy())
        again = scorer.reduce(scorer.goals.designs(run.points), results)
    if not np.allclose(again.values, stored.values, rtol=1e-6, atol=1e-9, equal_nan=True):
        names = " or ".join(map(str, scorer.goals.functions))
        raise PvoptError(
            f"{run.folder}: cannot resume: the function {names} no longer gives what it gave for "
            "the recorded trials."
        )


def _figures_or_none(what: str, device: Any, simulator: Any) -> Figures | None:
    try:
        return device and simulate(device, simulator=simulator)
    except PvoptError as error:
        log.warning("%s has no figures: %s", what, error)
        return None

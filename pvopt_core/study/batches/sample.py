"""Spread designs over a problem's ranges, and simulate them."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError, did_you_mean
from pvopt_core.registry import create
from pvopt_core.study.batches.streaming import (
    Plan,
    check_count,
    figures_table,
    run_plan,
)
from pvopt_core.study.batches.table_file import TableFile
from pvopt_core.study.problems.goals import Goals
from pvopt_core.study.problems.problem import Problem, ProblemLike, load_problem
from pvopt_core.study.problems.space import Choice
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.workers import Jobs, Progress

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("lhs", "sobol", "factorial", "plackett-burman", "box-behnken", "central-composite")
DEFAULT_COUNT = 1000

Points = Callable[[slice], Floats]


def _latin_hypercube(count: int, dim: int, seed: int) -> Points:
    # Only the strata are stored: the offsets within them are drawn again for each slice.
    shuffle, offsets = np.random.SeedSequence(seed).spawn(2)
    strata = np.tile(np.arange(count, dtype=np.int32), (dim, 1))
    np.random.default_rng(shuffle).permuted(strata, axis=1, out=strata)

    def points(rows: slice) -> Floats:
        generator = np.random.Generator(np.random.PCG64(offsets).advance(rows.start * dim))
        return (strata[:, rows].T + generator.random((rows.stop - rows.start, dim))) / count

    return points


def _sobol(dim: int, seed: int) -> Points:
    from scipy.stats import qmc

    engine = qmc.Sobol(dim, rng=seed)

    def points(rows: slice) -> Floats:
        if skipped := rows.start - engine.num_generated:
            engine.fast_forward(skipped)
        with warnings.catch_warnings(action="ignore"):  # a slice need not be a power of two
            return np.asarray(engine.random(rows.stop - rows.start))

    return points


def _classical(method: str, problem: Problem, levels: int) -> Floats:
    """A factorial or response-surface design, on the faces of the unit cube."""
    import pydoe

    dim = len(problem.dimensions)
    counts = [
        len(dimension.choices) if isinstance(dimension, Choice) else levels
        for dimension in problem.dimensions.values()
    ]
    if method == "factorial":
        if levels < 2:
            raise PvoptError("a factorial design needs at least 2 levels.")
        check_count(int(np.prod(counts, dtype=object)))
        return np.asarray(pydoe.fullfact(counts) / np.maximum(np.array(counts) - 1, 1))
    if any(isinstance(dimension, Choice) for dimension in problem.dimensions.values()):
        raise PvoptError(f"a {method} design cannot hold a choice. Use lhs, sobol or factorial.")
    if dim < (least := {"box-behnken": 3, "central-composite": 2}.get(method, 1)):
        raise PvoptError(f"a {method} design needs at least {least} parameters.")
    coded: Any
    if method == "plackett-burman":
        coded = pydoe.pbdesign(dim)
    elif method == "box-behnken":
        coded = pydoe.bbdesign(dim, center=1)
    else:
        check_count(2**dim)
        coded = pydoe.ccdesign(dim, center=(0, 1), face="faced")
    return np.asarray((coded + 1) / 2)


def sample(
    problem: ProblemLike = None,
    n: int | None = None,
    *,
    method: str = "lhs",
    levels: int = 2,
    seed: int = 0,
    simulator: SimulatorLike = None,
    jobs: Jobs = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> "pd.DataFrame | TableFile | Any":
    """Simulate `n` designs (by default 1,000) from a Latin hypercube or a Sobol sequence.

    The methods `factorial` (with `levels`), `plackett-burman`, `box-behnken` and
    `central-composite` set their own number. The result is a DataFrame or, with `out`, a
    `TableFile` that is streamed to disk.
    """
    simulator = create("simulator", simulator)
    problem = load_problem(problem, simulator=simulator)
    if method not in METHODS:
        raise PvoptError(f'no sampling method "{method}".{did_you_mean(method, METHODS)}')
    points: Points
    if method in ("lhs", "sobol"):
        count, dim = DEFAULT_COUNT if n is None else int(n), len(problem.dimensions)
        check_count(count)
        points = _latin_hypercube(count, dim, seed) if method == "lhs" else _sobol(dim, seed)
    else:
        table = _classical(method, problem, levels)
        count, points = len(table), table.__getitem__
        if n not in (None, count):
            raise PvoptError(f"a {method} design of this problem has {count:,} rows, not {n:,}.")
    goals = Goals(problem)
    names = [*problem.vary, *problem.tie]
    bench = bench_for(simulator, problem.device, names, problem.catalog, problem.tie)
    bench.refuse_unsearchable()
    settings = {"n": count, "method": method, "levels": levels, "seed": seed}
    record = make_record("sample", bench, **settings, problem=problem)
    plan = Plan(bench, record, count, lambda rows: goals.designs(points(rows)), figures_table)
    return run_plan(plan, out, jobs, resume, overwrite, progress)

"""Train an agent on a problem, and follow it from any start."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_ppo.episodes import EPISODE_STEPS, check_aim
from pvopt_ppo.storage import TRAJECTORY_FILE, AgentLike, Card, TrainedAgent, load_agent
from pvopt_ppo.trajectories import Trajectories

DEFAULT_PROBLEM = "cs2tibr6-rbgei3-7d"
MAX_POINTS = 1_000_000
_TRIAL_STARTS = 20
_REFERENCE_BUDGET = 200


def default_problem(problem: Any, simulator: Any) -> Any:
    """Without a problem, a learned model has its own, and any other simulator the paper's."""
    return (
        DEFAULT_PROBLEM
        if problem is None and not pv.toolkit.supports(simulator, "emulate")
        else problem
    )


def train_agent(
    problem: Any = None,
    *,
    simulator: Any = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    save: bool = True,
) -> TrainedAgent:
    """Train a PPO agent on a problem: by default a surrogate's own, or `cs2tibr6-rbgei3-7d`.

    `options` are those of the agent `ppo`, such as `steps`. Unless `save` is false, the agent is
    written to `out`, by default a new folder under `runs/`, with 20 of its trajectories.
    """
    simulator, policy = pv.create("simulator", simulator), pv.create("agent", "ppo", options)
    objective = pv.make_objective(default_problem(problem, simulator), simulator)
    check_aim(objective)
    engine = simulator.engine(objective.problem.device)
    folder = pv.new_folder(out, "agent") if save else None
    policy.train(objective, seed)
    backend = pv.describe("simulator", simulator)
    card = Card(
        options=policy.model_dump(mode="json"),
        seed=seed,
        training_evaluations=objective.rehearsals,
        engine=engine.name,
        simulator=backend["name"],
        simulator_options=backend["options"],
        problem=objective.problem,
        versions={name: version(name) for name in ("pvopt", "torch", "stable-baselines3")},
    )
    agent = TrainedAgent(card, policy, folder, simulator)
    if folder:
        agent.write(folder)
    trajectories = run_agent(agent, starts=_TRIAL_STARTS, seed=seed)
    if folder:
        pv.write_table(folder / TRAJECTORY_FILE, trajectories.columns())
    return replace(agent, trajectories=trajectories)


def run_agent(
    agent: AgentLike,
    start: Mapping[str, Any] | None = None,
    *,
    starts: int | None = None,
    steps: int = EPISODE_STEPS,
    simulator: Any = None,
    seed: int = 0,
) -> Trajectories:
    """Follow an agent from its base device with the changes `start`, or from `starts` random ones.

    The designs are evaluated by `simulator`, by default the one that the agent was trained on. If
    that is a learned model of a known device, the best is chosen by real physics. Success is judged
    against the best design known, which a search of 200 more evaluations looks for.
    """
    agent = load_agent(agent)
    card, count = agent.card, 1 if starts is None else starts
    if start and starts is not None:
        raise pv.PvoptError("give either one start or a number of random starts, not both.")
    if count < 1 or steps < 1 or count * (1 + steps) > MAX_POINTS:
        raise pv.PvoptError(f"starts and steps must be positive, with up to {MAX_POINTS:,} in all.")
    simulator = simulator or agent.simulator or agent.own_simulator()

    def follow(objective: pv.Objective, seed: int) -> None:
        if starts is None:
            origins = _start_point(card.problem, objective.start, start or {})[None]
        else:
            origins = np.random.default_rng([seed, 1]).random((starts, objective.dim))
        objective(agent.policy.paths(origins, steps).reshape(-1, objective.dim))

    budget = count * (1 + steps)
    run = pv.optimize(
        card.problem, simulator=simulator, optimizer=follow, budget=budget, seed=seed, save=False
    )
    # The agent must not be judged by its own steps alone.
    reference = pv.optimize(card.problem, simulator=simulator, budget=_REFERENCE_BUDGET, save=False)
    better = np.fmax if run.goals.signs[0] < 0 else np.fmin
    return Trajectories(run, count, float(better(run.history[-1], reference.history[-1])))


def _start_point(problem: pv.Problem, base: pv.Floats, changes: Mapping[str, Any]) -> pv.Floats:
    point, names = base.copy(), list(problem.dimensions)
    places = {name.lower(): place for place, name in enumerate(names)}
    for name, value in changes.items():
        if (place := places.get(name.lower())) is None:
            hint = pv.did_you_mean(name, names) or f" It moves: {', '.join(names)}."
            raise pv.PvoptError(f'the agent does not move "{name}".{hint}')
        dimension = problem.dimensions[names[place]]
        with pv.located(name):
            if problem.device and name in pv.Paths(problem.device):  # it reads units, as in 500nm
                value = pv.Paths(pv.load_device(problem.device, {name: value}))[name].given
            elif not isinstance(dimension.extremes[0], str):
                value = pv.parse_number(str(value))
            if isinstance(dimension, pv.Range) and not dimension.min <= value <= dimension.max:
                raise pv.PvoptError(
                    f"{value:g} is not from {dimension.min:g} to {dimension.max:g}."
                )
            if isinstance(dimension, pv.Choice) and value not in dimension.choices:
                raise pv.PvoptError(
                    f"{value} is not among {', '.join(map(str, dimension.choices))}."
                )
        point[place] = dimension.coordinate(value)
    return point

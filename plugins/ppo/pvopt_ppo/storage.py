"""A trained agent with its problem, and the folder that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_core import stored_models
from pvopt_ppo.agent import FORMAT, POLICY_FILE, PPOAgent
from pvopt_ppo.episodes import aims_at_pce
from pvopt_ppo.trajectories import Trajectories

CARD_FILE = "agent.json"
TRAJECTORY_FILE = "trajectories.csv"


class Card(pv.Frozen):
    """All that is known of an agent but its weights: the content of `agent.json`."""

    format: int = FORMAT
    problem_format: int = pv.toolkit.FORMAT
    options: dict[str, Any]
    seed: int
    training_evaluations: int
    engine: str
    simulator: str
    simulator_options: dict[str, Any]
    problem: pv.Problem
    versions: dict[str, str]


@dataclass(frozen=True, repr=False)
class TrainedAgent:
    """A policy, with the problem and simulator that it learned from."""

    card: Card
    policy: PPOAgent
    folder: Path | None = None
    simulator: Any = None
    """The simulator itself, if the agent was trained in this process."""
    trajectories: Trajectories | None = None
    """Its steps from 20 random starts, if it was trained in this process."""

    def own_simulator(self, changes: Mapping[str, Any] | None = None) -> Any:
        """The simulator that it was trained on, with any `changes` to its options."""
        name, options = self.card.simulator, self.card.simulator_options | dict(changes or {})
        if (simulator := pv.recorded_simulator({"name": name, "options": options})) is None:
            raise pv.PvoptError(
                f'the agent was trained on "{name}", which starts another program. A stored file '
                "may not do that: name a simulator with --simulator."
            )
        return simulator

    def check_fits(self, problem: pv.Problem) -> None:
        """Refuse a problem in which the agent's moves would mean something else."""
        own = self.card.problem
        if problem.objectives != own.objectives and not (aims_at_pce(problem) and aims_at_pce(own)):
            raise pv.PvoptError(
                f'the agent was trained for another objective than that of "{problem.name}".'
            )
        if list(problem.dimensions.items()) != list(own.dimensions.items()):
            raise pv.PvoptError(
                f'the agent was trained on "{own.name}", whose parameters or ranges differ from '
                f'those of "{problem.name}".'
            )

    def write(self, folder: Path) -> None:
        """Write the agent into a folder. The card comes last, and marks it as whole."""
        points = stored_models.probe_points(len(self.card.problem.dimensions))
        with stored_models.whole_or_absent(folder):
            self.policy.save(folder)
            stored_models.store_predictions(folder / POLICY_FILE, self.policy.step, points)
            pv.write_text(folder / CARD_FILE, self.card.model_dump_json(indent=1) + "\n")

    def __repr__(self) -> str:
        return f"<PPO agent for {self.card.problem.name}, trained for {self.policy.steps:,} steps>"


AgentLike = TrainedAgent | str | Path


def load_agent(source: AgentLike) -> TrainedAgent:
    """Open an agent's folder. A `TrainedAgent` is returned as it is."""
    if isinstance(source, TrainedAgent):
        return source
    folder = Path(source)
    path = folder / CARD_FILE
    if not path.is_file():
        raise pv.PvoptError(f"{folder}: holds no agent. `pvopt agent train` makes one.")
    content = pv.read_json(path, FORMAT)
    with pv.located(path):
        version = content.pop("problem_format", 1)
        if isinstance(content.get("problem"), dict):
            content["problem"] = pv.toolkit.upgraded("problem", content["problem"], version)
        card = Card.parse(content)
        policy = PPOAgent.parse(card.options)
    policy.load(folder)
    stored_models.check_predictions(folder / POLICY_FILE, policy.step)
    return TrainedAgent(card, policy, folder)

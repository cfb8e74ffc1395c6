"""A trained agent with a start point is an optimiser."""

from pathlib import Path

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_ppo.agent import PPOAgent
from pvopt_ppo.episodes import check_aim
from pvopt_ppo.storage import load_agent


class PPOOptimizer(PPOAgent):
    """Trains an agent, then spends the budget on its trajectories.

    The first begins at the base device, and the others at random designs. Training is outside the
    budget, and a run reports its evaluations apart.
    """

    agent: Path | None = Field(
        None, description="A folder from `pvopt agent train`, to follow without training."
    )

    def minimize(self, objective: pv.Objective, seed: int) -> None:
        """Evaluate trajectories until the budget is spent."""
        check_aim(objective)
        policy: PPOAgent = self
        if self.agent:
            trained = load_agent(self.agent)
            trained.check_fits(objective.problem)
            policy = trained.policy
        else:
            self.train(objective, seed)
        rng, start = np.random.default_rng([seed, 1]), objective.start
        while objective.remaining:
            path = policy.paths(start[None])[0]
            fresh = np.r_[True, np.diff(path, axis=0).any(axis=1)]
            # If the budget is too small for a whole trajectory, evaluate its last steps.
            objective(path[fresh][-objective.remaining :])
            start = rng.random(objective.dim)

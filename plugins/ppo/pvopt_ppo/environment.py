"""The paper's environment, for any library that speaks gymnasium."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

import pvopt_core as pv
from pvopt_ppo.episodes import MAX_ACTION, MAX_STATE, PAPER_PCE_LIMIT, Episodes, state_of


def symmetric_box(half_width: float, dim: int) -> Box:
    """The space of states or of actions."""
    return Box(-half_width, half_width, (dim,), np.float32)


class DesignEnv(gymnasium.Env[Any, Any]):
    """One design, improved for 30 steps. `objective` comes from `pv.make_objective`.

    The state is the standardised design, an action moves each parameter by up to 0.15 of its
    standard deviation, and the reward is the paper's equation 7. `info` holds the `pce` [%],
    or for another objective the `score` that takes its place.
    """

    def __init__(self, objective: pv.Objective, pce_limit: float = PAPER_PCE_LIMIT) -> None:
        self._episode = Episodes(objective, 1, pce_limit)
        self.observation_space = symmetric_box(MAX_STATE, objective.dim)
        self.action_space = symmetric_box(MAX_ACTION, objective.dim)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start from a random design."""
        super().reset(seed=seed)
        self._episode.restart([0], self.np_random)
        return self._observed()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Move the design, and evaluate it."""
        rewards, ended, out_of_steps = self._episode.advance(action)
        state, info = self._observed()
        return state, rewards.item(), ended.item(), out_of_steps.item(), info

    def _observed(self) -> tuple[Any, dict[str, Any]]:
        info = {"pce" if self._episode.score.is_pce else "score": self._episode.scores.item()}
        return state_of(self._episode.points[0]), info

"""The PPO agent. It acts in NumPy, so only training imports torch."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PrivateAttr

import pvopt_core as pv
from pvopt_core import stored_models
from pvopt_ppo.episodes import EPISODE_STEPS, MAX_ACTION, check_aim, moved, state_of
from pvopt_ppo.options import PPOOptions

FORMAT = 1
POLICY_FILE = "policy.npz"
_LAYERS = 3

log = logging.getLogger("pvopt")


class PPOAgent(PPOOptions):
    """Learns, by proximal policy optimisation, which way to move any design to improve it."""

    _state: dict[str, Any] = PrivateAttr(default_factory=dict)

    def train(self, objective: pv.Objective, seed: int = 0) -> None:
        """Learn from `objective.rehearse`, afresh."""
        check_aim(objective)
        log.info("Training the agent for %s steps.", f"{self.steps:,}")
        from pvopt_ppo.learning import learn

        self._state = learn(self, objective, seed)

    def step(self, points: pv.Floats) -> pv.Floats:
        """The next point from each of `points`, shape (k, dim), by the likeliest action."""
        state = self._trained()
        if (dim := len(state["weight0"])) != points.shape[1]:
            raise pv.PvoptError(f"the agent moves {dim} parameters, not {points.shape[1]}.")
        signal = state_of(points).astype(float)
        for depth in range(_LAYERS):
            signal = (np.tanh(signal) if depth else signal) @ state[f"weight{depth}"]
            signal += state[f"bias{depth}"]
        return moved(points, MAX_ACTION * signal)

    def paths(self, starts: pv.Floats, steps: int = EPISODE_STEPS) -> pv.Floats:
        """The points that it visits from each start, shape (starts, 1 + steps, dim)."""
        visited = [starts]
        for _ in range(steps):
            visited.append(self.step(visited[-1]))
        return np.stack(visited, axis=1)

    def learning_curve(self) -> pv.Floats:
        """Rows of steps trained, and the mean objective at the end of the latest episodes."""
        return np.asarray(self._trained()["history"])

    def save(self, folder: Path) -> None:
        """Write the policy as one `.npz` file."""
        stored_models.save_arrays(folder / POLICY_FILE, self._trained(), FORMAT)

    def load(self, folder: Path) -> None:
        """Take on the policy that `save` wrote."""
        path = folder / POLICY_FILE
        self._state = stored_models.read_arrays(path, FORMAT)
        with stored_models.reading(path):
            np.asarray_chkfinite(self.step(np.zeros((1, len(self._state["weight0"])))))

    def _trained(self) -> dict[str, Any]:
        if not self._state:
            raise pv.PvoptError("the agent must be trained or loaded first.")
        return self._state

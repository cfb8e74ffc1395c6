"""The rules of the paper's section 2.3, for many designs at once: state, move and reward."""

from typing import Any

import numpy as np

import pvopt_core as pv

MAX_ACTION = 0.15
"""The longest move along one axis, in standard deviations."""
EPISODE_STEPS = 30
PAPER_PCE_LIMIT = 35.0
PENALTY = -10.0

_DEVIATION = 12**-0.5  # of designs spread evenly from 0 to 1
MAX_STATE = 0.5 / _DEVIATION


def state_of(points: pv.Floats) -> Any:
    """Points of the unit cube, standardised as the paper's samples are."""
    return ((points - 0.5) / _DEVIATION).astype(np.float32)


def moved(points: pv.Floats, actions: Any) -> pv.Floats:
    """The points after actions [standard deviations], kept inside the ranges."""
    move = np.clip(np.asarray(actions, float), -MAX_ACTION, MAX_ACTION) * _DEVIATION
    return np.clip(points + move, 0.0, 1.0)


def reward(pce: pv.Floats, previous: pv.Floats, limit: float) -> tuple[pv.Floats, Any]:
    """Equation 7, and which episodes it ends. A failed simulation (NaN) counts as unphysical."""
    unphysical = ~((pce >= 0) & (pce <= limit))
    gain = np.nan_to_num(pce - previous)  # no gain after a start that failed
    shaped = np.where(gain > 0, 0.05, 0.015) * pce + 2.0 * gain
    return np.where(unphysical, PENALTY, shaped), unphysical


def check_aim(objective: pv.Objective) -> None:
    """Refuse a problem that wants anything but the highest PCE, since the reward is PCE alone."""
    problem = objective.problem
    others = [
        f'{"maximize" if sign < 0 else "minimize"} "{name}"'
        for name, sign in problem.objectives.items()
        if (name.strip().lower(), sign) != ("pce", -1)
    ]
    others += [f'keep the constraint "{it}"' for it in problem.constraints]
    others += ["allow for tolerances"] if problem.robust else []
    if others:
        raise pv.PvoptError(
            f"ppo is rewarded for PCE alone, so it cannot {others[0]}. Use another optimizer."
        )


class Episodes:
    """Designs that take each step together, so that the simulator gets them as one batch."""

    def __init__(self, objective: pv.Objective, count: int, pce_limit: float) -> None:
        check_aim(objective)
        self.objective, self.pce_limit = objective, pce_limit
        self.points = np.zeros((count, objective.dim))
        self.pce, self.steps = np.zeros(count), np.zeros(count, int)

    def restart(self, rows: Any, rng: np.random.Generator) -> None:
        """Begin the episodes `rows` again, from random designs."""
        self.points[rows] = rng.random(self.points[rows].shape)
        self.pce[rows], self.steps[rows] = self._efficiency(self.points[rows]), 0

    def advance(self, actions: Any) -> tuple[pv.Floats, Any, Any]:
        """Each episode's reward, whether that ended it, and whether its steps ran out."""
        self.points = moved(self.points, actions)
        previous, self.pce = self.pce, self._efficiency(self.points)
        self.steps += 1
        rewards, ended = reward(self.pce, previous, self.pce_limit)
        return rewards, ended, self.steps >= EPISODE_STEPS

    def _efficiency(self, points: pv.Floats) -> pv.Floats:
        return self.objective.rehearse(points).values[:, 0]

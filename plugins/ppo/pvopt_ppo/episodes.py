"""The rules of the paper's section 2.3, for many designs at once: state, move and reward."""

from typing import Any

import numpy as np

import pvopt_core as pv

MAX_ACTION = 0.15
"""The longest move along one axis, in standard deviations."""
EPISODE_STEPS = 30
PAPER_PCE_LIMIT = 35.0
PENALTY = -10.0
_SCALING_DESIGNS = 100
_POOR_SCORE, _BEST_SCORE = 5.0, 25.0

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
    """Refuse a problem that the reward cannot express, since it depends on one number."""
    problem = objective.problem
    others = [f'also optimize "{name}"' for name in list(problem.objectives)[1:]]
    others += [f'keep the constraint "{constraint}"' for constraint in problem.constraints]
    if others:
        raise pv.PvoptError(
            f"ppo is rewarded for one objective alone, so it cannot {others[0]}. "
            "Use another optimizer."
        )


def aims_at_pce(problem: pv.Problem) -> bool:
    """Whether the objective is the paper's: the highest PCE of the nominal design."""
    aims = [(name.strip().lower(), sign) for name, sign in problem.objectives.items()]
    return aims == [("pce", -1)] and not problem.robust


class Score:
    """The η of equation 7: PCE [%], or another objective on a linear scale of similar size.

    On that scale, random designs lie from 5 (their worst decile) to 25 (their best).
    """

    def __init__(self, objective: pv.Objective) -> None:
        self.objective, self.is_pce = objective, aims_at_pce(objective.problem)
        self._origin, self._slope = 0.0, 1.0
        if self.is_pce:
            return
        name, sign = next(iter(objective.problem.objectives.items()))
        points = np.random.default_rng(0).random((_SCALING_DESIGNS, objective.dim))
        losses = sign * objective.rehearse_objectives(points)[:, 0]
        losses = losses[np.isfinite(losses)]
        if not len(losses) or (span := np.quantile(losses, 0.9) - losses.min()) == 0:
            raise pv.PvoptError(
                f'ppo cannot learn "{name}": it fails or is constant for random designs.'
            )
        self._slope = -sign * (_BEST_SCORE - _POOR_SCORE) / span
        self._origin = sign * losses.min() - _BEST_SCORE / self._slope

    def __call__(self, points: pv.Floats) -> pv.Floats:
        """The score of each design; NaN if it failed."""
        if self.is_pce:
            return self.objective.rehearse(points)["pce"]
        values = self.objective.rehearse_objectives(points)[:, 0]
        return np.maximum(self._slope * (values - self._origin), 0)

    def objective_values(self, scores: pv.Floats) -> pv.Floats:
        """The inverse of the scale."""
        return scores / self._slope + self._origin


class Episodes:
    """Designs that take each step together, so that the simulator gets them as one batch."""

    def __init__(self, objective: pv.Objective, count: int, pce_limit: float) -> None:
        check_aim(objective)
        self.score = Score(objective)
        self.pce_limit = pce_limit if self.score.is_pce else np.inf
        self.points = np.zeros((count, objective.dim))
        self.scores, self.steps = np.zeros(count), np.zeros(count, int)

    def restart(self, rows: Any, rng: np.random.Generator) -> None:
        """Begin the episodes `rows` again, from random designs."""
        self.points[rows] = rng.random(self.points[rows].shape)
        self.scores[rows], self.steps[rows] = self.score(self.points[rows]), 0

    def advance(self, actions: Any) -> tuple[pv.Floats, Any, Any]:
        """Each episode's reward, whether that ended it, and whether its steps ran out."""
        self.points = moved(self.points, actions)
        previous, self.scores = self.scores, self.score(self.points)
        self.steps += 1
        rewards, ended = reward(self.scores, previous, self.pce_limit)
        return rewards, ended, self.steps >= EPISODE_STEPS

"""The steps that an agent took."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import pvopt_core as pv
from pvopt_ppo.episodes import aims_at_pce

if TYPE_CHECKING:
    import pandas as pd

NEAR = 0.01
OBJECTIVE_COLUMN = "objective value"


@dataclass(frozen=True, repr=False)
class Trajectories:
    """An agent's steps from one or more starts."""

    run: pv.Run
    """Every step as a trial, one start after another. It has the `best` design."""
    starts: int
    best_known: float
    """The best value of the objective that is known for the problem on this simulator."""

    @property
    def pce(self) -> pv.Floats:
        """PCE [%], shape (starts, 1 + steps); NaN where a design failed or is impossible."""
        return self._by_start("pce")

    @property
    def values(self) -> pv.Floats:
        """The problem's objective, in the same shape as `pce`."""
        return self._by_start(self.run.objective_columns[0])

    @property
    def _sign(self) -> float:
        """1 if the objective is minimised, and -1 if it is maximised."""
        return float(self.run.goals.signs[0])

    def _by_start(self, name: str) -> pv.Floats:
        columns = self.run.columns()
        return np.where(columns["warning"] == "", columns[name], np.nan).reshape(self.starts, -1)

    def steps_to(self, target: float) -> pv.Floats:
        """The first step at which each trajectory's objective reaches `target`; else infinite."""
        reached = self._sign * self.values <= self._sign * target
        return np.where(reached.any(axis=1), reached.argmax(axis=1), np.inf)

    def columns(self) -> pv.Columns:
        """`to_pandas`, as plain arrays."""
        columns = self.run.columns()
        start, step = np.divmod(columns.pop("trial") - 1, self.run.evaluations // self.starts)
        steps = {"start": start + 1, "step": step}
        if not aims_at_pce(self.run.problem):
            steps[OBJECTIVE_COLUMN] = self.values.ravel()
        return steps | columns

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each step: its `start` (from 1), `step` (from 0), design and figures."""
        import pandas as pd

        return pd.DataFrame(self.columns())

    def summary(self) -> dict[str, Any]:
        """The best design, and how many starts came within 1 % of the best known, and how soon."""
        outcome = self.run.summary()
        steps = self.steps_to(self.best_known + self._sign * NEAR * abs(self.best_known))
        reached = steps[np.isfinite(steps)]
        kept = ("evaluations", "failed", "impossible", "verified", "verified_with", "predicted")
        return {
            "best": self.run.best.to_dict(),
            "best_known": self.best_known,
            "starts": self.starts,
            "near_best": len(reached),
            "median_steps": float(np.median(reached)) if len(reached) else np.nan,
            **{key: outcome[key] for key in (*kept, "engine")},
        }

    def __repr__(self) -> str:
        best = self.run.best
        power = "" if best.unusual_power is None else f" at {best.unusual_power:.4g} mW/cm²"
        which = "best PCE" if aims_at_pce(self.run.problem) else "best design with PCE"
        return f"<{self.starts} trajectories, {which} {best.pce:.4g} %{power}>"

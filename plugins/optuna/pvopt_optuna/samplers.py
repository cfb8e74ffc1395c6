"""Optuna's samplers, driven by ask and tell on a study in memory."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
import optuna
from pydantic import Field

import pvopt_core as pv

_RESTART = "Trials before a fresh study, as each trial costs Optuna more than the last"
_STARTUP = "Random trials before the model takes over"


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class Sampler(pv.Backend):
    """The loop that all samplers share."""

    numbers_only: ClassVar[bool] = False
    """It knows neither choices nor constraints nor several objectives, so it gets one loss."""

    restart_after: int = Field(5000, ge=1, description=_RESTART)

    @abstractmethod
    def sampler(self, seed: int, dim: int) -> optuna.samplers.BaseSampler:
        """Optuna's sampler, with these options."""

    def batch(self, dim: int) -> int:
        """How many trials are asked for at once."""
        return 1

    def minimize(self, objective: pv.Objective, seed: int) -> None:
        seeds = np.random.default_rng(seed)
        with _quiet():
            while objective.remaining:
                study = optuna.create_study(
                    sampler=self.sampler(int(seeds.integers(2**31)), objective.dim),
                    directions=["minimize"] * (1 if self.numbers_only else objective.n_objectives),
                )
                end = max(objective.remaining - self.restart_after, 0)
                while count := min(self.batch(objective.dim), objective.remaining - end):
                    self._step(study, objective, count)

    def _step(self, study: optuna.Study, objective: pv.Objective, count: int) -> None:
        trials = [study.ask() for _ in range(count)]
        losses = objective.evaluate(np.array([self._point(trial, objective) for trial in trials]))
        for row, trial in enumerate(trials):
            if self.numbers_only:
                study.tell(trial, float(losses.scalar[row]))
                continue
            for number, violation in enumerate(losses.violations[row].tolist()):
                trial.set_constraint(str(number), violation)
            study.tell(trial, losses.values[row].tolist())

    def _point(self, trial: optuna.Trial, objective: pv.Objective) -> list[float]:
        return [
            (trial.suggest_categorical(f"x{axis}", range(bins)) + 0.5) / bins
            if bins and not self.numbers_only
            else trial.suggest_float(f"x{axis}", 0, 1)
            for axis, bins in enumerate(objective.choices)
        ]


class GaussianProcess(Sampler):
    """Each trial maximises the expected improvement under a Gaussian process."""

    restart_after: int = Field(1000, ge=1, description=_RESTART)
    startup: int = Field(10, ge=1, description=_STARTUP)

    def sampler(self, seed: int, dim: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.GPSampler(seed=seed, n_startup_trials=self.startup)


class Parzen(Sampler):
    """Each trial is drawn where good designs are dense and poor ones are rare."""

    startup: int = Field(10, ge=1, description=_STARTUP)

    def sampler(self, seed: int, dim: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=self.startup)


class CmaEs(Sampler):
    """An evolution strategy that adapts the covariance matrix of its samples."""

    numbers_only: ClassVar[bool] = True

    population: int | None = Field(
        None, ge=4, le=10_000, description="Designs in each generation; by default 4 + 3 ln(dim)"
    )

    def batch(self, dim: int) -> int:
        return self.population or 4 + int(3 * np.log(dim))

    def sampler(self, seed: int, dim: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.CmaEsSampler(seed=seed, popsize=self.batch(dim))


class Nsga2(Sampler):
    """A genetic algorithm that ranks designs by Pareto dominance, then by crowding."""

    population: int = Field(20, ge=4, le=10_000, description="Designs in each generation")

    def batch(self, dim: int) -> int:
        return self.population

    def sampler(self, seed: int, dim: int) -> optuna.samplers.BaseSampler:
        return optuna.samplers.NSGAIISampler(seed=seed, population_size=self.population)

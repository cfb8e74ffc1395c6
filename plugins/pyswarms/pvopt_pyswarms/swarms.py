"""Particle swarms on `pyswarms.backend`."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_pyswarms.isolation import drawing_from, logging_untouched

with logging_untouched():
    from pyswarms import backend

    # The default, "periodic", wraps particles round and so misses optima on a bound.
    _CLIP_TO_BOUNDS = backend.BoundaryHandler("nearest")
    _UNLIMITED_VELOCITY = backend.VelocityHandler("unmodified")


class Swarm(pv.Backend):
    """The loop that both swarms share."""

    population: int = Field(20, ge=4, le=10_000, description="Particles")
    generations: int = Field(200, ge=1, description="The most generations before a fresh start")
    inertia: float = Field(0.7298, ge=0, le=1, description="PySwarms's w")
    cognitive: float = Field(1.49618, ge=0, le=4, description="PySwarms's c1")
    social: float = Field(1.49618, ge=0, le=4, description="PySwarms's c2")

    @abstractmethod
    def leaders(self) -> Callable[[Any], tuple[pv.Floats, float]]:
        """A function of the swarm that gives the position that each particle follows."""

    def minimize(self, objective: pv.Objective, seed: int) -> None:
        rng = np.random.default_rng(seed)
        weights = {"w": self.inertia, "c1": self.cognitive, "c2": self.social}
        cube = np.zeros(objective.dim), np.ones(objective.dim)
        with logging_untouched():
            leaders = self.leaders()
        while objective.remaining:
            position, aim = rng.random((2, self.population, objective.dim))
            swarm = backend.Swarm(position, (aim - position) / 2, options=weights)
            swarm.pbest_cost = np.full(self.population, np.inf)
            for _ in range(self.generations):
                swarm.current_cost = objective(swarm.position)
                swarm.pbest_pos, swarm.pbest_cost = backend.compute_pbest(swarm)
                swarm.best_pos, swarm.best_cost = leaders(swarm)
                with drawing_from(rng):
                    swarm.velocity = backend.compute_velocity(
                        swarm, None, _UNLIMITED_VELOCITY, cube
                    )
                swarm.position = backend.compute_position(swarm, cube, _CLIP_TO_BOUNDS)


class GlobalBest(Swarm):
    """Every particle follows the best design of the whole swarm."""

    def leaders(self) -> Callable[[Any], tuple[pv.Floats, float]]:
        return backend.topology.Star().compute_gbest


class LocalBest(Swarm):
    """Every particle follows the best of its nearest neighbours: slower, but less often trapped."""

    neighbours: int = Field(
        5, ge=2, description="The particles that each one sees, itself included"
    )

    def leaders(self) -> Callable[[Any], tuple[pv.Floats, float]]:
        seen = min(self.neighbours, self.population)
        return partial(backend.topology.Ring().compute_gbest, p=2, k=seen)

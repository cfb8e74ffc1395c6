"""Methods that move a whole population at each step. They need NumPy alone, so start quickly."""

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_classic.heuristic import Heuristic, Loss


class Population(Heuristic):
    """A method that runs for `generations`, or for as many as the budget allows."""

    population: int = Field(20, ge=4, le=100_000, description="Designs in each generation")
    generations: int = Field(200, ge=1, description="The most generations before a fresh start")

    def schedule(self, loss: Loss) -> pv.Floats:
        """For each coming generation, the share of the run that remains, from 1 towards 0."""
        count = min(self.generations, -(-loss.objective.remaining // self.population))
        return np.linspace(1, 0, count, endpoint=False)


def fittest(points: pv.Floats, losses: pv.Floats, count: int) -> tuple[pv.Floats, pv.Floats]:
    """The best `count` points with their losses, the best first."""
    order = np.argsort(losses, kind="stable")[:count]
    return points[order], losses[order]


class GreyWolf(Population):
    """Each wolf moves to the mean of three points, drawn around the three best designs so far."""

    def search(self, loss: Loss, rng: np.random.Generator) -> None:
        pack = rng.random((self.population, loss.dim))
        leaders, best_losses = fittest(pack, loss(pack), 3)
        for remaining in self.schedule(loss):
            step = 2 * remaining * rng.uniform(-1, 1, (3, *pack.shape))
            prey = leaders[:, None]
            distance = np.abs(rng.uniform(0, 2, step.shape) * prey - pack)
            pack = np.clip((prey - step * distance).mean(axis=0), 0, 1)
            leaders, best_losses = fittest(np.r_[leaders, pack], np.r_[best_losses, loss(pack)], 3)


class ParticleSwarm(Population):
    """Particles are drawn to their own best design and the swarm's, with constriction weights."""

    inertia: float = Field(0.7298, ge=0, le=1, description="The share of its velocity that is kept")
    cognitive: float = Field(1.49618, ge=0, le=4, description="The pull of a particle's own best")
    social: float = Field(1.49618, ge=0, le=4, description="The pull of the swarm's best")

    def search(self, loss: Loss, rng: np.random.Generator) -> None:
        swarm = rng.random((self.population, loss.dim))
        velocity = (rng.random(swarm.shape) - swarm) / 2
        bests, best_losses = swarm.copy(), loss(swarm)
        for _ in self.schedule(loss):
            velocity = (
                self.inertia * velocity
                + self.cognitive * rng.random(swarm.shape) * (bests - swarm)
                + self.social * rng.random(swarm.shape) * (bests[best_losses.argmin()] - swarm)
            )
            swarm = np.clip(swarm + velocity, 0, 1)
            losses = loss(swarm)
            better = losses < best_losses
            bests[better], best_losses[better] = swarm[better], losses[better]


class Genetic(Population):
    """A child is a blend of two tournament winners plus a shrinking Gaussian mutation."""

    mutation: float = Field(
        0.2, ge=0, le=1, description="The first standard deviation, as a share of each range"
    )
    tournament: int = Field(3, ge=1, le=100, description="Designs that compete to be each parent")

    def search(self, loss: Loss, rng: np.random.Generator) -> None:
        size = self.population
        first_generation = rng.random((size, loss.dim))
        parents, best_losses = fittest(first_generation, loss(first_generation), size)
        for remaining in self.schedule(loss):
            # Parents are sorted, so the lowest index wins a tournament.
            mothers, fathers = parents[rng.integers(size, size=(self.tournament, 2, size)).min(0)]
            share = rng.random((size, 1))
            noise = rng.normal(0, self.mutation * remaining, parents.shape)
            children = np.clip(share * mothers + (1 - share) * fathers + noise, 0, 1)
            parents, best_losses = fittest(
                np.r_[parents[:1], children], np.r_[best_losses[:1], loss(children)], size
            )

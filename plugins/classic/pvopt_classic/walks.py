"""Methods without a population."""

import numpy as np
from pydantic import Field

from pvopt_classic.heuristic import Finished, Heuristic, Loss

_LEAST_TEMPERATURE_SHARE = 1e-9
_BLOCK = 4096


class Annealing(Heuristic):
    """Metropolis annealing: Gaussian steps, and a temperature that falls at each one."""

    temperature: float = Field(
        1.0, gt=0, allow_inf_nan=False, description="At the start, in the objective's unit"
    )
    cooling: float = Field(0.95, gt=0, lt=1, description="The temperature's factor at each step")
    step: float = Field(0.1, gt=0, le=1, description="Standard deviation, as a share of each range")
    final_temperature: float | None = Field(
        None, gt=0, description="Stop here, rather than restart at a very low temperature"
    )

    def search(self, loss: Loss, rng: np.random.Generator) -> None:
        point, temperature = rng.random((1, loss.dim)), self.temperature
        energy = loss(point)[0]
        while temperature > (self.final_temperature or _LEAST_TEMPERATURE_SHARE * self.temperature):
            neighbour = np.clip(rng.normal(point, self.step), 0, 1)
            proposed = loss(neighbour)[0]
            if proposed - energy <= temperature * rng.exponential():  # probability exp(-ΔE/T)
                point, energy = neighbour, proposed
            temperature *= self.cooling
        if self.final_temperature:
            raise Finished


class RandomSearch(Heuristic):
    """Independent, uniform draws."""

    def search(self, loss: Loss, rng: np.random.Generator) -> None:
        loss(rng.random((min(_BLOCK, loss.objective.remaining), loss.dim)))

"""Where each number stands in a design's row of scores, as the journal stores it."""

from dataclasses import dataclass

from pvopt_core.arrays import Floats
from pvopt_core.results import FIGURES


@dataclass(frozen=True)
class ScoreLayout:
    """The four figures, the objectives, the constraints' violations, and then any derivatives."""

    objective_count: int
    constraint_count: int

    def width(self, axes: int = 0) -> int:
        """The length of a row that has derivatives along this many axes."""
        return len(FIGURES) + (self.objective_count + self.constraint_count) * (1 + axes)

    def objectives(self, scores: Floats) -> Floats:
        """Shape (designs, objectives)."""
        return scores[:, len(FIGURES) : len(FIGURES) + self.objective_count]

    def violations(self, scores: Floats) -> Floats:
        """Shape (designs, constraints): positive where one is broken."""
        return scores[:, len(FIGURES) + self.objective_count : self.width()]

    def derivatives(self, scores: Floats) -> Floats:
        """Shape (designs, objectives + constraints, axes)."""
        goals = self.objective_count + self.constraint_count
        return scores[:, self.width() :].reshape(len(scores), goals, -1)

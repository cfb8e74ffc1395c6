"""Arithmetic on named columns, with its derivatives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np


class Operation(NamedTuple):
    """A function, and its derivative by each argument."""

    apply: Callable[..., Any]
    derivatives: Callable[..., tuple[Any, ...]]
    arguments: int = 2


OPERATIONS = {
    "+": Operation(np.add, lambda a, b: (1.0, 1.0)),
    "-": Operation(np.subtract, lambda a, b: (1.0, -1.0)),
    "*": Operation(np.multiply, lambda a, b: (b, a)),
    "/": Operation(np.divide, lambda a, b: (1 / b, -a / b**2)),
    "**": Operation(np.power, lambda a, b: (b * a ** (b - 1), a**b * np.log(a))),
    "negative": Operation(np.negative, lambda a: (-1.0,), 1),
    "sqrt": Operation(np.sqrt, lambda a: (0.5 / np.sqrt(a),), 1),
    "exp": Operation(np.exp, lambda a: (np.exp(a),), 1),
    "log": Operation(np.log, lambda a: (1 / a,), 1),
    "log10": Operation(np.log10, lambda a: (1 / (a * np.log(10)),), 1),
    "abs": Operation(np.abs, lambda a: (np.sign(a),), 1),
    "min": Operation(np.minimum, lambda a, b: (1.0 * (a <= b), 1.0 * (a > b))),
    "max": Operation(np.maximum, lambda a, b: (1.0 * (a >= b), 1.0 * (a < b))),
}


class Column(NamedTuple):
    """A reference to the values with this name."""

    name: str


Step = float | Column | str
"""A number, a column, or the key of an operation."""


@dataclass(frozen=True)
class Expression:
    """Steps in postfix order: each operation takes the results of the steps before it."""

    steps: tuple[Step, ...]

    @classmethod
    def number(cls, value: float) -> Self:
        """A constant."""
        return cls((float(value),))

    @classmethod
    def column(cls, name: str, factor: float = 1.0) -> Self:
        """`factor` times a column."""
        return cls((Column(name),) if factor == 1 else (factor, Column(name), "*"))

    def combined(self, operation: str, other: "Expression") -> "Expression":
        """The operation applied to this expression and another."""
        return Expression((*self.steps, *other.steps, operation))

    @property
    def names(self) -> list[str]:
        """The columns that it uses."""
        return list(dict.fromkeys(step.name for step in self.steps if isinstance(step, Column)))

    @property
    def is_sum(self) -> bool:
        """Whether it is linear in its columns, judged by its derivatives at two points."""
        first, second = (
            self.derivatives({name: start + rank for rank, name in enumerate(self.names)})
            for start in (1.5, 40.5)
        )
        return first == second

    def __call__(self, columns: Mapping[str, Any]) -> Any:
        """Its value; NaN or infinite where it is undefined."""
        return self._evaluate(columns, differentiate=False)[0]

    def derivatives(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """Its partial derivative by each column that it uses."""
        return self._evaluate(columns, differentiate=True)[1]

    def _evaluate(
        self, columns: Mapping[str, Any], differentiate: bool
    ) -> tuple[Any, dict[str, Any]]:
        stack: list[tuple[Any, dict[str, Any]]] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, Column):
                    stack.append((np.asarray(columns[step.name], float), {step.name: 1.0}))
                elif isinstance(step, float):
                    stack.append((np.float64(step), {}))
                else:
                    operation = OPERATIONS[step]
                    values, inner = zip(*stack[-operation.arguments :], strict=True)
                    chained = _chain(operation.derivatives(*values), inner) if differentiate else {}
                    stack[-operation.arguments :] = [(operation.apply(*values), chained)]
        return stack[0]


def _chain(outer: tuple[Any, ...], inner: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    total: dict[str, Any] = {}
    for factor, derivatives in zip(outer, inner, strict=True):
        for name, derivative in derivatives.items():
            total[name] = total.get(name, 0.0) + factor * derivative
    return total

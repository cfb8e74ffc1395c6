"""Python functions as objectives and constraints."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import Field, PrivateAttr

from pvopt_core.arrays import Columns, to_pandas
from pvopt_core.errors import PvoptError
from pvopt_core.schema import Frozen


class Function(Frozen):
    """A function of a table of designs and outputs. A record keeps its name, never its code."""

    function: str = Field(max_length=200)
    _call: Callable[[Any], Any] | None = PrivateAttr(None)

    @classmethod
    def of(cls, call: Callable[[Any], Any], fallback_name: str) -> Self:
        """Hold a function. One without a name of its own takes `fallback_name`."""
        name = getattr(call, "__name__", "")
        held = cls(function=name if name.isidentifier() else fallback_name)
        held._call = call
        return held

    def __str__(self) -> str:
        return f"{self.function}()"

    def __call__(self, table: Columns) -> Any:
        """A number or a truth value for each row."""
        import pandas as pd

        if self._call is None:
            raise PvoptError(
                f"the problem uses the Python function {self}, whose code is not stored. "
                "Give the problem again from Python, with that function."
            )
        count = len(next(iter(table.values())))
        given = self._call(to_pandas(table))
        if isinstance(given, pd.Series) and set(given.index) == set(range(count)):
            given = given.sort_index()  # sorting or grouping moves a row, but keeps its label
        values = np.asarray(given)
        if values.shape != (count,) or values.dtype.kind not in "bfiu":
            raise PvoptError(
                f"the function {self} must return a number for each of the table's {count} rows, "
                f"but returned {values.dtype} of shape {values.shape}."
            )
        return values

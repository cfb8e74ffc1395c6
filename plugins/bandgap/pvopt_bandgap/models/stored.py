"""The base of the two default surrogates, whose fitted state is a set of arrays."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import pvopt_core as pv
from pvopt_core.stored_models import read_arrays, save_arrays


class StoredArrays(ABC):
    """Saves and loads `arrays`, and gives gaps with their spreads in one pass."""

    file_name: ClassVar[str]

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    @abstractmethod
    def estimate(self, x: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
        """The gaps and their standard deviations [eV], each of shape (rows,)."""

    def predict(self, x: pv.Floats) -> pv.Floats:
        """The gaps [eV], shape (rows, 1)."""
        return self.estimate(x)[0][:, None]

    def save(self, folder: Path) -> None:
        """Write the arrays."""
        save_arrays(folder / self.file_name, self.arrays)

    def load(self, folder: Path) -> None:
        """Take on the arrays that `save` wrote."""
        self.arrays = read_arrays(folder / self.file_name)

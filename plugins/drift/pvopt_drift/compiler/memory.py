"""Lay out what the kernel reads and writes.

Numbers are in a table, in rows of `LANES`. Records of integers, pointers and routines are in a
separate list of 64-bit words.
"""

from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.compiler.language import LANES, Routine, rows

_WORD_BYTES = 8
_ROW_BYTES = _WORD_BYTES * LANES


class Region(int):
    """The first of some rows of the table. In a record, it becomes a pointer to them."""

    stop: int


class Placed(int):
    """The first word of some records. In another record, it becomes a pointer to them."""

    records: Sequence[Any]


def _region(start: int, stop: int) -> Any:
    region = Region(start)
    region.stop = stop
    return region


NOWHERE = _region(0, 0)
"""For a pointer that the kernel will not follow."""


class Inputs:
    """The numbers of a batch. Only the rows that differ between designs are kept for each."""

    def __init__(self) -> None:
        self.fixed: list[float] = []
        self.varied_rows: list[int] = []
        self.varied: list[pv.Floats] = []

    def add(self, values: Iterable[Any]) -> Any:
        """Append a record, each field a number or a column of designs. Return its region."""
        start = len(self.fixed)
        for value in values:
            if isinstance(value, np.ndarray):
                if value.size > 1:
                    self.varied_rows.append(len(self.fixed))
                    self.varied.append(value.reshape(1, -1))
                value = value.item(0)
            self.fixed.append(value)
        return _region(start, len(self.fixed))

    def add_table(self, count: int, fields: Sequence[Any]) -> Any:
        """Append `count` records, each field an array that broadcasts to (count, designs)."""
        start, table = len(self.fixed), np.empty((count, len(fields)))
        for column, field in enumerate(fields):
            is_array = getattr(field, "ndim", 0) > 0
            if is_array and field.shape[-1] > 1:
                self.varied_rows += range(start + column, start + table.size, len(fields))
                self.varied.append(np.broadcast_to(field, (count, field.shape[-1])))
            table[:, column] = field[..., 0] if is_array else field
        self.fixed += table.ravel().tolist()
        return _region(start, len(self.fixed))

    def whole(self) -> Any:
        """The region of all the inputs."""
        return _region(0, len(self.fixed))

    def pack(self, designs: Any, into: pv.Floats) -> None:
        """Write the varied rows of `designs`, which has shape (packs, variants, LANES)."""
        if self.varied:
            picked = np.concatenate(self.varied).take(designs, axis=1)
            into.reshape(*designs.shape[:2], -1, LANES)[...] = picked.transpose(1, 2, 0, 3)


class Memory:
    """The memory of one call: first `reserve` and `place`, then `allocate`, then run."""

    table: pv.Floats

    def __init__(self, inputs: Inputs) -> None:
        self._fixed = inputs.fixed
        self._rows = len(inputs.fixed)
        self._words: list[Any] = []

    def reserve(self, record: Any, count: int = 1) -> Any:
        """A region for `count` records of lanes, set to zero."""
        start = self._rows
        self._rows += rows(record) * count
        return _region(start, self._rows)

    def place(self, records: Sequence[Any]) -> Any:
        """Store integers, or records of integers, pointers and routines. Return their place."""
        placed = Placed(len(self._words))
        placed.records = records
        if records and isinstance(records[0], tuple):
            for record in records:
                self._words += record
        else:
            self._words += records
        return placed

    def allocate(self) -> None:
        """Make the table, which starts on a vector's boundary, and write the inputs into it."""
        spare = np.zeros((self._rows + 1) * LANES)
        skip = -spare.ctypes.data % _ROW_BYTES // _WORD_BYTES
        self.table = spare[skip : skip + self._rows * LANES].reshape(self._rows, LANES)
        self.table[: len(self._fixed)] = np.array(self._fixed)[:, None]

    def __getitem__(self, region: Region) -> pv.Floats:
        """A region's rows, to read or write."""
        return self.table[region : region.stop]

    def link(self, address_of: Callable[[Routine], int]) -> Any:
        """The words for machine code, with an address for each pointer and routine."""
        words = np.empty(len(self._words), np.int64)
        first_row, first_word = self.table.ctypes.data, words.ctypes.data
        convert: dict[type, Callable[[Any], int]] = {
            Region: lambda row: first_row + row * _ROW_BYTES,
            Placed: lambda word: first_word + word * _WORD_BYTES,
            FunctionType: address_of,
        }
        words[:] = [convert.get(type(word), int)(word) for word in self._words]
        return words

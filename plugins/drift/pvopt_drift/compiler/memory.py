"""Lay out what the kernel reads and writes.

Numbers are in a table, in rows of `LANES`. Records of integers, pointers and routines are 64-bit
words after the table.
"""

from array import array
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


class Memory:
    """The numbers of a batch, and work space.

    Describe them with `add`, `reserve` and `place`, whose results serve as pointers in records.
    Then `allocate`, and run.
    """

    table: pv.Floats

    def __init__(self) -> None:
        self._rows = 0
        self._inputs = bytearray()
        self._words: list[Any] = []
        self.varied_rows: list[int] = []
        """The inputs that differ between designs. Only these are kept for each design."""
        self._varied: list[pv.Floats] = []

    def copy(self) -> "Memory":
        """The same description, to be continued for one call of the kernel."""
        other = Memory()
        other._rows, other._inputs, other._words = self._rows, self._inputs[:], self._words[:]
        other.varied_rows, other._varied = self.varied_rows[:], self._varied[:]
        return other

    def add(self, values: Iterable[Any]) -> Any:
        """A region of inputs, each a number or a column of designs."""
        numbers = list(values)
        if np.ndarray in map(type, numbers):
            numbers = [self._first(value, row) for row, value in enumerate(numbers, self._rows)]
        return self._append(array("d", numbers).tobytes())

    def _first(self, value: Any, row: int) -> float:
        """The first design's value. If there are others, they are kept."""
        if not isinstance(value, np.ndarray):
            return value
        if value.size > 1:
            self.varied_rows.append(row)
            self._varied.append(value.reshape(1, -1))
        return value.item(0)

    def add_table(self, count: int, fields: Sequence[Any]) -> Any:
        """A region of `count` records, each field an array that broadcasts to (count, designs)."""
        start, table = self._rows, np.empty((count, len(fields)))
        for column, field in enumerate(fields):
            is_array = getattr(field, "ndim", 0) > 0
            if is_array and field.shape[-1] > 1:
                self.varied_rows += range(start + column, start + table.size, len(fields))
                self._varied.append(np.broadcast_to(field, (count, field.shape[-1])))
            table[:, column] = field[..., 0] if is_array else field
        return self._append(table.tobytes())

    def _append(self, numbers: bytes) -> Any:
        reserved = bytes(self._rows * _WORD_BYTES - len(self._inputs))
        self._inputs += reserved + numbers
        return self._region(len(numbers) // _WORD_BYTES)

    def reserve(self, record: Any, count: int = 1) -> Any:
        """A region for `count` records of lanes, set to zero."""
        return self._region(rows(record) * count)

    def _region(self, size: int) -> Region:
        region = Region(self._rows)
        region.stop = self._rows = self._rows + size
        return region

    def inputs(self) -> Any:
        """A region that holds all the inputs so far."""
        region = Region(0)
        region.stop = len(self._inputs) // _WORD_BYTES
        return region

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
        numbers = self._rows * LANES
        buffer = np.zeros(LANES + numbers + len(self._words))
        address = buffer.ctypes.data
        skip = -address % _ROW_BYTES // _WORD_BYTES
        self.table = buffer[skip : skip + numbers].reshape(self._rows, LANES)
        self[self.inputs()][:] = np.frombuffer(self._inputs)[:, None]
        self._linked = buffer[skip + numbers :][: len(self._words)].view(np.int64)
        self._address = address + skip * _WORD_BYTES

    def __getitem__(self, region: Region) -> pv.Floats:
        """A region's rows, to read or write."""
        return self.table[region : region.stop]

    def write_varied(self, region: Region, designs: Any, variants: int) -> None:
        """Write the varied inputs by pack, then variant, then row.

        `designs` are indices. The `variants` of each follow it. Spare lanes repeat the last design.
        """
        if self._varied:
            packs, copies = -(-len(designs) // LANES), 1 + variants
            lanes = designs.take(np.arange(packs * LANES), mode="clip").reshape(packs, 1, LANES)
            picked = np.concatenate(self._varied).take(lanes + np.arange(copies)[:, None], axis=1)
            self[region].reshape(packs, copies, -1, LANES)[...] = picked.transpose(1, 2, 0, 3)

    def link(self, address_of: Callable[[Routine], int], argument: Placed) -> int:
        """Write the words with addresses, for machine code. Return the address of `argument`."""
        first_row, words = self._address, self._words[:]
        first_word = first_row + self._rows * _ROW_BYTES
        for index, word in enumerate(words):
            kind = type(word)
            if kind is Region:
                words[index] = first_row + word * _ROW_BYTES
            elif kind is Placed:
                words[index] = first_word + word * _WORD_BYTES
            elif kind is FunctionType:
                words[index] = address_of(word)
        self._linked[:] = words
        return first_word + argument * _WORD_BYTES

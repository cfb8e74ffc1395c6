"""Run the kernel as plain Python, with every access to memory checked.

This is thousands of times slower than machine code. It is for tests and for debuggers.
"""

from collections.abc import Iterator
from typing import Any, get_args

import numpy as np

from pvopt_drift.compiler.language import Lanes, PlainLanes, Routine, parts, rows
from pvopt_drift.compiler.memory import Memory, Placed, Region


def run(entry: Routine, memory: Memory, argument: Placed) -> None:
    """Do what `native.Program.run` does. An access outside its own buffer is an IndexError."""
    with np.errstate(all="ignore"):  # as in machine code, where lanes may diverge
        entry(pointer_to(memory, argument))


def pointer_to(memory: Memory, place: Region | Placed, record: Any = Lanes) -> Any:
    """A pointer that kernel functions take in plain Python. A region holds `record`s."""
    if isinstance(place, Placed):
        return _RecordPointer(memory, place, 0)
    return _RowPointer(memory[place].view(PlainLanes), record, 0)


def _checked(first: int, count: int, size: int, what: Any) -> slice:
    if first < 0 or first + count > size:
        raise IndexError(f"{what}: {first} to {first + count - 1} is outside a buffer of {size}")
    return slice(first, first + count)


class _RecordPointer:
    """Points to records of integers, pointers and routines, which the kernel cannot change."""

    def __init__(self, memory: Memory, placed: Placed, index: int) -> None:
        self._memory, self._placed, self._index = memory, placed, index

    def _record(self) -> Any:
        records = self._placed.records
        return records[_checked(self._index, 1, len(records), "records")][0]

    def cast(self, record: Any) -> "_RecordPointer":
        if not isinstance(self._record(), record):
            raise TypeError(f"{self._record()} is not a {record.__name__}")
        return self

    def __add__(self, index: int) -> "_RecordPointer":
        return _RecordPointer(self._memory, self._placed, self._index + index)

    def __getitem__(self, index: int) -> Any:
        moved = self + index
        return moved if isinstance(moved._record(), tuple) else moved._record()

    def __getattr__(self, name: str) -> Any:
        record = self._record()
        value = getattr(record, name)
        if isinstance(value, Region | Placed):
            return pointer_to(self._memory, value, *get_args(record.__annotations__[name]))
        return value


class _RowPointer:
    """Points into one region of the table."""

    def __init__(self, region: Any, record: Any, row: int) -> None:
        self.__dict__.update(_region=region, _record=record, _row=row)

    def _field(self, name: str) -> tuple[slice, Any]:
        kinds, index = parts(self._record), self._record._fields.index(name)
        first = self._row + sum(map(rows, kinds[:index]))
        what = f"{self._record.__name__}.{name}"
        return _checked(first, rows(kinds[index]), len(self._region), what), kinds[index]

    def cast(self, record: Any) -> "_RowPointer":
        return _RowPointer(self._region, record, self._row)

    def __add__(self, index: int) -> "_RowPointer":
        return _RowPointer(self._region, self._record, self._row + index * rows(self._record))

    def __getitem__(self, index: int) -> Any:
        if parts(self._record):
            return self + index
        return self._region[_checked(self._row + index, 1, len(self._region), "lanes")][0].copy()

    def __setitem__(self, index: int, value: Any) -> None:
        self._region[_checked(self._row + index, 1, len(self._region), "lanes")] = value

    def __getattr__(self, name: str) -> Any:
        place, kind = self._field(name)
        return _nested(kind, iter(self._region[place].copy()))

    def __setattr__(self, name: str, value: Any) -> None:
        for row, item in zip(self._region[self._field(name)[0]], _flat(value), strict=True):
            row[:] = item


def _nested(kind: Any, values: Iterator[Any]) -> Any:
    if not parts(kind):
        return next(values)
    items = [_nested(item, values) for item in parts(kind)]
    return kind(*items) if hasattr(kind, "_fields") else tuple(items)


def _flat(value: Any) -> list[Any]:
    if isinstance(value, tuple):
        return [leaf for item in value for leaf in _flat(item)]
    return [value]

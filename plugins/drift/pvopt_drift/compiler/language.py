"""The types, decorators and basic operations in which the kernel is written.

Everything here is plain Python, so kernel functions can be called directly, on NumPy arrays. The
other modules of this folder give the same names their meaning in machine code.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache, singledispatch
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

import numpy as np

LANES = 8
"""How many designs are solved side by side."""

Lanes = Annotated[Any, "lanes"]
"""One number for each design: a SIMD vector. No operation mixes the lanes."""
Mask = Annotated[Any, "mask"]
"""One truth value for each design. Combine masks with `&`, `|` and `~`."""
Routine = Annotated[Any, "routine"]
"""A `@routine` that is stored in a record, for `call`."""

T = TypeVar("T")


class Pointer(Generic[T]):
    """The type of a pointer to records, which are `NamedTuple`s.

    As in C, `pointer.field` belongs to the first record, `pointer[i]` is record i, and
    `pointer + i` points to that record.
    """

    def __add__(self, index: int) -> Any: ...
    def __getitem__(self, index: int) -> Any: ...
    def __setitem__(self, index: int, value: Any) -> None: ...
    def __getattr__(self, field: str) -> Any: ...
    def __setattr__(self, field: str, value: Any) -> None: ...


def parts(kind: Any) -> tuple[Any, ...]:
    """The types of a record's fields or of a tuple's items. Other types have none."""
    if hasattr(kind, "_fields"):
        return tuple(kind.__annotations__.values())
    return get_args(kind) if get_origin(kind) is tuple else ()


@cache
def rows(kind: Any) -> int:
    """How many `Lanes` a field or a record holds."""
    return sum(map(rows, parts(kind))) or 1


class Role(Enum):
    """How the compiler treats a function."""

    ROUTINE = auto()
    FORMULA = auto()
    UNROLLED = auto()
    CAST = auto()


ROLES: dict[Any, Role] = {}
"""Every function that compiled code may call."""


def _decorator(role: Role) -> Callable[[Any], Any]:
    def mark(function: Any) -> Any:
        ROLES[function] = role
        return function

    return mark


routine = _decorator(Role.ROUTINE)
"""Compiled once, for the types in its annotations."""
formula = _decorator(Role.FORMULA)
"""Copied into each caller, so results that the caller ignores cost nothing."""
unrolled = _decorator(Role.UNROLLED)
"""Arithmetic on lanes and tuples of lanes, with no pointers and no `if` on a value.

Python runs it during compilation, and only its arithmetic is kept. So it may use any Python, such
as comprehensions, recursion and classes, and it works for tuples of any length.
"""


class Zero(float):
    """The type of `ZERO`."""


ZERO = Zero()
"""An entry of a matrix that is always zero. Compiled code leaves out all arithmetic with it."""


def cast_to(record: Any) -> Any:
    """A kernel function that takes any pointer as a pointer to `record`."""

    def cast(pointer: Any) -> Any:
        return pointer.cast(record)

    cast.__annotations__["return"] = Pointer[record]
    return _decorator(Role.CAST)(cast)


as_lanes = cast_to(Lanes)


def call(function: Routine, *arguments: Any) -> None:
    """Call a routine that a record holds. It must return nothing."""
    function(*arguments)


class PlainLanes(np.ndarray):
    """Lanes or a mask in plain Python. As with a number, `x += y` makes a new value."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = np.ndarray.__mul__, np.ndarray.__truediv__  # type: ignore[assignment]
    __iand__, __ior__ = np.ndarray.__and__, np.ndarray.__or__  # type: ignore[assignment]


def _basic(function: Any) -> Any:
    """Mark an operation that `symbols` also defines, in LLVM's instructions."""
    return unrolled(singledispatch(function))


@_basic
def lanes(number: Any) -> Lanes:
    """The same number in every lane."""
    return (np.zeros(LANES) + number).view(PlainLanes)


@_basic
def where(mask: Mask, yes: Lanes, no: Lanes) -> Lanes:
    """Choose lane by lane. This takes the place of `if` on a value."""
    return np.asarray(np.where(mask, yes, no)).view(PlainLanes)


@_basic
def anywhere(mask: Mask) -> bool:
    """Whether any lane is set. Use it only to skip work that would change no lane."""
    return bool(np.any(mask))


@_basic
def sqrt(x: Lanes) -> Lanes:
    """The square root."""
    return np.sqrt(x)


@_basic
def low_bits_as_exponent(x: Lanes) -> Lanes:
    """2^(k − 1023), where k is the integer in the lowest bits of x."""
    return (lanes(x).view(np.uint64) << 52).view(float)


@_basic
def exponent_as_low_bits(x: Lanes) -> Lanes:
    """2^52 + 1023 + floor(log2 x), for a positive x."""
    return (lanes(x).view(np.uint64) >> 52 | 0x433 << 52).view(float)


@unrolled
def absolute(x: Lanes) -> Lanes:
    """The absolute value."""
    return abs(x)


@unrolled
def larger(a: Lanes, b: Lanes) -> Lanes:
    """The larger; `b` if either is NaN."""
    return where(a > b, a, b)


@unrolled
def smaller(a: Lanes, b: Lanes) -> Lanes:
    """The smaller; `b` if either is NaN."""
    return where(a < b, a, b)

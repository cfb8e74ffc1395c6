"""Small vectors and matrices, as tuples. A matrix is a tuple of rows.

They may have any size, and hold any kind of number that has arithmetic and an absolute value.
"""

from typing import Any

from pvopt_drift.compiler.language import ZERO, Lanes, Mask, lanes, unrolled, where

Block = Any
"""A number, a vector, a matrix, or a tuple of those."""


def _elementwise(function: Any, *blocks: Block) -> Block:
    if type(blocks[0]) is not tuple:
        return function(*blocks)
    return tuple(_elementwise(function, *items) for items in zip(*blocks, strict=True))


@unrolled
def add(a: Block, b: Block) -> Block:
    """a + b"""
    return _elementwise(lambda x, y: x + y, a, b)


@unrolled
def subtract(a: Block, b: Block) -> Block:
    """a − b"""
    return _elementwise(lambda x, y: x - y, a, b)


@unrolled
def negative(a: Block) -> Block:
    """−a"""
    return _elementwise(lambda x: -x, a)


@unrolled
def scaled(a: Block, factor: Lanes) -> Block:
    """factor × a"""
    return _elementwise(lambda x: x * factor, a)


@unrolled
def dense(a: Block) -> Block:
    """The same values with no `ZERO`, for a variable whose entries change in a loop."""
    return _elementwise(lanes, a)


@unrolled
def zeros_like(a: Block) -> Block:
    """A block of `ZERO`."""
    return _elementwise(lambda x: ZERO, a)


@unrolled
def choose(mask: Mask, yes: Block, no: Block) -> Block:
    """`where` for blocks, and for numbers that are named tuples of lanes."""
    if not isinstance(yes, tuple):
        return where(mask, yes, no)
    items = [choose(mask, *pair) for pair in zip(yes, no, strict=True)]
    return tuple(items) if type(yes) is tuple else type(yes)(*items)


@unrolled
def diagonal(a: Block) -> Block:
    """The matrix with the vector `a` on its diagonal."""
    return tuple(tuple(x if i == j else ZERO for j in range(len(a))) for i, x in enumerate(a))


@unrolled
def transpose(m: Block) -> Block:
    """mᵀ"""
    return tuple(zip(*m, strict=True))


@unrolled
def dot(a: Block, b: Block) -> Lanes:
    """a · b"""
    first, *rest = (x * y for x, y in zip(a, b, strict=True))
    return sum(rest, first)


@unrolled
def outer(a: Block, b: Block) -> Block:
    """The matrix a bᵀ."""
    return tuple(scaled(b, x) for x in a)


@unrolled
def matrix_vector(m: Block, a: Block) -> Block:
    """m a"""
    return tuple(dot(row, a) for row in m)


@unrolled
def vector_matrix(a: Block, m: Block) -> Block:
    """aᵀ m"""
    return matrix_vector(transpose(m), a)


@unrolled
def matrix_product(a: Block, b: Block) -> Block:
    """a b"""
    return tuple(vector_matrix(row, b) for row in a)


def _cofactor(m: Block, i: int, j: int) -> Lanes:
    minor = [row[:j] + row[j + 1 :] for row in (*m[:i], *m[i + 1 :])]
    cofactors = [_cofactor(minor, 0, k) for k in range(len(minor))]
    determinant = dot(minor[0], cofactors) if minor else 1.0
    return -determinant if (i + j) % 2 else determinant


@unrolled
def inverse(m: Block) -> Block:
    """m⁻¹ by cofactors, which needs no pivoting however the rows are scaled."""
    indices = range(len(m))
    cofactors = tuple(tuple(_cofactor(m, i, j) for j in indices) for i in indices)
    return scaled(transpose(cofactors), 1.0 / dot(m[0], cofactors[0]))

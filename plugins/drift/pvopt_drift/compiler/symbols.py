"""Values that write LLVM instructions when Python computes with them.

An `@unrolled` function is compiled by calling it with these. An entry that is always zero is the
Python number 0 meanwhile, and arithmetic with it writes nothing.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from pvopt_drift.compiler import language
from pvopt_drift.compiler.language import LANES

DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
BITS = ir.VectorType(ir.IntType(1), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)

# LLVM may fuse a multiplication with an addition, and ignore the sign of zero. It may not reorder,
# nor assume that numbers are finite: the solver detects divergence by NaN and infinity.
_FLAGS = ("contract", "nsz")


def is_zero(value: Any) -> bool:
    """Whether a value is known to be zero when compiling."""
    return isinstance(value, int | float) and value == 0


def llvm_value(value: Any) -> Any:
    """The LLVM value of a symbol, or of a constant."""
    if isinstance(value, Symbol):
        return value.value
    return DOUBLES((np.zeros(LANES) + value).tolist())


def _comparison(sign: str) -> Any:
    return lambda self, other: self.emit("fcmp_ordered", sign, self.value, llvm_value(other))


class Symbol:
    """Lanes, a mask or a truth value, whose content is known only when the code runs."""

    __array_ufunc__ = None  # NumPy then leaves `array * symbol` to this class

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder, self.value = builder, value

    def emit(self, instruction: str, *operands: Any, **options: Any) -> "Symbol":
        """Write an instruction, and return its result."""
        return Symbol(self.builder, getattr(self.builder, instruction)(*operands, **options))

    def intrinsic(self, name: str) -> "Symbol":
        """Apply one of LLVM's own functions."""
        module, name = self.builder.module, f"llvm.{name}.v{LANES}f64"
        kind = ir.FunctionType(DOUBLES, [DOUBLES])
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return self.emit("call", function, [self.value])

    def _arithmetic(self, instruction: str, left: Any, right: Any) -> Any:
        if isinstance(
            right, tuple
        ):  # a number with parts, such as a complex one, has its own rules
            return NotImplemented
        return self.emit(instruction, llvm_value(left), llvm_value(right), flags=_FLAGS)

    def __add__(self, other: Any) -> Any:
        return self if is_zero(other) else self._arithmetic("fadd", self, other)

    def __sub__(self, other: Any) -> Any:
        return self if is_zero(other) else self._arithmetic("fsub", self, other)

    def __rsub__(self, other: Any) -> Any:
        return -self if is_zero(other) else self._arithmetic("fsub", other, self)

    def __mul__(self, other: Any) -> Any:
        return 0.0 if is_zero(other) else self._arithmetic("fmul", self, other)

    def __truediv__(self, other: Any) -> Any:
        return self._arithmetic("fdiv", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return self._arithmetic("fdiv", other, self)

    def __neg__(self) -> "Symbol":
        return self.emit("fneg", self.value)

    def __abs__(self) -> "Symbol":
        return self.intrinsic("fabs")

    def __and__(self, other: "Symbol") -> "Symbol":
        return self.emit("and_", self.value, other.value)

    def __or__(self, other: "Symbol") -> "Symbol":
        return self.emit("or_", self.value, other.value)

    def __invert__(self) -> "Symbol":
        return self.emit("xor", self.value, BITS([1] * LANES))

    def __bool__(self) -> bool:
        raise TypeError("an unrolled function cannot branch on a value: use `where`")

    __radd__, __rmul__ = __add__, __mul__
    __lt__, __le__, __gt__, __ge__, __eq__ = map(_comparison, ("<", "<=", ">", ">=", "=="))


@language.lanes.register
def _lanes(number: Symbol) -> Symbol:
    return number


@language.where.register
def _where(mask: Symbol, yes: Any, no: Any) -> Symbol:
    return mask.emit("select", mask.value, llvm_value(yes), llvm_value(no))


@language.anywhere.register
def _anywhere(mask: Symbol) -> Symbol:
    word = ir.IntType(LANES)
    return mask.emit("icmp_unsigned", "!=", mask.builder.bitcast(mask.value, word), word(0))


@language.sqrt.register
def _sqrt(x: Symbol) -> Symbol:
    return x.intrinsic("sqrt")


@language.low_bits_as_exponent.register
def _low_bits_as_exponent(x: Symbol) -> Symbol:
    bits = x.builder.shl(x.builder.bitcast(x.value, _INTEGERS), _INTEGERS([52] * LANES))
    return x.emit("bitcast", bits, DOUBLES)


@language.exponent_as_low_bits.register
def _exponent_as_low_bits(x: Symbol) -> Symbol:
    exponent = x.builder.lshr(x.builder.bitcast(x.value, _INTEGERS), _INTEGERS([52] * LANES))
    return x.emit("bitcast", x.builder.or_(exponent, _INTEGERS([0x433 << 52] * LANES)), DOUBLES)

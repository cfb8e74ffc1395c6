"""Numba's types for lanes and masks, and the compilation of arithmetic on them."""

import operator
from functools import cache, partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_constant
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model, typeof_impl

from pvopt_drift.compiler.language import LANES, Zero
from pvopt_drift.compiler.symbols import BITS, DOUBLES, Symbol, is_zero, llvm_value


class _Simd(types.Type):
    def __init__(self, name: str, llvm: ir.Type) -> None:
        self.llvm = llvm
        super().__init__(name)

    def unify(self, _: Any, other: Any) -> Any:
        """A variable that is `ZERO` on one path and lanes on another holds lanes."""
        return lanes_type if {self, other} == {lanes_type, zero_type} else None


@register_model(_Simd)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Simd) -> None:
        super().__init__(manager, kind, kind.llvm)


lanes_type = _Simd("lanes", DOUBLES)
zero_type = _Simd("zero", DOUBLES)
mask_type = _Simd("mask", BITS)

_TUPLES: Any = types.BaseTuple

typeof_impl.register(Zero)(lambda value, context: zero_type)
lower_constant(_Simd)(lambda context, builder, kind, value: llvm_value(value))


@lower_cast(_Simd, _Simd)
def _zero_as_lanes(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    if (source, target) != (zero_type, lanes_type):
        raise TypeError(f"expected {target}, but got {source}")
    return value


@lower_cast(types.Number, _Simd)
def _number_as_lanes(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    value = context.cast(builder, value, source, types.float64)
    single = builder.insert_element(DOUBLES(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


def _as_symbols(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """An LLVM value as the argument of an unrolled function."""
    if isinstance(kind, _TUPLES):
        items = [
            _as_symbols(context, builder, item, builder.extract_value(value, index))
            for index, item in enumerate(kind)
        ]
        is_named = isinstance(kind, types.BaseNamedTuple)
        return kind.instance_class(*items) if is_named else tuple(items)
    if isinstance(kind, types.Number):
        value = context.cast(builder, value, kind, lanes_type)
    return 0.0 if kind == zero_type else Symbol(builder, value)


def _type_of(result: Any) -> Any:
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in result], type(result))
    if is_zero(result):
        return zero_type
    return {DOUBLES: lanes_type, BITS: mask_type}.get(llvm_value(result).type, types.boolean)


def _as_llvm(context: Any, builder: Any, result: Any) -> Any:
    if isinstance(result, tuple):
        items = [_as_llvm(context, builder, item) for item in result]
        return context.make_tuple(builder, _type_of(result), items)
    return llvm_value(result)


def _run(function: Any, context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return function(*map(partial(_as_symbols, context, builder), kinds, values))


@cache
def _signature(function: Any, kinds: tuple[Any, ...]) -> Any:
    """Find the result's type by running the function once, into code that is thrown away."""
    context = cpu_target.target_context
    unused = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "unused")
    values = [context.get_value_type(kind)(ir.Undefined) for kind in kinds]
    result = _run(function, context, ir.IRBuilder(unused.append_basic_block()), kinds, values)
    return _type_of(result)(*kinds)


def _lower(function: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_llvm(context, builder, _run(function, context, builder, signature.args, values))

    return lower


def declare(function: Any, signature_for: Any) -> None:
    """Let compiled code call a function. `signature_for` takes the types of the arguments."""

    class _Call(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return signature_for(tuple(map(types.unliteral, arguments)))

    infer_global(function, types.Function(_Call))


def register_unrolled(function: Any) -> None:
    """Compile each call of a function by running it on symbols."""
    declare(function, partial(_signature, function))
    lower_builtin(function, types.VarArg(types.Any))(_lower(function))


def _register_operator(function: Any, *patterns: tuple[Any, ...]) -> None:
    def signature_for(kinds: tuple[Any, ...]) -> Any:
        on_lanes = any(isinstance(kind, _Simd) for kind in kinds)
        return _signature(function, kinds) if on_lanes else None

    declare(function, signature_for)
    for pattern in patterns:
        lower_builtin(function, *pattern)(_lower(function))


for _name in ("add", "sub", "mul", "truediv", "and", "or", "lt", "le", "gt", "ge", "eq"):
    for _method in (f"__{_name}__", f"__i{_name}__"):
        if hasattr(operator, _method):
            _pairs = (_Simd, _Simd), (_Simd, types.Number), (types.Number, _Simd)
            _register_operator(getattr(operator, _method), *_pairs)
_register_operator(operator.neg, (_Simd,))
_register_operator(operator.invert, (_Simd,))

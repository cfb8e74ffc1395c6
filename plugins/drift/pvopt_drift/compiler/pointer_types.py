"""Numba's types for pointers to records: `cell.nodes[i].doping` becomes one vector load.

Nothing is allocated or checked here. The `interpreter` checks bounds.
"""

import operator
from functools import cache
from typing import Any, get_args, get_origin

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_builtin, models, register_model, type_callable

from pvopt_drift.compiler.lane_types import declare, lanes_type, mask_type
from pvopt_drift.compiler.language import LANES, Lanes, Mask, Pointer, Routine, parts

_SIMPLE_TYPES = {
    Lanes: lanes_type,
    Mask: mask_type,
    Routine: types.voidptr,
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    None: types.none,
}


class _Pointer(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"to_{target.__name__}")

    @property
    def key(self) -> Any:
        return self.target


@register_model(_Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Pointer) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


@cache
def numba_type(kind: Any) -> Any:
    """The type that an annotation stands for."""
    if get_origin(kind) is Pointer:
        return _Pointer(get_args(kind)[0])
    if items := parts(kind):
        return types.BaseTuple.from_types(list(map(numba_type, items)), get_origin(kind) or kind)
    return _SIMPLE_TYPES[kind]


@cache
def _bytes(kind: Any) -> int:
    return sum(map(_bytes, parts(kind))) or (8 * LANES if kind == Lanes else 8)


def _typed(context: Any, builder: Any, address: Any, kind: Any) -> Any:
    return builder.bitcast(address, context.get_value_type(numba_type(kind)).as_pointer())


def _field(context: Any, builder: Any, pointer: _Pointer, address: Any, name: str) -> Any:
    fields, index = parts(pointer.target), pointer.target._fields.index(name)
    offset = ir.IntType(64)(sum(map(_bytes, fields[:index])))
    return _typed(context, builder, builder.gep(address, [offset]), fields[index])


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Pointer

    def generic_resolve(self, pointer: _Pointer, name: str) -> Any:  # type: ignore[override]
        return numba_type(pointer.target.__annotations__[name])


@lower_getattr_generic(_Pointer)
def _get_field(context: Any, builder: Any, pointer: _Pointer, address: Any, name: str) -> Any:
    return builder.load(_field(context, builder, pointer, address, name))


@lower_setattr_generic(_Pointer)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    builder.store(values[1], _field(context, builder, signature.args[0], values[0], name))


@type_callable(operator.add)
def _type_offset(_: Any) -> Any:
    return lambda pointer, index: pointer if isinstance(pointer, _Pointer) else None


@lower_builtin(operator.add, _Pointer, types.Integer)
def _offset(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    stride = index.type(_bytes(signature.args[0].target))
    return builder.gep(values[0], [builder.mul(index, stride)])


@type_callable(operator.getitem)
def _type_item(_: Any) -> Any:
    return lambda pointer, index: (
        _SIMPLE_TYPES.get(pointer.target, pointer) if isinstance(pointer, _Pointer) else None
    )


@lower_builtin(operator.getitem, _Pointer, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, target = _offset(context, builder, signature, values), signature.args[0].target
    return address if parts(target) else builder.load(_typed(context, builder, address, target))


@type_callable(operator.setitem)
def _type_set_item(_: Any) -> Any:
    return lambda pointer, index, value: types.none if isinstance(pointer, _Pointer) else None


@lower_builtin(operator.setitem, _Pointer, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    slot = _typed(context, builder, _offset(context, builder, signature, values), Lanes)
    builder.store(context.cast(builder, values[2], signature.args[2], lanes_type), slot)
    return context.get_dummy_value()


def register_cast(function: Any) -> None:
    """Compile a function from `language.cast_to`, which changes only the type."""
    declare(function, lambda kinds: numba_type(function.__annotations__["return"])(*kinds))
    lower_builtin(function, _Pointer)(lambda context, builder, signature, values: values[0])

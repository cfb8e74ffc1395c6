"""Have Numba translate kernel functions to LLVM, each one once, into one module.

`numba.njit` would copy every function into each of its callers and optimise it again there, which
takes several times as long.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numba import types
from numba.core import cgutils, compiler
from numba.core.registry import cpu_target
from numba.extending import lower_builtin

from pvopt_drift.compiler.lane_types import declare, register_unrolled
from pvopt_drift.compiler.language import ROLES, Role, call
from pvopt_drift.compiler.pointer_types import numba_type, register_cast

_registered: set[Any] = set()


def translate(
    entries: Sequence[Any], existing_symbol: Callable[[Any], str | None]
) -> tuple[str, dict[str, Any]]:
    """The LLVM source of routines with all that they call, and the routines in it by symbol.

    A routine that has an `existing_symbol` is called by that, and is not translated again.
    """
    for function in ROLES.keys() - _registered:
        _REGISTER[ROLES[function]](function)
        _registered.add(function)
    module = _Module.current = _Module(existing_symbol)
    for entry in entries:
        module.translated(entry, _annotated_signature(entry).args)
    routines = {
        result.fndesc.mangled_name: function
        for (function, _), result in module.results.items()
        if ROLES[function] is Role.ROUTINE
    }
    return module.library.get_llvm_str(), routines


class _Module:
    """The functions that have been translated for one call of `translate`."""

    current: ClassVar["_Module"]

    def __init__(self, existing_symbol: Callable[[Any], str | None]) -> None:
        self.existing_symbol = existing_symbol
        self.library = cpu_target.target_context.codegen().create_library("pvopt")
        self.results: dict[tuple[Any, Any], Any] = {}

    def translated(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        if (function, arguments) not in self.results:
            is_routine = ROLES[function] is Role.ROUTINE
            returns = _annotated_signature(function).return_type if is_routine else None
            flags: Any = compiler.Flags()
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            flags.error_model, flags.forceinline = "numpy", not is_routine
            contexts = cpu_target.typing_context, cpu_target.target_context
            self.results[function, arguments] = compiler.compile_extra(
                *contexts, function, arguments, returns, flags, {}, self.library
            )
        return self.results[function, arguments]


def _annotated_signature(function: Any) -> Any:
    *arguments, returns = map(numba_type, function.__annotations__.values())
    return returns(*arguments)


def _call(context: Any, builder: Any, callee: Any, signature: Any, values: Any) -> Any:
    """Call a symbol, given by name, or an address."""
    kinds = signature.return_type, signature.args
    kind = context.call_conv.get_function_type(*kinds)
    if isinstance(callee, str):
        callee = cgutils.get_or_insert_function(builder.module, kind, callee)
    else:
        callee = builder.bitcast(callee, kind.as_pointer())
    return context.call_conv.call_function(builder, callee, *kinds, values)[1]


def _register_translated(function: Any) -> None:
    def signature_for(kinds: tuple[Any, ...]) -> Any:
        if ROLES[function] is Role.FORMULA:
            return _Module.current.translated(function, kinds).signature
        return _annotated_signature(function)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        module = _Module.current
        symbol = module.existing_symbol(function)
        symbol = symbol or module.translated(function, signature.args).fndesc.mangled_name
        return _call(context, builder, symbol, signature, values)

    declare(function, signature_for)
    lower_builtin(function, types.VarArg(types.Any))(lower)


_REGISTER = {
    Role.ROUTINE: _register_translated,
    Role.FORMULA: _register_translated,
    Role.UNROLLED: register_unrolled,
    Role.CAST: register_cast,
}

declare(call, lambda kinds: types.none(*kinds))


@lower_builtin(call, types.VarArg(types.Any))
def _call_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _call(context, builder, values[0], types.none(*signature.args[1:]), values[1:])

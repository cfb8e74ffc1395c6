"""Compile each part of the kernel when it is first used, and keep its machine code.

Numba's own cache notices edits to only one file, and using it means importing Numba, which takes
longer than ten thousand designs. So the object code is kept in the user's cache, under a digest of
the sources, the compilers' versions and the processor, and loaded with llvmlite alone.
"""

import ctypes
import hashlib
import inspect
import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

import pvopt_core as pv
from pvopt_core.caching import code_folder
from pvopt_drift.compiler.language import Routine
from pvopt_drift.compiler.memory import Memory, Placed

# Numba's calling convention puts room for a result and for an exception before the arguments.
_ROOM = ctypes.POINTER(ctypes.c_void_p)
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int, _ROOM, _ROOM, ctypes.c_void_p)
_lock = threading.Lock()

log = logging.getLogger("pvopt")


class Program:
    """Runs routines as machine code.

    The `core` routines, with all that they call, are compiled together. Any other routine is
    compiled when it is first used, and calls the core's machine code in place of a copy of it.
    `sources` are the core's files. The sources of another routine are the files in its folder.
    """

    def __init__(self, core: Sequence[Routine], sources: Callable[[], Iterable[Path]]) -> None:
        self._core, self._sources = core, sources
        self._addresses: dict[Routine, int] = {}
        self._engine: Any = None

    def run(self, entry: Routine, memory: Memory, argument: Placed) -> None:
        """Call a routine of one pointer, without the GIL."""
        address = memory.link(self._address, argument)
        _ENTRY(self._address(entry))(ctypes.c_void_p(), ctypes.c_void_p(), address)

    def _address(self, routine: Routine) -> int:
        if routine not in self._addresses:  # so that compiling a task stops no other thread
            with _lock:
                self._load(routine)
        return self._addresses[routine]

    def _load(self, routine: Routine) -> None:
        if self._engine is None:
            self._load_core()
        if routine not in self._addresses:
            symbol = self._core_symbol(routine) or self._load_addition(routine)
            self._addresses[routine] = self._engine.get_function_address(symbol)

    def _load_core(self) -> None:
        def exported(routine: Routine) -> str | None:
            return None if routine.__name__.startswith("_") else _symbol("core", routine)

        def build() -> bytes:
            log.info("compiling the solver: 5 to 20 seconds, this once")
            return _compile(self._core, lambda routine: None, exported)

        sources = [*self._sources(), *Path(__file__).parent.glob("*.py")]
        self._digest = _digest(" ".join(_symbol("core", entry) for entry in self._core), sources)
        code = _object_code(f"kernel-{self._digest}.bin", build)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine())
        self._add(code)

    def _load_addition(self, entry: Routine) -> str:
        if entry.__closure__:  # its variables would be in the code, but not in the digest
            raise TypeError(f"{entry.__qualname__} must be defined at the top level of a module")
        symbol = _symbol("addition", entry)

        def build() -> bytes:
            log.info("compiling %s for the solver: a few seconds, this once", entry.__name__)
            return _compile([entry], self._core_symbol, {entry: symbol}.get)

        digest = _digest(self._digest + symbol, Path(inspect.getfile(entry)).parent.glob("*.py"))
        self._add(_object_code(f"{entry.__name__}-{digest}.bin", build))
        return symbol

    def _add(self, code: bytes) -> None:
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def _core_symbol(self, routine: Routine) -> str | None:
        symbol = _symbol("core", routine)
        return symbol if self._engine.get_function_address(symbol) else None


def _symbol(part: str, routine: Routine) -> str:
    return f"pvopt.{part}.{routine.__module__}.{routine.__qualname__}"


@cache
def _processor() -> tuple[str, str]:
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features on every system; the name implies them
        return llvm.get_host_cpu_name(), ""


def _new_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_processor(), opt=3, codemodel="jitdefault", jit=True)


def _digest(label: str, sources: Iterable[Path]) -> str:
    tools = version("numba"), llvmlite.__version__, llvm.get_process_triple(), *_processor()
    digest = hashlib.sha256(" ".join([label, *tools]).encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


def _object_code(name: str, build: Callable[[], bytes]) -> bytes:
    """The code that the cache holds under a name. It is built if it is missing or damaged."""
    path = code_folder() / name
    code = _read_cache(path)
    if code is None:
        code = build()
        _write_cache(path, code)
    return code


def _read_cache(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None


def _write_cache(path: Path, code: bytes) -> None:
    try:
        with pv.replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(code).digest() + code)
    except (OSError, pv.PvoptError):
        log.warning(
            "The compiled solver cannot be kept in %s, so every start compiles it. "
            "Set NUMBA_CACHE_DIR to a folder that can be written.",
            path.parent,
        )


def _compile(
    entries: Sequence[Routine],
    existing_symbol: Callable[[Routine], str | None],
    exported_symbol: Callable[[Routine], str | None],
) -> bytes:
    from pvopt_drift.compiler.translation import translate

    source, routines = translate(entries, existing_symbol)
    module, machine = llvm.parse_assembly(source), _new_machine()
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name in routines and (name := exported_symbol(routines[symbol.name])):
            symbol.name, symbol.linkage = name, "external"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False  # which only makes the compilation longer
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    declared = [function.name for function in module.functions if function.is_declaration]
    if outside := [name for name in declared if not name.startswith(("llvm.", "pvopt.core."))]:
        raise RuntimeError(f"the kernel calls outside itself: {outside}")
    return bytes(machine.emit_object(module))

"""Compile the kernel with Numba once, and keep its machine code.

Numba's own cache notices edits to only one file, and using it means importing Numba, which takes
longer than ten thousand designs. So the object code is kept in the user's cache, under a digest of
every kernel source, the compilers' versions and the processor, and loaded with llvmlite alone.
"""

import ctypes
import hashlib
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

import pvopt_core as pv
from pvopt_core.caching import code_folder

_ENTRY = "pvopt_drift_run"
_PACKAGE = Path(__file__).parent
_lock = threading.Lock()

log = logging.getLogger("pvopt")


def run(address: int) -> None:
    """Do the `Job` at an address, without the GIL."""
    with _lock:
        kernel, _ = _load()
    kernel(ctypes.c_void_p(), ctypes.c_void_p(), address)


@cache
def _load() -> tuple[Callable[..., int], Any]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(*processor, opt=3, codemodel="jitdefault", jit=True)
    code = _object_code(machine, f"kernel-{_digest(machine.triple, *processor)}.bin")
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    # Numba's calling convention puts room for a result and for an exception before the arguments.
    room = ctypes.POINTER(ctypes.c_void_p)
    signature = ctypes.CFUNCTYPE(ctypes.c_int, room, room, ctypes.c_void_p)
    return signature(engine.get_function_address(_ENTRY)), engine


def _processor() -> tuple[str, str]:
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features on every system; the name implies them
        return llvm.get_host_cpu_name(), ""


def _object_code(machine: Any, name: str) -> bytes:
    path = code_folder() / name
    code = _kept(path)
    if code is None:
        log.info("compiling the solver: 10 to 30 seconds, this once")
        code = _compile(machine)
        _keep(path, code)
    return code


def _digest(*machine: str) -> str:
    sources = [_PACKAGE / name for name in ("native.py", "records.py", "layout.py")]
    sources += sorted(_PACKAGE.glob("kernel/*.py"))
    digest = hashlib.sha256(" ".join([version("numba"), llvmlite.__version__, *machine]).encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


def _kept(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None


def _keep(path: Path, code: bytes) -> None:
    try:
        with pv.replacing(path) as scratch:
            scratch.write_bytes(hashlib.sha256(code).digest() + code)
    except (OSError, pv.PvoptError):
        log.warning(
            "The compiled solver cannot be kept in %s, so every start compiles it. "
            "Set NUMBA_CACHE_DIR to a folder that can be written.",
            path.parent,
        )


def _compile(machine: Any) -> bytes:
    from pvopt_drift.kernel.compiler import translate
    from pvopt_drift.kernel.tasks import run

    source, entry = translate(run)
    module = llvm.parse_assembly(source)
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == entry:
            symbol.name, symbol.linkage = _ENTRY, "external"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    if needed := [f.name for f in module.functions if f.is_declaration and f.name[:5] != "llvm."]:
        raise RuntimeError(f"the kernel calls outside itself: {needed}")
    return bytes(machine.emit_object(module))

"""Compiled code is kept outside the installed packages."""

import logging
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from pvopt_core import caching
from pvopt_core.sources import source_digests
from pvopt_drift.compiler import native

MODULE = """
from pvopt_core.caching import cached_jit

@cached_jit()
def double(x):
    return 2 * x
"""


def test_the_default_is_the_user_s_cache(monkeypatch, tmp_path):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(caching, "user_cache_path", lambda name, **_: tmp_path / name)
    native._object_code("kernel.bin", lambda: b"code")
    assert [it.name for it in (tmp_path / "pvopt").iterdir()] == ["kernel.bin"]


@pytest.mark.parametrize("can_be_written", [True, False])
def test_numba_writes_nothing_beside_the_source(can_be_written):
    Path("package").mkdir()
    Path("package/module.py").write_text(MODULE)
    if not can_be_written:
        Path("cache").touch()
    script = "import package.module as it; assert it.double(2) == 4"
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    subprocess.run([sys.executable, "-B", "-c", script], env=environment, check=True)
    assert os.listdir("package") == ["module.py"]  # noqa: PTH208
    assert any(Path("cache").rglob("*.nbi")) == can_be_written


def test_the_solver_runs_without_a_cache_and_says_so(monkeypatch, caplog):
    Path("cache").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    monkeypatch.setattr(logging.getLogger("pvopt"), "handlers", [caplog.handler])
    assert native._object_code("kernel.bin", lambda: b"code") == b"code"
    assert "Set NUMBA_CACHE_DIR" in caplog.text


def test_another_numba_compiles_again(monkeypatch):
    before = native._digest("", [])
    monkeypatch.setattr(native, "version", lambda name: "0.0")
    assert native._digest("", []) != before


def test_no_module_asks_numba_for_its_own_cache():
    folders = [Path(it.origin).parent for it in map(find_spec, source_digests())]
    sources = [path for folder in folders for path in folder.rglob("*.py")]
    asking = [it.name for it in sources if re.search(r"\bcache\s*=\s*True", it.read_text("utf-8"))]
    assert asking == ["caching.py"]  # in a docstring

import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The reference data, which has no licence that lets it into the repository."""
    folder = Path(os.environ.get("PVOPT_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("the reference data is not in ../shared or PVOPT_SHARED")
    return folder.resolve()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PVOPT_SCAPS_HOME", raising=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where PyTorch is not installed, skip the tests that turn out to need it."""
    report = yield
    asks_for_torch = "No module named 'torch'|needs PyTorch"
    if report.failed and not find_spec("torch") and re.search(asks_for_torch, report.longreprtext):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs PyTorch")
    return report

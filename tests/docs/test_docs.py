"""The examples in the docs run, the links lead somewhere, and the reference is current."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from pvopt_core.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r'(?P<skip><!-- not run: [^\n]*-->\n+)?^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n'
    r"(?P<code>.*?)^```",
    re.DOTALL | re.MULTILINE,
)
RELEASES = ("849ffdc",)


def git(*arguments):
    """What git prints; None without git, or without that commit."""
    if shutil.which("git") is None:
        return None
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8")
    return None if done.returncode else done.stdout


def released_pages():
    for commit in RELEASES:
        listed = git("ls-tree", "-r", "--name-only", commit, "README.md", "docs")
        if listed is None:
            yield pytest.param(commit, marks=pytest.mark.skip(reason="no git history"))
        yield from (f"{commit}:{it}" for it in (listed or "").split() if it.endswith(".md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page):
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    run_examples(text, page)


@pytest.mark.parametrize("page", list(released_pages()))
def test_a_released_page_still_runs(page):
    text = git("show", page)
    today = ROOT / page.partition(":")[2]
    if today.is_file() and examples(today.read_text("utf-8")) == examples(text):
        pytest.skip("today's page has the same examples")
    run_examples(text, page)


def examples(text):
    return [block[0] for block in BLOCK.finditer(text)]


def run_examples(text, page):
    namespace = {"__name__": "__docs__"}
    for block in BLOCK.finditer(text):
        if block["skip"]:
            continue
        if block["file"]:
            Path(block["file"]).write_text(block["code"], "utf-8")
        elif block["language"] == "python":
            exec(compile(block["code"], str(page), "exec"), namespace)
        elif block["language"] == "sh":
            for line in block["code"].replace("\\\n", " ").splitlines():
                if words := shlex.split(line, comments=True):
                    assert words[0] == "pvopt", line
                    result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
                    assert result.exit_code == 0, f"{line}\n{result.output}"


def test_the_plugin_tutorial_shows_the_real_package():
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    for source in ("plugin.py", "search.py"):
        path = ROOT / "examples/pvopt-hillclimb/src/pvopt_hillclimb" / source
        assert path.read_text("utf-8") in page
    assert (ROOT / "examples/pvopt-cost/src/pvopt_cost/revenue.py").read_text("utf-8") in page


def test_the_reference_is_current_and_explains_every_parameter(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    pages = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    written = (ROOT / "docs/reference.md").read_text("utf-8")
    assert written == pages["reference"](), "run: python docs/make_reference.py"
    assert "(not explained)" not in written, "add it to docs/reference_names.toml"


def test_the_example_that_mixes_backends():
    example = runpy.run_path(str(ROOT / "examples/mixed_backends.py"))
    assert example["main"](samples=200).pce > 24
    assert Path("best.def").is_file()

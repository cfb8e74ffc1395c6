"""Rules on how the packages depend on each other."""

import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def test_no_imports_form_a_circle():
    """Imports inside functions count, and so do those for type checking."""
    grimp = pytest.importorskip("grimp")
    plugins = [it.parent.name for it in ROOT.glob("plugins/*/pvopt_*/plugin.py")]
    graph = grimp.build_graph("pvopt_core", *plugins, cache_dir=None)
    imports = {it: graph.find_modules_directly_imported_by(it) for it in graph.modules}
    TopologicalSorter(imports).prepare()  # it raises with the circle


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("*/*/pyproject.toml")), ids=lambda it: it.parent.name
)
def test_no_plugin_can_make_pip_fetch_or_pin_pvopt(path):
    project = tomllib.loads(path.read_text("utf-8"))["project"]
    names = [Requirement(it).name for it in project.get("dependencies", ())]
    assert not [it for it in names if it.startswith("pvopt")]

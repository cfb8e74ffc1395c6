"""Fail if an installed version is above its declared lower bound, which is then untested."""

import sys
from collections.abc import Iterator
from importlib.metadata import distributions, version

from packaging.requirements import Requirement
from packaging.version import Version


def untested_bounds() -> Iterator[str]:
    """A bound such as 2.2 stands for the first release of 2.2 that can be installed."""
    for ours in (it for it in distributions() if it.name.startswith("pvopt")):
        for needed in map(Requirement, ours.requires or ()):
            if needed.name == "torch" or (needed.marker and not needed.marker.evaluate()):
                continue
            installed = Version(version(needed.name))
            for bound in (Version(it.version) for it in needed.specifier if it.operator == ">="):
                if installed.release[: len(bound.release)] != bound.release:
                    yield f"{ours.name} declares {needed}, but the lowest possible is {installed}."


if __name__ == "__main__":
    sys.exit("\n".join(untested_bounds()) or 0)

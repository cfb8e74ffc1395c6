"""The one way to ask what a simulator can do. Its optional methods are in `protocols.py`."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """A simulator's optional attributes, with their default values."""

    chunk_size: int = 64
    """The most designs in one call, and so the most that a stopped study repeats."""
    parallel: bool = False
    """Whether studies use every core unless told otherwise."""
    starts_programs: bool = False
    """Whether it runs other programs. If so, it is never created from a stored record."""
    checks_detailed_balance: bool = False
    """Whether it gives `Results.warnings` itself, from each design's own absorptance."""
    features: Collection[str] = ()
    """The device features that it models beyond format 1, such as `light.total_power`."""


_DEFAULTS = vars(Traits())


def traits(simulator: object) -> Traits:
    """The traits that a simulator declares."""
    return Traits(
        **{name: getattr(simulator, name, default) for name, default in _DEFAULTS.items()}
    )


def supports(backend: object, method: str) -> bool:
    """Whether a backend has an optional method, such as `gradients` or `emulate`."""
    return callable(getattr(backend, method, None))

"""Annotations that say what a field of the device model means for simulators and writers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    """Marks a field that changes no result. A study resumes even if such a field has changed."""


@dataclass(frozen=True)
class Feature:
    """Names the feature that a field belongs to, so that several fields can share one name.

    A new field without this marker is a feature too, named by its place, as `light.total_power` is.
    """

    name: str

"""The formulas that a predictor is valid for: those like its training rows."""

from collections.abc import Sequence
from typing import Any

from pydantic import field_serializer

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import INDEX, SYMBOLS
from pvopt_bandgap.chemistry.formulas import composition
from pvopt_bandgap.chemistry.perovskites import site_assignments

_ORGANIC = {INDEX["C"], INDEX["H"]}
_LEAST_ORGANIC_SHARE = 0.05


class Domain(pv.Frozen):
    """What the training rows had in common."""

    elements: frozenset[str]
    always: frozenset[str]
    """The elements that every row held."""
    fewest_elements: int
    organic: bool
    sites: dict[str, frozenset[str]] = {}  # noqa: RUF012
    """The elements seen on A, B and X, if every row was a double perovskite."""
    net_charges: frozenset[int] = frozenset()

    @field_serializer("elements", "always", "sites", "net_charges")
    def _in_order(self, value: Any) -> Any:
        is_nested = isinstance(value, dict)
        return (
            {name: sorted(each_value) for name, each_value in value.items()}
            if is_nested
            else sorted(value)
        )

    @classmethod
    def of(cls, formulas: Sequence[str], by_site: bool) -> "Domain":
        """The domain of these training rows. Sites count if `by_site`, or if none is ABX3."""
        rows = [set(composition(formula).elements) for formula in formulas]
        assignments = [site_assignments(formula) for formula in formulas]
        has_sites = all(assignments) and (by_site or min(map(len, rows)) > 3)
        placed = [item for found in assignments for item in found] if has_sites else []
        return cls(
            elements=frozenset(SYMBOLS[element] for element in set.union(*rows)),
            always=frozenset(SYMBOLS[element] for element in set.intersection(*rows)),
            fewest_elements=min(map(len, rows)),
            organic=sum(row >= _ORGANIC for row in rows) >= _LEAST_ORGANIC_SHARE * len(rows),
            sites={
                name: frozenset().union(*seen)
                for name, seen in zip("ABX", zip(*placed, strict=True), strict=False)
            },
            net_charges=frozenset(item.net_charge() for item in placed),
        )

    def why_outside(self, formula: str) -> str:
        """Why a formula is outside; empty if it is inside."""
        elements = composition(formula).elements
        symbols = {SYMBOLS[element] for element in elements}
        if self.sites and not site_assignments(formula):
            return "it is not a double perovskite"
        if not self.organic and _ORGANIC.issubset(elements):
            return "it holds carbon and hydrogen, and the training rows are inorganic"
        if absent := self.always - symbols:
            return f"every training row holds {', '.join(sorted(absent))}"
        if unseen := symbols - self.elements:
            return f"no training row holds {', '.join(sorted(unseen))}"
        if len(symbols) < self.fewest_elements:
            return f"every training row holds at least {self.fewest_elements} elements"
        for sites in site_assignments(formula) if self.sites else ():
            for name, held in zip("ABX", sites, strict=True):
                if unseen := set(held) - self.sites[name]:
                    return f"no training row has {', '.join(sorted(unseen))} on the {name} site"
            if sites.net_charge() not in self.net_charges:
                return "its charges do not balance as those of the training rows do"
        return ""

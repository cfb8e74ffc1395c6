"""Features that keep the sites of a double perovskite apart."""

from collections.abc import Sequence

import numpy as np

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import INDEX, gather
from pvopt_bandgap.chemistry.perovskites import Sites, site_assignments
from pvopt_bandgap.features.fixed import FixedFeatures

SITES = ("A", "A'", "B", "B'", "X")
PROPERTIES = {
    "magpie": ("Electronegativity", "CovalentRadius", "Row", "Column", "NpValence", "NdValence"),
    "oliynyk": ("ionic_radius", "1st_ionization_potential_(kJ/mol)", "Zunger_radii_sum"),
    "jarvis": ("elec_aff",),
}


class BySite(FixedFeatures):
    """Ten properties of the element on each site. A and B are the lighter of their pairs."""

    def feature_names(self) -> list[str]:
        """Such as `B' Electronegativity`."""
        return [f"{site} {name}" for site in SITES for name in gather(PROPERTIES)[0]]

    def transform(self, formulas: Sequence[str]) -> pv.Floats:
        """Shape (formulas, 50). A formula with ambiguous sites must name them."""
        names, values = gather(PROPERTIES)
        elements = [
            INDEX[symbol] for formula in formulas for site in _sites(formula) for symbol in site
        ]
        return values[np.array(elements, int)].reshape(len(formulas), len(SITES) * len(names))


def _sites(formula: str) -> Sites:
    found = site_assignments(formula)
    if not found:
        raise pv.PvoptError(
            f"\"{formula}\" is not read as a double perovskite AA'BB'X6. If it is one, name its "
            "sites, as in Ba2/MgW/O6."
        )
    if len(found) > 1:
        raise pv.PvoptError(
            f'the sites of "{formula}" are ambiguous. Write {" or ".join(map(str, found))}.'
        )
    return found[0]

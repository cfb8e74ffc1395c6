"""Which element sits on which site of a double perovskite AA'BB'X6."""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from pvopt_bandgap.chemistry.elements import INDEX, SYMBOLS, groups, ions
from pvopt_bandgap.chemistry.formulas import Amounts, composition, site_amounts

ANIONS = ("O", "S", "Se", "F", "Cl", "Br", "I")
_LARGE = {"Li", "Na", "K", "Rb", "Cs", "Mg", "Ca", "Sr", "Ba", "Y", "Ag", "Tl", "Pb"}
_LARGE |= set(SYMBOLS[INDEX["La"] : INDEX["Hf"]])
# With their lone pair these are large enough for the A site; without it they suit the B site.
_EITHER = {"Ga", "Ge", "In", "Sn", "Bi"}


class Sites(NamedTuple):
    """The two A cations and the two B cations, each by atomic number, and the anion."""

    a: tuple[str, ...]
    b: tuple[str, ...]
    x: tuple[str, ...]

    def __str__(self) -> str:
        pairs = (f"{one}2" if one == other else one + other for one, other in (self.a, self.b))
        return "/".join([*pairs, f"{self.x[0]}6"])

    def net_charge(self) -> int:
        """The charge if the cations lose all valence electrons but a lone pair on the A site."""
        group = {symbol: int(groups()[INDEX[symbol]]) for site in self for symbol in site}
        lost = sum(group[element] % 10 for element in self.a + self.b)
        kept = sum(2 for element in self.a if group[element] > 12)
        return lost - kept + 6 * (group[self.x[0]] - 18)


@lru_cache(maxsize=2**14)
def site_assignments(formula: str) -> tuple[Sites, ...]:
    """Each way to place a formula's elements; none if it is not a double perovskite.

    The two largest of the large cations take the A site. Where there are fewer, Ga, Ge, In, Sn and
    Bi fill it, and a choice among those gives several assignments. Slashes settle it.
    """
    elements, fractions = composition(formula)
    amounts = {
        SYMBOLS[element]: fraction for element, fraction in zip(elements, fractions, strict=True)
    }
    anions = tuple(anion for anion in ANIONS if abs(amounts.get(anion, 0) - 0.6) < 1e-6)
    cations = _atoms({amount: amounts[amount] for amount in amounts if amount not in anions}, 4)
    if not anions or not cations:
        return ()
    if "/" in formula and len(named := site_amounts(formula)) == 3:
        a, b = (_atoms(part, 2) for part in named[:2])
        return (Sites(a, b, anions),) if a and b and tuple(named[2]) == anions else ()
    large = sorted(
        (cation for cation in cations if cation in _LARGE), key=_cage_radius, reverse=True
    )[:2]
    either = [cation for cation in cations if cation in _EITHER]
    found = []
    for rest in dict.fromkeys(combinations(either, 2 - len(large))):
        a, others = tuple(sorted((*large, *rest), key=INDEX.__getitem__)), list(cations)
        for symbol in a:
            others.remove(symbol)
        found.append(Sites(a, tuple(others), anions))
    return tuple(found)


def _cage_radius(symbol: str) -> float:
    return ions()[symbol][0].cage_radius


def _atoms(amounts: Amounts, count: int) -> tuple[str, ...]:
    """`count` whole atoms in these proportions, by atomic number; none if there are no such."""
    total, atoms = sum(amounts.values()), []
    for symbol, amount in amounts.items():
        share = amount / total * count
        if not round(share) or abs(share - round(share)) > 1e-6:
            return ()
        atoms += [symbol] * round(share)
    return tuple(sorted(atoms, key=INDEX.__getitem__))

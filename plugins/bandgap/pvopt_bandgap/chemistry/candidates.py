"""Enumerate the charge-balanced compositions of a pattern such as A2BB'X6."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import ORGANIC_CATIONS, SYMBOLS, Ion, ions

MAX_COMBINATIONS = 5_000_000
LEAST_SHARE = 0.05
"""Rarer oxidation states, such as Bi(V), are not used to balance a charge."""

DEFAULT_LISTS = {
    "A": "Li Na K Rb Cs Ca Sr Ba La",
    "B": "Li Na K Mg Al Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge Y Zr Nb Mo Pd Ag Cd In Sn Sb Te Hf Ta W "
    "Pt Au Tl Pb Bi",
    "X": "O F Cl Br I",
}
_SITE = r"([ABX](?![a-z])'*|[MF]A|[A-Z][a-z]?)([1-9][0-9]?)?"
_KNOWN = {symbol.lower(): symbol for symbol in (*SYMBOLS, *ORGANIC_CATIONS)}

Symbols = str | Iterable[str]
"""Element symbols: a list, or text separated by commas or spaces."""


class Site(NamedTuple):
    """A place in a pattern, and the ions that may take it."""

    role: str
    """A for the cage, B for the octahedron, X for the anion."""
    atoms: int
    ions: list[Ion]


def candidates(pattern: str, lists: Mapping[str, Symbols], exclude: Symbols) -> pd.DataFrame:
    """`formula`, `sites`, `charges` and Goldschmidt's `tolerance_factor` of each composition.

    No element takes two sites. Where charges balance in several ways, the likeliest is kept.
    """
    sites = _sites(pattern, lists, set(_symbols(exclude)))
    a, b, x = (_fillings([site for site in sites if site.role == role], role) for role in "ABX")
    _check_size(len(a) * len(x))
    outer = a.merge(x, how="cross")
    outer["B_charge"] = -outer["A_charge"] - outer["X_charge"]
    _check_size(outer["B_charge"].map(b["B_charge"].value_counts()).sum())
    found = outer.merge(b, on="B_charge")
    elements = np.sort(found.filter(like="element").to_numpy(), axis=1)
    found = found[(np.diff(elements, axis=1) != 0).all(axis=1)]
    likelihood = found["A_share"] * found["B_share"] * found["X_share"]
    found = found.loc[likelihood.sort_values(ascending=False, kind="stable").index]
    found = found.drop_duplicates(["A_text", "B_text", "X_text"]).sort_index()
    cage, octahedron = (found[f"{role}_radius"] + found["X_radius"] for role in "AB")
    columns = {
        "formula": found["A_text"] + found["B_text"] + found["X_text"],
        "sites": found["A_text"] + "/" + found["B_text"] + "/" + found["X_text"],
        "charges": found["A_ions"] + " " + found["B_ions"] + " " + found["X_ions"],
        "tolerance_factor": cage / (math.sqrt(2) * octahedron),
    }
    if [sum(site.atoms for site in sites if site.role == role) for role in "ABX"] != [2, 2, 6]:
        columns["sites"] = columns["formula"]
    return pd.DataFrame(columns).reset_index(drop=True)


def _check_size(count: float) -> None:
    if count > MAX_COMBINATIONS:
        raise pv.PvoptError(
            f"these lists give {count:,.0f} combinations of ions, over the limit of "
            f"{MAX_COMBINATIONS:,}. Shorten a list with --site."
        )


def _fillings(sites: list[Site], role: str) -> pd.DataFrame:
    """Every way to fill the sites of one role, with its total charge and mean radius [Å]."""
    _check_size(math.prod(len(site.ions) for site in sites))
    picks = np.indices([len(site.ions) for site in sites]).reshape(len(sites), -1)
    columns: dict[str, object] = {}
    text = charges = np.array("", object)
    charge, radius, share, contents = 0, 0.0, 1.0, []
    for number, (site, pick) in enumerate(zip(sites, picks, strict=True)):
        options = pd.DataFrame(site.ions).assign(radius=[_radius(ion, role) for ion in site.ions])
        options["element"] = options["symbol"].map([*_KNOWN.values()].index)
        options["label"] = [f" {ion.symbol}{ion.charge:+d}" for ion in site.ions]
        ion = {name: options[name].to_numpy()[pick] for name in options}
        text = text + ion["symbol"] + (str(site.atoms) if site.atoms > 1 else "")
        charges = charges + ion["label"]
        charge += site.atoms * ion["charge"]
        radius += site.atoms * ion["radius"] / sum(site.atoms for site in sites)
        share *= ion["share"]
        columns[f"element{number}"] = ion["element"]
        contents.append(100 * ion["element"] + site.atoms)
    columns |= {"charge": charge, "radius": radius, "share": share}
    frame = pd.DataFrame(columns | {"ions": pd.Series(charges).str[1:], "text": text})
    # AgBi and BiAg are one filling: keep the order that comes first in the user's lists.
    content = list(np.sort(contents, axis=0))
    first = frame.groupby(content)["text"].transform("first")
    return frame[frame["text"] == first].add_prefix(f"{role}_")


def _radius(ion: Ion, role: str) -> float:
    return ion.cage_radius if role == "A" else ion.octahedral_radius


def _sites(pattern: str, lists: Mapping[str, Symbols], excluded: set[str]) -> list[Site]:
    """Read a pattern. An element written in it is on A if first, on X if last, and else on B."""
    typed = pattern.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉′’", "0123456789''", " "))
    tokens = re.findall(_SITE, typed) if re.fullmatch(f"(?:{_SITE}){{3,8}}", typed) else []
    unused = {re.sub("[′’]", "'", name.strip().upper()): item for name, item in lists.items()}
    given, sites = dict(unused), []
    for position, (name, count) in enumerate(tokens):
        if (role := name.rstrip("'")) in DEFAULT_LISTS:
            source = name if name in given else role
            symbols = _symbols(given.get(source, DEFAULT_LISTS[role]))
            unused.pop(source, None)
        else:
            role = {0: "A", len(tokens) - 1: "X"}.get(position, "B")
            symbols = _symbols(name)
        options = [
            ion for symbol in symbols if symbol not in excluded for ion in _ions(symbol, role)
        ]
        if not options:
            raise pv.PvoptError(f"no element is left for the site {name}.")
        sites.append(Site(role, int(count or 1), options))
    if not re.fullmatch("A+B+X+", "".join(site.role for site in sites)):
        raise pv.PvoptError(
            f'the pattern "{pattern[:80]}" must list A, B and X sites in that order, as in '
            "ABX3, A2BX6, A2BB'X6 or AA'BB'O6."
        )
    if unused:
        raise pv.PvoptError(f'the pattern "{pattern}" has no use for a list "{min(unused)}".')
    return sites


def _ions(symbol: str, role: str) -> list[Ion]:
    suited = [
        ion
        for ion in ions().get(symbol, [])
        if ion.share >= LEAST_SHARE and (ion.charge < 0) == (role == "X") and _radius(ion, role) > 0
    ]
    if not suited:
        raise pv.PvoptError(f"{symbol} has no usual ion with a known radius for the {role} site.")
    return suited


def _symbols(typed: Symbols) -> list[str]:
    names = typed.replace(",", " ").split() if isinstance(typed, str) else list(typed)
    for name in names:
        if name.lower() not in _KNOWN:
            raise pv.PvoptError(f'"{name}" is not an element, MA or FA.')
    return list(dict.fromkeys(_KNOWN[name.lower()] for name in names))

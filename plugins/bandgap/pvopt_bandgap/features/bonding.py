"""Features for any inorganic composition, built on what tells a metal from an insulator."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import INDEX, SYMBOLS, gather, groups, ions, properties
from pvopt_bandgap.chemistry.formulas import blocks
from pvopt_bandgap.features.fixed import FixedFeatures
from pvopt_core.caching import cached_jit

Features = dict[str, pv.Floats]

_HALOGENS_AND_OXYGEN = [INDEX[symbol] for symbol in ("O", "F", "Cl", "Br", "I")]
_WEAKER_ANIONS = [INDEX[symbol] for symbol in ("S", "Se", "Te", "N")]
_SHELL_CAPACITIES = np.array([2, 6, 10, 14])
_IMBALANCE_COST = 200.0  # per unit of charge per atom, against the log of the states' shares
_MAX_STATE_COMBINATIONS = 100_000


class Bonding(FixedFeatures):
    """Element properties of cations and anions apart, charge balance, and orbital filling."""

    def feature_names(self) -> list[str]:
        """Such as `cation max Electronegativity` or `net charge`."""
        return list(_features(np.array([[0]]), np.ones((1, 1))))

    def transform(self, formulas: Sequence[str]) -> pv.Floats:
        """Shape (formulas, features)."""
        features = np.empty((len(formulas), len(self.feature_names())))
        for rows, elements, fractions in blocks(formulas, 1024):
            features[rows] = np.array(list(_features(elements, fractions).values())).T
        return features


def _features(elements: np.ndarray, fractions: pv.Floats) -> Features:
    """Each feature by name. Both arguments have the shape (formulas, elements in each)."""
    negativity = _magpie("Electronegativity")[elements]
    lead = negativity.max(axis=1, keepdims=True) - negativity
    anion = (lead == 0) | np.isin(elements, _HALOGENS_AND_OXYGEN)
    anion |= np.isin(elements, _WEAKER_ANIONS) & (lead < 0.5)
    return (
        _property_statistics(elements, fractions, anion)
        | _electron_counts(elements, fractions, anion)
        | _oxidation_states(elements, fractions)
        | _orbital_filling(elements, fractions)
    )


def _magpie(name: str) -> pv.Floats:
    return properties("magpie").columns(name)[:, 0]


@cache
def _element_properties() -> tuple[list[str], pv.Floats]:
    oliynyk = (
        "Zunger_radii_sum",
        "ionic_radius",
        "MB_electonegativity",
        "Gordy_electonegativity",
        "Allred-Rockow_electronegativity",
        "metallic_valence",
        "gilmor_number_of_valence_electron",
        "1st_ionization_potential_(kJ/mol)",
        "polarizability(A^3)",
        "Density_(g/mL)",
        "heat_of_vaporization_(kJ/mol)_",
        "thermal_conductivity_(W/(m_K))_",
        "Cohesive_energy",
        "Metal",
        "Nonmetal",
        "families",
        "Mendeleev_Number",
    )
    jarvis = ("elec_aff", "max_oxid_s", "min_oxid_s")
    magpie = tuple(properties("magpie").names)
    return gather({"magpie": magpie, "oliynyk": oliynyk, "jarvis": jarvis})


def _property_statistics(elements: np.ndarray, fractions: pv.Floats, anion: np.ndarray) -> Features:
    names, table = _element_properties()
    values = table[elements]
    cation = ~anion | anion.all(axis=1, keepdims=True)

    def mean(quantity: pv.Floats, weights: pv.Floats) -> pv.Floats:
        return (quantity * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)

    average = mean(values, fractions)
    statistics = {
        "mean": average,
        "deviation": mean(np.abs(values - average[:, None]), fractions),
        "anion mean": mean(values, fractions * anion),
        "cation mean": mean(values, fractions * cation),
        "cation max": np.where(cation[..., None], values, -np.inf).max(axis=1),
        "cation min": np.where(cation[..., None], values, np.inf).min(axis=1),
    }
    features = {
        f"{statistic} {name}": column
        for statistic, columns in statistics.items()
        for name, column in zip(names, columns.T, strict=True)
    }
    features["electronegativity step"] = (
        features["anion mean Electronegativity"] - features["cation mean Electronegativity"]
    )
    return features


@cache
def _states() -> tuple[pv.Floats, pv.Floats, np.ndarray]:
    """Each element's usual charges (padded with the commonest), their -log shares and count."""
    width = max(map(len, ions().values()))
    charges, rarity = np.zeros((2, len(SYMBOLS), width))
    counts = np.ones(len(SYMBOLS), np.int64)
    for element, symbol in enumerate(SYMBOLS):
        for state, ion in enumerate(ions().get(symbol, [])):
            charges[element, state : state + 1 if state else width] = ion.charge
            rarity[element, state], counts[element] = -np.log(ion.share), state + 1
    return charges, rarity, counts


def _electron_counts(elements: np.ndarray, fractions: pv.Floats, anion: np.ndarray) -> Features:
    """Whether the cations can fill the anions' octets, and other counts per atom."""

    def mean(quantity: Any) -> pv.Floats:
        return (quantity * fractions).sum(axis=1)

    group, states = groups()[elements], _states()[0][elements]
    valence = np.where(group > 10, group - 10, group)
    positive = np.maximum(states, 0)
    commonest = np.take_along_axis(positive, (positive > 0).argmax(axis=2)[..., None], 2)[..., 0]
    cation_charges = {
        "lowest": np.where(positive > 0, positive, commonest[..., None]).min(axis=2),
        "commonest": commonest,
        "highest": states.max(axis=2),
        "lone-pair": np.where(group > 12, valence - 2, commonest),
    }
    octet = np.where(group > 12, group - 18, -1)
    features = {}
    for name, charges in cation_charges.items():
        excess = mean(np.where(anion, octet, charges))
        features[f"excess at {name} charges"] = excess
        features[f"imbalance at {name} charges"] = np.abs(excess)
        features[f"excess per anion at {name} charges"] = excess / mean(anion)
    imbalances = [features[f"imbalance at {name} charges"] for name in cation_charges]
    negativity = _magpie("Electronegativity")[elements]
    ionic = 1 - np.exp(-((negativity[:, :, None] - negativity[:, None]) ** 2) / 4)  # Pauling
    rarest = fractions.min(axis=1)
    return features | {
        "least imbalance": np.min(imbalances, axis=0),
        "anion fraction": mean(anion),
        "valence electrons": mean(valence),
        "valence electrons per anion": mean(valence) / mean(anion),
        "elements": (fractions > 0).sum(axis=1),
        "concentration": mean(fractions),
        "mixing entropy": -mean(np.log(fractions)),
        "ionic character": mean((ionic * fractions[:, None]).sum(axis=2)),
        # An odd count of electrons leaves a band half full.
        "valence parity": np.cos(np.pi * mean(valence) / rarest),
        "electron parity": np.cos(np.pi * mean(elements + 1) / rarest),
        "transition-metal fraction": mean((group > 3) & (group < 11)),
        "open f-shell fraction": mean(_magpie("NfUnfilled")[elements] > 0),
        "lowest total charge": mean(states.min(axis=2)),
        "highest total charge": mean(states.max(axis=2)),
    }


def _oxidation_states(elements: np.ndarray, fractions: pv.Floats) -> Features:
    """The likeliest charges that come near to balance, and the electrons that they leave."""

    def share(chosen: Any) -> pv.Floats:
        return (chosen * fractions).sum(axis=1)

    charges, cost = _balance(elements, fractions, *_states())
    group, negativity = groups()[elements], _magpie("Electronegativity")[elements]
    left = np.where(group > 11, group - 10, group) - charges
    d_block = (group >= 3) & (group <= 11)
    open_d = d_block & (left > 0) & (left < 10)
    return {
        "net charge": share(charges),
        "imbalance": np.abs(share(charges)),
        "cost of oxidation states": cost,
        "highest charge": charges.max(axis=1),
        "lowest charge": charges.min(axis=1),
        "mean absolute charge": share(np.abs(charges)),
        "open d-shell fraction": share(open_d),
        "open d-shell electrons": share(open_d * left) / np.maximum(share(open_d), 1e-9),
        "odd d-shell fraction": share(open_d * (left % 2)),
        "d0 fraction": share(d_block & (left == 0)),
        "d10 fraction": share(d_block & (left == 10)),
        "lone-pair fraction": share(~d_block & (left == 2)),
        "hardest cation": np.where(charges > 0, negativity, 0).max(axis=1),
        "softest anion": np.where(charges < 0, negativity, 5).min(axis=1),
        "strongest pull": (charges * negativity).max(axis=1),
    }


@cached_jit(nogil=True)
def _balance(
    elements: Any, fractions: Any, states: Any, rarity: Any, counts: Any
) -> tuple[pv.Floats, pv.Floats]:
    """Try every combination of oxidation states; return the one of least cost, and that cost."""
    formulas, slots = elements.shape
    charges, costs = np.zeros((formulas, slots)), np.full(formulas, np.inf)
    for row in range(formulas):
        combinations = 1
        for element in elements[row]:
            combinations = min(combinations * counts[element], _MAX_STATE_COMBINATIONS)
        for combination in range(combinations):
            net, cost, digits = 0.0, 0.0, combination
            for slot in range(slots):
                element = elements[row, slot]
                digits, state = divmod(digits, counts[element])
                net += fractions[row, slot] * states[element, state]
                cost += rarity[element, state]
            cost += _IMBALANCE_COST * abs(net)
            if cost < costs[row] - 1e-9:
                costs[row], digits = cost, combination
                for slot in range(slots):
                    digits, state = divmod(digits, counts[elements[row, slot]])
                    charges[row, slot] = states[elements[row, slot], state]
    return charges, costs


def _orbital_filling(elements: np.ndarray, fractions: pv.Floats) -> Features:
    """Fill the free atoms' levels [hartree] with the electrons, from the lowest level up."""
    orbitals, formulas = properties("orbitals"), np.arange(len(elements))
    electrons = (orbitals.values[elements, 0] * fractions).sum(axis=1)
    capacity = _SHELL_CAPACITIES * ~orbitals.missing[elements, 1:] * fractions[..., None]
    energy = np.where(capacity > 0, orbitals.values[elements, 1:], np.inf).reshape(
        len(formulas), -1
    )
    order = energy.argsort(axis=1, kind="stable")
    energy = np.nan_to_num(np.take_along_axis(energy, order, 1), posinf=0.0)
    capacity = np.take_along_axis(capacity.reshape(len(formulas), -1), order, 1)
    filled, last = capacity.cumsum(axis=1), np.maximum((capacity > 0).sum(axis=1) - 1, 0)

    def level(extra: float) -> tuple[np.ndarray, np.ndarray]:
        """Where the last electron goes, with `extra` more of them per atom."""
        return formulas, np.minimum((filled < (electrons + extra)[:, None]).sum(axis=1), last)

    homo, lumo = level(-1e-6), level(1e-6)
    holes = filled[homo] - electrons
    return {
        "HOMO": energy[homo],
        "LUMO": energy[lumo],
        "HOMO-LUMO gap": energy[lumo] - energy[homo],
        "HOMO shell": order[homo] % 4,
        "LUMO shell": order[lumo] % 4,
        "holes in HOMO": holes,
        "empty share of HOMO": holes / np.maximum(capacity[homo], 1e-9),
        "level above": energy[level(0.301)],
        "level below": energy[level(-0.301)],
        "narrow level spacing": energy[level(0.301)] - energy[level(-0.301)],
        "wide level spacing": energy[level(1.001)] - energy[level(-1.001)],
        "empty states": filled[:, -1] - electrons,
    }

"""A layer's absorption coefficient, and the energies at which it changes sharply."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import pvopt_core as pv

TAIL = 0.3
"""[eV] Tabulated absorption further below the gap than this does not come from the band edge,
and has no matching emission."""

_FIXED_WAVELENGTH = 250.0  # nm: an alloy's spectrum is stretched between here and its gap
_GRADED_KNOTS = 25
_MOST_KNOTS = 65
_WEAK_ABSORPTION = 1e3  # 1/cm
_MOST_SAMPLES = 60
_LEAST_ENERGY = 1e-3  # eV
_ONSET_LEVELS = (0.0, 1.0, 10.0, 1e2, 1e3, 3e3, 1e4, 3e4)  # 1/cm


class Medium(NamedTuple):
    """What decides how a layer absorbs."""

    band_gap: Any
    gap_shift: Any
    """[eV] from 300 K to the cell's temperature"""
    composition: Any
    absorption: Any
    absorption_b: Any
    tables_follow_gap: bool

    @property
    def tables(self) -> list[pv.SpectralTable]:
        """Those of its two absorptions that are tabulated."""
        laws = self.absorption, self.absorption_b
        return [law for law in laws if isinstance(law, pv.SpectralTable)]

    def depths(self) -> pv.Floats:
        """Where to sample the layer: one depth if it absorbs alike throughout."""
        mixes = isinstance(self.band_gap, pv.Mix) or self.absorption_b is not None
        varying: tuple[Any, ...] = (self.band_gap, self.composition) if mixes else (self.band_gap,)
        varying += tuple(table.band_gap for table in self.tables if table.band_gap is not None)
        if not any(isinstance(value, pv.Ramp | pv.DepthTable) for value in varying):
            return np.zeros(1)
        depths = np.union1d(pv.knots(*varying), np.linspace(0, 1, _GRADED_KNOTS))
        return depths if len(depths) <= _MOST_KNOTS else np.linspace(0, 1, _MOST_KNOTS)

    def gaps(self) -> pv.Floats:
        """[eV], shape (depths, 1, designs)."""
        depth = self.depths()[:, None, None]
        return pv.value_at(self.band_gap, depth, self.composition) + self.gap_shift + 0 * depth

    def pure_materials(self) -> list[tuple[Any, Any]]:
        """Each absorption law or table, with the gap [eV] of the material that it describes."""
        if self.absorption_b is None:
            return [(self.absorption, self.gaps())]
        if isinstance(self.band_gap, pv.Mix):
            gaps = [pv.value_at(self.band_gap, 0.0, y) + self.gap_shift for y in (0.0, 1.0)]
            return list(zip((self.absorption, self.absorption_b), gaps, strict=True))
        return [(self.absorption, self.gaps()), (self.absorption_b, self.gaps())]

    def gap_change(self, law: Any, gap: Any) -> Any:
        """How far a material's `gap` lies above the one at which its table holds [eV]."""
        if not isinstance(law, pv.SpectralTable):
            return 0.0
        if law.band_gap is None:  # it holds at the layer's narrowest gap
            return self.gap_shift + (gap - gap.min(axis=0) if np.shape(gap)[:-2] > (1,) else 0.0)
        return gap - pv.value_at(law.band_gap, self.depths()[:, None, None], self.composition)

    def _shift(self, law: Any, gap: Any) -> Any:
        """A table moves rigidly in energy: α(E) = α_table(E − shift)."""
        return self.gap_change(law, gap) if self.tables_follow_gap else 0.0

    def alphas(self, energy: pv.Floats, hc: float, tail: float = np.inf) -> pv.Floats:
        """α [1/cm], shape (depths, rays, designs); zero from `tail` [eV] below the gap."""
        materials = self.pure_materials()
        if len(materials) == 1:
            law, gap = materials[0]
            alpha = _pure(law, energy - self._shift(law, gap), gap, hc)
        else:
            gap, alpha = self.gaps(), np.ones(1)
            y = pv.value_at(self.composition, self.depths()[:, None, None]) + 0 * gap
            for (law, own), share in zip(materials, (1 - y, y), strict=True):
                pure = _pure(law, _stretched(energy, gap, own, hc) - self._shift(law, own), own, hc)
                alpha = alpha * np.power(pure, np.clip(share, 0, 1))
        return np.where(energy >= gap - tail, alpha, 0.0)

    def _moved(self, features: Callable[[pv.SpectralTable, float], Any], hc: float) -> list[Any]:
        """The energies [eV] of each table's features, where the table now lies."""
        found: list[Any] = []
        for law, gap in self.pure_materials() if self.tables else ():
            if isinstance(law, pv.SpectralTable):
                shift = self._shift(law, gap)
                least = shift.min(axis=(0, 1)) if np.ndim(shift) == 3 else shift
                found += [np.maximum(energy + least, _LEAST_ENERGY) for energy in features(law, hc)]
        return found

    def onsets(self, hc: float) -> list[Any]:
        """The energies [eV] at which each table first exceeds each of `_ONSET_LEVELS`."""
        return self._moved(_onsets, hc)

    def sample_energies(self, hc: float) -> list[Any]:
        """Energies [eV], dense where a table changes, so that a narrow band is not missed."""
        return self._moved(_sample_energies, hc)


def _onsets(table: pv.SpectralTable, hc: float) -> list[float]:
    energy, alpha = hc / np.array(table.wavelength[::-1]), np.array(table.value[::-1])
    passes = [int(np.argmax(alpha > step)) for step in _ONSET_LEVELS if alpha.max() > step]
    return [energy[max(index - 1, 0)] for index in passes[:1]] + list(energy[passes])


def _sample_energies(table: pv.SpectralTable, hc: float) -> pv.Floats:
    """Equal steps in the total change of ln(1 + α / `_WEAK_ABSORPTION`)."""
    opacity = np.log1p(np.array(table.value) / _WEAK_ABSORPTION)
    total_change = np.r_[0, np.abs(np.diff(opacity)).cumsum()]
    marks = np.linspace(0, total_change[-1], min(int(total_change[-1]), _MOST_SAMPLES) + 2)
    return hc / np.interp(marks[1:-1], total_change, table.wavelength)


def _pure(law: Any, energy: pv.Floats, gap: Any, hc: float) -> pv.Floats:
    if isinstance(law, pv.SqrtAbsorption):
        return (law.alpha0 + law.beta0 * gap / energy) * np.sqrt(np.maximum(energy / gap - 1, 0))
    wavelength = hc / np.maximum(energy, _LEAST_ENERGY)
    known, alpha = np.array(law.wavelength), np.array(law.value)
    logarithmic = np.exp(np.interp(wavelength, known, np.log(np.maximum(alpha, 1e-300))))
    linear = np.interp(wavelength, known, alpha, right=0.0)
    return np.where(np.interp(wavelength, known, alpha == 0, right=1.0) > 0, linear, logarithmic)


def _stretched(energy: pv.Floats, gap: Any, pure_gap: Any, hc: float) -> pv.Floats:
    """The energy in the pure material's spectrum that corresponds to `energy` in the alloy's."""
    edge, pure_edge = hc / gap, hc / pure_gap
    fixed = np.minimum(_FIXED_WAVELENGTH, 0.9 * np.minimum(edge, pure_edge))
    wavelength = fixed + (hc / energy - fixed) * (pure_edge - fixed) / (edge - fixed)
    return hc / np.maximum(wavelength, 1.0)

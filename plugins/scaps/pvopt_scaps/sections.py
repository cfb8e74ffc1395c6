"""Read a layer, a defect or a contact from its section, taking the left side as the front."""

import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.rows import describes_pure_b, read_row
from pvopt_scaps.side_files import ABSORPTION, FILTER, Kind
from pvopt_scaps.syntax import Entry, Section, exact, unsupported
from pvopt_scaps.units import Units

Fields = dict[str, Any]

# Lines that matter only to tunnelling, to SCAPS's own bookkeeping or to its older versions.
_IGNORED_KEYS = r"Relative (electron|hole) mass|interfacename|Lkar|Nleft|Nright|leveltype"
_FEATURES = {
    "tunnel": "tunnelling",
    "metastab": "metastable defects",
    "optical capture": "optical capture by defects (the impurity photovoltaic effect)",
    "correlation energy": "multivalent defects",
    "grading file": "grading from a .grd file",
}
_ABSORPTION_KEYS = (
    r"[AB]|absorption(model|file) pure . material[^,]*"
    r"|absorption pure B material[^,]*, (model|file)"
    r"|pure B material[^,]*, [AB]|absorption model ., (model|value of parameter [12])"
)


@dataclass
class SectionReader:
    """Turns sections into the fields of pvopt's models, and collects notes for the user."""

    folder: Path
    units: Units = Units.SI
    any_composition: bool = False
    """As in a material, whose composition the user chooses later."""
    levels: int = scaps.DEFAULT_LEVELS
    windows: dict[str, float] = field(default_factory=scaps.DEFAULT_WINDOWS.copy)
    counts_defects: bool = True
    """Whether defect charge counts for a flat-band contact."""
    notes: list[str] = field(default_factory=list)

    def layer(self, section: Section, defects: list[Section]) -> Fields:
        """A layer's fields, except its name."""
        composition = self._row(section, scaps.COMPOSITION, mixed=False).get("composition", 0.0)
        mixed = composition not in (0.0, {"front": 0.0, "back": 0.0})
        fields = {"composition": composition, "radiative": 0.0}
        fields |= self._numbers(section, scaps.THICKNESS)
        for name in scaps.LAYER_ROWS:
            if pv.Layer.model_fields[name.field].is_required():
                section.need(name.key)
            fields |= self._row(section, name, mixed)
        fields |= self._absorption(section, fields["band_gap"], mixed or self.any_composition)
        self.finish(section)
        return fields | {"defects": [self._bulk_defect(defect, mixed) for defect in defects]}

    def interface_defect(self, section: Section) -> Fields:
        """An interface defect's fields."""
        fields = self._trap(section, scaps.INTERFACE_REFERENCES)
        entry = section.need(scaps.SHEET_DENSITY.key)
        (density,) = self.units.convert(entry, scaps.SHEET_DENSITY, entry.numbers())
        # SCAPS holds a distribution's peak. A uniform one's is per eV whatever its label says.
        is_peak = fields["distribution"] != "single" and not entry.label
        if fields["distribution"] == "uniform" and entry.label and "eV" not in entry.label:
            self.notes.append(f"{entry.place}: is read per eV, as its distribution is uniform.")
            is_peak = True
        if is_peak or "eV" in entry.label:
            density *= _span(entry, fields)
        for name in scaps.CROSS_SECTIONS:
            default = pv.InterfaceDefect.model_fields[name.field].default
            both, left, right = (
                self._numbers(section, name._replace(key=name.key + side)).get(name.field)
                for side in ("", "left", "right")
            )
            both = default if both is None else both
            left, right = (both if value is None else value for value in (left, right))
            fields |= {name.field: left, f"back_{name.field}": None if right == left else right}
        self.finish(section)
        return fields | {"density": float(density)}

    def contact(self, section: Section) -> Fields:
        """A contact's fields."""
        fields = self._numbers(section, scaps.WORK_FUNCTION, *scaps.CONTACT_VELOCITIES)
        if not section.switch("flatband"):
            section.need(scaps.WORK_FUNCTION.key)
        else:
            fields["work_function"] = None
            if not section.switch("recalculate", default=True):
                self.notes.append(
                    f"{section.need('recalculate').place}: is off, so SCAPS keeps this flat-band "
                    "work function through a batch. pvopt finds it anew for each design."
                )
        if mode := section.get("optical filter"):
            fields["reflectance"] = self._reflectance(section, mode)
        self.finish(section, f"{_IGNORED_KEYS}|recalculate")
        return fields | {"flat_band_counts_defects": self.counts_defects}

    def finish(self, section: Section, ignored: str = _IGNORED_KEYS) -> None:
        """Refuse any line that is left over, unless it is `ignored` or switches something off."""
        section.matching(ignored)
        for entry in section.unread():
            feature = next(
                (feature for key, feature in _FEATURES.items() if key in entry.key.lower()), None
            )
            if re.match(r"0\s*($|[(;])", entry.value):
                if not feature:
                    self.notes.append(f"{entry.place}: is not known to pvopt, and is taken as off.")
            elif feature:
                raise entry.fault(unsupported(feature))
            else:
                raise entry.fault(
                    f"is misspelt, out of place in this {section.title} section, "
                    "or a feature that only the SCAPS program has."
                )

    def side_file(self, kind: Kind, entry: Entry) -> Any:
        """The content of the file that a line names."""
        with pv.located(f"line {entry.line}"):
            return kind.load(entry.value, self.folder)

    def _numbers(self, section: Section, *names: scaps.Name) -> Fields:
        return {
            name.field: float(self.units.convert(entry, name, entry.numbers())[0])
            for name in names
            if (entry := section.get(name.key))
        }

    def _row(self, section: Section, name: scaps.Name, mixed: bool) -> Fields:
        entry = section.get(name.key)
        if entry is None:
            return {}
        mixed = mixed or (self.any_composition and describes_pure_b(entry))
        return {name.field: read_row(entry, name, self.units, mixed, self.notes)}

    def _absorption(self, section: Section, gap: Any, mixed: bool) -> Fields:
        gaps = list(gap.values()) if isinstance(gap, dict) else [gap, gap]
        pure_a, pure_b = (
            Section(section.title, section.line, section.matching(keys))
            for keys in (r"A|B|.*(pure A material|model A,).*", r".*(pure B material|model B,).*")
        )
        fields = {"absorption": self._pure_absorption(pure_a, gaps[0])}
        used = [pure_a]
        grading = section.get("absorption grading")
        if mixed and grading and (row := grading.numbers([9]))[7] != scaps.UNIFORM_LAW:
            if row[7] != scaps.ABSORPTION_LAW:
                raise grading.fault(unsupported(f"absorption grading law {row[7]}"))
            if gaps[0] != gaps[1] and set(row[2:4]) != {scaps.ABSORPTION_PIVOT}:
                self.notes.append(
                    f"{grading.place}: pvopt stretches the spectra of pure A and pure B about "
                    f"{scaps.ABSORPTION_PIVOT} nm, not this row's {row[2]:g} and {row[3]:g} nm."
                )
            fields["absorption_b"] = self._pure_absorption(pure_b, gaps[1])
            used.append(pure_b)
        for block in used:
            block.matching(_ABSORPTION_KEYS)
            self.finish(block)
        return fields

    def _pure_absorption(self, block: Section, gap: float) -> Any:
        """The absorption of pure A or pure B. Earlier sources are copies for old versions."""
        sources = block.matching(r"absorptionmodel pure.*|absorption pure.*, model")
        options = {"from file": "file", "from model": "model", "coefficients A and B": "old"}
        source = sources[-1].choice(options) if sources else "model"
        models = block.matching(r"absorption model ., model")
        for entry in models:
            if not entry.value.lower().startswith(scaps.SQRT_MODEL[:11].lower()):
                raise entry.fault(unsupported(f'the absorption sub-model "{entry.value[:60]}"'))
        if source == "file":
            if not (files := block.matching(r"absorptionfile.*|.*, file")):
                raise sources[-1].fault("no line names the file.")
            return self.side_file(ABSORPTION, files[-1])

        def last(pattern: str) -> float | None:
            entries = block.matching(pattern)
            return float(entries[-1].numbers()[0]) if entries else None

        if source == "model" and (models or last(".*parameter 1") is not None):
            law = {"alpha0": last(".*parameter 1"), "beta0": last(".*parameter 2")}
        else:  # α = (A + B/E) √(E − Eg), in 1/m
            root = math.sqrt(gap) if gap > 0 else 1.0  # the device refuses such a gap by name
            a, b = last("(.*, )?A"), last("(.*, )?B")
            law = {"alpha0": a and a * root / 100, "beta0": b and b / root / 100}
        return {name: value for name, value in law.items() if value is not None}

    def _trap(self, section: Section, references: dict[str, str]) -> Fields:
        fields: Fields = {"distribution": "single"}
        if entry := section.get("type"):
            if re.search(r"double|amphoteric|multi|custom|\( *[2-9] level", entry.value.lower()):
                raise entry.fault(unsupported("multivalent defects"))
            kinds = ("neutral", "donor", "acceptor")
            fields["kind"] = entry.choice(
                {kind: kind for kind in kinds} | {f"single {kind}": kind for kind in kinds[1:]}
            )
        elif any(line.value.lower() != "neutral" for line in section.matching("leveltype")):
            section.need("type")
        if entry := section.get(scaps.REFERENCE_KEY):
            fields["reference"] = entry.choice(references)
        if entry := section.get("energy distribution"):
            spellings = {"gaussian": "gaussian", "CBtail": "cb_tail", "VBtail": "vb_tail"}
            fields["distribution"] = shape = entry.choice(scaps.DISTRIBUTIONS | spellings)
            if shape != "single":
                fields["levels"] = self.levels
                self.notes.append(
                    "pvopt's reading of defect distributions has not been checked against SCAPS."
                )
            if self.windows.get(shape) != scaps.DEFAULT_WINDOWS.get(shape):
                fields["window"] = self.windows[shape]
        fields |= self._numbers(section, *scaps.TRAP_ENERGIES)
        if fields["distribution"] == "single" and fields.get("width") == 0:
            del fields["width"]
        return fields

    def _bulk_defect(self, section: Section, mixed: bool) -> Fields:
        fields = self._trap(section, scaps.BULK_REFERENCES)
        fields |= self._numbers(section, *scaps.CROSS_SECTIONS)
        entry = section.need(scaps.BULK_DENSITY.key)
        fields |= self._row(section, scaps.BULK_DENSITY, mixed)
        if "eV" in entry.label:
            span, peak = float(_span(entry, fields)), fields["density"]
            is_graded = isinstance(peak, dict)
            fields["density"] = (
                {end: peak[end] * span for end in peak} if is_graded else peak * span
            )
        profile = section.get("profile")
        is_uniform = not isinstance(fields["density"], dict)
        if profile and is_uniform and not profile.value.lower().startswith("homogen"):
            raise profile.fault(unsupported(f'the old defect profile "{profile.value[:40]}"'))
        self.finish(section)
        return fields

    def _reflectance(self, section: Section, mode: Entry) -> Any:
        transmits = mode.choice({"reflection": False, "transmission": True})

        def reflected(fraction: float) -> float:
            return float(1 - exact(fraction)) if transmits else fraction

        constant, file = section.get("filter value"), section.get("filterfile")
        if constant and file:
            section.need("wavelength independent")
        if section.switch("wavelength independent", default=constant is not None):
            return reflected(float(section.need("filter value").numbers()[0]))
        table = self.side_file(FILTER, section.need("filterfile"))
        if max(table.value) > 1:
            raise mode.fault(f'"{table.name}" holds a value above 100 %.')
        return dict(table) | {"value": [reflected(value) for value in table.value]}


def _span(density: Entry, trap: Fields) -> Decimal:
    """A distribution's total density divided by its peak density [eV]."""
    if trap["distribution"] == "single":
        raise density.fault("is labelled per eV, but the defect is a single level.")
    return exact(trap.get("width", pv.Trap().width)) * exact(scaps.SPREAD[trap["distribution"]])

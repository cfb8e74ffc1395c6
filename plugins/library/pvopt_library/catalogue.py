"""Tables of the materials and metals that all installed plugins supply."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pvopt_core as pv

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

LEAST_BLOCKING = 0.3  # eV; a barrier of 12 kT passes only 1e-5 of the blocked carriers
PROPERTIES = (
    *("band_gap", "electron_affinity", "permittivity", "cb_dos", "vb_dos"),
    *("electron_mobility", "hole_mobility", "donor_density", "acceptor_density"),
)


def materials(role: str | None = None) -> "pd.DataFrame":
    """A row for each material, in a layer's units. `role` is absorber, ETL, HTL, TCO or other."""
    return _frame(material_rows(role))


def metals() -> "pd.DataFrame":
    """A row for each contact metal, with its work function [eV]."""
    return _frame(metal_rows())


def rank_transport_layers(
    absorber: str | Path | None = None,
    *,
    band_gap: float | None = None,
    electron_affinity: float | None = None,
) -> "pd.DataFrame":
    """Rank ETLs, then HTLs, for an absorber: a material, or a gap and an affinity [eV].

    `cbo` and `vbo` [eV] are the layer's band edge minus the absorber's. Layers that block the other
    carrier by at least 0.3 eV come first, ordered by how near zero the extracting band's offset is.
    """
    return _frame(ranking_rows(absorber, band_gap, electron_affinity))


def _frame(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)


def material_row(material: pv.Material) -> Row:
    """A material's main properties. Graded ones are given at the middle of the layer."""
    with pv.located(f'material "{material.name}"'):
        layer = pv.Layer.parse({"thickness": 1.0, **material.fields, "name": material.name})

    def middle(value: pv.Graded) -> float:
        return float(pv.value_at(value, 0.5, layer.composition))

    return {
        "name": material.name,
        "role": material.role,
        **{name: middle(getattr(layer, name)) for name in PROPERTIES},
        "defect_density": math.fsum(middle(defect.density) for defect in layer.defects),
        "thickness": material.fields.get("thickness"),
        "source": material.source,
    }


def material_rows(role: str | None = None) -> list[Row]:
    """`materials`, as plain data."""
    records = pv.plugins().records("material")
    chosen = [record for record in records if role is None or record.role.lower() == role.lower()]
    if not chosen:
        roles = ", ".join(dict.fromkeys(record.role for record in records))
        raise pv.PvoptError(f'no material has the role "{role}". The roles are: {roles}.')
    return [material_row(material) for material in chosen]


def metal_rows() -> list[Row]:
    """`metals`, as plain data."""
    return [asdict(metal) for metal in pv.plugins().records("metal")]


def ranking_rows(
    absorber: str | Path | None, band_gap: float | None, electron_affinity: float | None
) -> list[Row]:
    """`rank_transport_layers`, as plain data."""
    known = {} if absorber is None else material_row(pv.load_material(absorber))
    gap = known.get("band_gap") if band_gap is None else band_gap
    affinity = known.get("electron_affinity") if electron_affinity is None else electron_affinity
    if gap is None or affinity is None:
        raise pv.PvoptError(
            "name an absorber, or give both its band gap and its electron affinity."
        )
    if not (0 < gap <= 10 and -2 <= affinity <= 10):
        raise pv.PvoptError(
            f"a band gap of {gap:g} eV with an affinity of {affinity:g} eV is no absorber's."
        )
    rows = []
    for role in ("ETL", "HTL"):
        ranked = []
        for layer in material_rows(role):
            cbo = round(affinity - layer["electron_affinity"], 9)
            vbo = round(cbo + gap - layer["band_gap"], 9)
            mismatch, barrier = (abs(cbo), -vbo) if role == "ETL" else (abs(vbo), cbo)
            blocks = barrier >= LEAST_BLOCKING
            row = {"name": layer["name"], "cbo": cbo, "vbo": vbo, "blocks": blocks}
            ranked.append(((not blocks, mismatch, -barrier), row))
        ranked.sort(key=lambda entry: entry[0])
        rows += [{"role": role, "rank": rank, **row} for rank, (_, row) in enumerate(ranked, 1)]
    return rows

"""`pvopt materials`."""

from dataclasses import asdict

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_library import catalogue
from pvopt_library.catalogue import Row

_UNITS = {
    **dict.fromkeys(("band_gap", "electron_affinity", "work_function"), "eV"),
    **dict.fromkeys(("cb_dos", "vb_dos", "donor_density", "acceptor_density"), "cm⁻³"),
    **dict.fromkeys(("electron_mobility", "hole_mobility"), "cm²/Vs"),
    **{"defect_density": "cm⁻³", "thickness": "µm"},
}
_LISTED = {
    "name": "Material",
    "role": "Role",
    "band_gap": "Eg (eV)",
    "electron_affinity": "χ (eV)",
    "electron_mobility": "µn (cm²/Vs)",
    "hole_mobility": "µp (cm²/Vs)",
    "donor_density": "ND (cm⁻³)",
    "acceptor_density": "NA (cm⁻³)",
}


@click.command()
@click.argument("name", required=False)
@click.option("--role", help="List only one role: absorber, ETL, HTL or TCO.")
@click.option("--absorber", metavar="MATERIAL", help="Rank transport layers for this absorber.")
@click.option("--band-gap", type=float, help="The absorber's gap [eV], for ranking.")
@click.option("--electron-affinity", type=float, help="The absorber's affinity [eV], for ranking.")
@terminal.json_option
def materials(
    name: str | None,
    role: str | None,
    absorber: str | None,
    band_gap: float | None,
    electron_affinity: float | None,
    as_json: bool,
) -> None:
    """List materials and metals, show the one called NAME, or rank transport layers.

    A material is a name or a SCAPS .material file.

    \b
    Examples:
      pvopt materials TiO2
      pvopt materials --absorber MAPbI3
    """
    ranks = (absorber, band_gap, electron_affinity) != (None, None, None)
    if name and (ranks or role):
        raise click.UsageError("NAME shows one material, and goes with no option but --json.")
    if name:
        _show(name, as_json)
    elif ranks:
        rows = catalogue.ranking_rows(absorber, band_gap, electron_affinity)
        rows = [row for row in rows if role is None or row["role"].lower() == role.lower()]
        if not rows:
            raise click.UsageError("Only the roles ETL and HTL are ranked.")
        _rank(rows, as_json)
    else:
        _list(catalogue.material_rows(role), [] if role else catalogue.metal_rows(), as_json)


def _show(name: str, as_json: bool) -> None:
    metal = None if pv.plugins().get("material", name) else pv.plugins().get("metal", name)
    row = asdict(metal) if metal else catalogue.material_row(pv.load_material(name))
    if as_json:
        return terminal.print_json(row)
    title, source = f"{row.pop('name')} ({row.pop('role', 'metal')})", row.pop("source")
    rows = [(key, value, _UNITS.get(key, "")) for key, value in row.items()]
    terminal.print_table(["Field", "Value", "Unit"], rows, title)
    click.echo(f"\nSource: {source}")


def _rank(rows: list[Row], as_json: bool) -> None:
    if as_json:
        return terminal.print_json(rows)
    for role in dict.fromkeys(row["role"] for row in rows):
        blocked = "holes" if role == "ETL" else "electrons"
        header = ["Rank", role, "CBO (eV)", "VBO (eV)", f"Blocks {blocked}"]
        cells = [
            (
                row["rank"],
                row["name"],
                f"{row['cbo']:+.2f}",
                f"{row['vbo']:+.2f}",
                _yes(row["blocks"]),
            )
            for row in rows
            if row["role"] == role
        ]
        terminal.print_table(header, cells)
    click.echo("\nOffsets are the layer's band edge minus the absorber's.")


def _yes(answer: bool) -> str:
    return "yes" if answer else "no"


def _list(rows: list[Row], metals: list[Row], as_json: bool) -> None:
    if as_json:
        return terminal.print_json({"materials": rows, "metals": metals})
    terminal.print_table(list(_LISTED.values()), ([row[key] for key in _LISTED] for row in rows))
    if metals:
        cells = [(metal["name"], metal["work_function"]) for metal in metals]
        terminal.print_table(["Metal", "Work function (eV)"], cells)
    click.echo("\n`pvopt materials NAME` shows the other fields and the source.")

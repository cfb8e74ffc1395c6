"""`pvopt plugins`."""

import inspect
from collections import Counter
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.registry import BACKEND_KINDS, KINDS

_LISTED = [kind for kind in KINDS if kind not in ("material", "metal", "figure", "supplier")]


@click.command()
@click.argument("name", required=False)
@terminal.json_option
def plugins(name: str | None, as_json: bool) -> None:
    """List what is installed, or describe the component NAME and its options.

    \b
    Example:
      pvopt plugins gwo
    """
    registry = pv.plugins()
    listing = [
        {
            "kind": kind,
            "name": entry.record.name,
            "plugin": entry.plugin,
            "summary": entry.record.summary,
        }
        for kind in _LISTED
        for entry in registry.entries(kind)
    ]
    if name:
        return _describe(name, listing, as_json)
    if as_json:
        return terminal.print_json({"components": listing, "broken": registry.broken})
    terminal.print_table(
        ["Kind", "Name", "Plugin", "Summary"], (list(component.values()) for component in listing)
    )
    for (kind, repeated), count in Counter(
        (component["kind"], component["name"].lower()) for component in listing
    ).items():
        if count > 1:
            click.echo(f'\nThe {kind} "{repeated}" comes from {count} plugins, so it is refused.')
    for plugin, error in registry.broken.items():
        click.echo(f'\nThe plugin "{plugin}" is broken: {error}')
    return None


def _describe(name: str, listing: list[dict[str, Any]], as_json: bool) -> None:
    found = [
        component
        for component in listing
        if name.lower() in (component["name"].lower(), component["plugin"])
    ]
    found = [component for component in found if component["name"].lower() == name.lower()] or found
    if not found:
        for kind in _LISTED:
            pv.plugins().require_supplier(kind, name)
        hint = pv.did_you_mean(name, (component["name"] for component in listing))
        raise pv.PvoptError(f'no component "{name}".{hint} `pvopt plugins` lists them all.')
    for component in found:
        if component["kind"] in BACKEND_KINDS:
            backend = pv.load_target(pv.plugins().find(component["kind"], component["name"]).target)
            component |= {"description": inspect.getdoc(backend), "options": backend.option_table()}
    if as_json:
        return terminal.print_json(found)
    for component in found:
        title = f"{component['name']} ({component['kind']}, from {component['plugin']})"
        click.echo(f"{title}: {component['summary']}")
        if "options" in component:
            click.echo(f"\n{component['description']}")
        if component.get("options"):
            terminal.print_table(
                ["Option", "Default", "Meaning"],
                (list(option.values()) for option in component["options"]),
            )
        click.echo()
    return None

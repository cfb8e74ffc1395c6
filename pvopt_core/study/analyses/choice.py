"""Turn the names and options that a user gives into analyses."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pvopt_core.analysis import Analysis
from pvopt_core.errors import PvoptError, did_you_mean
from pvopt_core.registry import create, load_target, plugins

AnalysisLike = str | Analysis
"""The name of an analysis, or one with its options."""


def analysis_named(analysis: AnalysisLike, options: Mapping[str, Any] | None = None) -> Analysis:
    """The analysis with these options. In a name, an underscore may replace a hyphen."""
    if isinstance(analysis, str) and not plugins().get("analysis", analysis):
        analysis = analysis.replace("_", "-")
    found: Analysis = create("analysis", analysis, options)
    return found


def keyword(name: str) -> str:
    """An analysis's name as a Python keyword argument."""
    return name.lower().replace("-", "_")


def installed_analyses() -> Iterator[tuple[str, type[Analysis]]]:
    """The name and class of each analysis, imported one by one. A broken one is left out."""
    for record in plugins().records("analysis"):
        with suppress(Exception):  # asking for it by name shows the fault
            yield record.name, load_target(record.target)


def chosen_analyses(settings: Mapping[str, Any], given: Sequence[Any] = ()) -> list[Analysis]:
    """The analyses in `given`, and those that `settings` names, as in `{"jv": True}`.

    Any other setting is an option, which goes to each named analysis that has it. If none has it,
    it asks for the first analysis that does, as `voltages` asks for `jv`.
    """
    known = {keyword(record.name): record.name for record in plugins().records("analysis")}
    options = {
        key: setting
        for key, setting in settings.items()
        if key not in known and setting is not None
    }
    objects = [analysis for analysis in given if not isinstance(analysis, str)]
    names = [
        known.get(keyword(analysis), analysis) for analysis in given if isinstance(analysis, str)
    ]
    names += [name for key, name in known.items() if settings.get(key)]
    fields = {
        name: load_target(plugins().find("analysis", name).target).model_fields for name in names
    }
    for option in options:
        if not any(option in own for own in fields.values()):
            owners = (
                (name, kind) for name, kind in installed_analyses() if option in kind.model_fields
            )
            if not (owner := next(owners, None)):
                hint = did_you_mean(option, known)
                raise PvoptError(f'"{option}" is no analysis, and no option of one.{hint}')
            fields[owner[0]] = owner[1].model_fields
    chosen = objects + [
        analysis_named(name, {key: value for key, value in options.items() if key in own})
        for name, own in fields.items()
    ]
    names = [analysis.name for analysis in chosen]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise PvoptError(f'the analysis "{repeated[0]}" is asked for twice.')
    return chosen

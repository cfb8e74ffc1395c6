"""The options that analyses add to commands. An analysis is imported only if it is asked for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from pvopt_core.errors import PvoptError
from pvopt_core.registry import load_target, plugins

if TYPE_CHECKING:
    from pvopt_core.analysis import Analysis
    from pvopt_core.hookspecs import Component

_PREFIX = "analysis_"


def _flag(name: str) -> str:
    return "--" + name.lower().replace("_", "-")


class AnalysisOption(click.Option):
    """An option that an analysis declared. It sets the `key` of the command's `requests`."""

    def __init__(self, flags: list[str], key: str, analysis: str, **settings: Any) -> None:
        name = _PREFIX + flags[0].encode().hex()  # an identifier, whatever the flag holds
        super().__init__([*flags, name], **settings)
        self.key, self.analysis = key, analysis


class AnalysisCommand(click.Command):
    """A command with a flag for each analysis, and with their options.

    Its function receives `requests`: what was typed, as `chosen_analyses` takes it. An analysis
    with a required option takes that as the value of its flag.
    """

    def options_of(self, record: "Component", kind: "type[Analysis]") -> Iterator[AnalysisOption]:
        """The options that one analysis adds."""
        fields = dict(kind.model_fields)
        settings: dict[str, Any] = {"is_flag": True, "help": record.summary}
        key = record.name.lower().replace("-", "_")
        if required := next((name for name, field in fields.items() if field.is_required()), None):
            meaning = f"{record.summary} {fields.pop(required).description or ''}"
            key, settings = f"{key}={required}", {"metavar": required.upper(), "help": meaning}
        yield AnalysisOption([_flag(record.name)], key, record.name, **settings)
        for name, field in fields.items():
            default = "" if field.default is None else f" By default {field.default}."
            meaning = f"{field.description or name}.{default}"
            is_flag = field.default is False or None  # False would make the value optional
            yield AnalysisOption([_flag(name)], name, record.name, is_flag=is_flag, help=meaning)

    def _added(self, records: list["Component"], strict: bool) -> list[AnalysisOption]:
        options: dict[str, AnalysisOption] = {}
        taken = {flag for option in self.params for flag in option.opts}
        for record in records:
            try:
                kind = load_target(record.target)
            except Exception:
                if strict:
                    raise
                continue  # the other analyses still work
            for option in self.options_of(record, kind):
                if option.opts[0] not in taken:
                    options.setdefault(option.opts[0], option)
        return list(options.values())

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = {arg.partition("=")[0] for arg in args if arg.startswith("--") or arg == "-h"}
        typed -= {flag for option in self.params for flag in option.opts}
        named = [
            record
            for record in plugins().records("analysis")
            if typed & set(self.flags(record.name))
        ]
        added = self._added(named, strict=True)
        if typed <= {flag for option in added for flag in option.opts}:
            ctx.meta[_PREFIX] = added  # nothing else was typed, so no other analysis is imported
        return super().parse_args(ctx, args)

    def flags(self, analysis: str) -> list[str]:
        """The flags that ask for an analysis."""
        return [_flag(analysis)]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if _PREFIX not in ctx.meta:
            ctx.meta[_PREFIX] = self._added(plugins().records("analysis"), strict=False)
        own = super().get_params(ctx)
        return [*own[: len(self.params)], *ctx.meta[_PREFIX], *own[len(self.params) :]]

    def invoke(self, ctx: click.Context) -> Any:
        requests: dict[str, Any] = {}
        for option in ctx.meta.pop(_PREFIX):
            if (value := ctx.params.pop(option.name)) not in (None, False, ()):
                analysis, equals, key = option.key.rpartition("=")
                requests |= {key: value} | ({analysis: True} if equals else {})
        ctx.params["requests"] = requests
        return super().invoke(ctx)


class MeasurementCommand(AnalysisCommand):
    """A command that takes files of each analysis that can be fitted, by the analysis's name."""

    def flags(self, analysis: str) -> list[str]:
        flags = super().flags(analysis)
        return ["--curve", *flags] if analysis == "jv" else flags

    def options_of(self, record: "Component", kind: "type[Analysis]") -> Iterator[AnalysisOption]:
        if kind.can_be_fitted():
            yield AnalysisOption(
                self.flags(record.name),
                record.name,
                record.name,
                multiple=True,
                metavar="FILE[@SUNS]",
                help=f"{record.summary} A measured table.",
            )


def refuse_unused_options(requests: dict[str, Any], chosen: list["Analysis"]) -> None:
    """Raise if an option was typed without an analysis that has it."""
    from pvopt_core.study.analyses.choice import installed_analyses, keyword

    if unrequested := [analysis for analysis in chosen if keyword(analysis.name) not in requests]:
        option = next(name for name in requests if name in type(unrequested[0]).model_fields)
        users = sorted(name for name, kind in installed_analyses() if option in kind.model_fields)
        raise PvoptError(f"{_flag(option)} goes with {' or '.join(map(_flag, users))}.")

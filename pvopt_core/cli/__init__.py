"""The `pvopt` command. Each module parses, calls the Python API and prints."""

import io
import logging
import sys
from typing import Any

import click

from pvopt_core import __version__, registry
from pvopt_core.errors import PvoptError
from pvopt_core.hookspecs import Component

_SUMMARIES = {
    "simulate": "Compute one cell, or a table of designs.",
    "run": "Optimise a problem.",
    "sample": "Simulate designs spread over a problem's ranges.",
    "sweep": "Simulate a grid of parameter values, materials or metals.",
    "compare": "Compare optimisers on one problem.",
    "fit": "Calibrate parameters to measured curves.",
    "convert": "Convert a device, a run's best design or a table to another format.",
    "init": "Write a commented device and problem to edit.",
    "plugins": "List what is installed, or describe one component.",
}
_NO_TORCH = "this needs PyTorch: pip install torch. It has no build for Intel Macs."


class Commands(click.Group):
    """Imports a command only when it runs, and shows the user's errors without a traceback."""

    def _components(self) -> dict[str, Component]:
        own = [
            Component(name, summary, f"{__name__}.{name}:{name}")
            for name, summary in _SUMMARIES.items()
        ]
        added = [
            record
            for record in registry.plugins().records("command")
            if record.name not in _SUMMARIES
        ]
        return {component.name: component for component in (*own, *added)}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._components())

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(
                [(component.name, component.summary) for component in self._components().values()]
            )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in _SUMMARIES:
            component = self._components()[cmd_name]
        else:
            component = registry.plugins().find("command", cmd_name, also=_SUMMARIES)
        command: click.Command = registry.load_target(component.target)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PvoptError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt as interrupt:
            click.echo(
                " ".join(["\nStopped.", *getattr(interrupt, "__notes__", ())[-1:]]), err=True
            )
            ctx.exit(130)
        except ModuleNotFoundError as error:
            if error.name != "torch":
                raise
            raise click.ClickException(_NO_TORCH) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from None


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pvopt")
def main() -> None:
    """Design solar cells.

    \b
    Example:
      pvopt run --simulator scaps --optimizer gwo
    """
    logger = logging.getLogger("pvopt")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows is cp1252, which has no "⁻" or "Ω".
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8")

"""Find plugins, and turn names into the things that they supply."""

import pkgutil
import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Literal, get_args

import pluggy

from pvopt_core import builtin
from pvopt_core.capabilities import supports, traits
from pvopt_core.errors import PvoptError, did_you_mean, located
from pvopt_core.hookspecs import Hooks

Kind = Literal[
    "simulator",
    "optimizer",
    "surrogate",
    "agent",
    "featurizer",
    "analysis",
    "executor",
    "command",
    "figure",
    "format",
    "preset",
    "material",
    "metal",
    "supplier",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
BACKEND_KINDS = KINDS[:6]

_CAPABILITIES = {
    "currents": "J-V curves",
    "quantum_efficiency": "quantum efficiency",
    "gradients": "gradients",
    "profile": "profiles",
    "losses": "loss breakdown",
}


@dataclass(frozen=True)
class Entry:
    """A record that a hook returned, and the plugin that it came from."""

    plugin: str
    record: Any


class Registry:
    """The installed plugins. A broken one is listed in `broken`, and the others still work."""

    def __init__(self) -> None:
        self.broken: dict[str, str] = {}
        self._entries: dict[Kind, list[Entry]] = {}
        self._unfinished = threading.local()
        self._manager = pluggy.PluginManager("pvopt")
        self._manager.add_hookspecs(Hooks)
        self.register(builtin, "core")
        points = entry_points(group="pvopt")
        for point in sorted(
            points, key=lambda point: (not point.dist or point.dist.name != "pvopt", point.name)
        ):
            try:
                self.register(point.load(), point.name)
            except Exception as error:
                self.broken[point.name] = f"{type(error).__name__}: {error}"

    def register(self, plugin: object, name: str) -> None:
        """Add a module or object that has hook implementations."""
        self._manager.register(plugin, name)
        self._entries = {}

    def entries(self, kind: Kind) -> list[Entry]:
        """Everything of one kind."""
        # No lock: hooks import modules, and a thread that is importing one may be waiting here.
        # Concurrent threads each make a list, and all use the first that is complete.
        complete, unfinished = self._entries, vars(self._unfinished)
        if kind in unfinished:  # a hook may build on what other plugins gave before it
            return list(unfinished[kind])
        if kind not in complete:
            found = unfinished[kind] = []
            try:
                self._call_hooks(kind, found)
            finally:
                del unfinished[kind]
            complete.setdefault(kind, found)
        return complete[kind]

    def _call_hooks(self, kind: Kind, found: list[Entry]) -> None:
        plural = "analyses" if kind == "analysis" else f"{kind}s"
        for hook in getattr(self._manager.hook, f"pvopt_{plural}").get_hookimpls():
            try:
                found += [Entry(hook.plugin_name, record) for record in hook.function()]
            except Exception as error:
                self.broken[hook.plugin_name] = f"{type(error).__name__}: {error}"

    def records(self, kind: Kind) -> list[Any]:
        """The records of one kind, as the hooks returned them."""
        return [entry.record for entry in self.entries(kind)]

    def get(self, kind: Kind, name: str) -> Any:
        """The record called `name`, in any letter case, or None."""
        wanted = name.strip().lower()
        found = [entry for entry in self.entries(kind) if entry.record.name.lower() == wanted]
        if len(found) > 1:
            owners = " and ".join(f'"{entry.plugin}"' for entry in found)
            raise PvoptError(f'the {kind} "{name}" comes from both {owners}. Uninstall one.')
        return found[0].record if found else None

    def find(self, kind: Kind, name: str, also: Iterable[str] = ()) -> Any:
        """The record called `name`. If there is none, a name in `also` may be suggested too."""
        if record := self.get(kind, name):
            return record
        self.require_supplier(kind, name)
        if re.fullmatch(r"[\w.]+:[\w.<>]+", name) and kind in ("simulator", "optimizer"):
            raise PvoptError(
                f'the {kind} "{name}" is a Python object, not a plugin. Give it again from Python.'
            )
        hint = did_you_mean(name, [*also, *(record.name for record in self.records(kind))])
        lister = "materials" if kind in ("material", "metal") else "plugins"
        raise PvoptError(f'no {kind} "{name}".{hint} `pvopt {lister}` lists them all.')

    def require_supplier(self, kind: Kind, name: str) -> None:
        """Raise if `name` belongs to a first-party plugin that is not installed."""
        for record in self.records("supplier"):
            has_prefix = record.name.endswith("-") and name.lower().startswith(record.name)
            if record.kind == kind and (has_prefix or name.lower() == record.name):
                self.require(record.plugin, f'the {kind} "{name}"')

    def default(self, kind: Kind, content: str | None = None) -> Entry:
        """What is used when the user names nothing. A preset is chosen by its `content`."""
        for entry in self.entries(kind):
            if entry.record.default and (content is None or entry.record.content == content):
                return entry
        for record in self.records("supplier"):
            if record.kind == kind:
                self.require(record.plugin, f"the default {kind}")
        broken = "".join(f' "{name}" is broken: {why}' for name, why in self.broken.items())
        raise PvoptError(f"no plugin supplies a default {content or kind}.{broken}")

    def require(self, plugin: str, purpose: str) -> None:
        """Raise, with the way to install it, unless a first-party plugin is installed."""
        if plugin in self.broken:
            raise PvoptError(f'the plugin "{plugin}" is broken: {self.broken[plugin]}')
        if not self._manager.has_plugin(plugin):
            raise PvoptError(
                f"{purpose} needs the {plugin} plugin. In pvopt's source folder, run: "
                f"pip install ./plugins/{plugin}"
            )


_shared: list[Registry] = []


def plugins() -> Registry:
    """The registry of this process."""
    if not _shared:
        _shared.append(Registry())
    return _shared[0]  # unlike `functools.cache`, concurrent threads get the same one


plugins.cache_clear = _shared.clear  # type: ignore[attr-defined]


def load_target(target: str) -> Any:
    """Import `"module:attribute"`."""
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise PvoptError(f"cannot load {target}: {error}") from error


def create(kind: Kind, backend: Any, options: Mapping[str, Any] | None = None) -> Any:
    """The backend with this name and these options; None is the default. An object is kept."""
    if backend is None:
        backend = plugins().default(kind).record.name
    if not isinstance(backend, str):
        if options:
            raise PvoptError(f"options go with the name of a {kind}, not with an object.")
        return backend
    backend_class = load_target(plugins().find(kind, backend).target)
    with located(f'{kind} "{backend}"'):
        return backend_class.parse(options or {})


def recorded_simulator(record: Mapping[str, Any]) -> Any:
    """The simulator with a stored `name` and `options`; None if it would start other programs."""
    simulator = create("simulator", record["name"], record["options"])
    return None if traits(simulator).starts_programs else simulator


def describe(kind: Kind, backend: Any) -> dict[str, Any]:
    """A backend's `name` and all its `options`, as plain data for a record."""
    owner = backend if hasattr(backend, "__qualname__") else type(backend)
    target = f"{owner.__module__}:{owner.__qualname__}"
    names = [record.name for record in plugins().records(kind) if record.target == target]
    options = backend.model_dump(mode="json") if hasattr(backend, "model_dump") else {}
    return {"name": names[0] if names else target, "options": options}


def require(simulator: object, method: str) -> Any:
    """The simulator's optional `method`, or an error that names what it lacks."""
    if not supports(simulator, method):
        name = describe("simulator", simulator)["name"]
        raise PvoptError(f'the simulator "{name}" gives no {_CAPABILITIES.get(method, method)}.')
    return getattr(simulator, method)

"""Finds handlers: in the user's files, in installed packages, and among Python objects."""

import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from pageset.cascade.plugin_handler import PluginHandler
from pageset.model.errors import PluginError
from pageset.model.handler import Handler
from pageset.model.identity import digest

GROUP = "pageset.handlers"
BUILT_IN = "built in"
_OWN_PACKAGE = str(Path(__file__).parent.parent)
_ATTRIBUTE_TYPES: dict[str, Any] = {"name": str, "after": str, "priority": int | float}


@dataclass(frozen=True, slots=True)
class Plugin:
    handler: PluginHandler
    #: BUILT_IN, "package NAME", "file" or "python".
    origin: str

    @property
    def is_installed(self) -> bool:
        return self.origin.startswith("package ")

    @property
    def place(self) -> str:
        return _place(type(self.handler.plugin))


def _place(cls: type) -> str:
    try:
        return f"{inspect.getsourcefile(cls)}:{inspect.getsourcelines(cls)[1]}"
    except (OSError, TypeError):
        return cls.__qualname__


def describe(error: BaseException) -> tuple[str, str]:
    """The file and line of the user's code where an exception arose, and what it was."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}", f"SyntaxError: {error.msg}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OWN_PACKAGE, "<frozen", sys.base_prefix + "/lib/python"))
        or "site-packages" in frame.filename.removeprefix(_OWN_PACKAGE)
    ]
    # The innermost frame of the file that was entered first: below it lie the libraries that it called.
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return (f"{own[-1].filename}:{own[-1].lineno}" if own else ""), f"{type(error).__name__}: {error}"


def _failure(what: str, error: BaseException) -> PluginError:
    place, cause = describe(error)
    return PluginError(f"{place + ': ' if place else ''}cannot load {what}: {cause}")


def _import_file(path: Path) -> ModuleType:
    # A name of its own, so that a plugin called json.py or price.py displaces nothing.
    name = f"pageset_plugin_{digest(8, str(path))}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise PluginError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Last on the path: a plugin may import the files beside it.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise _failure(f"the plugin {path.name}", error) from None
    return module


def _classes_in(module: ModuleType) -> Iterator[type[Handler]]:
    """Its own handlers, or those that `__all__` lists. A nameless class that others extend is only a base."""
    listed = getattr(module, "__all__", None)
    for value in [getattr(module, name, None) for name in listed] if listed else list(vars(module).values()):
        if isinstance(value, type) and issubclass(value, Handler) and value is not Handler:
            own = listed or f"{value.__module__}.".startswith(f"{module.__name__}.")
            if own and (value.name or not value.__subclasses__()):
                yield value


def _from_path(path: Path) -> list[type[Handler]]:
    if not path.exists():
        raise PluginError(f"--handlers {path}: there is no such file or folder")
    files = [path]
    if path.is_dir():
        not_plugins = re.compile(r"[._]|test_|.*_test\.py|conftest\.py|setup\.py")
        files = [file for file in sorted(path.glob("*.py")) if not not_plugins.match(file.name)]
    classes = [cls for file in files for cls in _classes_in(_import_file(file))]
    if not classes:
        raise PluginError(f"--handlers {path}: it defines no Handler; `pageset handlers new NAME` writes one")
    return classes


def _installed() -> Iterator[tuple[object, str]]:
    for entry in sorted(entry_points(group=GROUP)):
        package = entry.dist.name if entry.dist else entry.module
        try:
            target = entry.load()
        except (Exception, SystemExit) as error:
            raise _failure(f"the plugin {entry.value} of the package {package}", error) from None
        for found in _classes_in(target) if isinstance(target, ModuleType) else [target]:
            yield found, BUILT_IN if package == "pageset" else f"package {package}"


def _instance(given: object) -> Handler:
    if isinstance(given, type) and issubclass(given, Handler):
        cls = given
        try:
            given = cls()
        except Exception as error:
            raise _failure(f"the handler at {_place(cls)}", error) from None
    if not isinstance(given, Handler):
        raise PluginError(f"{given!r} is no handler; extend pageset.Handler")
    if problem := _problem(given):
        raise PluginError(f"{_place(type(given))}: the handler {type(given).__name__} {problem}")
    return given


def _problem(handler: Handler) -> str | None:
    for attribute, expected in _ATTRIBUTE_TYPES.items():
        if not isinstance(getattr(handler, attribute), expected):
            return f"cannot have {attribute} = {getattr(handler, attribute)!r}"
    if not handler.name:
        return 'needs a name, such as name = "price"'
    if not handler.name.isprintable():
        return "has control characters in its name"
    if isinstance(handler.hosts, str):
        return f"needs a list for its hosts: hosts = [{handler.hosts!r}]"
    for method in (handler.accepts, handler.discover, handler.check, handler.follow):
        if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
            return f"has an async {method.__name__}(); only handle() may be async"
    try:
        re.compile(handler.match or "")
    except (re.error, TypeError) as error:
        return f"has a match that is no regular expression: {error}"
    return None


def load_plugins(paths: Sequence[str] = (), objects: Iterable[object] = ()) -> list[Plugin]:
    """Every handler, in the order of the chain."""
    found: list[tuple[object, str]] = [(given, "python") for given in objects]
    for path in dict.fromkeys(Path(path).resolve() for path in paths):
        found += [(cls, "file") for cls in _from_path(path)]
    by_name: dict[str, Plugin] = {}
    for given, origin in [*found, *_installed()]:
        plugin = Plugin(PluginHandler(_instance(given), is_built_in=origin == BUILT_IN), origin)
        name = plugin.handler.name
        other = by_name.setdefault(name, plugin)
        # The same class may come twice, as an installed package and as its file.
        if other is not plugin and (other.place != plugin.place or other.origin == origin == "python"):
            later, first = (other, plugin) if origin == BUILT_IN else (plugin, other)
            owner = "a built-in handler" if first.origin == BUILT_IN else f"the handler at {first.place}"
            raise PluginError(f'{later.place}: the name "{name}" is taken by {owner}; rename one of them')
    return sorted(by_name.values(), key=lambda plugin: (plugin.origin == BUILT_IN, -plugin.handler.priority))

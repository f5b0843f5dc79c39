"""The data that a page's scripts leave in global variables."""

from __future__ import annotations

import marshal
import re
import threading
from collections.abc import Sequence
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

from pageset.js.builtins import to_data
from pageset.js.interpreter import Interpreter
from pageset.js.machine import Moment
from pageset.js.source import Unit, inline
from pageset.js.tape import Trace, Traces
from pageset.js.values import Value, is_absent
from pageset.js.window import install_window

_STEP = re.compile(r"""\[\s*(?:"([^"]*)"|'([^']*)'|(-?\d+))\s*\]|([^.\[\]]+)""")
# State is written as literals; a script that calls more functions than this is a library.
_CALLS_PER_SCRIPT = 200
_traces: Traces[list[str]] = Traces()
_lock = threading.Lock()


def _record(units: list[Unit], page: object) -> Trace[list[str]]:
    m = Interpreter(page)
    window = install_window(m, in_browser=False)
    for unit in units:
        m.calls_left = _CALLS_PER_SCRIPT
        m.attempt(partial(m.run_unit, unit, m.globals), Moment(), unit)
    found: dict[str, Value] = {}

    def keep(name: str) -> None:
        if not is_absent(data := to_data(m, window.props[name], holes=False)):
            found[name] = data

    m.steps = 0
    for name in list(window.props):
        m.attempt(partial(keep, name), Moment(), units[0])
    return Trace(m.tape, list(found.values()), list(found))


def _shared_globals(scripts: Sequence[str]) -> dict[str, Any]:
    loaded = [inline(text) for text in scripts if "=" in text or "(" in text]
    units = [Unit(script, "", position=position) for position, (script, _) in enumerate(loaded)]
    page = SimpleNamespace(slots=[values for _, values in loaded])
    with _lock:
        slots, trace = _traces.run(tuple(u.script.serial for u in units), page, partial(_record, units, page))
    return dict(zip(trace.notes, trace.results(slots), strict=True))


def _own_copy(value: Any) -> Any:
    """Parts of a value are cached, and the caller may change what it is given."""
    return marshal.loads(marshal.dumps(value, 2)) if isinstance(value, dict | list) else value


class Globals:
    """The globals whose values are known data once some scripts have been read in order. They are read only once."""

    def __init__(self, scripts: Sequence[str]) -> None:
        self._scripts = scripts

    @cached_property
    def _globals(self) -> dict[str, Any]:
        return _shared_globals(self._scripts)

    def all(self) -> dict[str, Any]:
        found: dict[str, Any] = _own_copy(self._globals)
        return found

    def at(self, path: str) -> Any:
        """The value at a path such as `config.items[0].id`, or None."""
        steps = ["".join(found) for found in _STEP.findall(path.strip())]
        if steps[:1] in (["window"], ["self"], ["globalThis"]):
            del steps[0]
        if not steps or not any(steps[0] in text for text in self._scripts):
            return None
        value: Any = self._globals
        for step in steps:
            if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
                value = value[int(step)] if -len(value) <= int(step) < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return _own_copy(value)

"""The requests that a page's scripts would make, and when."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from pageset.js.builtins import FUNCTION_METHODS, entries
from pageset.js.document import Document, Page, Reply, Source
from pageset.js.dom import Element
from pageset.js.frameworks import library
from pageset.js.interpreter import Interpreter
from pageset.js.machine import Moment
from pageset.js.source import Unit, inline, parsed
from pageset.js.tape import Trace, Traces
from pageset.js.urls import join_url
from pageset.js.values import (
    HOLE,
    HOLE_START,
    UNDEFINED,
    UNKNOWN,
    Derived,
    Func,
    Keys,
    Obj,
    RequestKey,
    Scope,
    Unknown,
    Value,
    is_function,
    replies_in,
    to_text,
)
from pageset.js.window import install_window


@dataclass(frozen=True, slots=True)
class Site:
    """What holds for a request on every page that takes the same way through the scripts."""

    key: RequestKey
    source: str
    trigger: str
    #: The requests whose replies it comes after, and those that would fill its holes.
    after: Keys
    needs: Keys
    header_names: tuple[str, ...]
    has_generated: bool
    expects_json: bool


@dataclass(frozen=True, slots=True)
class Request:
    """`url` is as the script wrote it, with `{name}` for each of the `holes`."""

    site: Site
    method: str
    url: str
    headers: dict[str, str]
    holes: tuple[str, ...]
    #: The same URL with other clock and random values.
    other_url: str


@dataclass(frozen=True, slots=True)
class Reading:
    requests: list[Request]
    #: Why a script was not read to its end, by its URL or name.
    problems: Mapping[str, str]


_Notes = tuple[list[Site], dict[str, str]]


class _Evaluation:
    def __init__(self, document: Document, units: list[Unit], page: Page):
        self.document, self.units = document, units
        self.m = Interpreter(page, frozenset(page.replies))
        self.m.load_module = self._import
        install_window(self.m, in_browser=True)
        self._exports: dict[str, Obj] = {}
        self._scopes: dict[int, Scope] = {}

    def _import(self, specifier: str) -> Value:
        try:
            url = join_url(self.m.unit.url or self.document.base, specifier)
        except ValueError:
            return UNKNOWN
        if url not in self.document.modules:
            return library(self.m, specifier)
        return self._module(Unit(parsed(self.document.modules[url]), url, url))

    def _module(self, unit: Unit) -> Obj:
        name = unit.url or unit.name
        if name not in self._exports:
            self._exports[name] = Obj()
            self.m.run_unit(unit, Scope({"*exports": self._exports[name]}, self.m.globals))
        return self._exports[name]

    def _element(self, position: int) -> Element:
        tape = self.m.tape
        return Element(tape.apply(lambda page: (page.sources[position].element,), tape.page, fixed_type=True))

    def _attribute(self, source: Source, unit: Unit) -> None:
        m, position = self.m, unit.position
        element = self._element(position)
        outer = self._scopes.get(source.inside) if source.inside is not None else None
        names = {"this": element, "$el": element, "$root": element, "event": UNKNOWN, "$data": UNDEFINED}
        names["$nextTick"] = Unknown("nextTick")
        scope = Scope(names, outer or Scope(m.models["components"].props, m.globals))
        m.run_unit(unit, scope)
        if source.kind != "component":
            return
        data = names["$data"]
        data = m.call(data, Obj(dict(names))) if is_function(data) else data
        if isinstance(data, Obj):
            for name, value in entries(m, data):
                if isinstance(value, Func):
                    data.props[name] = m.call(FUNCTION_METHODS["bind"], value, [data])
            data.props |= {name: names[name] for name in ("$el", "$root", "$nextTick")}
            self._scopes[position] = Scope(data.props, scope.parent)
            if is_function(start := data.get(m, "init")):
                m.call(start, data)

    def _load(self, units: list[Unit]) -> None:
        m, sources = self.m, self.document.sources
        state = m.member(m.window, "document").props
        for unit in units:
            state["currentScript"] = self._element(unit.position)
            if sources[unit.position].kind == "script":
                m.attempt(partial(m.run_unit, unit, m.globals), Moment(), unit)
            elif sources[unit.position].kind == "module":
                m.attempt(partial(self._module, unit), Moment(), unit)
        state["readyState"] = "complete"
        for unit in units:
            if (source := sources[unit.position]).kind in ("attribute", "component"):
                m.unit = unit
                m.later(partial(self._attribute, source, unit), Moment(source.trigger))

    def record(self) -> Trace[_Notes]:
        m, earlier = self.m, self.document.earlier
        if earlier:
            self._load(self.units[:earlier])
            m.drain_load()
            m.sent.clear()
            m.problems.clear()
        self._load(self.units[earlier:])
        m.drain()
        sites, outputs = [], []
        for sent in m.sent:
            values = [sent.method, sent.url, *sent.headers.values()]
            generated = type(sent.url) is Derived and sent.url.generated
            when = (sent.moment.trigger, sent.moment.after, replies_in(*values))
            as_json = sent.key in m.read_as_json
            sites.append(Site(sent.key, sent.source, *when, tuple(sent.headers), generated, as_json))
            outputs += values
        return Trace(m.tape, outputs, (sites, m.problems))


class RequestReader:
    """Keeps the traces of a crawl, so that scripts are evaluated once for all pages that they treat alike."""

    def __init__(self) -> None:
        self._traces: Traces[_Notes] = Traces()

    @property
    def evaluations(self) -> int:
        return self._traces.recorded

    def read(self, document: Document, replies: Mapping[RequestKey, Reply]) -> Reading:
        loaded = [(parsed(s.text), []) if s.url else inline(s.text) for s in document.sources]
        page = Page(document, [values for _, values in loaded], replies)

        def record() -> Trace[_Notes]:
            units = [Unit(loaded[at][0], s.name, s.url, at) for at, s in enumerate(document.sources)]
            return _Evaluation(document, units, page).record()

        scripts = tuple(
            (script.serial, s.name, s.kind, s.trigger, s.inside)
            for (script, _), s in zip(loaded, document.sources, strict=True)
        )
        key = (scripts, tuple(document.modules.items()), document.earlier, frozenset(replies))
        slots, trace = self._traces.run(key, page, record)
        sites, problems = trace.notes
        outputs = others = trace.results(slots)
        if any(site.has_generated for site in sites):
            others = trace.results(trace.redraw(slots, _Elsewhen(document, page.slots, replies)))
        requests, at = [], 0
        for site in sites:
            values = [to_text(value) for value in outputs[at : at + 2 + len(site.header_names)]]
            holes: tuple[str, ...] = ()
            if HOLE_START in "".join(values):
                holes = tuple(name for value in values for name, _ in HOLE.findall(value))
                values = [HOLE.sub(lambda hole: f"{{{hole[1]}}}", value) for value in values]
            method, url, *header_values = values
            headers = dict(zip(site.header_names, header_values, strict=True))
            other = to_text(others[at + 1]) if site.has_generated and not holes else url
            requests.append(Request(site, method.upper(), url, headers, holes, other))
            at += len(values)
        return Reading(requests, problems)


class _Elsewhen(Page):
    """The same page at another time, to tell which parts of a URL come from the clock or from chance."""

    def clock(self) -> int:
        return 987_654_321_987

    def chance(self) -> float:
        return 0.123456789123

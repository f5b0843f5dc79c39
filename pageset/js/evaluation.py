"""One reading of a page's scripts, in the order in which a browser would run them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pageset.js.builtins import FUNCTION_METHODS, entries
from pageset.js.document import Document, Page, Source
from pageset.js.dom import Element
from pageset.js.frameworks import library
from pageset.js.interpreter import Interpreter
from pageset.js.machine import LOAD, Moment
from pageset.js.source import Unit, parsed
from pageset.js.tape import Trace
from pageset.js.urls import join_url
from pageset.js.values import (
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
    is_unknown,
    replies_in,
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
    #: fetch() writes a query in UTF-8, where all else uses the page's encoding.
    is_fetch: bool


class Notes(NamedTuple):
    sites: list[Site]
    problems: dict[str, str]
    late_scripts: list[str]


class Evaluation:
    def __init__(self, document: Document, units: list[Unit], page: Page):
        self.document, self.units = document, units
        self.m = Interpreter(page, frozenset(page.replies))
        self.m.load_module, self.m.load_script = self._import, self._run_script
        install_window(self.m, in_browser=True)
        self._exports: dict[str, Obj] = {}
        self._scopes: dict[int, Scope] = {}
        self._ran = {source.url for source in document.sources}
        self._late_scripts: list[str] = []

    def _want(self, reference: Value) -> str | None:
        """Note a script that code loads. Only the site's own are pinned: trackers' URLs differ on every page."""
        m = self.m
        if is_unknown(reference):
            return None
        if type(reference) is Derived and reference.generated:
            reference = m.tape.steady(lambda text: text.partition("?")[0], reference)
        url = m.tape.pin(m.tape.apply(Page.own_script, m.tape.page, reference))
        if type(url) is not str:
            return None
        if m.moment.trigger == LOAD and url not in self._late_scripts:
            self._late_scripts.append(url)
        return url

    def _run_script(self, reference: Value) -> None:
        url = self._want(reference)
        if url and url in self.document.modules and url not in self._ran:
            self._ran.add(url)
            self.m.run_unit(Unit(parsed(self.document.modules[url]), url, url), self.m.globals)

    def _import(self, specifier: str) -> Value:
        try:
            url = join_url(self.m.unit.url or self.document.base, specifier)
        except ValueError:
            return UNKNOWN
        if url not in self.document.modules:
            if specifier.startswith((".", "/", "http")):
                self._want(url)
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

    def record(self) -> Trace[Notes]:
        m, earlier = self.m, self.document.earlier
        if earlier:
            self._load(self.units[:earlier])
            m.drain_load()
            m.sent.clear()
            m.problems.clear()
            self._late_scripts.clear()
        self._load(self.units[earlier:])
        m.drain()
        sites, outputs = [], []
        for sent in m.sent:
            values = [sent.method, sent.url, *sent.headers.values()]
            generated = type(sent.url) is Derived and sent.url.generated
            when = (sent.moment.trigger, sent.moment.after, replies_in(*values))
            as_json = sent.key in m.read_as_json
            sites.append(
                Site(sent.key, sent.source, *when, tuple(sent.headers), generated, as_json, sent.is_fetch)
            )
            outputs += values
        return Trace(m.tape, outputs, Notes(sites, m.problems, self._late_scripts))

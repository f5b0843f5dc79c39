"""jQuery and its look-alikes: reading the page, events and utilities."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from pageset.js import dom
from pageset.js.arrays import flatten
from pageset.js.builtins import FUNCTION_METHODS, entries, is_array, now, parse_json, pure
from pageset.js.dom import Dataset, Element, NodeList, Nodes, query
from pageset.js.forms import form_fields, form_value
from pageset.js.jquery_ajax import ajax, param, shorthand
from pageset.js.machine import LOAD, Machine
from pageset.js.network import (
    inject_script,
    option,
)
from pageset.js.promises import Promise, all_of
from pageset.js.urls import Params, encode_component, query_text
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Native,
    Obj,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_text,
    is_unknown,
    natives,
    to_number,
    to_text,
)

_MEASURES = re.compile(
    r"is|index|offset|position|scrollTop|(inner|outer)?([wW]idth|[hH]eight)|serializeArray"
)
_TRAVERSALS = re.compile(r"next\w*|prev\w*|siblings|not|has|add|end|contents|slice|clone")
#: Plugins that load their own rows, and the option that holds the URL.
_TABLES = {"DataTable": "ajax", "dataTable": "ajax", "bootstrapTable": "url"}


def _typed(text: str) -> Any:
    """What .data() makes of an attribute."""
    if text in ("true", "false", "null") or text[:1] in ("{", "["):
        try:
            return json.loads(text)
        except ValueError:
            return text
    return to_number(text) if text and to_text(to_number(text)) == text else text


class Selection(NodeList):
    def __init__(self, nodes: Value, whole_page: bool = False):
        super().__init__(nodes)
        self.whole_page = whole_page
        self.dataset = Dataset(nodes, _typed)
        # These share their names with methods of arrays, which would otherwise be found first.
        self.props = {name: self._bound(name) for name in ("find", "filter", "map")}

    def _bound(self, name: str) -> Native:
        return Native(lambda m, _, args: self._call(m, name, args))

    def get(self, m: Machine, key: str) -> Value:
        if key == "length" or key.isdigit() or key in self.props:
            return super().get(m, key)
        plugin = m.models["jQuery"].props["fn"].get(m, key)
        known = key in _READERS or key in _WALKS or key in ("on", "each", "ready", "load", "data", *_TABLES)
        return plugin if is_function(plugin) and not known else self._bound(key)

    def _call(self, m: Machine, name: str, args: Args) -> Value:
        first, nodes = args.at(0), self.source
        if name in _READERS and len(args) == _READERS[name][0] and type(first) is not Obj:
            return m.lift(
                lambda *a: _none_as_undefined(_READERS[name][1](*a), name), nodes, *map(m.text, args)
            )
        if name in _WALKS and not any(isinstance(arg, Obj) or is_unknown(arg) for arg in args):
            return Selection(query(m, _WALKS[name], m.tape.page, nodes, *args[:1]))
        if name == "data" and len(args) < 2:
            return self.dataset.get(m, m.key(first) or "") if args else self.dataset
        if name in ("each", "map"):
            results = [m.call(first, item, [index, item]) for index, item in enumerate(self.items(m))]
            return self if name == "each" else _mapped(m, results)
        if name in ("get", "toArray"):
            return self.get(m, m.key(first) or "") if args else NodeList(nodes)
        if name == "serialize":
            return query_text(m, Params(m, m.lift(form_fields, nodes)).pairs(m), encode_component)
        if name == "hasClass":
            return dom.has_class(m, nodes, args)
        if name == "ready" or (name == "load" and is_function(first) and self.whole_page):
            m.on_event(LOAD, first, self, [m.models["jQuery"]])
        elif name == "load" and not is_function(first):
            self._load(m, args)
        elif name == "trigger":
            dom.dispatch(
                m, self, Args([Obj({"type": first, "detail": UNDEFINED}), *flatten(m, args[1:]).items(m)])
            )
        elif name in _TABLES and not is_absent(source := option(m, first, _TABLES[name])):
            self._fill_table(m, first, source)
        elif name in ("on", "one", "bind", "live", "delegate") or dom.USER_EVENTS.fullmatch(name):
            self._listen(m, name, args)
        elif _MEASURES.fullmatch(name) or _TRAVERSALS.fullmatch(name) or name in _WALKS:
            return Unknown(name)
        else:
            m.call(Unknown(name), self, args)
        return self

    def _listen(self, m: Machine, name: str, args: Args) -> None:
        if type(args.at(0)) is Obj:
            pairs = entries(m, args[0])
        else:
            event = name if dom.USER_EVENTS.fullmatch(name) else args.at(name == "delegate")
            pairs = [(event, handler) for handler in args if is_function(handler)]
        direct = len(args) < 3 and name != "delegate"
        target = Element(self.source) if direct else Unknown("element")
        for event, handler in pairs:
            dom.listen(m, target, event, handler, self.whole_page)

    def _load(self, m: Machine, args: Args) -> None:
        if m.tape.apply(bool, self.source) is not False:
            data = UNDEFINED if is_function(args.at(1)) else args.at(1)
            url = m.lift(lambda text: text.strip().partition(" ")[0], m.text(args.at(0)))
            options = {"url": args.at(0) if is_unknown(url) else url, "data": data, "dataType": "html"}
            options["type"] = "POST" if isinstance(data, Obj) else "GET"
            ajax(m, Obj(options | {"success": next(filter(is_function, args), UNDEFINED)}))

    def _fill_table(self, m: Machine, options: Value, source: Value) -> None:
        given = dict(entries(m, source)) if type(source) is Obj else {"url": source}
        if not is_function(source):
            ajax(m, Obj({"method": option(m, options, "method"), "dataType": "json"} | given))


def _none_as_undefined(value: Any, name: str) -> Any:
    return Unknown(name, absent=True) if value is None else value


def _mapped(m: Machine, results: list[Value]) -> Arr:
    found = flatten(m, [result for result in results if not m.is_nullish(result)])
    found.props |= natives(get=lambda *_: found, toArray=lambda *_: found)
    return found


_READERS: dict[str, tuple[int, Callable[..., Any]]] = {
    "attr": (1, dom.attribute),
    "html": (0, lambda nodes: nodes[0].inner_html if nodes else None),
    "prop": (1, dom.attribute),
    "size": (0, len),
    "text": (0, lambda nodes: "".join(node.text() for node in nodes)),
    "val": (0, form_value),
}
_WALKS: dict[str, Callable[..., Nodes]] = {
    "children": lambda page, nodes, selector="*": dom.matching(page, dom.children(nodes), selector),
    "closest": dom.closest,
    "eq": lambda page, nodes, index: nodes[index : index + 1 or None],
    "filter": dom.matching,
    "find": lambda page, nodes, selector: dom.select(nodes, _css(selector)),
    "first": lambda page, nodes: nodes[:1],
    "last": lambda page, nodes: nodes[-1:],
    "parent": lambda page, nodes: dom.parents(nodes),
    "parents": lambda page, nodes, selector: dom.closest(page, dom.parents(nodes), selector),
}


def _css(selector: str) -> str:
    """jQuery's own pseudo-classes, where CSS has something near enough for reading the first match."""
    return re.sub(r":(first|visible|eq\(0\))(?![\w-])", "", selector).replace(":selected", "[selected]")


def _dollar(m: Machine, this: Value, args: Args) -> Value:
    subject, context = args.at(0), args.at(1)
    if is_function(subject):
        m.on_event(LOAD, subject, UNDEFINED, [m.models["jQuery"]])
    elif isinstance(subject, Selection):
        return subject
    elif isinstance(subject, Element):
        return Selection(query(m, lambda nodes: nodes[:1], subject.nodes), subject.is_document)
    elif isinstance(subject, NodeList):
        return Selection(subject.source)
    elif is_text(subject) and not is_unknown(subject) and m.lift(lambda s: "<" in s, subject) is False:
        if isinstance(context, Element | Selection):
            return Selection(
                query(m, _WALKS["find"], m.tape.page, _dollar(m, this, Args([context])).source, subject)
            )
        return Selection(dom.find(m, m.lift(_css, subject)))
    elif subject is not m.window:
        return Unknown("element")
    return Selection((), whole_page=True)


def _extend(m: Machine, this: Value, args: Args, depth: int = 0) -> Value:
    deep = args.at(0) is True
    target, *sources = args[deep:] if len(args) > 1 + deep else [this, args.at(deep)]
    target = target if isinstance(target, Obj) else Obj()
    for name, value in (pair for source in sources for pair in entries(m, source)):
        if deep and type(value) is Obj and depth < 8:
            value = _extend(m, this, Args([True, target.get(m, name), value]), depth + 1)
        if not is_absent(value):
            target.set(m, name, value)
    return target


def _members(m: Machine, source: Value) -> list[tuple[Value, Value]]:
    return entries(m, source) if type(source) is Obj else list(enumerate(m.elements(source)))


def _when(m: Machine, this: Value, args: Args) -> Value:
    if len(args) == 1:
        return Promise.of(m, args[0])
    promise = all_of(m, args, lambda value: Arr([value, "success"]))
    promise.spreads = True
    return promise


def _get_script(m: Machine, this: Value, args: Args) -> Value:
    inject_script(m, m.text(args.at(0)))
    m.on_event(LOAD, args.at(1), UNKNOWN)
    return Promise.of(m, UNKNOWN)


def _deferred(m: Machine, this: Value, args: Args) -> Value:
    deferred = Promise()
    deferred.props |= natives(resolve=lambda m, _, given: deferred.settle(m, given.at(0)))
    return deferred


def jquery() -> Native:
    settings, plugins = Obj(), Obj(natives(extend=_extend) | {"jquery": "3.7.1"})
    prefilters = Arr()
    dollar = Native(
        _dollar, {"ajaxSettings": settings, "*prefilters": prefilters, "fn": plugins, "prototype": plugins}
    )
    dollar.props |= {"ajax": shorthand(), "get": shorthand("GET"), "post": shorthand("POST")}
    dollar.props |= {"getJSON": shorthand("GET", "json"), "parseJSON": Native(parse_json), "default": dollar}
    dollar.props |= {"trim": pure(lambda text: to_text(text).strip())}
    dollar.props |= natives(
        Deferred=_deferred,
        ajaxPrefilter=lambda m, _, args: prefilters.items(m).extend(filter(is_function, args[:1])),
        ajaxSetup=lambda m, _, args: _extend(m, settings, args),
        each=lambda m, _, args: Arr(m.call(args.at(1), v, [k, v]) for k, v in _members(m, args.at(0))),
        extend=_extend,
        getScript=_get_script,
        isArray=is_array,
        isFunction=lambda m, _, args: is_function(args.at(0)),
        map=lambda m, _, a: _mapped(m, [m.call(a.at(1), UNKNOWN, [v, k]) for k, v in _members(m, a.at(0))]),
        noConflict=lambda *_: dollar,
        now=now,
        param=lambda m, _, args: param(m, args.at(0)),
        proxy=lambda m, _, args: m.call(FUNCTION_METHODS["bind"], args.at(0), args[1:]),
        when=_when,
    )
    return dollar

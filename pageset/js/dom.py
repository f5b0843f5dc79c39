"""Reading the page: elements, the document and events. What scripts write to the page is not modelled."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from selectolax.lexbor import LexborNode, SelectolaxError

from pageset.js.forms import form_value
from pageset.js.machine import LOAD, Machine, Moment
from pageset.js.network import inject_script
from pageset.js.urls import join_url
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Native,
    Obj,
    Unknown,
    Value,
    is_function,
    is_unknown,
    natives,
    unknown_from,
)

Nodes = tuple[LexborNode, ...]
LOAD_EVENTS = re.compile(
    r"DOMContentLoaded|load|readystatechange|ready|pageshow|(turbo|turbolinks|page):load|alpine:init(ialized)?"
)
USER_EVENTS = re.compile(
    r"(dbl)?click|change|input|submit|scroll|resize|hover|blur|select|(focus|mouse|key|touch|pointer)[a-z]*"
)
_MAX_ELEMENTS = 100


def select(nodes: Nodes, selector: str) -> Nodes:
    """The descendants that match. A selector that the parser refuses matches nothing."""
    try:
        found = [hit for node in nodes[:20] for hit in node.css(selector) if hit.mem_id != node.mem_id]
    except SelectolaxError:
        return ()
    return tuple({hit.mem_id: hit for hit in found}.values())


def matching(page: Any, nodes: Nodes, selector: str) -> Nodes:
    wanted = {node.mem_id for node in page.select(selector)}
    return tuple(node for node in nodes if node.mem_id in wanted)


def closest(page: Any, nodes: Nodes, selector: str) -> Nodes:
    line: list[LexborNode] = []
    node = nodes[0] if nodes else None
    while node is not None and len(line) < 200:
        line.append(node)
        node = node.parent
    return matching(page, tuple(line), selector)[:1]


def parents(nodes: Nodes) -> Nodes:
    return tuple(parent for node in nodes if (parent := node.parent) and parent.is_element_node)


def children(nodes: Nodes) -> Nodes:
    return tuple(child for node in nodes for child in node.iter() if child.is_element_node)


def attribute(nodes: Nodes, name: str) -> str | None:
    attributes = nodes[0].attributes if nodes else {}
    return (attributes[name.lower()] or "") if name.lower() in attributes else None


def data_name(key: str) -> str:
    return "data-" + re.sub("[A-Z]", lambda capital: "-" + capital[0].lower(), key)


def data_keys(nodes: Nodes) -> tuple[str, ...]:
    names = (name[5:] for node in nodes[:1] for name in node.attributes if name.startswith("data-"))
    return tuple(re.sub("-([a-z])", lambda letter: letter[1].upper(), name) for name in names)


def _resolved(page: Any, nodes: Nodes, name: str) -> Any:
    reference = attribute(nodes, name)
    return Unknown(name, absent=True) if reference is None else join_url(page.base, reference)


def quoted(value: str) -> str:
    return '"' + re.sub(r'["\\\n]', r"\\\g<0>", value) + '"'


_PROPERTIES: dict[str, Callable[[Nodes], Any]] = {
    "checked": lambda nodes: attribute(nodes, "checked") is not None,
    "className": lambda nodes: attribute(nodes, "class") or "",
    "innerHTML": lambda nodes: nodes[0].inner_html,
    "innerText": lambda nodes: " ".join(nodes[0].text().split()),
    "tagName": lambda nodes: (nodes[0].tag or "").upper(),
    "text": lambda nodes: nodes[0].text(),
    "textContent": lambda nodes: nodes[0].text(),
    "value": form_value,
}
_REFLECTED = ("id", "name", "content", "lang", "title", "type", "rel")
_FINDERS: dict[str, tuple[bool, Callable[[str], str]]] = {
    "getElementById": (False, lambda name: f"[id={quoted(name)}]"),
    "getElementsByClassName": (True, lambda names: "".join(f"[class~={quoted(n)}]" for n in names.split())),
    "getElementsByName": (True, lambda name: f"[name={quoted(name)}]"),
    "getElementsByTagName": (True, str),
    "querySelector": (False, str),
    "querySelectorAll": (True, str),
}


def query(m: Machine, function: Callable[..., Nodes], *args: Value) -> Value:
    """Nodes of the page. A replay looks them up only if something was read from them."""
    m.spend(20)
    return m.tape.apply(function, *args, fixed_type=True)


def listen(m: Machine, target: Value, event: Value, handler: Value, whole_page: bool) -> Value:
    name = (m.key(event) or "event").split(".")[0] or "event"
    at_load = whole_page and all(LOAD_EVENTS.fullmatch(one) for one in name.split())
    if isinstance(handler, Obj) and not is_function(handler):
        target, handler = handler, m.member(handler, "handleEvent")
    m.listeners.setdefault(name, []).append(handler)
    if at_load:
        m.on_event(LOAD, handler, target, [Unknown("event")])
    elif is_function(handler):
        moment = Moment(f"{name} event" if name == LOAD else name)
        m.later(lambda: name in m.fired or m.call(handler, target, [Unknown("event")]), moment)
    return UNDEFINED


def dispatch(m: Machine, this: Value, args: Args) -> Value:
    """A script's own events run its listeners there and then. A faked click stays a click."""
    if type(args.at(0)) is Obj and "detail" in args[0].props:
        name = (m.key(m.member(args[0], "type")) or "").split(".")[0]
        for handler in list(m.listeners.get(name, ())) if not USER_EVENTS.fullmatch(name) else ():
            m.fired.add(name)
            m.call(handler, this, args)
    return True


class Dataset(Obj):
    def __init__(self, nodes: Value, convert: Callable[[str], Any] = str):
        super().__init__()
        self._nodes, self._convert = nodes, convert

    def get(self, m: Machine, key: str) -> Value:
        convert = self._convert

        def read(nodes: Nodes) -> Any:
            value = attribute(nodes, data_name(key))
            return Unknown(key, absent=True) if value is None else convert(value)

        return self.props[key] if key in self.props else m.lift(read, self._nodes)

    def names(self, m: Machine) -> list[str]:
        return list(m.tape.pin(m.tape.apply(data_keys, self._nodes)))


class Element(Obj):
    """The first of `nodes`, or null when there is none."""

    CLASS = "HTMLElement"

    def __init__(self, nodes: Value, is_document: bool = False):
        super().__init__()
        self.nodes = nodes
        self.is_document = is_document

    def is_null(self, m: Machine) -> bool:
        return not self.is_document and m.tape.apply(bool, self.nodes) is False

    def get(self, m: Machine, key: str) -> Value:
        if key in self.props:
            return self.props[key]
        if self.proto and type(inherited := self.proto.get(m, key)) is not Unknown:
            return inherited
        if key in _FINDERS:
            return Native(lambda m, _, args: self._find(m, key, args.at(0)))
        if key in _METHODS:
            return _METHODS[key]
        if key == "dataset":
            return self.props.setdefault(key, Dataset(self.nodes))
        if key in _PROPERTIES:
            return m.lift(lambda nodes: _PROPERTIES[key](nodes) if nodes else Unknown(key, True), self.nodes)
        if key in _REFLECTED:
            return m.lift(
                lambda nodes: (attribute(nodes, key) or "") if nodes else Unknown(key, True), self.nodes
            )
        if key in ("href", "src", "action"):
            return m.lift(_resolved, m.tape.page, self.nodes, key)
        if key in ("parentNode", "parentElement"):
            return Element(query(m, lambda nodes: parents(nodes[:1]), self.nodes))
        if key in ("children", "firstElementChild"):
            found = query(m, lambda nodes: children(nodes[:1]), self.nodes)
            return NodeList(found) if key == "children" else Element(found)
        if key == "classList":
            return Native(
                lambda *_: UNKNOWN, natives(contains=lambda m, _, args: has_class(m, self.nodes, args))
            )
        # A flag that a script keeps on an element starts undefined; what the browser computes is unknown.
        return Unknown(key, absent=key.startswith("_"))

    def set(self, m: Machine, key: str, value: Value) -> None:
        if key.startswith("on") and is_function(value):
            listen(m, self, key[2:], value, self.is_document)
        else:
            super().set(m, key, value)

    def _find(self, m: Machine, method: str, argument: Value) -> Value:
        if is_unknown(text := m.text(argument)):
            return unknown_from(text)
        many, selector = _FINDERS[method]
        if self.is_document:
            nodes = query(m, lambda page, text: page.select(selector(text)), m.tape.page, text)
        else:
            nodes = query(m, lambda nodes, text: select(nodes[:1], selector(text)), self.nodes, text)
        return NodeList(nodes) if many else Element(nodes)


class NodeList(Arr):
    MAX_ITEMS = _MAX_ELEMENTS

    def __init__(self, nodes: Value):
        super().__init__(source=nodes)
        self.props["item"] = Native(lambda m, _, args: self.get(m, m.key(args.at(0)) or ""))

    def item(self, m: Machine, index: int) -> Value:
        return Element(m.tape.apply(lambda nodes: nodes[index : index + 1], self.source, fixed_type=True))


class Created(Obj):
    """An element that a script makes. A script element loads the URL that it is given."""

    def __init__(self, tag: str | None):
        super().__init__(
            natives(setAttribute=lambda m, _, args: self.set(m, m.key(args.at(0)) or "", args.at(1)))
        )
        self._tag = tag
        self._on_load: list[Value] = []
        if tag == "script":
            self.props |= natives(addEventListener=self._listen)

    def _listen(self, m: Machine, this: Value, args: Args) -> None:
        if m.key(args.at(0)) == "load":
            self._on_load.append(args.at(1))

    def _loaded(self, m: Machine) -> None:
        for handler in filter(is_function, (self.props.get("onload"), *self._on_load)):
            m.call(handler, self, [Obj({"type": "load", "target": self})])

    def get(self, m: Machine, key: str) -> Value:
        return self.props.get(key, Unknown(key))

    def set(self, m: Machine, key: str, value: Value) -> None:
        if key == "src" and self._tag == "script":
            inject_script(m, m.text(value), lambda: self._loaded(m))
        elif key.startswith("on") and key not in ("onload", "onerror", "onreadystatechange"):
            listen(m, self, key[2:], value, whole_page=False)
        super().set(m, key, value)


def has_class(m: Machine, nodes: Value, args: Args) -> Value:
    return m.lift(
        lambda nodes, name: name in (attribute(nodes, "class") or "").split(), nodes, m.text(args.at(0))
    )


def _method(call: Callable[[Machine, Element, Args], Value]) -> Native:
    return Native(lambda m, this, args: call(m, this, args) if isinstance(this, Element) else UNKNOWN)


def _get_attribute(m: Machine, this: Element, args: Args) -> Value:
    name = m.key(args.at(0))
    return this.props.get(f"@{name}") or (m.lift(attribute, this.nodes, name) if name else UNKNOWN)


_METHODS = {
    "addEventListener": _method(lambda m, el, args: listen(m, el, args.at(0), args.at(1), el.is_document)),
    "attachEvent": _method(
        lambda m, el, args: listen(m, el, (m.key(args.at(0)) or "")[2:], args.at(1), el.is_document)
    ),
    "closest": _method(
        lambda m, el, args: Element(query(m, closest, m.tape.page, el.nodes, m.text(args.at(0))))
    ),
    "createElement": Native(lambda m, _, args: Created((m.key(args.at(0)) or "").lower())),
    "dispatchEvent": Native(dispatch),
    "getAttribute": _method(_get_attribute),
    "hasAttribute": _method(lambda m, el, args: _get_attribute(m, el, args) is not None),
    "setAttribute": _method(lambda m, el, args: el.set(m, f"@{m.key(args.at(0))}", args.at(1))),
}


def find(m: Machine, selector: Value) -> Value:
    return query(m, lambda page, text: page.select(text), m.tape.page, selector)

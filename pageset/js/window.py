"""The global object that a page's scripts see."""

from __future__ import annotations

from dataclasses import replace

from pageset.js.builtins import chance, language_globals, now
from pageset.js.document import Page
from pageset.js.dom import Element, dispatch, find, listen
from pageset.js.forms import form_fields
from pageset.js.frameworks import framework_globals
from pageset.js.jquery import jquery
from pageset.js.machine import Machine
from pageset.js.network import network_globals, write_document
from pageset.js.urls import Params, Url
from pageset.js.values import (
    UNKNOWN,
    Args,
    Arr,
    Func,
    Getter,
    Native,
    Obj,
    Unknown,
    Value,
    is_function,
    natives,
)

#: A timer further off than this is not part of loading the page.
MAX_DELAY_MS = 10_000
_WAITING_TURNS = 3
_UNMODELLED = (
    "AbortController Blob DOMParser Error HTMLElement Image Intl MutationObserver Reflect "
    "ResizeObserver TypeError WebSocket console devicePixelRatio getComputedStyle history innerHeight "
    "innerWidth matchMedia navigator pageYOffset screen scrollY"
)


class Window(Obj):
    def __init__(self) -> None:
        super().__init__()
        self.builtins: dict[str, Value] = {}

    def get(self, m: Machine, key: str) -> Value:
        found = self.props.get(key)
        # `var $;` or `var fetch;` at the top level leaves the global as it was.
        declared_only = key not in self.props or (type(found) is Unknown and found.absent)
        return self.builtins.get(key, Unknown(key, absent=True)) if declared_only else found

    def set(self, m: Machine, key: str, value: Value) -> None:
        if key.startswith("on") and key.islower() and is_function(value):
            listen(m, self, key[2:], value, whole_page=True)
        # Polyfills and monitoring wrap the built-ins without changing what is requested.
        if key not in self.builtins or (key == "$" and isinstance(value, Obj)):
            super().set(m, key, value)


def _timer(m: Machine, this: Value, args: Args) -> Value:
    function, delay = args.at(0), args.at(1)
    identity = function.node.id if isinstance(function, Func) and function.node else 0
    # A poll is read once. A timer that only waits for something gets a few turns to see it come.
    turns = 1 if any(identity in sent.moment.timers for sent in m.sent) else _WAITING_TURNS
    if is_function(function) and m.moment.timers.count(identity) < turns:
        moment = replace(m.moment, timers=(*m.moment.timers, identity))
        if type(delay) is int and delay > MAX_DELAY_MS:
            moment = replace(moment, trigger="timer")
        m.later(lambda: m.call(function, m.window, args[2:]), moment)
    return 1


def _intersection_observer(m: Machine, this: Value, args: Args) -> Value:
    """Whatever is observed is taken to come into view."""

    def observe(m: Machine, this: Value, given: Args) -> None:
        entry = Obj({"isIntersecting": True, "intersectionRatio": 1, "target": given.at(0)})
        m.later(lambda: m.call(args.at(0), observer, [Arr([entry]), observer]))

    observer = Native(lambda *_: UNKNOWN, natives(observe=observe))
    return observer


def _storage() -> Obj:
    """Empty, as on a first visit."""
    held = Obj()
    return Native(
        lambda *_: UNKNOWN,
        natives(
            getItem=lambda m, _, args: held.props.get(m.key(args.at(0)) or ""),
            setItem=lambda m, _, args: held.set(m, m.key(args.at(0)) or "?", m.text(args.at(1))),
        ),
    )


def _form_data(m: Machine, this: Value, args: Args) -> Value:
    form = args.at(0)
    return Params(m, m.lift(form_fields, form.nodes) if isinstance(form, Element) else form)


def _event(m: Machine, this: Value, args: Args) -> Value:
    return Obj({"type": args.at(0), "detail": m.member(args.at(1), "detail")})


class _Trap(Obj):
    def __init__(self, target: Obj, read: Func):
        super().__init__()
        self._target, self._read = target, read

    def get(self, m: Machine, key: str) -> Value:
        return m.call(self._read, UNKNOWN, [self._target, key, self])


def _proxy(m: Machine, this: Value, args: Args) -> Value:
    """Only a proxy that makes up its members, as API clients do. One that watches real data is unknown."""
    target, read = args.at(0), m.member(args.at(1), "get")
    is_blank = type(target) is Obj and not target.props and target.source is None
    return _Trap(target, read) if is_blank and isinstance(read, Func) else Unknown("Proxy")


def _uuid(m: Machine, *_: object) -> Value:
    return m.lift(lambda n: f"{int(n * 2**32):08x}-0000-4000-8000-{int(n * 2**48):012x}", chance(m))


def _document(m: Machine, location: Url) -> Element:
    document = Element(find(m, "html"), is_document=True)
    document.props |= {name: Element(find(m, name)) for name in ("body", "head")}
    document.props |= {"documentElement": Element(document.nodes), "location": location, "referrer": ""}
    document.props |= {"readyState": "loading", "hidden": False, "visibilityState": "visible"}
    document.props |= {"URL": location.text(m), "defaultView": m.window}
    document.props["cookie"] = Getter(Native(lambda m, *_: m.lift(Page.cookie, m.tape.page)))
    document.props["baseURI"] = m.tape.apply(lambda page: page.base, m.tape.page, fixed_type=True)
    document.props |= natives(write=write_document, writeln=write_document)
    return document


def install_window(m: Machine, in_browser: bool) -> Window:
    """Without `in_browser` there is no page to read, and the clock is unknown."""
    window = m.window = Window()
    m.globals.names = window.props
    builtins = window.builtins = language_globals() | {name: Unknown(name) for name in _UNMODELLED.split()}
    builtins |= dict.fromkeys(("window", "self", "top", "parent", "globalThis"), window)
    if not in_browser:
        builtins |= {name: Unknown(name) for name in ("document", "location", "Date", "$", "jQuery")}
        builtins["Math"].props["random"] = UNKNOWN
        return window
    location = Url(m.tape.apply(lambda page: page.url, m.tape.page, fixed_type=True), fixed=True)
    builtins |= network_globals(m) | framework_globals(m) | dict.fromkeys(("$", "jQuery", "Zepto"), jquery())
    m.models |= {"jQuery": builtins["jQuery"], "axios": builtins["axios"]}
    builtins |= {"location": location, "document": _document(m, location)}
    builtins |= {"localStorage": _storage(), "sessionStorage": _storage()}
    builtins |= {
        "performance": Native(now, natives(now=now)),
        "crypto": Native(_uuid, natives(randomUUID=_uuid)),
    }
    timers = ("setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback", "queueMicrotask")
    builtins |= dict.fromkeys(timers, Native(_timer))
    builtins |= natives(
        addEventListener=lambda m, _, args: listen(m, window, args.at(0), args.at(1), whole_page=True),
        dispatchEvent=dispatch,
        FormData=_form_data,
        CustomEvent=_event,
        Event=_event,
        Proxy=_proxy,
        IntersectionObserver=_intersection_observer,
    )
    return window

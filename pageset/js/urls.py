"""URL encoding, URLSearchParams, URL and location."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote

import ada_url

from pageset.js.machine import Machine
from pageset.js.values import (
    HOLE,
    HOLE_START,
    UNDEFINED,
    Args,
    Arr,
    Native,
    Obj,
    Value,
    is_absent,
    is_unknown,
    natives,
    unknown_from,
)

_URL_PARTS = ("hash", "host", "hostname", "origin", "pathname", "port", "protocol")


def around_holes(convert: Callable[[str], str], text: str) -> str:
    if HOLE_START not in text:
        return convert(text)
    pieces, at = [], 0
    for hole in HOLE.finditer(text):
        pieces += [convert(text[at : hole.start()]), hole[0]]
        at = hole.end()
    return "".join([*pieces, convert(text[at:])])


encode_component = partial(around_holes, partial(quote, safe="!*'()"))
encode_form = partial(around_holes, lambda text: quote_plus(text, safe="*").replace("~", "%7E"))
_CODECS: dict[str, Callable[[str], str]] = {
    "encodeURIComponent": encode_component,
    "encodeURI": partial(around_holes, partial(quote, safe="!*'();/?:@&=+$,#")),
    "escape": partial(around_holes, partial(quote, safe="@*+/", encoding="latin-1")),
    "decodeURIComponent": unquote,
    "decodeURI": unquote,
    "unescape": partial(unquote, encoding="latin-1"),
}


def query_text(m: Machine, pairs: list[tuple[Value, Value]], encode: Callable[[str], str]) -> Value:
    def pair_text(name: str, value: str) -> str:
        return f"{encode(name)}={encode(value)}"

    return m.join("&", [m.lift(pair_text, m.text(name), m.text(value)) for name, value in pairs])


def with_query(m: Machine, url: Value, query: Value) -> Value:
    def append(url: str, query: str) -> str:
        url = url.partition("#")[0]
        return url + ("&" if "?" in url else "?") + query if query else url

    return m.lift(append, m.text(url), m.text(query))


def _first_value(query: str, name: str) -> str | None:
    return next((value for key, value in parse_qsl(query.removeprefix("?"), True) if key == name), None)


class Params(Obj):
    CLASS = "URLSearchParams"

    def __init__(self, m: Machine, initial: Value):
        super().__init__(
            natives(
                append=lambda m, _, args: self._change(m, args, replace=False),
                set=lambda m, _, args: self._change(m, args, replace=True),
                delete=lambda m, _, args: self._change(m, Args(args[:1]), replace=True),
                get=self._get,
                has=lambda m, _, args: self._get(m, self, args) is not None,
                toString=lambda m, *_: self.text(m),
                entries=lambda m, *_: Arr(self.entries(m)),
                forEach=lambda m, _, args: Arr(m.call(args.at(0), UNDEFINED, p[::-1]) for p in self.pairs(m)),
            )
        )
        #: A query that has not been taken apart, as nothing has changed it.
        self.query: Value = None
        self._state: dict[str, Value] = {}
        self._names: list[str] = []
        if isinstance(initial, Arr | Params):
            for pair in m.elements(initial):
                self._add(m, m.member(pair, "0"), m.member(pair, "1"))
        elif isinstance(initial, Obj):
            for name in initial.names(m):
                self._add(m, name, m.member(initial, name))
        elif not m.is_nullish(initial):
            self.query = m.text(initial)

    def _add(self, m: Machine, name: Value, value: Value) -> None:
        self._names.append(m.key(name) or m.text(name))
        doubtful = m.in_doubt and not is_unknown(value)
        self._state[str(len(self._names))] = unknown_from(value) if doubtful else m.text(value)

    def pairs(self, m: Machine) -> list[tuple[Value, Value]]:
        query, self.query = self.query, None
        if query is not None:
            for pair in m.elements(
                m.lift(lambda q: [list(p) for p in parse_qsl(q.lstrip("?"), True)], query)
            ):
                self._add(m, m.member(pair, "0"), m.member(pair, "1"))
        return [(self._names[int(at) - 1], value) for at, value in self._state.items()]

    def entries(self, m: Machine) -> list[Value]:
        return [Arr(pair) for pair in self.pairs(m)]

    def _change(self, m: Machine, args: Args, replace: bool) -> Value:
        m.spend(len(self.pairs(m)))
        name = m.key(args.at(0))
        same = [at for at in self._state if replace and self._names[int(at) - 1] == name]
        if len(args) > 1 and same:
            m.write(self._state, same.pop(0), m.text(args[1]))
        elif len(args) > 1:
            self._add(m, args[0], args[1])
        for at in same:
            del self._state[at]
        return UNDEFINED

    def _get(self, m: Machine, this: Value, args: Args) -> Value:
        if is_unknown(self.query):
            return unknown_from(self.query)
        if self.query is not None:
            return m.lift(_first_value, self.query, m.text(args.at(0)))
        name = m.key(args.at(0))
        return next((value for key, value in self.pairs(m) if key == name), None)

    def text(self, m: Machine) -> Value:
        return self.query if is_unknown(self.query) else query_text(m, self.pairs(m), encode_form)


def join_url(base: str, reference: str) -> str:
    joined: str = ada_url.join_url(base, reference)
    return re.sub("%EF%B7%90.*?%EF%B7%92", lambda hole: unquote(hole[0]), joined)


def _part(url: str, name: str) -> Any:
    return ada_url.parse_url(url, attributes=(name,))[name]  # type: ignore[literal-required]


class Url(Obj):
    """A URL object, or the location. Assigning to the location is a navigation, which is not followed."""

    CLASS = "URL"

    def __init__(self, href: Value, fixed: bool = False):
        super().__init__(natives(toString=lambda m, *_: self.text(m)))
        self._state = {"href": href}
        self._fixed = fixed
        self._params: Params | None = None

    def get(self, m: Machine, key: str) -> Value:
        href = self._state["href"]
        if key == "href":
            return self.text(m)
        if key == "searchParams":
            self._params = self._params or Params(m, self.get(m, "search"))
            return self._params
        if key == "search" or key in _URL_PARTS:
            if is_unknown(href):
                return (
                    m.lift(lambda url: url.partition("?")[2], href) if key == "search" else unknown_from(href)
                )
            return m.lift(_part, self.text(m), key)
        return super().get(m, key)

    def set(self, m: Machine, key: str, value: Value) -> None:
        if self._fixed or key not in ("href", "search", "pathname", "hash"):
            return

        def changed(url: str, new: str) -> str:
            if key == "pathname":
                return join_url(url, "/" + new.lstrip("/")) + "".join(url.partition("?")[1:])
            return join_url(url, {"href": new, "hash": "#", "search": "?" + new.removeprefix("?")}[key])

        m.write(self._state, "href", m.lift(changed, m.text(self.text(m)), m.text(value)))
        self._params = None

    def text(self, m: Machine) -> Value:
        href = m.text(self._state["href"])
        if self._params is None or self._params.query is not None:
            return href
        return with_query(m, m.lift(lambda url: url.partition("?")[0], href), self._params.text(m))


def _new_url(m: Machine, this: Value, args: Args) -> Value:
    reference = m.text(args.at(0))
    base = reference if is_absent(args.at(1)) else m.text(args.at(1))

    def resolve(base: str, reference: str) -> str:
        return reference if reference.startswith(HOLE_START) else join_url(base, reference)

    return Url(m.lift(resolve, base, reference))


def _codec(convert: Callable[[str], str]) -> Native:
    return Native(lambda m, _, args: m.lift(convert, m.text(args.at(0))))


def url_globals() -> dict[str, Value]:
    return {name: _codec(convert) for name, convert in _CODECS.items()} | {
        "URL": Native(_new_url, {"name": "URL"}),
        "URLSearchParams": Native(lambda m, _, args: Params(m, args.at(0)), {"name": "URLSearchParams"}),
    }

"""The ways a script asks a server: fetch, XMLHttpRequest, JSONP and axios."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from pageset.js.builtins import entries
from pageset.js.machine import Machine
from pageset.js.promises import Promise, all_of, too_far
from pageset.js.urls import Params, encode_component, query_text, with_query
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Func,
    Native,
    Obj,
    RequestKey,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_unknown,
    natives,
)

_CALLBACK = re.compile(r"[?&](?:\w*callback\w*|jsonp\w*|cb)=([^&#]+)", re.IGNORECASE)
_AXIOS_KEEPS = {"%3A": ":", "%24": "$", "%2C": ",", "%20": "+"}


def option(m: Machine, options: Value, *names: str) -> Value:
    """The first of these options that is set. Options merged from something unknown may hold any."""
    for name in names:
        if not m.is_nullish(value := m.member(options, name)):
            return value
    doubtful = isinstance(options, Obj) and any(map(is_unknown, options.props))
    return Unknown(names[0]) if doubtful and names[0] in ("method", "url") else UNDEFINED


def or_else(value: Value, default: Value) -> Value:
    return default if is_absent(value) else value


def header_map(m: Machine, headers: Value) -> dict[str, Value]:
    if isinstance(headers, Params | Arr):
        pairs = [(m.member(pair, "0"), m.member(pair, "1")) for pair in m.elements(headers)]
    else:
        pairs = entries(m, headers)
    return {name: value for key, value in pairs if (name := m.key(key)) and not isinstance(value, Obj)}


def on_reply(m: Machine, key: RequestKey, task: Callable[[], object]) -> None:
    m.later(lambda: too_far(m) or task(), replace(m.moment, after=m.moment.after | {key}))


def _header(m: Machine, key: RequestKey, name: Value) -> Value:
    value = m.member(m.reply(key, "headers"), (m.key(name) or "").lower())
    return None if is_absent(value) else value


def _response(m: Machine, key: RequestKey) -> Obj:
    def as_json(m: Machine, this: Value, args: Args) -> Value:
        m.expect_json(key)
        return Promise.of(m, m.reply(key, "data"))

    response = Obj({"ok": True, "status": 200, "redirected": False, "body": UNKNOWN})
    response.props["headers"] = Obj(natives(get=lambda m, _, args: _header(m, key, args.at(0))))
    response.props |= natives(
        json=as_json,
        text=lambda m, *_: Promise.of(m, m.reply(key, "text")),
        clone=lambda *_: response,
    )
    return response


def _fetch(m: Machine, this: Value, args: Args) -> Value:
    target, options = args.at(0), args.at(1)
    if type(target) is Obj and "*options" in target.props:
        target, options = target.props["url"], or_else(options, target.props["*options"])
    method = or_else(option(m, options, "method"), "GET")
    key = m.send(method, target, header_map(m, option(m, options, "headers")))
    m.sent[-1].is_fetch = True
    return Promise.of(m, _response(m, key), frozenset({key}))


class Xhr(Obj):
    def __init__(self) -> None:
        super().__init__(
            natives(
                open=self._open,
                send=self._send,
                setRequestHeader=lambda m, _, args: self._headers.update(header_map(m, Arr([Arr(args)]))),
                addEventListener=lambda m, _, args: self._listeners.append((m.key(args.at(0)), args.at(1))),
            )
            | {"readyState": 4, "status": 200, "DONE": 4, "withCredentials": False}
        )
        self._opened: Args | None = None
        self._headers: dict[str, Value] = {}
        self._listeners: list[tuple[str | None, Value]] = []
        self.key: RequestKey | None = None

    def get(self, m: Machine, key: str) -> Value:
        if self.key and key in ("response", "responseText", "responseJSON"):
            as_data = key == "responseJSON" or (
                key == "response" and self.props.get("responseType") == "json"
            )
            return m.reply(self.key, "data" if as_data else "text")
        if (sent := self.key) and key == "getResponseHeader":
            return Native(lambda m, _, args: _header(m, sent, args.at(0)))
        return self.props.get(key, Unknown(key))

    def _open(self, m: Machine, this: Value, args: Args) -> None:
        self._opened, self._site = args, m.site

    def _send(self, m: Machine, this: Value, args: Args) -> None:
        if self._opened is None:
            return
        m.site = self._site
        key = self.key = m.send(self._opened.at(0), self._opened.at(1), self._headers)
        if self.props.get("responseType") == "json":
            m.read_as_json.add(key)

        def finish() -> None:
            for event in ("readystatechange", "load", "loadend"):
                handlers = [handler for name, handler in self._listeners if name == event]
                for handler in filter(is_function, [self.props.get("on" + event), *handlers]):
                    m.call(handler, self, [Obj({"target": self, "currentTarget": self})])

        if self._opened.at(2) is False:
            m.come_after(frozenset({key}))
        on_reply(m, key, finish)


def callback_name(url: str) -> str | None:
    found = _CALLBACK.search(url)
    return found[1] if found else None


def call_back(m: Machine, key: RequestKey, name: Value) -> None:
    """Hand a JSONP reply to the function of that name."""
    function = m.window
    for step in (m.key(name) or "").split("."):
        function = m.member(function, step)
    if isinstance(function, Func) and function.node:
        # A callback that takes nothing only hears that a library has loaded.
        listed = function.node.child_by_field_name("parameters")
        if listed is None or listed.named_child_count:
            m.expect_json(key)
    if is_function(function):
        m.call(function, UNDEFINED, [m.reply(key, "data")])


def inject_script(m: Machine, url: Value, loaded: Callable[[], object] = lambda: None) -> None:
    """A script element is an interface when it names a callback, and else more code."""
    if (name := m.lift(callback_name, url)) is not None and type(name) is not Unknown:
        key = m.send("GET", url, {})
        on_reply(m, key, lambda: call_back(m, key, name))
        on_reply(m, key, loaded)
    else:
        m.later(lambda: m.load_script(url))
        m.later(loaded)


def write_document(m: Machine, this: Value, args: Args) -> None:
    def script_url(html: str) -> str | None:
        found = re.search(r"""<script[^>]{0,200}?\ssrc=["']?([^"'\s>]+)""", html, re.IGNORECASE)
        return found[1].replace("&amp;", "&") if found else None

    if (url := m.lift(script_url, m.join("", args))) is not None:
        inject_script(m, url)


def nested_pairs(m: Machine, name: str, value: Value, depth: int = 0) -> list[tuple[Value, Value]]:
    """Query parameters as jQuery and axios write nested values: `a[]=1&b[c]=2`."""
    if type(value) not in (Obj, Arr) or depth > 4:
        return [(name, value)]
    pairs = []
    for key, item in entries(m, value):
        index = "" if isinstance(value, Arr) and not isinstance(item, Obj) else key
        pairs += nested_pairs(m, f"{name}[{index}]" if name else key, item, depth + 1)
    return pairs


def is_left_out(value: Value) -> bool:
    """Libraries drop undefined parameters. One that is only missing from what was read stays, as a hole."""
    return value is UNDEFINED


def _axios_encode(text: str) -> str:
    return re.sub("%3A|%24|%2C|%20", lambda code: _AXIOS_KEEPS[code[0]], encode_component(text))


def _under(base: str, url: str) -> str:
    return url if re.match(r"([a-z][a-z\d+.-]*:)?//", url, re.I) else f"{base.rstrip('/')}/{url.lstrip('/')}"


def axios(m: Machine, initial: Value = UNDEFINED) -> Native:
    headers = Obj({"common": Obj(header_map(m, option(m, initial, "headers"))), "get": Obj(), "post": Obj()})
    defaults = Obj(dict(entries(m, initial)) | {"headers": headers})
    hooks: dict[str, list[Value]] = {"request": [], "response": []}

    def request(m: Machine, given: Value, **fixed: Value) -> Value:
        site = m.site
        config = Obj(dict(entries(m, defaults)) | dict(entries(m, given)) | fixed)
        sources = (headers.props["common"], headers, option(m, given, "headers"))
        config.props["headers"] = Obj({k: v for source in sources for k, v in header_map(m, source).items()})
        if type(option(m, given, "params")) is Obj:
            both = entries(m, option(m, defaults, "params")) + entries(m, option(m, given, "params"))
            config.props["params"] = Obj(dict(both))
        for hook in reversed(hooks["request"]):
            m.call(hook, UNDEFINED, [config])
        url, base, params = (
            m.text(option(m, config, "url")),
            option(m, config, "baseURL"),
            option(m, config, "params"),
        )
        if not is_absent(base):
            url = m.lift(_under, m.text(base), url)
        if type(params) is Obj:
            pairs = [
                pair for pair in nested_pairs(m, "", params) if not (pair[1] is None or is_left_out(pair[1]))
            ]
            params = query_text(m, pairs, _axios_encode)
        url = url if is_absent(params) else with_query(m, url, params)
        sent = {"Accept": "application/json, text/plain, */*"} | header_map(m, config.props["headers"])
        m.site = site
        key = m.send(or_else(option(m, config, "method"), "GET"), url, sent)
        response = Obj({"data": m.reply(key, "either"), "status": 200, "headers": UNKNOWN, "config": config})
        result = Promise.of(m, response, frozenset({key}))
        for hook in hooks["response"]:
            result = m.call(m.member(result, "then"), result, [hook])
        return result

    def call(m: Machine, this: Value, args: Args) -> Value:
        return request(m, args.at(0)) if type(args.at(0)) is Obj else request(m, args.at(1), url=args.at(0))

    def verb(name: str, options_at: int) -> Native:
        return Native(lambda m, _, args: request(m, args.at(options_at), url=args.at(0), method=name))

    def interceptor(kind: str) -> Obj:
        return Obj(natives(use=lambda m, _, args: hooks[kind].extend(filter(is_function, args[:1]))))

    def create(m: Machine, this: Value, args: Args) -> Value:
        inherited = {name: value for name, value in entries(m, defaults) if name != "headers"}
        return axios(m, Obj(inherited | dict(entries(m, args.at(0)))))

    def spread(m: Machine, this: Value, args: Args) -> Value:
        return Native(lambda m, _, given: m.call(args.at(0), UNDEFINED, m.elements(given.at(0))))

    instance = Native(call, {"defaults": defaults, "interceptors": Obj({k: interceptor(k) for k in hooks})})
    instance.props |= {name: verb(name, 1) for name in ("get", "head", "delete", "options")}
    instance.props |= {name: verb(name, 2) for name in ("post", "put", "patch")}
    instance.props |= natives(
        request=call, create=create, spread=spread, all=lambda m, _, args: all_of(m, m.elements(args.at(0)))
    )
    instance.props["default"] = instance
    return instance


def network_globals(m: Machine) -> dict[str, Value]:
    return natives(
        fetch=_fetch,
        Headers=lambda m, _, args: Params(m, args.at(0)),
        Request=lambda m, _, args: Obj({"url": args.at(0), "*options": args.at(1)}),
    ) | {"XMLHttpRequest": Native(lambda *_: Xhr(), {"DONE": 4}), "axios": axios(m)}

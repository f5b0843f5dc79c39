"""The requests of jQuery."""

from __future__ import annotations

import re

from pageset.js.builtins import chance, entries, now
from pageset.js.machine import Machine
from pageset.js.network import (
    Xhr,
    call_back,
    header_map,
    is_left_out,
    nested_pairs,
    on_reply,
    option,
    or_else,
)
from pageset.js.promises import Promise
from pageset.js.urls import encode_component, query_text, with_query
from pageset.js.values import (
    UNDEFINED,
    Args,
    Arr,
    Native,
    Obj,
    Value,
    is_absent,
    is_function,
    is_text,
    natives,
)

_ACCEPT = {"json": "application/json, text/javascript, */*; q=0.01", "html": "text/html, */*; q=0.01"}
_UNNAMED_CALLBACK = re.compile(r"=\?(?=&|$)")


def param(m: Machine, data: Value) -> Value:
    if type(data) is Arr:
        return query_text(
            m, [(m.member(f, "name"), m.member(f, "value")) for f in data.items(m)], encode_component
        )
    if type(data) is not Obj:
        return m.text(data)
    pairs = [(k, "" if v is None else v) for k, v in nested_pairs(m, "", data) if not is_left_out(v)]
    return query_text(m, pairs, encode_component)


def ajax(m: Machine, options: Obj) -> Value:
    jquery, original, site = m.models["jQuery"].props, options, m.site
    options = Obj(jquery["ajaxSettings"].props | options.props)
    xhr, added = Xhr(), dict[str, Value]()
    xhr.props |= natives(setRequestHeader=lambda m, _, args: added.update(header_map(m, Arr([Arr(args)]))))
    for prefilter in jquery["*prefilters"].items(m):
        m.call(prefilter, UNDEFINED, [options, original, xhr])
    method = m.text(or_else(option(m, options, "method", "type"), "GET"))
    url, data = m.text(option(m, options, "url")), option(m, options, "data")
    kind = (m.key(or_else(option(m, options, "dataType"), "")) or "").lower()
    is_get = (m.key(method) or "").upper() == "GET"
    if is_get and not is_absent(data):
        url = with_query(m, url, param(m, data))
    unnamed = m.lift(lambda text: bool(_UNNAMED_CALLBACK.search(text)), url) is True
    jsonp, cached = kind == "jsonp" or (kind == "json" and unnamed), option(m, options, "cache")
    given_name = option(m, options, "jsonpCallback")
    if jsonp:
        name = given_name if is_text(given_name) else m.lift(lambda n: f"jQuery{int(n * 1e15)}", chance(m))
        parameter = or_else(option(m, options, "jsonp"), "callback")
        if unnamed:
            url = m.lift(lambda text, name: _UNNAMED_CALLBACK.sub(lambda _: "=" + name, text), url, name)
        elif parameter is not False:
            url = with_query(m, url, m.join("=", [parameter, name]))
    if is_get and (cached is False or (jsonp and cached is not True)):
        url = with_query(m, url, m.join("=", ["_", now(m)]))
    headers: dict[str, Value] = {"Accept": _ACCEPT[kind]} if kind in _ACCEPT and not jsonp else {}
    if m.lift(lambda page, text: page.is_same_origin(text), m.tape.page, url) is not False:
        headers["X-Requested-With"] = "XMLHttpRequest"
    headers |= header_map(m, option(m, options, "headers"))
    if is_function(before := option(m, options, "beforeSend")):
        m.call(before, options, [xhr, options])
    m.site = site
    key = xhr.key = m.send(method, url, headers | added)
    if kind in ("json", "jsonp") and not is_function(option(m, options, "dataFilter")):
        m.read_as_json.add(key)
    reply = m.reply(key, "text" if kind in ("html", "text") else "either")
    this = or_else(option(m, options, "context"), options)

    def finish() -> None:
        if is_text(given_name):
            call_back(m, key, given_name)
        for name, args in (("success", [reply, "success", xhr]), ("complete", [xhr, "success"])):
            if is_function(callback := option(m, options, name)):
                m.call(callback, this, args)

    if option(m, options, "async") is False:
        m.come_after(frozenset({key}))
        finish()
    else:
        on_reply(m, key, finish)
    promise = Promise.of(m, reply, frozenset({key}))
    promise.extra_args = ["success", xhr]
    return promise


def shorthand(method: str | None = None, kind: str | None = None) -> Native:
    def call(m: Machine, this: Value, args: Args) -> Value:
        if type(args.at(0)) is Obj:
            given = dict(entries(m, args[0]))
        elif method is None:
            given = dict(entries(m, args.at(1))) | {"url": args.at(0)}
        else:
            rest = Args([UNDEFINED, *args[1:]] if is_function(args.at(1)) else args[1:])
            given = {
                "url": args.at(0),
                "data": rest.at(0),
                "success": rest.at(1),
                "dataType": kind or rest.at(2),
            }
        return ajax(m, Obj(({"type": method} if method else {}) | given))

    return Native(call)

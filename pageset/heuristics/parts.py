"""A request taken apart into slots, each of which holds one value."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_string
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_plus

from pageset.heuristics.words import squeezed, word_set
from pageset.model.errors import BadReply
from pageset.model.jsontext import JsonPath, parse_payload
from pageset.model.traffic import Sent
from pageset.model.urls import origin_of

#: Where a value goes: "path", "query", "form", "json" or "header", and then its name or path there.
Slot = JsonPath

# The browser or a monitoring library adds these, and the crawler sends its own where one is called for.
_NOT_THE_APPS = re.compile(
    r"accept-encoding|cache-control|connection|content-length|cookie|dnt|host|if-.*|pragma|priority|proxy-.*"
    r"|referer|sec-.*|te|upgrade-insecure-requests|user-agent|baggage|newrelic|sentry-trace|trace(parent|state)"
    r"|x-(b3|datadog|newrelic)-.*|x-client-data|alt-used"
)
#: Sent only if a trial shows that the site insists.
BROWSERS_OWN = ("accept-language", "origin")
_USUAL_TYPES = re.compile(r"(application/(json|x-www-form-urlencoded)|multipart/form-data)\s*(;|$)")
_OPERATION = re.compile(r"(?:^|\})\s*(query|mutation|subscription)\b\s*(\w*)[^{]*\{\s*(?:\w+\s*:\s*)?(\w*)")
_ENCODER = json.JSONEncoder(sort_keys=True, default=str)
_SELECTORS = word_set("action act cmd command do fn func function functionid method op operation")


def _slots(value: Any, slot: Slot) -> Iterator[tuple[Slot, Any]]:
    """A list of plain values stays whole, since its length may vary."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _slots(item, (*slot, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _slots(item, (*slot, index))
    else:
        yield slot, value


def _named(place: str, pairs: list[tuple[str, Any]]) -> Iterator[tuple[Slot, Any]]:
    grouped: dict[str, list[Any]] = {}
    for name, text in pairs:
        grouped.setdefault(name, []).append(text)
    for name, texts in grouped.items():
        value = texts if len(texts) > 1 or name.endswith("[]") else texts[0]
        if isinstance(value, str) and value.startswith("{"):
            with suppress(BadReply):
                value = parse_payload(value)
        yield from _slots(value, (place, name))


def _body(sent: Sent) -> Iterator[tuple[Slot, Any]]:
    content_type = sent.headers.get("content-type", "")
    with suppress(BadReply):
        if sent.body.lstrip().startswith(("{", "[")):
            yield from _slots(parse_payload(sent.body), ("json",))
            return
    if content_type.startswith("multipart/") and sent.body.startswith("--"):
        fields = message_from_string(f"Content-Type: {content_type}\n\n{sent.body}").walk()
        named = ((part.get_param("name", header="content-disposition"), part) for part in fields)
        yield from _named("form", [(str(name), part.get_payload()) for name, part in named if name])
    elif "form" in content_type:
        yield from _named("form", parse_qsl(sent.body, keep_blank_values=True))
    elif sent.body:
        yield ("raw",), sent.body


def segments(url: str) -> list[str]:
    return [unquote(part) for part in re.split("[?#]", url[len(origin_of(url)) :])[0].split("/")[1:]]


def is_apps_header(name: str, text: str) -> bool:
    return text != "*/*" and not _NOT_THE_APPS.fullmatch(name) and text.isascii() and text.isprintable()


def own_headers(sent: Sent, page_url: str) -> dict[str, str]:
    """Those of a browser's request that go out. Engines differ in what they add, and a site is to get the same."""
    if sent.role != "call":
        return {name: text for name, text in sent.headers.items() if name == "content-type"}
    own = {
        name: text
        for name, text in sent.headers.items()
        if is_apps_header(name, text) and name not in BROWSERS_OWN
    }
    return own | ({"origin": origin_of(page_url)} if origin_of(sent.url) != origin_of(page_url) else {})


def parts_of(sent: Sent) -> dict[Slot, Any]:
    """All but the path, whose slots depend on what other calls look like."""
    if sent.parts is not None:
        return sent.parts
    pairs = (pair.partition("=") for pair in sent.url.partition("#")[0].partition("?")[2].split("&") if pair)
    query = [(unquote_plus(name), unquote_plus(text) if equals else None) for name, equals, text in pairs]
    found = dict([*_named("query", query), *_body(sent)])
    for name, text in sent.headers.items():
        is_usual = name == "content-type" and sent.body and _USUAL_TYPES.match(text)
        if not is_usual and is_apps_header(name, text):
            found["header", name] = text
    sent.parts = found
    return found


@lru_cache(maxsize=4096)
def label_of(slot: Slot) -> str:
    return next((step for step in reversed(slot) if isinstance(step, str)), "")


def request_of(sent: Sent) -> dict[Slot, Any]:
    return {slot: value for slot, value in parts_of(sent).items() if slot[0] != "header"}


def graphql_of(sent: Sent) -> list[tuple[str, str]]:
    """The type and name of each GraphQL operation. A persisted one has no type."""
    parts, found = parts_of(sent), []
    for slot, text in parts.items():
        name = parts.get((*slot[:-1], "operationName"))
        if slot[-1] in ("query", "raw") and isinstance(text, str) and "variables" not in slot:
            text = re.sub(r'"(?:[^"\\]|\\.)*"|#.*', "", text)
            defined = _OPERATION.findall(text)
            if bare := re.match(r"\s*\{\s*(?:\w+\s*:\s*)?(\w+)", text):
                defined.append(("query", "", bare[1]))
            chosen = [one for one in defined if one[1] == name] or defined
            found += [(kind, own or first_field) for kind, own, first_field in chosen]
        elif slot[-1] == "operationName" and text and not parts.get((*slot[:-1], "query")):
            found.append(("", str(text)))
    return found


def operation_of(sent: Sent) -> str:
    """What tells calls to one URL apart: a GraphQL operation, an RPC method or an action."""
    if operations := graphql_of(sent):
        return "_".join(name for _, name in operations)
    if action := sent.headers.get("next-action"):
        return f"action_{action[-6:]}"
    return "_".join(
        text
        for slot, text in request_of(sent).items()
        if len([step for step in slot if isinstance(step, str)]) == 2
        and squeezed(label_of(slot)) in _SELECTORS
        and isinstance(text, str)
        and re.fullmatch(r"[A-Za-z][\w./:-]{1,80}", text)
    )


def nested(slots: dict[Slot, Any], place: str) -> Any:
    """The slots of one place, put together again. None if there are none."""
    root: dict[Any, Any] = {}
    for slot, value in slots.items():
        if slot[0] == place:
            target = root
            for step in slot[:-1]:
                target = target.setdefault(step, {}) if isinstance(target.get(step, {}), dict) else {}
            target[slot[-1]] = value

    def with_lists(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if value and all(isinstance(step, int) for step in value):
            return [with_lists(item) for item in value.values()]
        return {key: with_lists(item) for key, item in value.items()}

    return with_lists(root.get(place))


def fingerprint(value: Any) -> str:
    return _ENCODER.encode(value)

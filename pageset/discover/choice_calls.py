"""The call that a page makes when an option is chosen, said so that it holds for other options and other pages."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit, urlunsplit

from selectolax.lexbor import LexborNode

from pageset.discover.menus import Choice, Menu
from pageset.heuristics.words import words
from pageset.model.traffic import Sent

#: A menu with one of its choices.
Chosen = tuple[Menu, Choice]
_PLACES = ("path", "query", "body")


class ChoiceCall(NamedTuple):
    """For `POST /refresh?id=7&group[1]=2`, `id` is a field of the page's form and `group[1]` is a menu."""

    method: str
    headers: dict[str, str]
    origin: str
    is_json: bool
    #: Each is its place, its name, and what it sends: ("text", the value), ("page", a name among the page's values),
    #: or ("choice", the choice's field, the menu's field). The last stands for every menu, whose field is the `{}`.
    parameters: list[Any]

    @property
    def is_general(self) -> bool:
        """Whether it holds for other pages. An id that was traced to nothing would ask for the sample's product."""
        texts = (json.dumps(how[1]) for _, _, how in self.parameters if how[0] == "text")
        return not any(re.search(r"\d\d|[2-9]", text) for text in texts)

    def sent(self, values: dict[str, str], chosen: Sequence[Chosen]) -> Sent:
        """Raises KeyError for a page that lacks a value."""
        pairs: dict[str, list[tuple[str, Any]]] = {place: [] for place in _PLACES}
        for place, name, (kind, *how) in self.parameters:
            if kind != "choice":
                pairs[place].append((name, values[how[0]] if kind == "page" else how[0]))
            elif not how[1] and len(chosen) > 1:
                raise KeyError(name)
            else:
                pairs[place] += (
                    (name.replace("{}", menu.fields[how[1]]) if how[1] else name, choice.fields[how[0]])
                    for menu, choice in chosen
                )
        path = "/".join(quote(value) for _, value in pairs["path"])
        body = json.dumps(dict(pairs["body"])) if self.is_json else urlencode(pairs["body"])
        url = self.origin + urlunsplit(("", "", path, urlencode(pairs["query"]), ""))
        return Sent("call", self.method, url, dict(self.headers), body)


def values_of(url: str, control: LexborNode | None) -> dict[str, str]:
    """What a call may take from a page: its URL, and the fields and `data-` attributes of the form with its menus."""
    parts = urlsplit(url)
    steps = unquote(parts.path).split("/")
    found = {"path": unquote(parts.path)} | {
        f"step {-i}": each for i, each in enumerate(reversed(steps), 1) if each
    }
    found |= {f"query {name}": value for name, value in parse_qsl(parts.query)}
    around: list[LexborNode] = []
    while control is not None and control.is_element_node and not (around and around[-1].tag == "form"):
        around.append(control)
        control = control.parent
    for element in around:
        found |= {
            key: value for key, value in element.attributes.items() if key.startswith("data-") and value
        }
    inputs = around[-1].css("input[name][value]:not([type=radio],[type=checkbox])") if around else []
    return {f"field {e.attributes['name']}": e.attributes["value"] or "" for e in inputs} | found


def _parameters(sent: Sent, values: dict[str, str]) -> Iterator[tuple[str, str, Any]]:
    parts = urlsplit(sent.url)
    path = unquote(parts.path)
    yield from (("path", "", step) for step in ([path] if path == values["path"] else path.split("/")))
    yield from (("query", name, value) for name, value in parse_qsl(parts.query, keep_blank_values=True))
    body = (
        json.loads(sent.body).items()
        if sent.body[:1] == "{"
        else parse_qsl(sent.body, keep_blank_values=True)
    )
    yield from (("body", name, value) for name, value in body)


def _of_choice(
    name: str, value: Any, chosen: Sequence[Chosen]
) -> Iterator[tuple[int, str, tuple[str, str, str]]]:
    """Each menu whose choice a parameter sends, with the parameter's name for any menu and the fields that it takes."""
    for index, (menu, choice) in enumerate(chosen):
        for key in sorted(
            (k for k, v in choice.fields.items() if v == str(value) != ""), key=lambda k: k != "value"
        ):
            for own, text in sorted(menu.fields.items(), key=lambda each: -len(each[1])):
                if text and (text == name or f"[{text}]" in name):
                    yield index, name.replace(text, "{}"), ("choice", key, own)


def call_of(sent: Sent, values: dict[str, str], chosen: Sequence[Chosen]) -> ChoiceCall | None:
    """None unless the request sends every choice."""
    try:
        sends = list(_parameters(sent, values))
    except ValueError:
        return None
    parameters: list[Any] = []
    menus: set[int] = set()
    for place, name, value in sends:
        # Of a page's values, the one with the parameter's name is meant; a 0 or a 1 could be any of them.
        sources = (key for key in values if values[key] == str(value))
        source = min(sources, key=lambda key: key.partition(" ")[2] != name, default="")
        is_traced = source and (
            name in (source.partition(" ")[2], "") or str(value) not in ("", "0", "1") or "id" in words(name)
        )
        if found := next(_of_choice(name, value, chosen), None):
            parameters += [(place, *found[1:])] * (not menus)
            menus.add(found[0])
        else:
            parameters.append((place, name, ("page", source) if is_traced else ("text", value)))
    if not menus and len(chosen) == 1:
        # A lone menu may be sent under any name, or in the path, but then no other value may be its choice's.
        fields = {text: key for key, text in reversed(chosen[0][1].fields.items()) if text}
        at = [index for index, (*_, value) in enumerate(sends) if str(value) in fields]
        for index in at if len(at) == 1 else ():
            parameters[index] = (*sends[index][:2], ("choice", fields[str(sends[index][2])], ""))
            menus.add(0)
    origin = urlunsplit((*urlsplit(sent.url)[:2], "", "", ""))
    call = ChoiceCall(sent.method, sent.headers, origin, sent.body[:1] == "{", parameters)
    return call if len(menus) == len(chosen) else None

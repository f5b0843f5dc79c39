"""Drafts a recipe from one page and the replies that detection got for it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

from pageset.model.job import PAGE
from pageset.model.requests import Link
from pageset.model.response import Response
from pageset.model.traffic import JsonPath, json_of
from pageset.model.urls import CALLBACK, canonical, host_of, origin_of, resolve, site_of
from pageset.recipes.references import RESERVED
from pageset.recipes.tracing import (
    Origin,
    best_origin,
    element_selector,
    expression,
    leaves,
    page_origins,
    reply_origins,
    url_shape,
)
from pageset.recipes.yaml_text import yaml_lines

_PAGE_COUNT = re.compile(r"(?:total|max|last|num|nb)_?pages?|pages|page_?count", re.IGNORECASE)
_ROW_COUNT = re.compile(r"total(?:_?(?:count|items|results))?", re.IGNORECASE)
_HEADING = "# Drafted from one page. Try it on another: pageset probe URL --recipe FILE"


@dataclass(slots=True)
class _Interface:
    name: str
    #: Its first reply, then its further pages.
    replies: list[Response]
    rows: JsonPath | None = None
    #: How many calls like it the same parent named.
    siblings: int = 1
    entry: dict[str, Any] = field(default_factory=dict)


def literal(text: str) -> str:
    return text.replace("${", "$${")


def _longest_list(value: Any, path: JsonPath = ()) -> tuple[int, JsonPath]:
    if isinstance(value, list):
        return len(value) + any(isinstance(row, dict) for row in value) * 1000, path
    children = value.items() if isinstance(value, dict) else ()
    found = [
        _longest_list(item, (*path, key)) for key, item in children if key.isidentifier() and key.isascii()
    ]
    return max(found, key=lambda entry: entry[0], default=(-1, path))


def _paging(first: Response, second: Response, pages: int) -> dict[str, Any]:
    """How `second` follows from `first`."""
    target, found = canonical(second.job.url, call=True), list(leaves(json_of(first)))

    def leads_there(text: str | None) -> bool:
        return bool(text) and canonical(resolve(first.url, text or "") or "", call=True) == target

    for path, text in found:
        if set(text) & set("/?") and leads_there(text):
            return {"next": {"json": expression(path)}}
    if any(map(leads_there, re.findall(r"<([^>]*)>", first._header("link")))):
        return {"next": {"header": "link"}}
    for node in first.tree.css("*") if json_of(first) is None else ():
        for attribute, link in node.attributes.items():
            if leads_there(link) and (css := element_selector(first, node, attribute)):
                return {"next": {"css": f"{css}::attr({attribute})"}}
    before, after = (
        dict(parse_qsl(urlsplit(canonical(r.job.url, call=True)).query)) for r in (first, second)
    )
    generated = getattr(second.job.call, "generated", ())
    for name, value in after.items():
        if value == before.get(name) or value in generated:
            continue
        cursors = [path for path, text in found if text == value]
        named = [
            path for path in cursors if re.search("next|cursor|after|token", expression(path), re.IGNORECASE)
        ]
        if named or (cursors and not (value.isdecimal() and len(value) < 4)):
            return {"param": name, "cursor": {"json": expression((named or cursors)[0])}}
        if value.isdecimal():
            start = int(before[name]) if before.get(name, "").isdecimal() else int(value == "2")
            paging: dict[str, Any] = {"param": name, "start": start}
            if (step := int(value) - start) > 1:
                paging["step"] = step
            for key, shape in (("pages", _PAGE_COUNT), ("total", _ROW_COUNT)):
                for path, text in found:
                    # Counted from 0, a "last page" may be a count or an index: the replies tell which.
                    if shape.fullmatch(str(path[-1])) and (
                        key == "total" or start == 1 or text == str(pages)
                    ):
                        return paging | {key: {"json": expression(path)}}
            return paging
    return {}


def page_fields(page: Response) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "title": {"css": "h1" if page.tree.css_first("h1") else "title", "type": "text"}
    }
    if page.tree.css_first(json_ld := 'script[type="application/ld+json"]'):
        fields["json_ld"] = {"css": f"{json_ld}::text", "all": True, "then": {"json": "@"}}
    return fields


class _Draft:
    def __init__(self, page: Response, replies: Sequence[Response]) -> None:
        self.page = page
        self.origins = page_origins(page, [reply.job.url for reply in replies])
        self.fields = page_fields(page)
        self.interfaces: list[_Interface] = []
        self._owners: dict[int, _Interface] = {}
        for reply in sorted(replies, key=lambda reply: len(list(_ancestors(reply)))):
            self._place(reply)
        for interface in self.interfaces:
            self._describe(interface)

    def _place(self, reply: Response) -> None:
        parent = self._owners.get(id(reply.parent))
        if parent and parent.replies[0].job.interface == reply.job.interface:
            parent.replies.append(reply)
            self._owners[id(reply)] = parent
            return
        for known in self.interfaces if parent else ():
            first = known.replies[0]
            if first.job.interface == reply.job.interface and self._owners.get(id(first.parent)) is parent:
                known.siblings += 1
                self._owners[id(reply)] = _Interface(known.name, [reply])
                return
        name = unused(reply.job.interface, [*RESERVED, *(known.name for known in self.interfaces)])
        self.interfaces.append(_Interface(name, [reply]))
        self._owners[id(reply)] = self.interfaces[-1]

    def _describe(self, interface: _Interface) -> None:
        first, entry = interface.replies[0], interface.entry
        paging = _paging(first, interface.replies[1], len(interface.replies)) if interface.replies[1:] else {}
        entry["url"] = self._url(interface, paging.get("param"))
        self._rename_if_varying(interface)
        if first.job.call and first.job.call.headers:
            entry["headers"] = {name: literal(text) for name, text in first.job.call.headers.items()}
        fans_out = any(
            other.siblings > 1 and other.replies[0].parent in interface.replies for other in self.interfaces
        )
        size, rows = _longest_list(json_of(first))
        if size >= 0 and (paging or fans_out):
            interface.rows, entry["rows"] = rows, {"json": expression(rows)}
        elif json_of(first) is None and "html" in first._header("content-type"):
            entry["fields"] = {"text": {"css": "body", "type": "text"}}
        if paging:
            ends = "rows" in entry or paging.keys() & {"next", "cursor", "pages"}
            entry["paging"] = paging if ends else paging | {"limit": len(interface.replies)}
        if links := self.links(first, interface):
            entry["links"] = links

    def _rename_if_varying(self, interface: _Interface) -> None:
        """A name taken from this page's own slug would be wrong on every other."""
        fixed = re.sub(r"\$\{[^}]*\}[^/]*", "", interface.entry["url"].partition("?")[0])
        before, after = (re.sub(r"\W", "_", url.lower()) for url in (interface.replies[0].job.url, fixed))
        words = re.findall(r"/([A-Za-z][\w-]+)(?=/|$)", fixed)
        if words and interface.name in before and interface.name not in after:
            interface.name = unused(words[-1], [*RESERVED, *(known.name for known in self.interfaces)])

    def _reference(self, origin: Origin, owner: _Interface | None, label: str) -> str | None:
        """The `${…}` for an origin, with the field that it needs added."""
        if owner is None:
            selector = origin.selector or {"json": expression(origin.path)}
            name = next((name for name, known in self.fields.items() if known == selector), None)
            self.fields[name := name or unused(label, self.fields)] = selector
            return f"${{page.{name}}}"
        if owner.rows is None:
            return "${" + ".".join(map(str, (owner.name, *origin.path))) + "}"
        if origin.path[: len(owner.rows)] != owner.rows:
            return None
        return "${" + ".".join(map(str, ("row", *origin.path[len(owner.rows) + 1 :]))) + "}"

    def _url(self, interface: _Interface, paging_param: str | None) -> str:
        reply = interface.replies[0]
        sources: list[tuple[_Interface | None, list[Origin]]] = [
            (owner, reply_origins(above))
            for above in _ancestors(reply)
            if (owner := self._owners.get(id(above)))
        ]
        sources.append((None, self.origins))

        def named(origin: Origin, owner: _Interface | None, label: str) -> str | None:
            reference = self._reference(origin, owner, label)
            if reference and owner and owner.rows is not None:
                interface.entry["each"] = owner.name
            return reference

        def trace(value: str, label: str) -> str | None:
            for owner, origins in sources:
                origin = best_origin(value, label, origins)
                if origin and (reference := named(origin, owner, origin.name)):
                    return reference
            return None

        for owner, origins in sources:
            for origin in origins:
                whole = "/" in origin.value and self.page._resolve(origin.value) == reply.job.url
                if whole and (reference := named(origin, owner, f"{interface.name}_url")):
                    return reference

        parts = urlsplit(reply.job.url)
        segments = parts.path.split("/")
        path = "/".join(
            _traced(part, segments[place - 1], trace, unquote) for place, part in enumerate(segments)
        )
        pairs = []
        for pair in filter(None, parts.query.split("&")):
            name, equals, value = pair.partition("=")
            if CALLBACK.fullmatch(name):
                pairs.append(f"{name}=callback")
            elif name == paging_param:
                pairs.append(literal(pair))
            elif name != "_" and not any(made in pair for made in getattr(reply.job.call, "generated", ())):
                pairs.append(literal(name) + equals + _traced(value, name, trace, unquote_plus))
        return self._relative(origin_of(reply.job.url) + path) + ("?" if pairs else "") + "&".join(pairs)

    def _relative(self, url: str) -> str:
        home = origin_of(self.page.url)
        return (
            url.removeprefix(home) if url.startswith(home + "/") and not url.startswith(home + "//") else url
        )

    def links(self, response: Response, owner: _Interface | None) -> Any:
        """A rule that gives the links which detection found to pages like this one."""
        found = response._detect(response) if response._detect else ()
        urls = {link.url for link in found if isinstance(link, Link) and getattr(link, "similar", True)}
        urls.discard(self.page.url)
        if not urls:
            return None
        if owner is None or json_of(response) is None:
            folder = re.match(r"[\w/-]*/", url_shape(self.page.url))
            anchors = f'a[href*="{folder[0]}"]' if folder and folder[0] != "/" else "a"
            return {"css": f"{anchors}::attr(href)", "all": True}
        by_part = {
            part: url for url in sorted(urls) for part in re.findall(r"[^\W_]+", url[len(origin_of(url)) :])
        }
        votes: Counter[str] = Counter()
        for origin in reply_origins(response):
            # Without its indexes, a path picks from every row.
            keys = tuple(step for step in origin.path[len(owner.rows or ()) :] if isinstance(step, str))
            path = keys if owner.rows is None else (*origin.path[: len(owner.rows) + 1], *keys)
            if not (reference := self._reference(Origin(origin.value, origin.name, path=path), owner, "")):
                continue
            if "/" in origin.value and self.page._resolve(origin.value) in urls:
                votes[reference] += 2
            elif url := by_part.get(origin.value):
                head, _, tail = literal(self._relative(url)).rpartition(origin.value)
                votes[head + reference + tail] += 1
        best = [rule for rule, count in votes.most_common() if count >= max(votes.values()) / 2 + 0.5]
        return best[0] if len(best) == 1 else best


def _ancestors(reply: Response) -> Iterator[Response]:
    while reply.parent is not None:
        yield (reply := reply.parent)


def _traced(
    text: str, label: str, trace: Callable[[str, str], str | None], decode: Callable[[str], str]
) -> str:
    """A segment or query value, with `${…}` for all of it or for its parts, as in `J_7` or `7.json`."""
    if whole := trace(decode(text), label):
        return whole
    pieces = re.split(r"([_,.:]|%2C|%3A)" if re.search(r"[_,.:%]", text) else r"(-)", text)
    if len(pieces) == 1 or re.fullmatch(r"v?\d+(?:\.\d+)+", text):
        return literal(text)
    return "".join(trace(decode(piece), label) or literal(piece) for piece in pieces)


def unused(wanted: str, taken: Any) -> str:
    base = re.sub(r"\W+", "_", wanted).strip("_") or "value"
    names = (base if number == 1 else f"{base}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def draft_recipe(page: Response, replies: Sequence[Response]) -> str:
    """A recipe that gets, on the site's other pages too, what detection got on this one."""
    draft = _Draft(page, [reply for reply in replies if reply.job.interface != PAGE and reply.status < 300])
    kind: dict[str, Any] = {
        "match": re.sub(r"\(([^()]*)\)", r"\1", url_shape(page.url)),
        "fields": draft.fields,
    }
    if links := draft.links(page, None):
        kind["links"] = links
    if draft.interfaces:
        kind["interfaces"] = {interface.name: interface.entry for interface in draft.interfaces}
    seed = page.url.replace("{", "%7B").replace("}", "%7D")
    recipe: dict[str, Any] = {"name": urlsplit(page.url).hostname, "seeds": [seed], "depth": 1}
    urls = [interface.replies[0].job.url for interface in draft.interfaces]
    if hosts := sorted({host_of(url) for url in urls if site_of(url) != site_of(page.url)}):
        recipe["hosts"] = hosts
    return "\n".join([_HEADING, *yaml_lines(recipe | {"pages": {PAGE: kind}}), ""])

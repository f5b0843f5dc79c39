"""Writes a study as a page kind of a recipe."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from pageset.heuristics.json_walk import expression
from pageset.heuristics.parts import Slot, fingerprint, label_of, nested, segments
from pageset.heuristics.words import words
from pageset.learn.model import Encoded, Env, Interface, Ref, Source, Text, Unknown, unused
from pageset.learn.origins import element_selector, is_nuxts
from pageset.learn.paging import with_an_end
from pageset.learn.study import Study
from pageset.model.jsontext import JsonPath
from pageset.model.received import Received
from pageset.model.urls import origin_of
from pageset.recipes.reading import WHOLE_DOCUMENT
from pageset.recipes.yaml_text import Entry

_PLACES = {"query": "the parameter", "form": "the form field", "json": "the body's", "header": "the header"}
_SHORT_QUERY = 100


def described(slot: Slot) -> str:
    if slot[:2] == ("header", "cookie"):
        return f'the cookie "{slot[2]}"'
    name = ".".join(map(str, slot[1:]))
    return "a part of the path" if slot[0] == "path" else f'{_PLACES.get(str(slot[0]), "the body")} "{name}"'


def literal(text: str) -> str:
    return text.replace("${", "$${")


def _tells_apart(pages: Sequence[Received], tag: str) -> bool:
    """Whether each page has such an element, and its text is not just the site's name."""
    texts = {page.url: node.text().strip() if (node := page.tree.css_first(tag)) else "" for page in pages}
    return all(texts.values()) and len(set(texts.values())) >= min(2, len(texts))


def page_fields(pages: Sequence[Received], titles: Sequence[str] = ("h1", "title")) -> dict[str, Any]:
    """The pages' own data: their title, and the inline state that differs between them."""
    page, states = pages[0], [page.js() for page in pages]
    title = next((tag for tag in titles if _tells_apart(pages, tag)), None)
    fields: dict[str, Any] = {"title": {"css": title, "type": "text"}} if title else {}
    if page.tree.css_first(json_ld := 'script[type="application/ld+json"]'):
        fields["json_ld"] = {"css": f"{json_ld}::text", "all": True, "then": {"json": "@"}}
    for name, value in states[0].items():
        if isinstance(value, dict | list) and len({fingerprint(state.get(name)) for state in states}) > 1:
            fields[unused(_snake(name), fields)] = {"js": name, "required": False}
    for node in page.tree.css('script[type="application/json"][id]'):
        if css := element_selector(page, node, "type"):
            picking = {"json": "devalue(@)" if is_nuxts(node) else "@"}
            fields[unused(_snake(node.attributes["id"] or ""), fields)] = {
                "css": f"{css}::text",
                "then": picking,
            }
    return fields


def _snake(name: str) -> str:
    return "_".join(word for word in words(name) if word.isascii()) or "value"


def _in_path(text: str) -> str:
    return text if text == "{page}" else quote(text, safe="/:@!$&'()*+,;=~", errors="replace")


def _in_query(text: str) -> str:
    return quote(text, safe="/:@!'()*,;~[]", errors="replace")


class KindWriter:
    def __init__(self, study: Study, *, is_lean: bool = False) -> None:
        """`is_lean` is for a plan, which only makes calls and names links."""
        self._is_lean = is_lean
        self._study = study
        self._home = origin_of(study.loads[0].url)
        self.reasons = self._reasons()
        self.active = [one for one in study.interfaces if one not in self.reasons]
        self.fields: dict[Interface | None, dict[str, Any]] = {}
        untraced = (one for one in self.reasons if not one.left_out)
        #: Why only the browser gets all the data of its pages.
        self.render = next((f"{one.name} holds a value that cannot be traced" for one in untraced), "")
        self._fetches = study.fetch or bool(self.render)
        pages = [load.page for load in study.loads if not load.routed]
        self.fields[None] = (
            page_fields(pages) if pages and study.fetch and not (study.is_shell or is_lean) else {}
        )
        self._rows = {one: one.rows for one in study.interfaces}
        refs = [ref for one in (*study.interfaces, *study.setup.steps) for ref in one.refs()]
        refs += [
            ref
            for one in study.interfaces
            for text in one.links
            if isinstance(text, Text)
            for ref in text.refs()
        ]
        for source in (ref.source for ref in refs):
            if source.owner and source.selector and not source.in_row:
                self.fields.setdefault(source.owner, self._whole_reply(source.owner))
        for one in study.interfaces:
            if one.first.data is None and WHOLE_DOCUMENT.match(one.first.reply.text):
                self.fields.setdefault(one, self._whole_reply(one))
            own = [ref for text in one.links if isinstance(text, Text) for ref in text.refs()]
            users = [other for other in study.interfaces if any(r.source.owner is one for r in other.refs())]
            fits = all(self._under_rows(ref.source.path, one) for ref in own) and all(
                user.each
                and self._under_rows(user.each.path, one)
                and all(
                    r.source.in_row or r.source == user.each for r in user.refs() if r.source.owner is one
                )
                for user in users
            )
            if one in self.fields or not fits:
                self._rows[one] = None

    @staticmethod
    def _under_rows(path: JsonPath, owner: Interface) -> bool:
        return owner.rows is not None and path[: len(owner.rows)] == owner.rows

    @staticmethod
    def _whole_reply(owner: Interface) -> dict[str, Any]:
        """Fields replace a reply, so one of them keeps all of it."""
        if owner.is_step:
            return {}
        return {"text": {"regex": "(?s).+"}} if owner.first.data is None else {"reply": {"json": "@"}}

    def _reasons(self) -> dict[Interface, str]:
        """Why each interface that is commented out is so."""
        reasons: dict[Interface, str] = {}
        for one in self._study.interfaces:
            lacking = [ref.source.owner for ref in one.refs() if ref.source.owner in reasons]
            if one.left_out:
                reasons[one] = one.left_out
            elif untraced := sorted(one.untraced - one.omitted, key=str):
                reasons[one] = (
                    f"{' and '.join(map(described, untraced))} could not be traced to the page or to a reply. "
                    "The browser makes the call; if a script computes the value, a handler could too"
                )
            elif lacking and lacking[0]:
                reasons[one] = f"it needs {lacking[0].name}"
        return reasons

    def _field(self, owner: Interface | None, name: str, selector: Any) -> str:
        fields = self.fields[owner]
        known = next((key for key, other in fields.items() if other == selector), None)
        fields[known := known or unused(_snake(name), fields)] = selector
        return known

    def _name(self, source: Source, user: Interface | None) -> list[Any]:
        """The steps of a `${…}`. With no `user`, it stands in the owner's own links or names a list."""
        owner = source.owner
        if source.in_row:
            return ["row", *source.path]
        if owner is None:
            return ["page", self._field(None, source.name, json.loads(source.selector))]
        if owner.is_step:
            return ["setup", owner.name, self._field(owner, source.name, json.loads(source.selector))]
        if (rows := self._rows[owner]) is not None:
            return [owner.name, *source.path[len(rows) :]]
        is_own_row = user is None or (user.each is not None and user.each.owner is owner)
        head = [owner.name, 0] if owner.is_many and not is_own_row else [owner.name]
        if source.selector:
            return [*head, self._field(owner, source.name, json.loads(source.selector))]
        return [*head, *(["reply"] if owner in self.fields else []), *source.path]

    def _text(self, value: Any, user: Interface | None, escape: Callable[[str], str] = literal) -> Any:
        if isinstance(value, list):
            return [self._text(item, user, escape) for item in value]
        if not isinstance(value, Text):
            return escape(value) if isinstance(value, str) else value
        pieces = []
        for part in value:
            if isinstance(part, Ref):
                name = "|".join([".".join(map(str, self._name(part.source, user))), *part.filters])
            elif isinstance(part, Encoded):
                name = f"page.{self._field(None, 'key', self._text(part.text, user))}|base64"
            elif isinstance(part, Env | Unknown):
                name = f"env.{part.name}" if isinstance(part, Env) else f"vars.{_snake(part.name)}"
            pieces.append(escape(part) if isinstance(part, str) else f"${{{name}}}")
        return "".join(pieces)

    def _path(self, one: Interface) -> str:
        has_slashes = any(len(segments(sample.seen.url)) > len(one.shape) for sample in one.samples)
        steps = []
        for place, segment in enumerate(one.shape):
            value = one.values.get(("path", place), segment)
            if isinstance(value, Text):
                spans = has_slashes and any(
                    sample.slots["path", place].count("/")
                    > sum(p.count("/") for p in value if isinstance(p, str))
                    for sample in one.samples
                )
                value = Text(
                    Ref(part.source, (*part.filters, "path"))
                    if isinstance(part, Ref) and (spans or "[^?#]" in part.source.selector)
                    else part
                    for part in value
                )
            steps.append(self._text(value, one, _in_path))
        origin = origin_of(one.first.url)
        is_relative = origin == self._home and not one.is_step and steps[:1] != [""]
        return ("" if is_relative else origin) + "/" + "/".join(steps)

    def _request(self, one: Interface) -> dict[str, Any]:
        sent = {slot: value for slot, value in one.values.items() if slot not in one.omitted}
        pairs = []
        for slot, value in list(sent.items()):
            is_short = isinstance(value, Text) or (isinstance(value, str) and len(value) < _SHORT_QUERY)
            repeats = any(isinstance(sample.slots.get(slot), list) for sample in one.samples)
            is_optional = isinstance(value, Text) and any("optional" in ref.filters for ref in value.refs())
            if (
                slot[0] == "query"
                and len(slot) == 2
                and (value is None or is_short)
                and not (repeats or is_optional)
            ):
                text = "" if sent.pop(slot) is None else f"={self._text(value, one, _in_query)}"
                pairs.append(_in_query(str(slot[1])) + text)
        url = self._text(one.url, one) if one.url else self._path(one) + "?" * bool(pairs) + "&".join(pairs)
        filled = {slot: self._text(value, one) for slot, value in sent.items() if slot[0] != "path"}
        entry = {"url": url, "params": nested(filled, "query"), "method": None}
        headers = nested(filled, "header") or {}
        if "cookie" in headers:
            headers["cookie"] = "; ".join(map("=".join, headers["cookie"].items()))
        entry["headers"] = {name.title(): text for name, text in headers.items()} or None
        bodies = {
            "json": nested(filled, "json"),
            "form": nested(filled, "form"),
            "body": filled.get(("raw",)),
        }
        entry |= bodies
        if one.first.method != ("GET" if set(map(type, bodies.values())) == {type(None)} else "POST"):
            entry["method"] = one.first.method
        return {key: value for key, value in entry.items() if value is not None}

    def notes(self, one: Interface) -> Iterator[str]:
        if one in self.reasons:
            yield f"Left out, because {self.reasons[one]}."
            return
        for slot in sorted(one.untraced & one.omitted, key=str):
            yield f"The browser also sent {described(slot)}, which could not be traced and is not sent."
        for slot in sorted(one.noise - one.omitted, key=str):
            if label_of(slot) != "id":
                yield f"The browser makes {described(slot)} anew for each call; here it is fixed."
        for slot in sorted(one.frozen - one.omitted, key=str):
            yield f"Fixed here, since it never varied and could not be traced: {described(slot)}."
        if "limit" in one.paging and any(sample.load.is_cut for sample in one.samples):
            yield "The list showed no end, so it has a limit. Raise or remove that if it has one."
        if one.is_constant:
            yield "The same on every page; kept " + ("for its links." if one.links else "for what it holds.")
        if not all(seen.has_body for seen in one.replies()):
            yield "The recording lacks a reply of this call, so paging or links may be missing."

    def links(self, rules: list[Any]) -> Any:
        written = [self._text(rule, None) for rule in rules]
        written = written if self._is_lean else [{"url": rule, "safe": True} for rule in written]
        return written if len(written) > 1 else next(iter(written), None)

    def entry(self, one: Interface) -> Entry:
        entry: dict[str, Any] = {}
        if one.each:
            entry["each"] = ".".join(map(str, self._name(one.each, None)))
            owner = one.each.owner
            if (
                owner
                and not one.each.path
                and isinstance(owner.first.data, list)
                and self._rows[owner] is None
            ):
                entry["each"] += ".*"
        if one.when:
            entry["when"] = self._text(Text([one.when]), one)
        entry |= self._request(one)
        if (rows := self._rows.get(one)) is not None:
            entry["rows"] = {"json": expression(rows)}
        if one in self.fields:
            entry["fields"] = self.fields[one]
        if one.paging:
            entry["paging"] = one.paging if "rows" in entry else with_an_end(one)
        if one.success:
            entry["fail_if"] = {"json": one.success, "equals": False}
        if one.links:
            entry["links"] = self.links(one.links)
        if one.is_constant and one.links:
            entry["shared"] = True
        if not one.required and one not in self.reasons:
            entry["required"] = False
        return Entry(entry, self.notes(one), disabled=one in self.reasons)

    def kind(self) -> dict[str, Any]:
        study = self._study
        interfaces = {one.name: self.entry(one) for one in study.interfaces}
        kind: dict[str, Any] = {"match": study.match, "fetch": None if self._fetches else False}
        kind["render"] = bool(self.render) or None
        links = self.links(study.page_links)
        kind |= {"fields": self.fields[None] or None, "links": links}
        kind["interfaces"] = dict(sorted(interfaces.items(), key=lambda pair: pair[1].disabled)) or None
        return {key: value for key, value in kind.items() if value is not None}

"""Where a page and its replies hold values, and the rule that makes a slot's value of them."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any

from pageset.heuristics.json_walk import expression, keys_of, last_key
from pageset.heuristics.parts import label_of, parts_of
from pageset.heuristics.tokens import is_credential
from pageset.heuristics.volatile import is_signature
from pageset.heuristics.words import words
from pageset.learn.model import Encoded, Interface, Ref, Source, Text
from pageset.learn.origins import alike, page_origins
from pageset.model.jsontext import JsonPath, as_text, dig, flatten
from pageset.model.received import Received
from pageset.model.traffic import Load, Seen
from pageset.recipes.templates import filtered

Values = dict[Source, Any]

_NAMEABLE = re.compile(r"[\w$@-]+")
_PLAIN_HEADERS = re.compile(r"content-|access-control|date|server|vary|cache-control|set-cookie|connection")
_RECODINGS = ((), ("unquote",), ("lower",), ("upper",))
# What a script makes of ids when it collects them in a set, or as an object's keys.
_REORDERINGS = ((), ("unique",), ("unique", "sort"))
_NAMED = re.compile(r"""\w\\?["']?\s?[:=]\s?\\?["']?$""")
_MAX_TRIES = 5
_MAX_PIECES = 4


def selector_source(owner: Interface | None, name: str, selector: Any, *, in_url: bool = False) -> Source:
    return Source(owner, name, json.dumps(selector), in_url=in_url)


def is_nameable(path: JsonPath) -> bool:
    return all(isinstance(step, int) or _NAMEABLE.fullmatch(step) for step in path)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float) and value != ""


def json_values(owner: Interface | None, data: Any, *, in_row: bool = False) -> Values:
    """Each plain value, and each column of a list."""
    found: Values = {}
    columns: dict[JsonPath, None] = {}
    for path, value in flatten(data):
        if _is_plain(value) and is_nameable(path):
            found[Source(owner, last_key(path), path=path, in_row=in_row)] = value
            if keys_of(path) != path:
                columns[keys_of(path)] = None
    for path in columns:
        column = dig(data, [str(step) for step in path])
        if isinstance(column, list) and all(map(_is_plain, column)):
            found[Source(owner, last_key(path), path=path, in_row=in_row)] = column
    return found


def wanted_text(calls: Sequence[Seen]) -> list[str]:
    return [text for seen in calls for text in (seen.url, *map(as_text, parts_of(seen).values()))]


def markup_values(owner: Interface | None, markup: Received, wanted: list[str]) -> Values:
    found: Values = {}
    for origin in page_origins(markup, wanted):
        found.setdefault(selector_source(owner, origin.name, origin.selector), origin.value)
    for path, value in flatten(markup.js()):
        if isinstance(value, bool | float) and all(re.fullmatch(r"\w+", str(step)) for step in path):
            found[selector_source(owner, last_key(path), {"js": expression(path)})] = value
    return found


def page_lists(page: Received) -> Values:
    """Lists that a page may make a call for, or for each item of: like attributes, and arrays in scripts."""
    found: Values = {}
    for node in page.tree.css("*"):
        for attribute, text in node.attributes.items():
            if text and re.fullmatch(r"data-[a-z-]+|hx-get", attribute):
                selector = {"css": f"[{attribute}]::attr({attribute})", "all": True}
                name = attribute.removeprefix("data-") + "s"
                found.setdefault(selector_source(None, name, selector), []).append(text)
                own = (node.attributes.get("class") or "").split()[:1] if text.isdecimal() else []
                if own and re.fullmatch(r"[A-Za-z][A-Za-z_-]*", own[0]):
                    selector["css"] = f".{own[0]}::attr({attribute})"
                    found.setdefault(selector_source(None, name, selector), []).append(text)
    state = page.js()
    for path in {tuple(takewhile(lambda step: isinstance(step, str), path)) for path, _ in flatten(state)}:
        items = dig(state, [str(step) for step in path])
        if items and isinstance(items, list) and all(str(step).isidentifier() for step in path):
            found[selector_source(None, last_key(path), {"js": expression(path)})] = items
    return found


def _random_form(texts: Sequence[str]) -> str | None:
    """The form of the `random` selector that gives values like these."""
    if len(set(texts)) < len(texts) or len(texts) < 2 or len(set(map(len, texts))) > 1 or len(texts[0]) < 8:
        return None
    columns = ["".join(column) for column in zip(*texts, strict=True)]
    varying = "".join(column for column in columns if len(set(column)) > 1)
    mark = "#" if varying.isdecimal() else "x" if re.fullmatch("[0-9a-f]+", varying) else "*"
    return (
        "".join(column[0] if len(set(column)) == 1 else mark for column in columns)
        if varying.isalnum()
        else None
    )


def random_values(loads: Sequence[Load]) -> dict[Load, Values]:
    """Ids that a script may have made up for its visit, and that it sends in a cookie or a header."""
    sent: dict[str, dict[Load, set[str]]] = {}
    for load, seen in [(one, seen) for one in loads for seen in one.calls]:
        headers = {str(slot[1]): text for slot, text in parts_of(seen).items() if slot[0] == "header"}
        for name, text in (*headers.items(), *((name, seen.cookies_sent[name]) for name in seen.written)):
            if not (is_signature((name,)) or is_credential(name, text)):
                sent.setdefault(name, {}).setdefault(load, set()).add(text)
    found: dict[Load, Values] = {load: {} for load in loads}
    for name, by_load in sent.items():
        texts = [text for some in by_load.values() for text in some]
        if len(texts) == len(by_load) and (form := _random_form(texts)):
            for load, text in zip(by_load, texts, strict=True):
                found[load][selector_source(None, name, {"random": form})] = text
    return found


def header_values(owner: Interface | None, reply: Received) -> Values:
    pairs = ((name, text) for name, text in reply.header_pairs if text and not _PLAIN_HEADERS.match(name))
    return {selector_source(owner, name.removeprefix("x-"), {"header": name}): text for name, text in pairs}


@lru_cache(maxsize=512)
def reply_values(owner: Interface, seen: Seen, load: Load) -> Values:
    if seen.data is None:
        return markup_values(owner, seen.reply, wanted_text(load.calls)) | header_values(owner, seen.reply)
    return json_values(owner, seen.data) | header_values(owner, seen.reply)


def _waits(owner: Interface | None) -> int:
    """How many replies must come, one after another, before its values are there."""
    return 1 + max(map(_waits, {ref.source.owner for ref in owner.refs()}), default=0) if owner else 0


def _rank(source: Source, label: str, is_short: bool, noun: str) -> tuple[Any, ...]:
    """The least is the best. The URL is the surest source, but a short id in it may match by chance."""
    is_named = alike(source.name, label) and len(source.name) > 2
    is_echo = source.owner is not None and source.name in map(label_of, source.owner.values)
    beats_url = is_named and is_short and not (is_echo or alike(noun, label))
    place = 0 if source.in_row else 1 if source.in_url else 2 if source.owner is None else 3
    indexes = len(source.path) - len(keys_of(source.path))
    # Of the replies that hold a value, the first gave it; later ones mostly repeat what they were sent.
    is_own_name = is_named and not (is_echo and place == 3)
    return (
        source.selector.startswith('{"random"'),
        not beats_url,
        place,
        not is_own_name,
        indexes,
        _waits(source.owner),
        not is_named,
        len(source.path),
    )


def _typed(ref: Ref, have: Any, want: Any) -> Ref:
    """With the filter that gives a value the JSON type that was sent."""
    have, want = (value[0] if isinstance(value, list) and value else value for value in (have, want))
    if isinstance(want, int | float) and not isinstance(want, bool) and isinstance(have, str):
        return Ref(ref.source, (*ref.filters, "number"))
    if isinstance(want, str) and not isinstance(have, str) and not ref.filters:
        return Ref(ref.source, ("string",))
    return ref


class Tracer:
    """Finds one rule that gives a slot's value in every sample, from the values known in each."""

    def __init__(self, known: Sequence[Values], label: str, noun: str) -> None:
        self._known, self._label, self._noun = known, label, noun

    def _candidates(self, texts: Sequence[str]) -> list[tuple[Ref, list[str]]]:
        """References whose value stands in each text: the longest first, then the likeliest."""
        found = []
        loose = texts[0].lower()
        for source, first in self._known[0].items():
            text = as_text(first)
            if text.lower() not in loose and "%" not in text:
                continue
            for filters in _RECODINGS:
                values = (filtered(known.get(source), filters) for known in self._known)
                held = ["" if value is None else as_text(value) for value in values]
                if all(part and part in whole for part, whole in zip(held, texts, strict=True)):
                    found.append((Ref(source, filters), held))
                    break
        is_short = max(map(len, texts)) < 3
        found.sort(
            key=lambda pair: (
                -sum(map(len, pair[1])),
                pair[0].filters,
                isinstance(self._known[0][pair[0].source], list),
                _rank(pair[0].source, self._label, is_short, self._noun),
            )
        )
        return found

    def whole(self, values: Sequence[Any]) -> list[Ref]:
        texts = [as_text(value) for value in values]
        return [ref for ref, held in self._candidates(texts) if held == texts]

    def reordered(self, values: Sequence[list[Any]]) -> Ref | None:
        """A list that gives these, if need be without its repeats or in order."""
        texts = [list(map(as_text, value)) for value in values]
        lists = (s for s in self._known[0] if all(isinstance(known.get(s), list) for known in self._known))
        for source in sorted(lists, key=lambda source: _rank(source, self._label, True, self._noun)):
            for filters in _REORDERINGS:
                if [list(map(as_text, filtered(known[source], filters))) for known in self._known] == texts:
                    return Ref(source, filters)
        return None

    def is_list(self, ref: Ref) -> bool:
        return isinstance(self._known[0].get(ref.source), list)

    def typed(self, text: Text, values: Sequence[Any]) -> Text:
        if len(text) > 1 or not isinstance(ref := text[0], Ref):
            return text
        return Text([_typed(ref, self._known[0].get(ref.source, ""), values[0])])

    def joined(self, texts: Sequence[str], pieces: int = _MAX_PIECES) -> Text | None:
        """Values and the fixed text between them."""
        if len(set(texts)) == 1:
            return Text(filter(None, texts[:1]))
        tried: list[list[str]] = []
        for ref, held in self._candidates(texts) if pieces and all(texts) else ():
            if len(set(held)) == 1 or held in tried or len(tried) > _MAX_TRIES:
                continue
            tried.append(held)
            for split in (str.rpartition, str.partition):
                cut = [split(text, part) for text, part in zip(texts, held, strict=True)]
                left = self.joined([one[0] for one in cut], pieces - 1)
                right = None if left is None else self.joined([one[2] for one in cut], pieces - 1)
                if left is not None and right is not None:
                    return Text([*left, ref, *right])
        return None

    def with_segments(self, text: Text) -> Text:
        """A segment that all samples share with their URLs, such as a category, is not fixed either."""
        sources: dict[Any, Source] = {}
        for source, value in self._known[0].items():
            if source.in_url and len(value) > 2 and all(known.get(source) == value for known in self._known):
                sources.setdefault(value, source)
        parts: list[Any] = []
        for part in text:
            pieces = re.split("(/)", part) if isinstance(part, str) else [part]
            parts += [Ref(sources[piece]) if piece in sources else piece for piece in pieces if piece]
        return Text(parts)

    def around(self, text: str) -> Text | None:
        """With one page to go by, only a value of its URL that stands as a word is taken for a source."""
        for ref, (part, *_) in self._candidates([text] * len(self._known)):
            found = re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", text)
            if ref.source.in_url and found and part != text:
                return Text(filter(None, [text[: found.start()], ref, text[found.end() :]]))
        return None

    def encoded(self, texts: Sequence[str]) -> Text | None:
        with suppress(ValueError):
            inner = self.joined([base64.b64decode(text, validate=True).decode() for text in texts])
            if inner and len(inner) == 1 and isinstance(ref := inner[0], Ref):
                return Text([Ref(ref.source, (*ref.filters, "base64"))])
            if inner and all(ref.source.owner is None and not ref.source.in_row for ref in inner.refs()):
                return Text([Encoded(inner)])
        return None

    def cut_out(self, texts: Sequence[str]) -> Text | None:
        """A part of a longer value in a reply, such as the number that ends a URL."""
        for source, first in self._known[0].items():
            if source.owner and source.path and not source.in_row and isinstance(first, str):
                around = [as_text(known.get(source)) for known in self._known]
                if len(first) < 500 and (pattern := pattern_for(texts, around)):
                    selector = {"json": expression(source.path), "then": {"regex": pattern}}
                    return Text([Ref(selector_source(source.owner, self._label, selector))])
        return None


def _value_pattern(texts: Sequence[str]) -> Iterator[str]:
    if all(text.isdecimal() for text in texts):
        yield r"(\d+)"
    yield from (r"([\w-]+)", r"""([^\s"'<>&;,)]+)""", r"""([^"'<>\n]+)""")


def pattern_for(texts: Sequence[str], documents: Sequence[str]) -> str | None:
    """A regular expression that finds each text in its document by the words just before it."""
    if not all(text in document for text, document in zip(texts, documents, strict=True)):
        return None
    places = list(islice(re.finditer(re.escape(texts[0]), documents[0]), 500))
    # A short id also stands inside other numbers, and in prose.
    places.sort(key=lambda found: not _NAMED.search(documents[0], max(0, found.start() - 20), found.start()))
    for found in places[:20]:
        before = documents[0][max(0, found.start() - 60) : found.start()]
        for count in (1, 2, 3):
            lead = re.search(rf"(?:[A-Za-z_][A-Za-z_-]*[^\w\n]{{0,12}}){{{count}}}$", before[-40:])
            if not lead or not words(lead[0]):
                break
            start = re.sub(r"(?:\\\s)+", r"\\s*", re.escape(lead[0])).replace(r"\-", "-")
            for value in _value_pattern(texts):
                matches = (re.search(start + value, document) for document in documents)
                if [match and match[1] for match in matches] == list(texts):
                    return start + value
    return None

"""What the request reader is given: a page, its scripts, and the replies that have come."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from pageset.js.machine import LOAD
from pageset.js.urls import join_url
from pageset.js.values import UNKNOWN, RequestKey, Unknown, Value


@dataclass(frozen=True, slots=True)
class Source:
    """A script, or code in an attribute of `element`. An Alpine `component` is the scope of what it holds."""

    text: str
    name: str
    kind: Literal["script", "module", "attribute", "component"] = "script"
    url: str | None = None
    element: LexborNode | None = None
    trigger: str = LOAD
    #: The position among the sources of the component that encloses it.
    inside: int | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    headers: Mapping[str, str]
    data: Any = UNKNOWN

    @property
    def either(self) -> Any:
        return self.text if self.data is UNKNOWN else self.data


@dataclass(slots=True)
class Document:
    """A page. With a fragment put into it, `sources[:earlier]` are the page's, which ran before."""

    url: str
    base: str
    trees: Sequence[LexborHTMLParser]
    sources: Sequence[Source]
    #: The text of the scripts that code may import or load, by URL.
    modules: Mapping[str, str]
    earlier: int
    is_worth_reading: Callable[[str], bool]
    #: What `document.cookie` holds, where that is known.
    cookie: str | None
    found: dict[str, tuple[LexborNode, ...]] = field(default_factory=dict)


class Page:
    """Everything that a tape reads."""

    def __init__(self, document: Document, slots: list[list[Any]], replies: Mapping[RequestKey, Reply]):
        self._document = document
        self.url, self.base, self.sources = document.url, document.base, document.sources
        self.slots = slots
        self.replies = replies

    def select(self, selector: str) -> tuple[LexborNode, ...]:
        found = self._document.found
        if selector not in found:
            try:
                hits = {hit.mem_id: hit for tree in self._document.trees for hit in tree.css(selector)}
            except SelectolaxError:
                hits = {}
            found[selector] = tuple(hits.values())
        return found[selector]

    def is_same_origin(self, url: str) -> bool:
        return join_url(join_url(self.base, url), "/") == join_url(self.url, "/")

    def cookie(self) -> Value:
        return self._document.cookie or Unknown("cookie")

    def own_script(self, reference: str) -> str | None:
        url = join_url(self.base, reference).partition("#")[0]
        return url if self._document.is_worth_reading(url) else None

    def clock(self) -> int:
        return int(time.time() * 1000)

    def chance(self) -> float:
        return random.random()

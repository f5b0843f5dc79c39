"""A stored set, opened for reading."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pageset.heuristics.json_walk import as_list, fragments
from pageset.heuristics.page_data import page_data
from pageset.heuristics.words import split_url
from pageset.model.job import CHOICES, PAGE
from pageset.model.received import Received
from pageset.model.urls import resolve
from pageset.tables.document import Document
from pageset.tables.labels import Labelled, labelled_in
from pageset.tables.repeats import outermost
from pageset.tables.styles import Styles

_DESCRIBED = frozenset(
    {"title", "description", "canonical", "openGraph", "jsonLd", "microdata", "state", "flight"}
)
# Other languages are spoken in countries with different currencies.
_SPOKEN_IN = {"sv": "se", "nb": "no", "no": "no", "da": "dk", "ja": "jp", "zh": "cn", "ru": "ru"}
_LANGUAGE = re.compile(
    r"""<html\b[^>]*?\blang=["']?([A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*)""", re.IGNORECASE
)


@dataclass(frozen=True)
class Page:
    url: str
    #: The set's data.
    data: dict[str, Any]
    html: str = ""
    #: The page as the browser left it. If it is given, it is read in place of what was served.
    dom: str | None = None
    #: The interfaces whose data a recipe or a plugin made.
    claimed: frozenset[str] = frozenset()
    styles: Styles = field(default_factory=Styles)
    #: The cookies that came with it.
    cookies: str = ""

    @property
    def served(self) -> "Page":
        return self._without_dom if self.dom else self

    @cached_property
    def _without_dom(self) -> "Page":
        return replace(self, dom=None)

    def narrowed(self, boxes: Sequence[str]) -> "Page":
        """The same page, whose labels are looked for only in the elements that these selectors find."""
        page, document = copy(self), self.document
        roots = outermost(document.tree.css(",".join(boxes))) if boxes else []
        pairs = labelled_in(document, [each for each in roots if not document.is_aside(each)])
        vars(page).update(document=document, _labelled={"html": pairs})
        return page

    @cached_property
    def own_fields(self) -> dict[str, Any]:
        """What a recipe read from the page, in place of the built-in handler."""
        found = self.data.get(PAGE)
        is_own = isinstance(found, dict) and (PAGE in self.claimed or not _DESCRIBED.issuperset(found))
        return found if is_own and isinstance(found, dict) else {}

    @cached_property
    def described(self) -> dict[str, Any]:
        """The head, the structured data and the inline state, as the built-in handler gives them."""
        found = self.data.get(PAGE)
        if self.own_fields or not found or not isinstance(found, dict):
            found = _described(self.url, self.html)
        if self.dom:
            # Scripts write titles and markup, and the state is the same as it was served.
            found = found | _described(self.url, self.dom, state=False)
        return found

    @cached_property
    def document(self) -> Document:
        """What a visitor sees."""
        graph = self.described.get("openGraph", {})
        titles = [title for title in (graph.get("title"), self.described.get("title")) if title]
        return Document(
            self.dom or self.html, "dom" if self.dom else "html", self.url, titles, styles=self.styles
        )

    @cached_property
    def is_drawn(self) -> bool:
        """Whether scripts drew most of the page."""
        return bool(self.dom) and len(self.served.document.text) < len(self.document.text) / 2

    def fragment(self, interface: str, html: str) -> Document:
        return Document(html, f"data.{interface}", self.url, whole=False, styles=self.styles)

    @cached_property
    def documents(self) -> dict[str, Document]:
        """The page, and the HTML that each interface brought, by origin."""
        parts: dict[str, str] = defaultdict(str)
        for name, reply in self.replies():
            parts[name] += "".join(fragments(reply))
        return {"html": self.document} | {
            f"data.{name}": self.fragment(name, html) for name, html in parts.items() if html
        }

    def document_of(self, origin: str) -> Document | None:
        return self.document if origin == "html" else self.documents.get(origin)

    @cached_property
    def _labelled(self) -> dict[str, list[Labelled]]:
        return {}

    def labelled(self, origin: str = "html") -> list[Labelled]:
        if origin not in self._labelled:
            self._labelled[origin] = labelled_in(self.document_of(origin) or self.document)
        return self._labelled[origin]

    def replies(self) -> Iterator[tuple[str, Any]]:
        """Each interface's name with each of its replies, or with its whole value if it is claimed."""
        for name, value in self.data.items():
            if name != PAGE and value is not None and (name != CHOICES or name in self.claimed):
                yield from ((name, reply) for reply in ([value] if name in self.claimed else as_list(value)))

    def states(self) -> Iterator[tuple[str, Any]]:
        yield from ((key, self.described[key]) for key in ("state", "flight") if key in self.described)

    @cached_property
    def language(self) -> str | None:
        found = _LANGUAGE.search((self.dom or self.html)[:20_000])
        written = found[1] if found else self.described.get("openGraph", {}).get("locale")
        return written.replace("_", "-") if written else None

    @cached_property
    def home(self) -> str:
        """Where the page says that it lives."""
        named = self.described.get("canonical") or self.described.get("openGraph", {}).get("url")
        found = named and self.absolute(named)
        # Some sites name their home page on every page.
        return found if found and any(split_url(found)[1:]) else self.url

    @cached_property
    def translations(self) -> list[str]:
        """The page's URL in each language. Some sites name their home pages, and then not the page itself."""
        links = self.document.tree.css("link[hreflang][href]") if "hreflang" in self.html else []
        found = {self.absolute(link.attributes.get("href") or "") or "" for link in links} - {""}
        return sorted(found) if found & {self.url, self.home} else []

    @cached_property
    def countries(self) -> tuple[str, ...]:
        """The codes that may name the shop's country, the surest first."""
        host, segments, _ = split_url(self.home)
        folder = segments[0].lower() if segments and re.fullmatch(r"\w\w([-_]\w\w)?", segments[0]) else ""
        language, _, region = (self.language or "").lower().partition("-")
        spoken = _SPOKEN_IN.get(language, "")
        return (
            host.partition(":")[0].rpartition(".")[2],
            _SPOKEN_IN.get(folder, folder[-2:]),
            region[-2:],
            spoken,
        )

    @cached_property
    def url_parts(self) -> frozenset[str]:
        """Whatever in the URL may be the product's id or slug."""
        whole = [
            each.lower()
            for _, segments, pairs in map(split_url, (self.url, self.home))
            for each in (*segments, *(value for _, value in pairs))
        ]
        stems = [each.rpartition(".")[0] for each in whole]
        return frozenset(
            [*whole, *stems, *(p for each in whole for p in re.findall(r"[a-z]*\d\w*|\d+", each))]
        ) - {""}

    @cached_property
    def _base(self) -> str:
        tag = self.document.tree.css_first("base[href]") if "<base" in self.html else None
        return (tag and resolve(self.url, tag.attributes["href"] or "")) or self.url

    def absolute(self, reference: str) -> str | None:
        return resolve(self._base, reference)


def _described(url: str, html: str, *, state: bool = True) -> dict[str, Any]:
    headers = {"content-type": "text/html; charset=utf-8"}
    return page_data(Received(url, body=html.encode(errors="replace"), headers=headers), with_state=state)

"""A page or a reply, with every way to read it. Each reading is made once and kept."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import jmespath
from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from pageset.model.bodies import is_binary
from pageset.model.errors import BadReply
from pageset.model.job import PAGE, Job
from pageset.model.jsontext import MAX_NESTING, parse_payload
from pageset.model.paging_state import ListPage
from pageset.model.requests import PlannedCall, PlannedLink
from pageset.model.urls import resolve

if TYPE_CHECKING:
    import httpx
    import parsel

    from pageset.js import Globals
    from pageset.model.response import Response

T = TypeVar("T")
_UNREAD: Any = object()
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")


def is_nothing(found: "parsel.SelectorList[parsel.Selector]") -> bool:
    """No nodes, or what count(), string() and boolean() give for none."""
    return not found or (len(found) == 1 and not hasattr(found[0].root, "tag") and not found[0].root)


class Surroundings(NamedTuple):
    """What a response's set lends it. One that stands alone has the defaults."""

    max_nesting: int = MAX_NESTING
    #: Those that the set would send to a URL.
    cookies: Callable[[str], Mapping[str, str]] = lambda url: {}
    in_session: bool = False
    admits: Callable[[str], bool] = lambda host: True
    #: Detection's further pages and links for a response.
    detected: "Callable[[Received], Sequence[PlannedCall | PlannedLink]]" = lambda response: ()
    #: A trial of a recipe needs no more pages of a list than this.
    trial_pages: int | None = None


_ALONE = Surroundings()


class Received:
    """What a job got, as pageset's own code sees it. A plugin sees it through a `Response`."""

    def __init__(
        self,
        url: str,
        *,
        body: bytes = b"",
        status: int = 200,
        headers: Mapping[str, str] | Sequence[tuple[str, str]] = (),
        job: Job | None = None,
        context: Mapping[str, Any] | None = None,
        parent: "Received | None" = None,
        around: Surroundings = _ALONE,
    ) -> None:
        self.url = url
        self.status = status
        self.body = body
        self.job = job or Job("", None, "", PAGE, "GET", url)
        self.context: Mapping[str, Any] = context or (parent.context if parent else {})
        self.parent = parent
        self._page: Received | None = parent.page if parent else None
        self.header_pairs = list(headers.items()) if isinstance(headers, Mapping) else headers
        self._headers: httpx.Headers | None = None
        self._decoded: tuple[str, str] | None = None
        self._json = _UNREAD
        self._is_json: bool | None = None
        self._is_binary: bool | None = None
        self._tree: LexborHTMLParser | None = None
        self._selector: parsel.Selector | None = None
        self._scripts: list[str] | None = None
        self._globals: Globals | None = None
        self._base: str | None = None
        self.around = around
        self.view: Response | None = None
        #: What the pager made of it, if it is a page of a list.
        self.list_page: ListPage | None = None
        self._kept: dict[Hashable, object] = {}
        self._of_tree: dict[Hashable, object] = {}

    def __repr__(self) -> str:
        return f"<Received {self.status} {self.url}>"

    def once(self, read: Callable[["Received"], T], key: Hashable = None, *, holds_tree: bool = False) -> T:
        """What `read` gives for this response, as in `reply.once(tag_calls)`. It runs only the first time.

        `key` stands for a `read` that is made anew at each use. A value that `holds_tree` is dropped with the tree.
        """
        kept, key = self._of_tree if holds_tree else self._kept, key or read
        if key not in kept:
            kept[key] = read(self)
        return cast(T, kept[key])

    def known(self, read: Callable[["Received"], T]) -> T | None:
        """What `once` has kept for `read`."""
        return cast("T | None", self._kept.get(read))

    @property
    def page(self) -> "Received":
        return self._page or self

    @property
    def headers(self) -> "httpx.Headers":
        if self._headers is None:
            import httpx

            pairs = [
                (name.encode(), value.encode(errors="surrogateescape")) for name, value in self.header_pairs
            ]
            self._headers = httpx.Headers(pairs)
        return self._headers

    def header(self, name: str) -> str:
        """The first value of a lower-case header, without building `headers`."""
        for key, value in self.header_pairs:
            if key.lower() == name:
                return value
        return ""

    @property
    def content_type(self) -> str:
        return self.header("content-type").lower()

    def decoded(self) -> tuple[str, str]:
        if self._decoded is None:
            content_type = self.header("content-type")
            # Where a header names no charset, JSON is UTF-8 and a script has its page's.
            if "json" in content_type:
                content_type += "; charset=utf-8"
            elif self._page and "script" in content_type:
                content_type += f"; charset={self._page.decoded()[0]}"
            self._decoded = html_to_unicode(content_type, self.body)
        return self._decoded

    @property
    def is_binary(self) -> bool:
        if self._is_binary is None:
            self._is_binary = is_binary(self.body, self.header("content-type"))
        return self._is_binary

    @property
    def is_html(self) -> bool:
        if self.is_binary:
            return False
        content_type, start = self.content_type, self.text[:200].lstrip()[:1]
        if "html" in content_type:
            return start not in ("{", "[")
        return start == "<" and not any(kind in content_type for kind in ("xml", "json"))

    def sent_on(self) -> str | None:
        """The page to which an htmx reply sends the browser."""
        told = self.header("hx-redirect") or self.header("hx-location")
        if told.startswith("{"):
            told = found[1] if (found := re.search(r'"path"\s*:\s*"([^"]*)"', told)) else ""
        return self.page.resolve(told.replace("\\/", "/")) if told else None

    def forget(self) -> None:
        """Drop the readings, which are many times the size of the body."""
        self.forget_tree()
        self._decoded = self._selector = self._scripts = self._globals = self._is_json = self._is_binary = (
            None
        )
        self._json = _UNREAD

    def replace_text(self, text: str) -> None:
        """Have every reading from now on be of this text, such as a rendered DOM."""
        self.forget()
        self._kept.clear()
        self.body, self._decoded = text.encode(errors="replace"), ("utf-8", text)

    def seen_by(self, job: Job, parent: "Received | None") -> "Received":
        """The same response for other handlers, with nothing kept by `once`. What has been parsed is shared."""
        copy = Received(
            self.url,
            body=self.body,
            status=self.status,
            headers=self.header_pairs,
            job=job,
            parent=parent,
            around=self.around,
        )
        copy._decoded, copy._json, copy._tree = self._decoded, self._json, self._tree
        copy._scripts, copy._globals, copy._base = self._scripts, self._globals, self._base
        return copy

    def release(self) -> None:
        """Its set is done. Whatever refers back to it goes, so that it need not wait for the collector."""
        self.forget()
        self._kept.clear()
        self.around, self.view = _ALONE, None

    def forget_tree(self) -> None:
        """A selectolax document holds megabytes, whatever the size of the body."""
        self._tree = None
        self._of_tree.clear()

    @property
    def text(self) -> str:
        return (self._decoded or self.decoded())[1]

    def json(self) -> Any:
        if self._json is _UNREAD:
            if self.is_binary:
                kind = self.header("content-type") or "of no type"
                raise BadReply("bad_reply", f"the reply is not JSON but binary ({kind})")
            self._json = parse_payload(self.text, self.around.max_nesting)
        return self._json

    @property
    def is_json(self) -> bool:
        if self._is_json is None:
            self._is_json = False
            if not self.body[:200].lstrip().startswith(b"<"):
                with suppress(ValueError):
                    self.json()
                    self._is_json = True
        return self._is_json

    @property
    def data(self) -> Any:
        """Its JSON, or None if it is something else."""
        return self.json() if self.is_json else None

    def jmespath(self, expression: str) -> Any:
        return jmespath.search(expression, self.json())

    @property
    def tree(self) -> LexborHTMLParser:
        if self._tree is None:
            self._tree = LexborHTMLParser(self.text)
        return self._tree

    def _parsel(self) -> "parsel.Selector":
        if self._selector is None:
            import parsel

            content_type = self.header("content-type")
            is_xml = "xml" in content_type and "html" not in content_type
            self._selector = parsel.Selector(self.text, type="xml" if is_xml else "html")
        return self._selector

    def css(self, query: str) -> "parsel.SelectorList[parsel.Selector]":
        from parsel.csstranslator import css2xpath

        selector = self._parsel()
        if selector.type == "xml":
            return selector.css(query)
        found = self._as_browsers_build_it().xpath("/*").xpath(css2xpath(query))
        # A selector that was written from the source may name rows with no <tbody> or no <table> around them.
        is_of_source = not found and (re.search(r">\s*tr\b", query) or re.match(r"\s*<t[rdh]\b", self.text))
        return selector.xpath("/*").xpath(css2xpath(query)) if is_of_source else found

    def xpath(self, query: str, **variables: Any) -> "parsel.SelectorList[parsel.Selector]":
        selector = self._parsel()
        found = selector.xpath(query, **variables)
        if selector.type == "xml" or not is_nothing(found):
            return found
        mended = self._as_browsers_build_it().xpath(query, **variables)
        return found if is_nothing(mended) else mended

    def _as_browsers_build_it(self) -> "parsel.Selector":
        """libxml2 adds no <tbody>, and mends bad nesting in its own way. Selectors are written for either tree."""
        import parsel

        return self.once(
            lambda _: parsel.Selector(self.tree.html or "", type="html"), parsel, holds_tree=True
        )

    def inline_scripts(self) -> list[str]:
        if self._scripts is None:
            if "script" in self.header("content-type"):
                self._scripts = [self.text]
            else:
                self._scripts = [
                    node.text()
                    for node in self.tree.css("script:not([src])")
                    if (node.attrs.get("type") or "").strip().lower() in _SCRIPT_TYPES
                ]
        return self._scripts

    def js(self, path: str | None = None) -> Any:
        if self._globals is None:
            from pageset.js import Globals

            self._globals = Globals(self.inline_scripts())
        return self._globals.all() if path is None else self._globals.at(path)

    def resolve(self, reference: str) -> str | None:
        """`reference` as a browser would request it from this response; None if it is no http(s) URL."""
        if self._page is not None:
            return resolve(self.url, reference)
        if self._base is None:
            tag = self.tree.css_first("base[href]") if self.body and not self.is_binary else None
            self._base = (tag and resolve(self.url, tag.attrs.get("href") or "")) or self.url
        return resolve(self._base, reference, self.decoded()[0])

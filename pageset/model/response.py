"""A page or a reply, with every way to read it. Each reading is made once and kept."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jmespath
from selectolax.lexbor import LexborHTMLParser

from pageset.model.bodies import decode, is_binary
from pageset.model.errors import BadReply
from pageset.model.job import PAGE, Job
from pageset.model.jsontext import MAX_NESTING, parse_payload
from pageset.model.requests import Call, Link
from pageset.model.urls import resolve

if TYPE_CHECKING:
    import httpx
    import parsel

#: The key in a response's scratch space of whatever holds on to its tree.
TREE_MEMO = "tree"

_UNREAD: Any = object()
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")


def is_nothing(found: "parsel.SelectorList[parsel.Selector]") -> bool:
    """No nodes, or what count(), string() and boolean() give for none."""
    return not found or (len(found) == 1 and not hasattr(found[0].root, "tag") and not found[0].root)


class Response:
    """What a job got. In a test, `Response(url, body=b"…")` is enough to try a handler."""

    def __init__(
        self,
        url: str,
        *,
        body: bytes = b"",
        status: int = 200,
        headers: Mapping[str, str] | Sequence[tuple[str, str]] = (),
        job: Job | None = None,
        context: Mapping[str, Any] | None = None,
        parent: "Response | None" = None,
    ) -> None:
        self.url = url
        self.status = status
        self.body = body
        self.job = job or Job("", None, "", PAGE, "GET", url)
        self.context: Mapping[str, Any] = context or (parent.context if parent else {})
        self.parent = parent
        self._page: Response | None = parent.page if parent else None
        self._header_pairs = list(headers.items()) if isinstance(headers, Mapping) else headers
        self._headers: httpx.Headers | None = None
        self._decoded: tuple[str, str] | None = None
        self._json = _UNREAD
        self._tree: LexborHTMLParser | None = None
        self._selector: parsel.Selector | None = None
        self._scripts: list[str] | None = None
        self._base: str | None = None
        # Set by the cascade.
        self._max_nesting = MAX_NESTING
        self._detect: Callable[[Response], Iterable[Call | Link]] | None = None
        self._cookies: Callable[[str], Mapping[str, str]] | None = None
        self._in_session = False
        self._admits: Callable[[str], bool] = lambda host: True
        # Scratch space for a recipe's handlers; the page's lasts as long as its set runs.
        self._memo: dict[Any, Any] = {}

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"

    @property
    def page(self) -> "Response":
        """The response of the set's page."""
        return self._page or self

    @property
    def headers(self) -> "httpx.Headers":
        if self._headers is None:
            import httpx

            pairs = [
                (name.encode(), value.encode(errors="surrogateescape")) for name, value in self._header_pairs
            ]
            self._headers = httpx.Headers(pairs)
        return self._headers

    def _header(self, name: str) -> str:
        """The first value of a lower-case header, without building `headers`."""
        for key, value in self._header_pairs:
            if key.lower() == name:
                return value
        return ""

    @property
    def content_type(self) -> str:
        """The header of that name, in lower case."""
        return self._header("content-type").lower()

    def _decode(self) -> tuple[str, str]:
        if self._decoded is None:
            page_encoding = self._page._decode if self._page and self._page is not self else None
            self._decoded = decode(self.body, self._header("content-type"), page_encoding)
        return self._decoded

    @property
    def is_binary(self) -> bool:
        """Whether the body is a picture, a PDF or anything else that is not text."""
        return is_binary(self.body, self._header("content-type"))

    def _sent_on(self) -> str | None:
        """The page to which an htmx reply sends the browser."""
        told = self._header("hx-redirect") or self._header("hx-location")
        if told.startswith("{"):
            told = found[1] if (found := re.search(r'"path"\s*:\s*"([^"]*)"', told)) else ""
        return self.page._resolve(told.replace("\\/", "/")) if told else None

    def _forget(self) -> None:
        """Drop the readings, which are many times the size of the body."""
        self._forget_tree()
        self._decoded = self._selector = self._scripts = None
        self._json = _UNREAD

    def _replace_text(self, html: str) -> None:
        """Have every reading from now on be of a rendered DOM."""
        self._forget()
        self._memo.clear()
        self.body, self._decoded = html.encode(errors="replace"), ("utf-8", html)

    def _forget_tree(self) -> None:
        """A selectolax document holds megabytes, whatever the size of the body."""
        self._tree = None
        self._memo.pop(TREE_MEMO, None)

    @property
    def text(self) -> str:
        """The body as a browser would decode it."""
        return self._decode()[1]

    def json(self) -> Any:
        """The JSON or JSONP value, whatever the content type says. Raises ValueError for anything else."""
        if self._json is _UNREAD:
            if self.is_binary:
                kind = self._header("content-type") or "of no type"
                raise BadReply("bad_reply", f"the reply is not JSON but binary ({kind})")
            self._json = parse_payload(self.text, self._max_nesting)
        return self._json

    def jmespath(self, expression: str) -> Any:
        """The plain value that a JMESPath expression picks from `json()`."""
        return jmespath.search(expression, self.json())

    @property
    def tree(self) -> LexborHTMLParser:
        """The selectolax document: quicker than `css()`, and shared, so do not change it."""
        if self._tree is None:
            self._tree = LexborHTMLParser(self.text)
        return self._tree

    def _parsel(self) -> "parsel.Selector":
        if self._selector is None:
            import parsel

            content_type = self._header("content-type")
            is_xml = "xml" in content_type and "html" not in content_type
            self._selector = parsel.Selector(self.text, type="xml" if is_xml else "html")
        return self._selector

    def css(self, query: str) -> "parsel.SelectorList[parsel.Selector]":
        from parsel.csstranslator import css2xpath

        selector = self._parsel()
        if selector.type == "xml":
            return selector.css(query)
        # libxml2 puts whatever follows </html> beside the root element, out of reach of a relative path.
        found = selector.xpath("/*").xpath(css2xpath(query))
        return found or self._as_browsers_build_it().xpath("/*").xpath(css2xpath(query))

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

        kept = self._memo.setdefault(TREE_MEMO, {})
        if parsel not in kept:
            kept[parsel] = parsel.Selector(self.tree.html or "", type="html")
        selector: parsel.Selector = kept[parsel]
        return selector

    def _inline_scripts(self) -> list[str]:
        if self._scripts is None:
            if "script" in self._header("content-type"):
                self._scripts = [self.text]
            else:
                self._scripts = [
                    node.text()
                    for node in self.tree.css("script:not([src])")
                    if (node.attrs.get("type") or "").strip().lower() in _SCRIPT_TYPES
                ]
        return self._scripts

    def js(self, path: str | None = None) -> Any:
        """A value that inline scripts assign, such as `pageConfig.product.skuid`; with no path, all of them.

        The scripts are read, never run. An absent value is None.
        """
        from pageset.js import read_globals, read_value

        scripts = self._inline_scripts()
        return read_globals(scripts) if path is None else read_value(scripts, path)

    def _resolve(self, reference: str) -> str | None:
        """`reference` as a browser would request it from this response; None if it is no http(s) URL."""
        if self._page is not None:
            return resolve(self.url, reference)
        if self._base is None:
            tag = self.tree.css_first("base[href]") if self.body and not self.is_binary else None
            self._base = (tag and resolve(self.url, tag.attrs.get("href") or "")) or self.url
        return resolve(self._base, reference, self._decode()[0])

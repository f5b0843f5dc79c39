"""Sitemaps, their indexes, text lists, RSS and Atom, read piece by piece."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple
from urllib.parse import urljoin
from xml.parsers import expat

from w3lib.encoding import resolve_encoding

LARGEST = 500_000_000
_STEP = 1 << 18
_DEEPEST = 100
_LONGEST_TEXT = 100_000
_GZIP = b"\x1f\x8b"
_BOM = b"\xef\xbb\xbf"
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_NAMED = re.compile(r"://[^/]*/[^#]*site_?-?map(?![^#]*\.html?(?:[?#]|$))", re.IGNORECASE)
_FEED = re.compile(r"://[^/]*/[^#]*?(?:\.(?:xml|gz|txt)|\b(?:rss2?|atom|feed)/?)(?:[?&#]|$)", re.IGNORECASE)
_XML = re.compile(rb"<(?:\?xml|!--|!DOCTYPE (?!html)|(?:[\w-]+:)?(?:urlset|sitemapindex|rss|RDF|feed)\b)")
_URL_LINE = re.compile(rb"^\s*https?://\S+\s*$", re.IGNORECASE | re.MULTILINE)
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_CDATA_MARK = re.compile(r"(<!\[CDATA\[|]]>)")
#: For each root, the elements that hold a URL, as (parent, name).
_HOLDERS = {
    "urlset": ("url", "loc"),
    "sitemapindex": ("sitemap", "loc"),
    "rss": ("item", "link"),
    "RDF": ("item", "link"),
    "feed": ("entry", "link"),
}

Buffered = io.BufferedReader | io.BufferedRandom


class BadSitemap(Exception):
    pass


class NoSitemap(BadSitemap):
    """It is some other kind of document."""


class SitemapFile(NamedTuple):
    name: str
    content: Buffered


class Entries(NamedTuple):
    urls: list[str]
    are_sitemaps: bool = False


def is_named_sitemap(url: str) -> bool:
    return _NAMED.search(url) is not None


def may_be_sitemap(url: str) -> bool:
    """Whether a URL is worth a look before it is taken for a page's."""
    return is_named_sitemap(url) or _FEED.search(url) is not None


def _trimmed(start: bytes) -> bytes:
    return start.removeprefix(_BOM).lstrip()


def is_xml_or_packed(start: bytes) -> bool:
    plain = start[2:].replace(b"\0", b"") if start.startswith(_UTF16) else start
    return start.startswith(_GZIP) or _XML.match(_trimmed(plain)) is not None


def _pieces(content: Buffered) -> Iterator[bytes]:
    source = gzip.GzipFile(fileobj=content, mode="rb") if content.peek(2).startswith(_GZIP) else content
    size = 0
    try:
        while piece := source.read(_STEP):
            if (size := size + len(piece)) > LARGEST:
                raise BadSitemap(f"it is larger than {LARGEST:,} bytes")
            yield piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadSitemap(f"its gzip is broken: {error}") from None


def _lines(pieces: Iterator[bytes]) -> Iterator[Entries]:
    rest = b""
    for piece in chain(pieces, [b"\n"]):
        *lines, rest = (rest + piece).replace(b"\r", b"\n").split(b"\n")
        if len(rest) > _LONGEST_TEXT:
            raise BadSitemap(f"a line is longer than {_LONGEST_TEXT:,} bytes")
        texts = (line.strip().decode(errors="replace") for line in lines)
        yield Entries([text for text in texts if text.lower().startswith("http")])


@dataclass(slots=True)
class _Entry:
    """The URLs of one <url>, <item> or <entry>."""

    link: str = ""
    guid: str = ""
    by_language: dict[str, str] = field(default_factory=dict)

    def url(self, language: str | None) -> str:
        wanted = (language or "").lower().replace("_", "-")
        near = (
            url
            for code, url in self.by_language.items()
            if code.partition("-")[0] == wanted.partition("-")[0]
        )
        return self.by_language.get(wanted) or next(near, self.link or self.guid)


class _Elements:
    def __init__(self, language: str | None) -> None:
        self.root = ""
        self.urls: list[str] = []
        self._language = language
        self._holder = ("", "")
        #: The name and the xml:base of each open element.
        self._open: list[tuple[str, str]] = []
        self._entry = _Entry()
        self._text: str | None = None
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start_root, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._add_text, self._refuse_entity

    def _refuse_entity(self, *_: object) -> None:
        raise BadSitemap("it declares entities, which are not expanded")

    def _start_root(self, name: str, attributes: dict[str, str]) -> None:
        prefix, colon, self.root = name.rpartition(":")
        if self.root not in _HOLDERS:
            raise NoSitemap(f"it is no sitemap or feed, but a document of <{name[:40]}>")
        # Other prefixes are extensions, such as image:loc and atom:link.
        own = "" if self.root == "RDF" else prefix + colon
        self._holder = (own + _HOLDERS[self.root][0], own + _HOLDERS[self.root][1])
        self._open.append((name, attributes.get("xml:base", "")))
        self.parser.StartElementHandler = self._start

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        parent, base = self._open[-1]
        base = urljoin(base, attributes["xml:base"]) if "xml:base" in attributes else base
        if len(self._open) > _DEEPEST:
            raise BadSitemap(f"its elements are nested deeper than {_DEEPEST}")
        self._open.append((name, base))
        if parent != self._holder[0]:
            return
        if "href" not in attributes:
            is_permalink = name == "guid" and attributes.get("isPermaLink", "true").lower() == "true"
            self._text = "" if name == self._holder[1] or is_permalink else None
        elif attributes.get("rel", "alternate") == "alternate" and name.endswith("link"):
            entry, url = self._entry, urljoin(base, attributes["href"].strip())
            if "hreflang" in attributes:
                entry.by_language.setdefault(attributes["hreflang"].lower(), url)
            if self.root == "feed" and "html" in attributes.get("type", "html"):
                entry.link = entry.link or url
            elif self.root == "feed":
                entry.guid = entry.guid or url

    def _add_text(self, text: str) -> None:
        if self._text is not None and len(self._text) < _LONGEST_TEXT:
            self._text += text

    def _end(self, name: str) -> None:
        _, base = self._open.pop()
        if self._text is not None:
            text, self._text = self._text.strip(), None
            if name != "guid":
                self._entry.link = self._entry.link or (base and text and urljoin(base, text)) or text
            elif text.startswith("http"):
                self._entry.guid = text
        elif name == self._holder[0]:
            self.urls += filter(None, [self._entry.url(self._language)])
            self._entry = _Entry()


def _as_xml(start: bytes, pieces: Iterator[bytes]) -> Iterator[str]:
    """As text, since expat knows few encodings, and with the bare `&` that many sites write into URLs escaped."""
    declared = _DECLARED.match(start)
    encoding = "utf-16" if start.startswith(_UTF16) else declared and resolve_encoding(declared[1].decode())
    rest, in_cdata = "", False
    for piece in chain(codecs.iterdecode(chain([start], pieces), encoding or "utf-8", "replace"), [""]):
        text = rest + piece
        # The end may be part of a reference or of a mark.
        cut = (text.rfind(">", -_LONGEST_TEXT) + 1 or len(text)) if piece else len(text)
        parts, rest = _CDATA_MARK.split(text[:cut]), text[cut:]
        for index, part in enumerate(parts):
            in_cdata = part != "]]>" if index % 2 else in_cdata
            parts[index] = part if in_cdata else _BARE_AMPERSAND.sub("&amp;", part)
        yield from filter(None, ["".join(parts)])


def _elements(pieces: Iterator[str], language: str | None) -> Iterator[Entries]:
    elements = _Elements(language)
    for piece in chain(pieces, [""]):
        problem = None
        try:
            elements.parser.Parse(piece, not piece)
        except (expat.ExpatError, ValueError, LookupError) as error:
            problem = (BadSitemap if elements.root else NoSitemap)(f"its XML is broken: {error}")
        yield Entries(elements.urls, elements.root == "sitemapindex")
        elements.urls = []
        if problem:
            raise problem


def read_sitemap(content: Buffered, language: str | None = None) -> Iterator[Entries]:
    """Its URLs as they are written, some at a time. BadSitemap comes after those that stand before the fault.

    Of a page that it names in several languages, the one in `language` is taken.
    """
    pieces = _pieces(content)
    start = _trimmed(next(pieces, b""))
    if is_xml_or_packed(start):
        yield from _elements(_as_xml(start, pieces), language)
    elif not start.startswith((b"<", b"{", b"[")) and _URL_LINE.search(start[:2000].replace(b"\r", b"\n")):
        yield from _lines(chain([start], pieces))
    else:
        raise NoSitemap("it is no sitemap, feed or list of URLs" if start else "it is empty")

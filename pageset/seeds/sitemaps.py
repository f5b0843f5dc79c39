"""Sitemaps, their indexes, text lists, RSS and Atom, read piece by piece."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple
from xml.parsers import expat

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


class _Elements:
    def __init__(self) -> None:
        self.root = ""
        self.urls: list[str] = []
        self._holder = ("", "")
        self._open: list[str] = []
        self._text: str | None = None
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start_root, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._add_text, self._refuse_entity

    def _refuse_entity(self, *_: object) -> None:
        raise BadSitemap("it declares entities, which are not expanded")

    def _start_root(self, name: str, _: dict[str, str]) -> None:
        prefix, colon, self.root = name.rpartition(":")
        if self.root not in _HOLDERS:
            raise NoSitemap(f"it is no sitemap or feed, but a document of <{name[:40]}>")
        # Other prefixes are extensions, such as image:loc and atom:link.
        own = "" if self.root == "RDF" else prefix + colon
        self._holder = (own + _HOLDERS[self.root][0], own + _HOLDERS[self.root][1])
        self._open.append(name)
        self.parser.StartElementHandler = self._start

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if (self._open[-1], name) == self._holder:
            if self.root != "feed":
                self._text = ""
            elif attributes.get("rel", "alternate") == "alternate" and "href" in attributes:
                self.urls.append(attributes["href"].strip())
        elif len(self._open) > _DEEPEST:
            raise BadSitemap(f"its elements are nested deeper than {_DEEPEST}")
        self._open.append(name)

    def _add_text(self, text: str) -> None:
        if self._text is not None and len(self._text) < _LONGEST_TEXT:
            self._text += text

    def _end(self, _: str) -> None:
        self._open.pop()
        if self._text is not None:
            self.urls.append(self._text.strip())
            self._text = None


def _elements(pieces: Iterator[bytes]) -> Iterator[Entries]:
    elements = _Elements()
    for piece in chain(pieces, [b""]):
        problem = None
        try:
            elements.parser.Parse(piece, not piece)
        except (expat.ExpatError, ValueError, LookupError) as error:
            problem = (BadSitemap if elements.root else NoSitemap)(f"its XML is broken: {error}")
        yield Entries(elements.urls, elements.root == "sitemapindex")
        elements.urls = []
        if problem:
            raise problem


def read_sitemap(content: Buffered) -> Iterator[Entries]:
    """Its URLs as they are written, some at a time. BadSitemap comes after those that stand before the fault."""
    pieces = _pieces(content)
    start = _trimmed(next(pieces, b""))
    if is_xml_or_packed(start):
        yield from _elements(chain([start], pieces))
    elif not start.startswith((b"<", b"{", b"[")) and _URL_LINE.search(start[:2000].replace(b"\r", b"\n")):
        yield from _lines(chain([start], pieces))
    else:
        raise NoSitemap("it is no sitemap, feed or list of URLs" if start else "it is empty")

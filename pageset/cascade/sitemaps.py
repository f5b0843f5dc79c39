"""Finds a site's sitemaps, and reads them and those that they name."""

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import AsyncGenerator, Iterable
from functools import lru_cache
from typing import IO

from pageset.cascade.context import CrawlContext
from pageset.fetch.exchange import Request, Sink
from pageset.model import codes
from pageset.model.urls import host_of, origin_of, resolve
from pageset.seeds.sitemaps import LARGEST, BadSitemap, NoSitemap, read_sitemap

_USUAL_PLACES = ("/sitemap.xml", "/sitemap_index.xml", "/wp-sitemap.xml", "/sitemap.xml.gz", "/sitemap.txt")
_IN_ROBOTS = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE)
_DEEPEST = 5
_MOST_SITEMAPS = 50_000
_MOST_WARNINGS = 20
Urls = AsyncGenerator[list[str], None]


class AbsentSitemap(BadSitemap):
    """The site says that there is no such file."""


class SitemapWalk:
    """Gives the URLs that lie within the crawl, some at a time, and keeps count of the rest."""

    def __init__(self, language: str | None) -> None:
        self._language = language
        #: The URLs that have proved to be sitemaps.
        self.seen: set[str] = set()
        self._hosts: set[str] = set()
        self.read = 0
        self.passed_over: Counter[str] = Counter()
        #: Why each of some sitemaps could not be read.
        self.unread: dict[str, str] = {}

    def note(self, url: str, cause: str) -> None:
        if len(self.unread) < _MOST_WARNINGS:
            self.unread[url] = cause

    async def of_site(self, crawl: CrawlContext, page_url: str, *, is_asked_for: bool) -> Urls:
        """A site with no sitemap is worth a note only if the user asked for it."""
        origin = origin_of(page_url)
        robots = await crawl.robots_file(f"{origin}/robots.txt", page_url)
        named = self.resolved(origin, _IN_ROBOTS.findall(robots.text.replace("\r", "\n")))
        self._hosts.update(map(host_of, named))
        for url in named or [origin + place for place in _USUAL_PLACES]:
            try:
                async for urls in self.of(crawl, url, page_url):
                    yield urls
            except BadSitemap as error:
                is_absent = isinstance(error, AbsentSitemap | NoSitemap) and not is_asked_for
                if url in self.seen or (named and not is_absent):
                    self.note(crawl.secrets.mask(url), str(error))
            if not named and url in self.seen:
                return
        if is_asked_for and not named:
            cause = "robots.txt names none, and none is at the usual places"
            self.note(origin, robots.error.message if robots.error else cause)

    async def _of_each(self, crawl: CrawlContext, urls: Iterable[str], page_url: str, level: int) -> Urls:
        for url in urls:
            try:
                async for some in self.of(crawl, url, page_url, level):
                    yield some
            except BadSitemap as error:
                self.note(crawl.secrets.mask(url), str(error))

    async def of(self, crawl: CrawlContext, url: str, page_url: str, level: int = 1) -> Urls:
        if url in self.seen:
            return
        if level > _DEEPEST:
            raise BadSitemap(f"indexes are nested deeper than {_DEEPEST}")
        further: list[str] = []
        problem = None
        with tempfile.TemporaryFile() as content:
            base = await self._fetch(crawl, url, page_url, content)
            admits = lru_cache(1024)(crawl.scope.admits)
            try:
                for texts, are_sitemaps in read_sitemap(content, self._language):
                    if texts:
                        self.seen.add(url)
                    urls = self.resolved(base, texts)
                    if are_sitemaps:
                        further += urls
                        if len(further) + self.read > _MOST_SITEMAPS:
                            further.clear()
                            raise BadSitemap(f"it leads to more than {_MOST_SITEMAPS:,} sitemaps")
                    else:
                        inside = [each for each in urls if admits(host_of(each))]
                        self.passed_over["are outside the crawl (--allow-host)"] += len(urls) - len(inside)
                        yield inside
                    # Other sets run meanwhile.
                    await asyncio.sleep(0)
            except BadSitemap as error:
                problem = error
        self.read += url in self.seen or not problem
        async for some in self._of_each(crawl, further, page_url, level + 1):
            yield some
        if problem:
            raise problem

    async def _fetch(self, crawl: CrawlContext, url: str, page_url: str, content: IO[bytes]) -> str:
        # robots.txt may name a host for files, which is outside the crawl and gets no credentials.
        sink = Sink(content, LARGEST, "the limit for a sitemap")
        request = Request(url, sink=sink, is_resource=host_of(url) in self._hosts)
        outcome = await crawl.fetcher.fetch(request, crawl.fetcher.visit(page_url))
        if outcome.error or not outcome.exchange:
            kind = AbsentSitemap if outcome.error and outcome.error.code in codes.LASTING else BadSitemap
            raise kind(crawl.secrets.mask(outcome.error.message if outcome.error else ""))
        content.seek(0)
        return outcome.exchange.url

    def resolved(self, base: str | None, texts: list[str]) -> list[str]:
        found = (resolve(None if text.startswith("http") else base, text) for text in texts if text)
        # A site's `user:password@` is none of the user's logins.
        urls = [url for url in found if url and ("@" not in url or url.startswith(origin_of(url)))]
        self.passed_over["are no http(s) URLs"] += len(texts) - len(urls)
        return urls

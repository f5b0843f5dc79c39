"""Puts the URLs of sitemaps in the place of the seeds that name them."""

import dataclasses
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from typing import IO, TYPE_CHECKING

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.fetch.exchange import Request, Sink
from pageset.model.access import Access
from pageset.model.errors import JobError, PagesetError, UsageError
from pageset.model.requests import Seed
from pageset.model.urls import host_of, origin_of, resolve
from pageset.runners.seeding import Listed
from pageset.runners.streaming import in_thread
from pageset.seeds import patterns
from pageset.seeds.reading import seed_url
from pageset.seeds.sitemaps import (
    LARGEST,
    BadSitemap,
    NoSitemap,
    SitemapFile,
    is_named_sitemap,
    may_be_sitemap,
    read_sitemap,
)

if TYPE_CHECKING:
    from pageset.cascade.context import CrawlContext

_USUAL_PLACES = ("/sitemap.xml", "/sitemap_index.xml", "/wp-sitemap.xml", "/sitemap.xml.gz", "/sitemap.txt")
_IN_ROBOTS = re.compile(r"^\s*sitemap\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE)
_DEEPEST = 5
_MOST_SITEMAPS = 50_000
_MOST_WARNINGS = 20

Found = AsyncGenerator[Seed | Listed, None]


class Sitemaps:
    def __init__(self, compiled: CompiledCrawl, access: Access, most_seeds: int | None) -> None:
        self._compiled, self._access, self._most = compiled, access, most_seeds
        follow = compiled.options.follow
        self._filter = None if follow in ("similar", "all") else re.compile(follow)
        self._seen: set[str] = set()
        self._searched: set[str] = set()
        self._taken = self._read = 0
        self._passed_over: Counter[str] = Counter()
        #: Why each of some sitemaps could not be read.
        self.unread: dict[str, str] = {}

    def _is_claimed(self, url: str) -> bool:
        """Whether a recipe or a plugin reads this document itself."""
        compiled = self._compiled
        chain = compiled.chain_for(url)
        if chain is None or not (compiled.plan.kinds or chain.has_plugins):
            return False
        return not is_named_sitemap(url) or not chain.kind.matches(origin_of(url) + "/")

    def concern(self, seed: Seed, *, is_typed: bool = True) -> bool:
        """Of the seeds in a file, which may be millions, only those that say so are taken for sitemaps."""
        if self._compiled.options.sitemap:
            return True
        looks = may_be_sitemap if is_typed and not patterns.is_pattern(seed.url) else is_named_sitemap
        return seed.request is None and looks(seed.url) and not self._is_claimed(seed.url)

    def expanded(self, seeds: list[Seed], file: SitemapFile | None = None) -> Iterator[Seed | Listed]:
        """All are read before the first is given, so that no transaction waits for a site."""
        with tempfile.TemporaryFile() as spool:
            with closing(in_thread(self._all(seeds, file))) as found:
                for each in found:
                    if isinstance(each, Seed) or each.urls:
                        pickle.dump(each, spool)
            size = spool.tell()
            spool.seek(0)
            while spool.tell() < size:
                yield pickle.load(spool)

    async def _all(self, seeds: list[Seed], file: SitemapFile | None) -> Found:
        if file:
            named: list[Seed] = []
            try:
                for urls, are_sitemaps in read_sitemap(file.content):
                    if are_sitemaps:
                        named += [Seed(url) for url in self._resolved(None, urls)]
                    else:
                        yield Listed(None, {}, self._wanted(self._resolved(None, urls)))
            except BadSitemap as error:
                self._note(file.name, str(error))
            self._read += 1
            seeds = named
        if not seeds:
            return
        from pageset.runners.unstored.dry_run import dry_run, unstored_crawl

        firsts = [seed_url(next(patterns.expand(seed.url))) for seed in seeds]
        async with dry_run(unstored_crawl(self._compiled, firsts), self._compiled, self._access) as dry:
            try:
                await dry.context.session.ready()
            except JobError as error:
                raise PagesetError(error.message) from None
            for seed, first in zip(seeds, firsts, strict=True):
                async for each in self._of_seed(dry.context, seed, first, is_sure=file is not None):
                    yield each

    async def _of_seed(self, crawl: "CrawlContext", seed: Seed, first: str, *, is_sure: bool) -> Found:
        looks = is_named_sitemap if patterns.is_pattern(seed.url) else may_be_sitemap
        if is_sure or (seed.request is None and looks(first) and not self._is_claimed(first)):
            for url in map(seed_url, patterns.expand(seed.url)):
                try:
                    async for each in self._of(crawl, url, dataclasses.replace(seed, url=url), 1):
                        yield each
                except BadSitemap as error:
                    is_meant = is_sure or (
                        is_named_sitemap(url) and (".xml" in url or not isinstance(error, NoSitemap))
                    )
                    if is_meant or url in self._seen or not self._compiled.chain_for(url):
                        self._note(crawl.secrets.mask(url), str(error))
                    else:
                        yield dataclasses.replace(seed, url=url)
            return
        if self._compiled.chain_for(first, seed.request):
            yield seed
        if self._compiled.options.sitemap and origin_of(first) not in self._searched:
            self._searched.add(origin_of(first))
            async for each in self._search(crawl, dataclasses.replace(seed, url=first)):
                yield each

    async def _search(self, crawl: "CrawlContext", seed: Seed) -> Found:
        origin = origin_of(seed.url)
        robots = await crawl.robots_file(f"{origin}/robots.txt", seed.url)
        if named := self._resolved(origin, _IN_ROBOTS.findall(robots.text.replace("\r", "\n"))):
            async for each in self._of_each(crawl, named, seed, 1):
                yield each
            return
        for place in _USUAL_PLACES:
            try:
                async for each in self._of(crawl, origin + place, seed, 1):
                    yield each
            except BadSitemap as error:
                if origin + place not in self._seen:
                    continue
                self._note(origin + place, str(error))
            return
        self._note(
            origin,
            robots.error.message
            if robots.error
            else "robots.txt names none, and none is at the usual places",
        )

    async def _of_each(self, crawl: "CrawlContext", urls: Iterable[str], seed: Seed, level: int) -> Found:
        for url in urls:
            try:
                async for each in self._of(crawl, url, seed, level):
                    yield each
            except BadSitemap as error:
                self._note(crawl.secrets.mask(url), str(error))

    async def _of(self, crawl: "CrawlContext", url: str, seed: Seed, level: int) -> Found:
        """A URL is `_seen` once it has proved to be a sitemap."""
        if url in self._seen:
            return
        if level > _DEEPEST:
            raise BadSitemap(f"indexes are nested deeper than {_DEEPEST}")
        further: list[str] = []
        problem = None
        with tempfile.TemporaryFile() as content:
            base = await self._fetch(crawl, url, content)
            admits = lru_cache(1024)(crawl.scope.admits)
            try:
                for texts, are_sitemaps in read_sitemap(content):
                    if texts:
                        self._seen.add(url)
                    urls = self._resolved(base, texts)
                    if are_sitemaps:
                        further += urls
                        if len(further) + self._read > _MOST_SITEMAPS:
                            further.clear()
                            raise BadSitemap(f"it leads to more than {_MOST_SITEMAPS:,} sitemaps")
                    else:
                        inside = [each for each in urls if admits(host_of(each))]
                        self._passed_over["are outside the crawl (--allow-host)"] += len(urls) - len(inside)
                        yield Listed(seed.url, seed.context, self._wanted(inside))
            except BadSitemap as error:
                problem = error
        self._read += url in self._seen or not problem
        async for each in self._of_each(crawl, further, seed, level + 1):
            yield each
        if problem:
            raise problem

    async def _fetch(self, crawl: "CrawlContext", url: str, content: IO[bytes]) -> str:
        request = Request(url, sink=Sink(content, LARGEST, "the limit for a sitemap"))
        outcome = await crawl.source.fetch(request, crawl.fetcher.visit(url))
        if outcome.error or not outcome.exchange:
            raise BadSitemap(crawl.secrets.mask(outcome.error.message if outcome.error else ""))
        content.seek(0)
        return outcome.exchange.url

    def _resolved(self, base: str | None, texts: list[str]) -> list[str]:
        found = (resolve(None if text.startswith("http") else base, text) for text in texts if text)
        # A site's `user:password@` is none of the user's logins.
        urls = [url for url in found if url and ("@" not in url or url.startswith(origin_of(url)))]
        self._passed_over["are no http(s) URLs"] += len(texts) - len(urls)
        return urls

    def _wanted(self, urls: list[str]) -> list[str]:
        kept = [url for url in urls if self._filter.search(url)] if self._filter else urls
        fitting = (
            [url for url in kept if self._compiled.chain_for(url)] if self._compiled.plan.kinds else kept
        )
        self._passed_over["do not match --follow"] += len(urls) - len(kept)
        self._passed_over["fit no page kind of the recipe"] += len(kept) - len(fitting)
        self._taken += len(fitting)
        if self._most and self._taken > self._most:
            raise UsageError(f"the sitemaps hold more than {self._most:,} URLs, the server's --max-seeds")
        return fitting

    def _note(self, url: str, cause: str) -> None:
        if len(self.unread) < _MOST_WARNINGS:
            self.unread[url] = cause

    def account(self) -> str | None:
        if not self._read:
            return None
        left = "".join(f"; passed over {n:,} that {why}" for why, n in self._passed_over.items() if n)
        seeds = f"{self._taken:,} seed{'s' * (self._taken != 1)}"
        return f"{self._read:,} sitemap{'s' * (self._read != 1)} gave {seeds}{left}"

    def why_no_seed(self) -> PagesetError | None:
        for url, cause in self.unread.items():
            return PagesetError(
                f"cannot read the sitemap of {url}: {cause}"
                if url == origin_of(url)
                else f"cannot read the sitemap {url}: {cause}"
            )
        return PagesetError(f"there is no seed: {account}") if (account := self.account()) else None

"""Puts the URLs of sitemaps in the place of the seeds that name them."""

import dataclasses
import pickle
import tempfile
from collections.abc import AsyncGenerator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.cascade.sitemaps import SitemapWalk
from pageset.heuristics.gate import judge_link
from pageset.heuristics.words import without_numbers
from pageset.model.access import Access
from pageset.model.errors import JobError, PagesetError, UsageError
from pageset.model.requests import Seed
from pageset.model.urls import origin_of
from pageset.runners.seeding import Listed
from pageset.runners.streaming import in_thread
from pageset.seeds import patterns
from pageset.seeds.reading import seed_url
from pageset.seeds.sitemaps import (
    BadSitemap,
    NoSitemap,
    SitemapFile,
    is_named_sitemap,
    may_be_sitemap,
    read_sitemap,
)

if TYPE_CHECKING:
    from pageset.cascade.context import CrawlContext

Found = AsyncGenerator[Seed | Listed, None]


class Sitemaps:
    def __init__(self, compiled: CompiledCrawl, access: Access, most_seeds: int | None) -> None:
        self._compiled, self._access, self._most = compiled, access, most_seeds
        self._walk = SitemapWalk(compiled.options.language)
        self._searched: set[str] = set()
        self._taken = 0
        self.unread = self._walk.unread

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
                for urls, are_sitemaps in read_sitemap(file.content, self._compiled.options.language):
                    if are_sitemaps:
                        named += [Seed(url) for url in self._walk.resolved(None, urls)]
                    else:
                        yield Listed(None, {}, self._wanted(self._walk.resolved(None, urls)))
            except BadSitemap as error:
                self._walk.note(file.name, str(error))
            self._walk.read += 1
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
                    async for urls in self._walk.of(crawl, url, url):
                        yield Listed(url, seed.context, self._wanted(urls))
                except BadSitemap as error:
                    is_meant = is_sure or (
                        is_named_sitemap(url) and (".xml" in url or not isinstance(error, NoSitemap))
                    )
                    if is_meant or url in self._walk.seen or not self._compiled.chain_for(url):
                        self._walk.note(crawl.secrets.mask(url), str(error))
                    else:
                        yield dataclasses.replace(seed, url=url)
            return
        if self._compiled.chain_for(first, seed.request):
            yield seed
        if self._compiled.options.sitemap and origin_of(first) not in self._searched:
            self._searched.add(origin_of(first))
            async for urls in self._walk.of_site(crawl, first, is_asked_for=True):
                yield Listed(first, seed.context, self._wanted(urls))

    def _wanted(self, urls: list[str]) -> list[str]:
        options = self._compiled.options
        followed = [url for url in urls if not options.leaves_out(url)]
        kept = [url for url in followed if judge_link(without_numbers(url), listed=True).goes]
        fitting = (
            [url for url in kept if self._compiled.chain_for(url)] if self._compiled.plan.kinds else kept
        )
        left = "--follow or --exclude leaves out" if options.exclude else "do not match --follow"
        self._walk.passed_over[left] += len(urls) - len(followed)
        self._walk.passed_over["are actions"] += len(followed) - len(kept)
        self._walk.passed_over["fit no page kind of the recipe"] += len(kept) - len(fitting)
        self._taken += len(fitting)
        if self._most and self._taken > self._most:
            raise UsageError(f"the sitemaps hold more than {self._most:,} URLs, the server's --max-seeds")
        return fitting

    def account(self) -> str | None:
        if not self._walk.read:
            return None
        left = "".join(f"; passed over {n:,} that {why}" for why, n in self._walk.passed_over.items() if n)
        seeds = f"{self._taken:,} seed{'s' * (self._taken != 1)}"
        return f"{self._walk.read:,} sitemap{'s' * (self._walk.read != 1)} gave {seeds}{left}"

    def why_no_seed(self) -> PagesetError | None:
        for url, cause in self.unread.items():
            return PagesetError(
                f"cannot read the sitemap of {url}: {cause}"
                if url == origin_of(url)
                else f"cannot read the sitemap {url}: {cause}"
            )
        return PagesetError(f"there is no seed: {account}") if (account := self.account()) else None

"""Seeds on their way into the store. A large pattern is kept as it is and expanded as the crawl needs it."""

import dataclasses
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from urllib.parse import parse_qsl

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.clock import timestamp
from pageset.model.crawl import RUNNING, CrawlRecord, CrawlState
from pageset.model.errors import UsageError
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.records import Placement, SeedRecord
from pageset.model.requests import PageRequest, Seed
from pageset.model.secrets import Secrets, is_token, stand_in
from pageset.model.urls import host_of, without_anchor
from pageset.seeds import patterns
from pageset.seeds.reading import seed_url
from pageset.seeds.sitemaps import SitemapFile
from pageset.store import crawls, seed_lists
from pageset.store.bulk import chunks
from pageset.store.database import Database
from pageset.store.graph import Graph

if TYPE_CHECKING:
    from pageset.runners.sitemap_seeding import Sitemaps

SEEDS_AT_A_TIME = 5000
_LARGEST_PATTERN = 10**12
_MOST_PATTERN_HOSTS = 100_000
_MOST_SHAPES = 1000
_MOST_TOKENS, _SEEDS_LOOKED_AT = 3, 100
# Of sitemaps, this many URLs become sets at once.
_LISTED_AT_ONCE = 50_000


class Listed(NamedTuple):
    """Some URLs of a sitemap. They are never patterns."""

    #: The seed that led to them. Without one they come from the user's own file, and so widen the scope.
    source: str | None
    context: Mapping[str, Any]
    urls: list[str]


def _size(pattern: dict[str, Any]) -> int:
    return int(pattern.get("listed") or patterns.count(pattern["url"]))


class Seeding:
    def __init__(self, compiled: CompiledCrawl, access: Access) -> None:
        self.compiled = compiled
        self._access = access
        self._secrets = Secrets()
        for name, value in access.given():
            self._secrets.add(name, value)
        self._hosts: set[str] = set()
        #: How many values each token's name has had.
        self._tokens: Counter[str] = Counter()
        self._shapes: set[str] = set()

    def masked(self, url: str) -> str:
        return self._secrets.mask(url)

    def take_tokens(self, seeds: Sequence[Seed]) -> None:
        """A token in these seeds' URLs becomes a --var, and so is never stored.

        Where many seeds each have their own, it opens only that page, and stays as part of its address.
        """
        tokens: dict[str, list[str]] = {}
        given = {value for _, value in self._access.given()}
        for seed in seeds:
            for name, value in parse_qsl(seed.url.partition("#")[0].partition("?")[2]):
                if is_token(name, value) and value not in (*given, *tokens.setdefault(name, [])):
                    tokens[name].append(value)
        for name, values in tokens.items():
            before, self._tokens[name] = self._tokens[name], self._tokens[name] + len(values)
            for at, value in enumerate(values if self._tokens[name] <= _MOST_TOKENS else (), before):
                variable = re.sub(r"\W", "_", f"seed{at + 1}_{name}" if at else name)
                if self._access.env.setdefault(f"var.{variable}", value) == value:
                    self.compiled.options.variables[variable] = stand_in(f"var.{variable}")
                    self._secrets.add(f"var.{variable}", value)

    def _misfit(self, seed: Seed) -> str | None:
        url = seed_url(next(patterns.expand(seed.url))) if patterns.is_pattern(seed.url) else seed.url
        if self.compiled.chain_for(url, seed.request):
            return None
        kinds = ", ".join(kind.name for kind in self.compiled.plan.kinds)
        return (
            f"the seed {self._secrets.mask(url)} fits no page kind of the recipe ({kinds}); check their match"
        )

    def checked(
        self, typed: Iterable[Seed], may_misfit: Callable[[Seed], bool] = lambda _: False
    ) -> list[Seed]:
        """Seeds from the command line, a program or a recipe, where one mistake stops the crawl."""
        seeds = []
        for seed in typed:
            if b"~secret." in self._secrets.unmask(seed.url.encode()):
                raise UsageError(
                    f"the seed {seed.url} had a token, which pageset never stores; put it back in"
                )
            url = self._access.take_login(seed.url.strip())
            if not patterns.is_pattern(url):
                url = seed_url(url)
            elif patterns.count(url) > _LARGEST_PATTERN:
                raise UsageError(f"the pattern {url} gives more than {_LARGEST_PATTERN:,} URLs")
            seeds.append(dataclasses.replace(seed, url=url))
            if (misfit := self._misfit(seeds[-1])) and not may_misfit(seeds[-1]):
                raise UsageError(misfit)
        return seeds

    def _without_tokens(self, listed: Iterable[Seed | SitemapFile]) -> Iterator[Seed | SitemapFile]:
        for kind, run in groupby(listed, type):
            # A sitemap is read from its file while that is open, so nothing is taken beyond one.
            for some in chunks(run, _SEEDS_LOOKED_AT if kind is Seed else 1):
                self.take_tokens([seed for seed in some if isinstance(seed, Seed) and "=" in seed.url])
                yield from some

    def screened(
        self, listed: Iterable[Seed | SitemapFile], sitemaps: "Sitemaps", complain: Callable[[str], None]
    ) -> Iterator[Seed | Listed]:
        """Seeds from a file, where the rest go on after a bad one. Those that lead to sitemaps come last."""
        leading = []
        for seed in self._without_tokens(listed):
            if isinstance(seed, SitemapFile):
                yield from sitemaps.expanded([], seed)
                continue
            if "@" in seed.url:
                seed = dataclasses.replace(seed, url=self._access.take_login(seed.url))
            if sitemaps.concern(seed, is_typed=False):
                leading.append(seed)
            elif misfit := self._misfit(seed):
                complain(misfit)
            else:
                yield seed
        if leading:
            yield from sitemaps.expanded(leading)

    def _record(self, url: str, context: Any, request: PageRequest | None) -> SeedRecord:
        url = without_anchor(url)
        # A misfit deep within a pattern becomes a failed set that says so.
        placement = self.compiled.place(url, request) or Placement(PAGE, host_of(url), 0, None)
        mask = self._secrets.mask_data
        return SeedRecord(mask(url), mask(dumps(context)) if context else None, placement)

    def expand(self, graph: Graph, pattern: dict[str, Any]) -> bool:
        """Add a pattern's next seeds, and say whether it has more."""
        request = PageRequest(**pattern["request"]) if pattern["request"] else None
        order = pattern["first_order"] + pattern["taken"]
        if "listed" in pattern:
            urls = seed_lists.take(graph.connection, graph.crawl_id, order)
        else:
            urls = [
                *map(seed_url, islice(patterns.expand(pattern["url"], pattern["taken"]), SEEDS_AT_A_TIME))
            ]
        seeds = [self._record(url, pattern["context"], request) for url in urls]
        graph.add_seeds(seeds, order)
        pattern["taken"] += len(seeds)
        return bool(pattern["taken"] < _size(pattern))

    def _note(self, url: str) -> None:
        self._hosts.add(host_of(url))
        self._note_shape(url)

    def _note_shape(self, url: str) -> None:
        if self.compiled.detects and len(self._shapes) < _MOST_SHAPES:
            from pageset.heuristics.shapes import url_shape

            self._shapes.add(url_shape(url))

    def _note_pattern(self, pattern: str) -> None:
        samples = list(islice(patterns.hosts(pattern), _MOST_PATTERN_HOSTS + 1))
        if len(samples) > _MOST_PATTERN_HOSTS:
            raise UsageError(f"the pattern {pattern} gives more than {_MOST_PATTERN_HOSTS:,} hosts")
        for url in chain(samples, islice(patterns.expand(pattern), 100)):
            self._note(seed_url(url))

    def create_crawl(
        self,
        database: Database,
        seeds: Iterable[Seed | Listed],
        name: str | None,
        state: CrawlState | None = None,
    ) -> CrawlRecord:
        """A crawl and its seeds are stored in one transaction, so a kill leaves all of them or none."""
        state, now = state or CrawlState(), timestamp()
        crawl = CrawlRecord(secrets.token_hex(6), name, RUNNING, now, now, "", self.compiled.options, state)
        with database.writing() as connection:
            graph = Graph(connection, crawl.crawl_id, crawl.run, crawl.options.depth)
            order = 0
            for kind, run in groupby(seeds, type):
                for chunk in chunks(cast(Any, run), 1 if kind is Listed else SEEDS_AT_A_TIME):
                    first = chunk[0].source or chunk[0].urls[0] if kind is Listed else chunk[0].url
                    crawl.first_seed = crawl.first_seed or self._secrets.mask(first)
                    if kind is Listed:
                        order = self._add_listed(graph, chunk[0], order, state)
                    else:
                        order = self._add(graph, chunk, order, state)
            if not order:
                raise UsageError("there is no seed: give a URL, --seeds FILE or a recipe with seeds")
            crawl.seed_hosts, crawl.seed_shapes = sorted(self._hosts), sorted(self._shapes)
            state.needs = self._access.names(self._hosts)
            state.handler_names = self.compiled.handler_names
            crawls.add(connection, crawl)
        return crawl

    def _add_listed(self, graph: Graph, listed: Listed, order: int, state: CrawlState) -> int:
        self._hosts.update(map(host_of, [listed.source] if listed.source else listed.urls))
        is_early = order < _LISTED_AT_ONCE and not state.patterns
        for url in listed.urls[:: 1 if is_early else 100]:
            self._note_shape(url)
        if is_early:
            graph.add_seeds([self._record(url, listed.context, None) for url in listed.urls], order)
            return order + len(listed.urls)
        seed_lists.add(graph.connection, graph.crawl_id, order, [*map(self._secrets.mask_data, listed.urls)])
        last = state.patterns[-1] if state.patterns else {}
        if "listed" not in last or (last["first_order"] + last["listed"], last["context"]) != (
            order,
            listed.context,
        ):
            last = {"listed": 0, "context": listed.context, "request": None, "first_order": order, "taken": 0}
            state.patterns.append(last)
        last["listed"] += len(listed.urls)
        return order + len(listed.urls)

    def _add(self, graph: Graph, seeds: list[Seed], order: int, state: CrawlState) -> int:
        plain: list[SeedRecord] = []
        for seed in seeds:
            if not patterns.is_pattern(seed.url):
                self._note(seed.url)
                plain.append(self._record(seed.url, seed.context, seed.request))
                continue
            graph.add_seeds(plain, order)
            order, plain = order + len(plain), []
            self._note_pattern(seed.url)
            request = dataclasses.asdict(seed.request) if seed.request else None
            pattern = {
                "url": self._secrets.mask_data(seed.url),
                "context": seed.context,
                "request": request,
                "first_order": order,
                "taken": 0,
            }
            if state.patterns or self.expand(graph, pattern):
                state.patterns.append(pattern)
            order += patterns.count(seed.url)
        graph.add_seeds(plain, order)
        return order + len(plain)


def seeds_to_come(state: CrawlState) -> int:
    return sum(_size(pattern) - pattern["taken"] for pattern in state.patterns)

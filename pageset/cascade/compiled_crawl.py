"""What a crawl's options, recipe and plugins come to: a chain for each page kind, a scope, and queues."""

import json
from collections.abc import Iterable, Sequence

from pageset.cascade.chain import Chain
from pageset.cascade.plugins import Plugin
from pageset.fetch.scope import Scope
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.options import ALWAYS, AUTO, NEVER, Options
from pageset.model.plan import PageKind, Plan
from pageset.model.records import Placement
from pageset.model.requests import PageRequest
from pageset.model.urls import host_of

_ANY_PAGE = PageKind(PAGE, lambda url: True, ())


def decode_request(text: str | None) -> PageRequest | None:
    return PageRequest(**json.loads(text)) if text else None


class CompiledCrawl:
    def __init__(self, options: Options, plan: Plan, plugins: Sequence[Plugin]) -> None:
        self.options = options
        self.plan = plan
        self.plugins = plugins
        self.detects = options.detect and (plan.detect or plan.follow is not None)
        #: Pages are outlined and a site is surveyed, where a recipe does not name the links itself.
        self.finds_pages = options.detect and (options.recipe_text is None or plan.follow is not None)
        self.chains = [Chain(kind, plugins) for kind in plan.kinds or [_ANY_PAGE]]
        self.handler_names = sorted({handler.name for chain in self.chains for handler in chain.named})
        self.batch_size = max(
            (h.batch.size for kind in plan.kinds for h in kind.handlers if h.batch), default=0
        )

    @property
    def chooses_links(self) -> bool:
        """Whether the links of a seed that is an item are followed only to its like."""
        return self.detects and self.options.follow in (AUTO, "similar")

    @property
    def must_render(self) -> bool:
        asked = self.options.render == ALWAYS or any(kind.render for kind in self.plan.kinds)
        return asked and self.options.render != NEVER

    @property
    def renders(self) -> bool:
        return self.must_render or self.options.render == AUTO

    def sets_at_once(self) -> int:
        """For one host: a few more sets than requests, so that its slots stay in use while sets are handled."""
        widest = max(
            [self.options.concurrency, *(rule.concurrency or 0 for rule in self.plan.hosts().values())]
        )
        return max(widest + max(8, widest // 8), self.batch_size * min(widest + 1, 8))

    def scope(self, seed_hosts: Iterable[str]) -> Scope:
        by_plugins = [host for plugin in self.plugins for host in plugin.handler.hosts]
        return Scope(seed_hosts, [*self.options.allow_hosts, *self.plan.hosts(), *by_plugins])

    def chain_for(self, url: str, request: PageRequest | None = None) -> Chain | None:
        for chain in self.chains:
            if chain.kind.name == request.kind if request and request.kind else chain.kind.matches(url):
                return chain
        return None

    def place(self, url: str, request: PageRequest | None = None) -> Placement | None:
        """None if the URL is of no page kind."""
        chain = self.chain_for(url, request)
        if chain is None:
            return None
        kind = chain.kind
        # A kind with a rate waits in a queue of its own, or its pages would take every place on their host.
        queue = f"{host_of(url)} {kind.name}" if kind.rate else host_of(url)
        return Placement(kind.name, queue, kind.priority, dumps(request) if request else None)

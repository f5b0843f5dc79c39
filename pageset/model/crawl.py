"""A stored crawl: its options, and what it must remember to go on."""

from dataclasses import dataclass, field
from typing import Any

from pageset.model.options import Options
from pageset.model.warnings import CrawlWarning

RUNNING = "running"
FINISHED = "finished"
INTERRUPTED = "interrupted"
BLOCKED = "blocked"


@dataclass(slots=True)
class CrawlState:
    #: Seed patterns that are not used up, each as {"url", "context", "request", "first_order", "taken"}.
    #: One with "listed" in place of "url" stands for that many URLs in the table seed_lists.
    patterns: list[dict[str, Any]] = field(default_factory=list)
    #: The headers, cookies and proxies that it had, by name.
    needs: list[str] = field(default_factory=list)
    #: The plugins that it had, by name.
    handler_names: list[str] = field(default_factory=list)
    #: "similar" or "all" for each site where --follow similar has chosen.
    follow_choices: dict[str, str] = field(default_factory=dict)
    #: The shapes of the pages that seeds led to.
    page_shapes: list[str] = field(default_factory=list)
    #: The shapes of seeds that are listings, which stand for their items.
    listing_shapes: list[str] = field(default_factory=list)
    #: The name of each detected interface, by its identity.
    interface_names: dict[str, str] = field(default_factory=dict)
    #: What the recipe's setup gave, with stand-ins for secrets, so that `reparse` can rebuild each call.
    setup_values: dict[str, Any] = field(default_factory=dict)
    times_blocked: int = 0
    #: Each pattern of links that seem to have no end, with an example.
    traps: dict[str, str] = field(default_factory=dict)
    #: The seeds as they were typed, if they were few. It is empty if they were the recipe's.
    typed_seeds: list[str] | None = None
    #: Why each of some sitemaps could not be read.
    unread_sitemaps: dict[str, str] = field(default_factory=dict)
    #: Its depth was lifted, since it is for a table and no seed was an item.
    is_unlimited: bool = False
    #: The products that it had when its latest round began, and how many it then expected in all.
    items: int = 0
    expected: int = 0
    #: As of the end of the latest run.
    warnings: list[CrawlWarning] = field(default_factory=list)
    coverage: dict[str, Any] | None = None


@dataclass(slots=True)
class CrawlRecord:
    crawl_id: str
    name: str | None
    status: str
    created_at: str
    updated_at: str
    first_seed: str
    options: Options
    state: CrawlState
    #: Counts the runs. Only the latest may write.
    run: int = 0
    seed_hosts: list[str] = field(default_factory=list)
    seed_shapes: list[str] = field(default_factory=list)

    @property
    def depth(self) -> int | None:
        return None if self.state.is_unlimited else self.options.depth

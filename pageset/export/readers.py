"""The reader of each layout of a stored crawl, learned from its samples when it is first needed."""

import json
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache

from pageset.heuristics.shapes import url_shape
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import UsageError
from pageset.model.examples import Example
from pageset.model.identity import canonical, digest
from pageset.model.job import PAGE
from pageset.model.layout import BROWSER
from pageset.model.outline import ITEM
from pageset.model.page_set import PRESENT
from pageset.store import table_rows
from pageset.tables.cards import Card
from pageset.tables.columns import VERSION
from pageset.tables.examples import shown_by
from pageset.tables.extraction import Stored
from pageset.tables.page import Page
from pageset.tables.places import Place
from pageset.tables.reader import Reader, Shown, shown_value
from pageset.tables.styles import Styles, styles_in
from pageset.tables.teaching import RENDERED_SAMPLES, SAMPLES, learned, places_for


def is_item(head: Any) -> bool | None:
    """An item's other URLs and its variants' pages are read as it is, though they are not counted."""
    return True if head.counted or head.role == ITEM else None if head.counted is None else False


def layout_of(head: Any) -> str:
    """Where no layout was judged, as with --no-detect, the URL's shape stands for it."""
    return str(head.layout) if head.layout != PAGE else url_shape(head.final_url or head.url)


@dataclass
class _Layout:
    """Its samples are the sets whose URLs have the lowest hashes: a spread of pages, and the same on each night."""

    sets: int = 0
    rendered_sets: int = 0
    lowest: list[tuple[str, Any]] = field(default_factory=list)
    rendered: list[tuple[str, Any]] = field(default_factory=list)

    def see(self, head: Any) -> None:
        self.sets += 1
        self.rendered_sets += head.ran == BROWSER
        entry = digest(8, head.url), head
        for kept, most in ((self.lowest, SAMPLES), (self.rendered, RENDERED_SAMPLES))[
            : 1 + (head.ran == BROWSER)
        ]:
            insort(kept, entry, key=lambda each: each[0])
            del kept[most:]

    @property
    def samples(self) -> list[Any]:
        return list({head.set_id: head for _, head in (*self.rendered, *self.lowest)}.values())

    @cached_property
    def stamp(self) -> str:
        sets = (f"{head.set_id} {head.stored_ns}" for head in self.samples)
        return digest(16, str(self.sets == self.rendered_sets), *sets)


class Readers:
    def __init__(self, connection: sa.Connection, crawl: CrawlRecord, warn: Callable[[str], None]) -> None:
        self._connection, self._crawl, self._warn = connection, crawl, warn
        has_recipe = crawl.options.recipe_text is not None
        self._claimed = frozenset(name for name in crawl.state.handler_names if name != PAGE or has_recipe)
        self._layouts: dict[tuple[str, bool | None], _Layout] = defaultdict(_Layout)
        self._readers: LRUCache[tuple[str, bool | None], Reader] = LRUCache(16)
        self._shown: dict[str, Any] = {}
        #: Why an example gave no column, by its name, once `examples` has been read.
        self.unmet: dict[str, UsageError] = {}
        #: The prices on the card that leads to a URL or bears a name.
        self.card_of: Callable[[Iterable[str], str], Card | None] = lambda *_: None
        #: How many sets there are of each layout and role, and whether they are counted as items.
        self.sizes: Counter[tuple[str, str | None, bool | None]] = Counter()
        wanted = {canonical(each.url): each.url for each in self._examples}
        # The samples do not depend on what is selected, so neither does a row.
        with closing(table_rows.heads(connection, crawl.crawl_id, PRESENT)) as heads:
            for head in heads:
                self._of(head).see(head)
                self.sizes[layout_of(head), head.role, head.counted] += 1
                for url in filter(None, (head.url, head.final_url)) if wanted else ():
                    self._shown |= {wanted[key]: head} if (key := canonical(url)) in wanted else {}

    @property
    def _examples(self) -> list[Example]:
        return [Example(*each) for each in self._crawl.options.examples]

    def _of(self, head: Any) -> _Layout:
        return self._layouts[layout_of(head), is_item(head)]

    def stored(self, heads: Sequence[Any], rendered: Sequence[Any] | None = None) -> list[Stored]:
        ids = [head.set_id for head in heads]
        pages, data = table_rows.pages(self._connection, ids), table_rows.data(self._connection, ids)
        with_dom = [head.set_id for head in (heads if rendered is None else rendered) if head.ran == BROWSER]
        doms = table_rows.doms(self._connection, with_dom)
        return [
            Stored(
                head.final_url or head.url,
                data[head.set_id] or "{}",
                pages.get(head.set_id),
                doms.get(head.set_id),
                self._claimed,
                is_item(head),
                self._of(head).sets == self._of(head).rendered_sets,
            )
            for head in heads
        ]

    def _opened(self, heads: Sequence[Any]) -> list[Page]:
        """As they are read for their rows."""
        opened = ((each, each.opened(Styles())) for each in self.stored(heads))
        return [page if each.all_rendered and page.is_drawn else page.served for each, page in opened]

    def _page_of(self, url: str) -> Any:
        """The set at a URL. The crawl may have fetched that page by another of its URLs."""
        head = self._shown.get(url)
        if head is None and (head := table_rows.head_at(self._connection, self._crawl.crawl_id, url)) is None:
            raise UsageError(f"--example: this crawl has no page {url}; take a URL from its table")
        return head

    @cached_property
    def examples(self) -> dict[str, Shown]:
        """A column that an earlier crawl learned stays while it gives values, since its page may have changed."""
        found = {}
        for name in dict.fromkeys(each.name for each in self._examples):
            given = [each for each in self._examples if each.name == name]
            if all(each.places for each in given):
                found[name] = tuple(tuple(map(Place.restored, each)) for each in json.loads(given[0].places))
                largest = max(
                    self._layouts.items(), key=lambda each: (bool(each[0][1]), each[1].sets), default=None
                )
                if largest and not any(
                    shown_value(found[name], page) for page in self._opened(largest[1].samples)
                ):
                    self._warn(
                        f"the pages no longer have {name} at {found[name][0][0]}; give a new --example"
                    )
                continue
            try:
                heads = [self._page_of(each.url) for each in given]
                examples = list(zip(self._opened(heads), (each.text for each in given), strict=True))
                found[name] = shown_by(name, examples, self._opened(self._of(heads[0]).samples), self._warn)
            except UsageError as error:
                self.unmet[name] = error
        return found

    @cached_property
    def _stamp(self) -> str:
        return digest(16, repr([VERSION, sorted(self._claimed), self._crawl.options.currency, self.examples]))

    def stamp(self, head: Any) -> str:
        """It stands for all that a set's rows are made from."""
        return digest(
            16, self._stamp, self._of(head).stamp, f"{head.set_id} {head.stored_ns} {is_item(head)}"
        )

    def reader(self, head: Any) -> Reader:
        key = layout_of(head), is_item(head)
        if key not in self._readers:
            self._readers[key] = self._learned(self._layouts[key], key[1])
        return self._readers[key]

    def places(self, name: str) -> dict[str, Place]:
        """Where a layout of items has its columns."""
        layout = self._layouts.get((name, True)) or self._layouts.get((name, None))
        if layout is None:
            return {}
        reader = self.reader(layout.samples[0])
        pages = [each.opened(reader.styles).served for each in self.stored(layout.samples, ())]
        return {
            column: place
            for column, place in places_for(reader, pages).items()
            if any(map(place.read, pages))
        }

    def _learned(self, layout: _Layout, of_items: bool | None) -> Reader:
        stored = self.stored(layout.samples, [head for _, head in layout.rendered])
        reader = Reader(examples=self.examples, given_currency=self._crawl.options.currency)
        # A page that trips the rules is reported when its own rows are made.
        with suppress(Exception):
            first = stored[0].opened(reader.styles)
            reader.styles.update(styles_in(first.dom or first.html) if of_items is not False else {})
            pages = [each.opened(reader.styles) for each in stored]
            return learned(reader, pages, lambda page, name: self.card_of([page.url], name), bool(of_items))
        return reader

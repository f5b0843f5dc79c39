"""Decides which of a site's links are worth opening. It is a pure state machine, stored with the crawl.

A crawl goes in rounds. Each round opens some links, and when all of them are done the survey hears what each page
gave. So its decisions do not depend on the order of replies.

Links wait in groups, by where they were found and by the shape of their URLs. A group is tried with a few links. It
is opened further while it gives something new, and left once it stops. `?sort=price` is left after two tries that
show only known products, and a calendar after a few empty months.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pageset.model.options import PRODUCT_TABLES
from pageset.model.outline import BARREN, DUPLICATES, VIEWS

#: Where a group's links were found, from the strongest claim to the weakest: on a seed; in the pager of the largest
#: list, or of a lesser one; on a page that is no item, leading below it or elsewhere; in a sitemap.
SEED, NEXT, LESSER, CHILD, PAGE, NAMED = "seed", "next", "lesser", "child", "page", "named"
#: On an item, leading to a part of it or elsewhere.
PART, ASIDE = "part", "aside"
#: The same list with a further parameter; such a link on a view that gave nothing; another URL of a known item.
VIEW, SUBVIEW, DUPLICATE = "view", "subview", "twin"
VIEW_KINDS = (VIEW, SUBVIEW)
#: How many pages in a row may give nothing before their group is left.
_PATIENCE = {
    SEED: 0,
    NEXT: 1,
    LESSER: 1,
    CHILD: 6,
    PAGE: 5,
    NAMED: 3,
    PART: 2,
    ASIDE: 2,
    VIEW: 2,
    SUBVIEW: 0,
    DUPLICATE: 2,
}
KINDS = tuple(_PATIENCE)
REASONS = dict.fromkeys(KINDS, BARREN) | {LESSER: VIEWS, VIEW: VIEWS, SUBVIEW: VIEWS, DUPLICATE: DUPLICATES}

_FIRST_TRIES = 2
_LEAST_SELLERS = 3
_SMALLEST_ROUND, _LARGEST_ROUND = 8, 2000
# Pages that gave nothing are opened all the same while the crawl is this small, or this cheap for its items.
_SMALL_SITE, _PAGES_PER_ITEM = 100, 1.3
_LONGEST_DROUGHT = 40
# After this many other URLs have all shown known items, one try settles a further group of them.
_DUPLICATES_TO_BELIEVE = 4
# A folder such as /account/ is left once this many kinds of page in it have given nothing.
_BARREN_KINDS = 3


@dataclass(slots=True)
class Group:
    kind: str
    shape: str
    #: The names of the parameters that its links have.
    parameters: str
    has_waiting: bool = False
    opened: int = 0
    #: How many had been opened when it last gave a new item.
    gave_at: int = 0
    #: How many products the site had when the group last gave, or -1.
    products_then: int = -1
    #: How many had been opened when it last gave new links, for each shape of those.
    led_at: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Shape:
    """What is known of the pages whose URLs have one shape."""

    sellers: int = 0
    #: The shapes that their cards lead to.
    cards: list[str] = field(default_factory=list)


class Visit(NamedTuple):
    """What one page of a round gave."""

    group: int | None
    shape: str
    #: It is no copy or translation of a page that came before.
    is_new: bool = False
    sells: bool = False
    lists: bool = False
    #: The shapes of its cards, of the cards that no page had shown, and of all links that no page had named.
    cards: frozenset[str] = frozenset()
    new_cards: frozenset[str] = frozenset()
    new_links: frozenset[str] = frozenset()
    has_new_text: bool = False


class Choice(NamedTuple):
    group: int
    most: int
    #: Items are fetched before other pages.
    is_items: bool = False
    #: The deepest links go first, to find out soon whether anything lies below them.
    dives: bool = False


@dataclass(slots=True)
class Survey:
    """What a crawl knows of one site's links."""

    #: The set that the entries of its sitemaps hang under.
    seed_id: str = ""
    languages: list[str] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    shapes: dict[str, Shape] = field(default_factory=dict)
    pages: int = 0
    #: Its distinct pages that sell, and those that are no listings.
    products: int = 0
    articles: int = 0
    #: The pages that were opened in a row, to fill a list that is short of its total, and gave nothing.
    drought: int = 0
    #: The most items that a listing has declared.
    declared: int = 0

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Survey":
        groups = [Group(**each) for each in stored["groups"]]
        shapes = {name: Shape(**each) for name, each in stored["shapes"].items()}
        return replace(cls(**stored), groups=groups, shapes=shapes)


def _folder(shape: str) -> str:
    return shape.rpartition("/")[0]


class Surveyor:
    """Keeps a survey up to date, and chooses from it. `table` is what the user asked for, if anything."""

    def __init__(self, survey: Survey, table: str | None, *, takes_all: bool = False) -> None:
        self.survey = survey
        self.takes_all = takes_all
        self._table = table
        self.is_for_products = table in PRODUCT_TABLES and not takes_all
        self._places = {(g.kind, g.shape, g.parameters): place for place, g in enumerate(survey.groups)}

    def group_of(self, kind: str, shape: str, parameters: str) -> int:
        # A parameter does the same on every listing, so it is tried only once.
        key = (kind, "", "") if kind == SUBVIEW else (kind, "" if kind == VIEW else shape, parameters)
        if key not in self._places:
            self._places[key] = len(self.survey.groups)
            self.survey.groups.append(Group(*key))
        return self._places[key]

    def as_view(self, kind: str, parameters: frozenset[str]) -> tuple[str, frozenset[str]]:
        """A parameter that has been seen to filter or order a list does so wherever its link stands."""
        for group in self.survey.groups if parameters and kind in (PAGE, ASIDE) else ():
            if (
                group.kind == VIEW
                and not group.gave_at
                and parameters.issuperset(group.parameters.split() or "?")
            ):
                return VIEW, frozenset(group.parameters.split())
        return kind, parameters

    @property
    def item_shapes(self) -> set[str]:
        return {name for name, shape in self.survey.shapes.items() if shape.sellers}

    @property
    def wants_products(self) -> bool:
        """Until the site has shown that it sells, any page may be what the user is after."""
        return self.is_for_products and self.survey.products >= _LEAST_SELLERS

    def learn(self, visit: Visit) -> None:
        """Comes for every page of a round before any `credit`, which goes by what they showed together."""
        survey = self.survey
        if visit.group is not None:
            survey.groups[visit.group].opened += 1
            survey.pages += 1
        if visit.is_new:
            shape = survey.shapes.setdefault(visit.shape, Shape())
            shape.sellers += visit.sells
            survey.products += visit.sells
            survey.articles += not visit.lists
            if not visit.sells:
                shape.cards = sorted(visit.cards.union(shape.cards))

    def credit(self, visit: Visit, items: set[str]) -> None:
        """Notes for its group whether the page gave something new. `items` are the item shapes."""
        if visit.group is None:
            return
        group = self.survey.groups[visit.group]
        if self.wants_products and not (group.kind == PART and self._table != "products"):
            names_items = group.kind != PART and not items.isdisjoint(visit.new_cards | visit.new_links)
            # New URLs may lead to known products, so a group is believed again only if products have come since.
            gave = (visit.is_new and visit.sells) or (
                names_items and self.survey.products > group.products_then
            )
            group.products_then = self.survey.products if gave else group.products_then
            if items.isdisjoint(visit.cards):
                group.led_at |= dict.fromkeys(visit.new_links, group.opened)
        else:
            gave = bool(visit.new_cards) or (visit.is_new and not visit.lists)
            # A further page of an item's reviews has the item's identity.
            gave |= group.kind == PART and visit.has_new_text
        if gave:
            group.gave_at = group.opened
            if visit.cards:
                self.survey.drought = 0

    def _listing_shapes(self, items: set[str]) -> set[str]:
        shapes = self.survey.shapes.items()
        return {
            name
            for name, shape in shapes
            if (not items.isdisjoint(shape.cards) if self.wants_products else shape.cards)
        }

    def _leading_shapes(self, listings: set[str]) -> set[str]:
        """The listings, and the levels of categories above them that show no item themselves."""
        found = set(listings)
        while more := {g.shape for g in self.survey.groups if not found.isdisjoint(g.led_at)} - found:
            found |= more
        return found

    def _barren_folders(self, leading: set[str]) -> set[str]:
        tried = [group for group in self.survey.groups if group.opened and self.wants_products]
        counts = Counter(_folder(shape) for shape in {group.shape for group in tried})
        fruitful = {
            _folder(group.shape) for group in tried if group.products_then >= 0 or group.shape in leading
        }
        return {name for name, count in counts.items() if count >= _BARREN_KINDS and "/" in name} - fruitful

    @property
    def _knows_its_duplicates(self) -> bool:
        duplicates = [group for group in self.survey.groups if group.kind == DUPLICATE]
        return sum(g.opened for g in duplicates) >= _DUPLICATES_TO_BELIEVE and not any(
            g.gave_at for g in duplicates
        )

    def _allowance(self, group: Group, leading: set[str]) -> tuple[int, bool]:
        """How many of its links may be opened now, and whether they are more than tries."""
        has_all = self.wants_products and self.survey.products == self.survey.declared
        if group.kind == SEED and has_all and group.opened - group.gave_at > _LONGEST_DROUGHT:
            # A menu may have hundreds of categories for the few products that one list has shown.
            return 0, False
        if self.takes_all or group.kind == SEED or (group.kind == DUPLICATE and group.gave_at):
            return _LARGEST_ROUND, True
        if group.kind == DUPLICATE:
            return int(group.opened < _PATIENCE[DUPLICATE] - self._knows_its_duplicates), False
        is_leading = group.shape in leading or not self.wants_products
        if group.kind in (LESSER, VIEW) and has_all:
            # The largest list has all the products, so the others have no more.
            return 0, False
        if group.kind in (NEXT, LESSER) and is_leading:
            return _LARGEST_ROUND, group.kind == NEXT or group.gave_at > 0 or not self.wants_products
        last = max([group.gave_at, *(at for shape, at in group.led_at.items() if shape in leading)])
        if last and last == group.opened:
            return max(_SMALLEST_ROUND, 3 * group.opened), True
        # A group that has long been fruitful is not left for a few bad pages.
        left = max(_PATIENCE[group.kind], min(last, _LONGEST_DROUGHT)) - (group.opened - last)
        if group.kind == CHILD and group.shape in leading and group.opened - last < self._longest_drought:
            return max(_SMALLEST_ROUND, group.opened), True
        if not group.opened and (
            group.kind == CHILD or (group.kind in (PAGE, NAMED) and not self.wants_products)
        ):
            return _FIRST_TRIES, True
        return min(left, max(_FIRST_TRIES, last)), False

    @property
    def _items(self) -> int:
        return self.survey.products if self.wants_products else self.survey.articles

    @property
    def _longest_drought(self) -> int:
        """For the listings of a category tree, where filters may hide in the paths."""
        return max(_LONGEST_DROUGHT, self._items // 4)

    def _spare(self, waiting: list[tuple[int, Group]], listings: set[str]) -> Iterator[Choice]:
        """A listing that gave nothing new may stand beside one that would, so more are opened while that is cheap."""
        survey = self.survey
        for place, group in sorted(waiting, key=lambda each: KINDS.index(each[1].kind)):
            room = _SMALL_SITE - survey.pages if REASONS[group.kind] == BARREN else 0
            if group.shape in listings and group.kind in (PAGE, NAMED):
                room = max(room, int(_PAGES_PER_ITEM * self._items) - survey.pages)
                if group.gave_at and group.opened - group.gave_at < self._longest_drought:
                    room = max(room, _SMALLEST_ROUND)
            if room > 0:
                yield Choice(place, min(room, max(_SMALLEST_ROUND, group.opened)))
                return

    def choose(self) -> tuple[list[Choice], int]:
        """The groups of the next round, and how many of its pages may be other than items.

        Items and whatever is giving them come first. Only then are doubtful groups tried, so that "new" means
        something.
        """
        survey, items = self.survey, self.item_shapes
        listings = self._listing_shapes(items)
        leading = self._leading_shapes(listings)
        barren = self._barren_folders(leading | items)
        waiting = [(place, group) for place, group in enumerate(survey.groups) if group.has_waiting]
        sure: list[Choice] = []
        tries: list[Choice] = []
        for place, group in waiting:
            # Where products share their shape with filters, not even that shape is followed for ever.
            is_spent = group.opened - group.gave_at > max(_SMALL_SITE, survey.products)
            if group.shape in items and group.kind not in (DUPLICATE, PART, LESSER) and not is_spent:
                sure.append(Choice(place, _LARGEST_ROUND, is_items=True))
                continue
            if group.kind in (PAGE, ASIDE) and _folder(group.shape) in barren:
                continue
            most, is_sure = self._allowance(group, leading)
            if most > 0:
                dives = group.kind in (CHILD, PAGE) and group.opened > 0 and not is_sure
                (sure if is_sure else tries).append(Choice(place, most, dives=dives))
        # The lesser lists go on before other kinds of listing are tried.
        tries = [each for each in tries if survey.groups[each.group].kind == LESSER] or tries
        # Half of all pages at most, so that --max-pages is not spent on a large menu.
        room = min(max(_SMALLEST_ROUND, survey.pages // 2), _LARGEST_ROUND)
        return sure or tries or list(self._spare(waiting, listings)), room

    def waiting_listings(self) -> list[int]:
        """The groups of listings that were left, since those like them gave nothing."""
        listings = self._listing_shapes(self.item_shapes)
        groups = enumerate(self.survey.groups)
        return [
            at for at, g in groups if g.has_waiting and g.shape in listings and g.kind in (CHILD, PAGE, NAMED)
        ]

    @property
    def may_fill_lists(self) -> bool:
        return self.survey.drought < _LONGEST_DROUGHT

"""Gives each layout its role and its name, from its pages together and from how they are linked."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pageset.layouts.fingerprint import name_for
from pageset.model.outline import ITEM, LISTING, OTHER
from pageset.model.urls import site_of_host


class Pages(NamedTuple):
    """What the pages of one layout showed, each figure a number of pages."""

    layout: str
    #: The URL shape that most of them have.
    pattern: str
    pages: int
    rendered: int
    selling: int
    priced: int
    listing: int
    declaring: int
    #: The different things that they show.
    distinct: int
    #: Those that were linked, but by no card, list, sitemap or catalogue.
    unlisted: int = 0


class Judged(NamedTuple):
    role: str
    #: True for the layouts whose pages are the site's items, False for those that cannot be, and None in doubt.
    counted: bool | None
    name: str


def _is_usual(count: int, pages: Pages) -> bool:
    """What only a browser shows is seen on the rendered pages alone."""
    return 2 * count >= pages.pages or (
        pages.rendered > 1 and count >= pages.rendered - 1 > 0 and not pages.listing
    )


def _of_site(
    layouts: Sequence[Pages], cards: Mapping[tuple[str, str], int]
) -> dict[str, tuple[str, bool | None]]:
    incoming: Counter[str] = Counter()
    outgoing: Counter[str] = Counter()
    for (source, target), count in cards.items():
        if source != target:
            outgoing[source] += count
            incoming[target] = max(incoming[target], count)
    # A featured product does not make a home page one.
    homes = [
        each for each in layouts if each.pattern.endswith("/") and (layouts[1:] or outgoing[each.layout])
    ]
    inner = [each for each in layouts if each not in homes]
    selling = {
        each.layout for each in inner if _is_usual(each.selling, each) and 2 * each.declaring < each.pages
    }
    priced = [each for each in inner if _is_usual(each.priced, each) and 2 * each.listing < each.pages]
    # A table of postage has prices too, but no card leads to it.
    selling |= {
        each.layout
        for each in priced
        if not selling
        or 2 * incoming[each.layout] >= each.distinct > 1
        or cards.get((each.layout, each.layout))
    }
    if any(incoming[name] for name in selling):
        # A filter that leaves one card looks like a product, but has a listing's URL and nothing lists it.
        of_listings = {each.pattern for each in inner if each.layout not in selling and outgoing[each.layout]}
        selling -= {
            each.layout for each in inner if each.unlisted == each.pages and each.pattern in of_listings
        }
    roles = {}
    for each in layouts:
        name = each.layout
        holds_products = any(cards.get((name, target)) for target in selling)
        is_list = 2 * each.listing >= each.pages or holds_products
        if name in selling:
            roles[name] = ITEM
        elif 2 * each.declaring >= each.pages or (is_list and outgoing[name] > incoming[name]):
            roles[name] = LISTING
        elif incoming[name] > bool(selling) or (cards.get((name, name)) and each.distinct > 1):
            roles[name] = LISTING if holds_products and 2 * each.listing >= each.pages else ITEM
        else:
            roles[name] = LISTING if 2 * each.listing >= each.pages else OTHER
    items = [each for each in layouts if roles[each.layout] == ITEM]
    main = max(items, key=lambda each: (each.distinct, each.pattern), default=None)
    counted = selling or {each.layout for each in items if main and each.pattern == main.pattern}

    def is_counted(each: Pages) -> bool | None:
        is_sure_listing = roles[each.layout] == LISTING and bool(each.declaring or outgoing[each.layout])
        is_lone_home = each in homes and not inner
        return each.layout in counted or (False if selling or is_sure_listing or is_lone_home else None)

    return {each.layout: (roles[each.layout], is_counted(each)) for each in layouts}


def judge_layouts(layouts: Sequence[Pages], cards: Mapping[tuple[str, str], int]) -> dict[str, Judged]:
    """`cards` has the number of pages of one layout to which the cards of another lead.

    A listing leads to more pages than lead to it, and an item is what cards lead to. So a category with one product
    left is a listing, since its layout's other pages are.
    """
    by_site: dict[str, list[Pages]] = defaultdict(list)
    for each in layouts:
        by_site[site_of_host(each.pattern.partition("/")[0])].append(each)
    site_of = {each.layout: site for site, own in by_site.items() for each in own}
    cards_by_site: dict[str | None, dict[tuple[str, str], int]] = defaultdict(dict)
    for pair, count in cards.items():
        cards_by_site[site_of.get(pair[0])][pair] = count
    found = {
        name: each
        for site, own in by_site.items()
        for name, each in _of_site(own, cards_by_site[site]).items()
    }
    holding = {source for source, target in cards if target in found and found[target][1] and source in found}
    judged, taken = {}, Counter[str]()
    # The items have the first claim to a name, and then the largest layouts, so that names hold from night to night.
    for each in sorted(layouts, key=lambda each: (not found[each.layout][1], -each.pages, each.pattern)):
        role, counted = found[each.layout]
        sells = bool(counted) and _is_usual(each.priced, each)
        name = (
            "home"
            if each.pattern.endswith("/")
            else name_for(each.pattern, sells=sells, lists=role == LISTING)
        )
        # The largest listing of the items is their categories, whatever its URLs call them.
        if role == LISTING and not taken["category"] and name != "home" and each.layout in holding:
            name = "category"
        taken[name] += 1
        judged[each.layout] = Judged(role, counted, name if taken[name] == 1 else f"{name}_{taken[name]}")
    return judged

"""Reads what one page says about itself: whether it sells or lists, where it lives, and in which language."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pageset.discover.links import href_of, page_link
from pageset.discover.markup import ancestry
from pageset.heuristics.lists import is_page_of, is_view_of
from pageset.heuristics.money import PRICE
from pageset.layouts.parts import DIGIT, Parts, line_of, parts_of
from pageset.layouts.totals import declared_total
from pageset.model.identity import canonical
from pageset.model.outline import CARD, SELLS, SHOWS_PRICE
from pageset.model.received import Received
from pageset.model.urls import site_of, without_anchor

_PRODUCT_TYPES = ("Product", "ProductGroup", "ProductModel")
_BUYING = re.compile(r"""(?:name|id|class|action)="[^"]*(?i:cart|basket|buy|qty|quantity)""")
_NAMED_PRICE = re.compile(r"""(?:class|id|itemprop)="[^"]*(?i:price)""")
_LONGEST_PRICE = 40
_LONGEST_WALL = 600


@dataclass
class Reading:
    parts: Parts
    title: str
    #: The text that is neither the frame's nor a card's, and its markup.
    text: str
    html: str
    sells: int
    #: Only the names in its markup say that it sells, as where a script fills in the price.
    is_unpriced: bool
    total: int | None
    canonical: str | None
    language: str | None
    #: The page's versions in other languages, by their codes.
    alternates: dict[str, str]
    #: Every URL that it gives for those versions.
    translations: set[str]

    @cached_property
    def lists(self) -> bool:
        # A product's reviews may fill its page, and a category has prices of its own in its filters.
        has_own_goods = not self.parts.priced_cards or bool(
            _NAMED_PRICE.search(self.html) and "<img" in self.html
        )
        is_product = self.sells == SELLS or (self.sells and has_own_goods)
        return self.total is not None or (self.parts.listed_share >= 0.5 and not is_product)

    @cached_property
    def longest_text(self) -> str:
        texts = (
            node.text_content or ""
            for node in self.parts.own.traverse(include_text=True)
            if node.is_text_node
        )
        return max((text.strip() for text in texts), key=len, default="")

    def forget_tree(self) -> None:
        """Keep what the outline needs of `parts.own`, and drop that: its document takes a megabyte."""
        _ = self.longest_text, self.is_wall
        del self.parts.own

    @cached_property
    def is_wall(self) -> bool:
        asks = self.parts.own.css_first("form,button,input") is not None
        return asks and len(self.text) < _LONGEST_WALL and not (self.sells or self.parts.groups)


def _things(value: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
    """What a page's JSON-LD is about. The products within a list are not among that."""
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict) and depth < 3:
            yield each
            yield from _things(each.get("@graph") or each.get("mainEntity"), depth + 1)


def _declares_product(tree: LexborHTMLParser, own: LexborNode) -> bool:
    names = set()
    for script in tree.css('script[type="application/ld+json"]'):
        try:
            things = list(_things(json.loads(script.text(), strict=False)))
        except (ValueError, RecursionError):
            continue
        for thing in things:
            if re.search(rf"\b(?:{'|'.join(_PRODUCT_TYPES)})\b", str(thing.get("@type"))):
                names.add(str(thing.get("name")))
    if len(names) == 1 or tree.css_first(
        'meta[property="og:type"]:is([content=product i],[content="product.item"])'
    ):
        return True
    return len(own.css('[itemtype$="schema.org/Product"]')) == 1 and own.css_first("h1") is not None


def _shows_price(own: LexborNode, text: str) -> bool:
    """A price that stands by itself, and not in a sentence."""
    if not PRICE.search(text):
        return False
    tried: set[int] = set()
    for node in own.traverse(include_text=True):
        for element in (
            ancestry(node.parent) if node.is_text_node and DIGIT.search(node.text_content or "") else ()
        ):
            if element.mem_id in tried:
                break
            tried.add(element.mem_id)
            if len(line := line_of(element)) > _LONGEST_PRICE:
                break
            if len(line.split()) <= 5 and PRICE.search(line):
                return True
    return False


def _languages(
    tree: LexborHTMLParser, page: Received, home: str | None
) -> tuple[str | None, dict[str, str], set[str]]:
    pairs = []
    # A language switch has anchors, and the head's links are the surer word.
    for node in (*tree.css("a[hreflang][href]"), *tree.css("link[hreflang][href]")):
        code, url = (node.attrs["hreflang"] or "").lower(), page.resolve(node.attrs["href"] or "")
        if url and code != "x-default" and (node.tag == "link" or site_of(url) == site_of(page.url)):
            pairs.append((code.replace("_", "-"), without_anchor(url)))
    named = dict(pairs)
    own = {canonical(url) for url in (page.url, home) if url}
    written = ((tree.root and tree.root.attributes.get("lang")) or "").lower().replace("_", "-")
    codes = [code for code, url in named.items() if canonical(url) in own]
    language = written if written in codes else min(codes, default=written or None)
    others = [(code, url) for code, url in pairs if code not in codes and code != language]
    return language, dict(others), {canonical(url) for _, url in others}


def version_in(language: str, reading: Reading) -> str | None:
    """The URL of a page's version in a language other than its own. `de` finds `de-at` too."""
    codes = sorted([*reading.alternates, reading.language or ""], key=lambda code: code != reading.language)
    fitting = [code for code in codes if code == language] or [
        code for code in codes if code.partition("-")[0] == language.partition("-")[0]
    ]
    return reading.alternates.get(fitting[0]) if fitting else None


def read_page(page: Received) -> Reading:
    tree, site, own_url = page.tree, site_of(page.url), canonical(page.url)

    def link_of(node: LexborNode) -> str | None:
        url = page_link(href_of(node, page), listed=True)
        if url is None or site_of(url) != site or canonical(url) == own_url:
            return None
        place = (node.attributes.get("href") or "").partition("#")[2]
        if place and url.partition("?")[0] == page.url.partition("?")[0] and f'id="{place}"' in page.text:
            return None  # A post's permalink leads to this page, whatever its query.
        return None if is_page_of(url, page.url) or is_view_of(url, page.url) else url

    parts = parts_of(tree.clone(), link_of)
    text, html = line_of(parts.own), parts.own.html or ""
    sells, is_unpriced = 0, False
    if _declares_product(tree, parts.own):
        sells = SELLS
    elif _shows_price(parts.own, text):
        sells = SELLS if _BUYING.search(html) else SHOWS_PRICE
    elif _BUYING.search(html) and _NAMED_PRICE.search(html):
        sells, is_unpriced = SHOWS_PRICE, True
    # A product counts its reviews, and a thread its participants.
    is_one_thing = sells == SELLS or (CARD not in parts.zones.values() and parts.listed_share < 0.3)
    total = declared_total(parts.own, parts.groups, needs_proof=is_one_thing)
    # A pager's `nav` is no part of the page's own content, and may hold the total.
    for pager in tree.css("nav") if total is None and not is_one_thing else ():
        total = total or declared_total(pager, parts.groups, needs_proof=True)
    tag = tree.css_first("link[rel=canonical][href]")
    home = tag and page.resolve(tag.attrs["href"] or "")
    home = without_anchor(home) if home else None
    title = " ".join(
        line_of(node) for node in (parts.own.css_first("h1") or tree.css_first("title"),) if node
    )
    return Reading(
        parts,
        title,
        text,
        html,
        0 if total is not None else sells,
        is_unpriced,
        total,
        home,
        *_languages(tree, page, home),
    )

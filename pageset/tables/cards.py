"""The prices on a listing's cards, which are witnesses to the prices on the pages that they lead to."""

from collections import defaultdict
from itertools import islice

from pageset.discover.markup import ancestry
from pageset.heuristics.money import GAP, amounts, joined
from pageset.tables.document import line
from pageset.tables.page import Page
from pageset.tables.values import plain

#: The amounts that a card shows and does not strike out.
Card = list[float]
_LONGEST = 600


def cards_of(page: Page) -> dict[str, Card]:
    """Each card under its link's URL, and under its link's text."""
    found: dict[str, Card] = {}
    for document in page.documents.values():
        links = defaultdict(list)
        for link in document.tree.css("a[href]"):
            if document.target(link) and (url := page.absolute(link.attributes.get("href") or "")):
                links[url].append(link)
        # A card's link is one that has a picture or is a heading, and the card the largest block with no other such.
        main = {
            url: each
            for url, each in links.items()
            if any(
                a.css_first("img,h2,h3,h4") or (a.parent and a.parent.tag in ("h2", "h3", "h4")) for a in each
            )
        }
        owners = defaultdict(set)
        for url, each in main.items():
            for element in (above for link in each for above in islice(ancestry(link.parent), 10)):
                owners[element.mem_id].add(url)
        for url, each in main.items():
            card = each[0]
            while (
                card.parent
                and len(owners[card.parent.mem_id]) == 1
                and not document.holds_heading(card.parent)
            ):
                card = card.parent
            if len(line(card)) > _LONGEST or document.setting(card).in_frame:
                continue
            texts = (node for node in card.traverse(include_text=True) if node.is_text_node and node.parent)
            current = (
                node.text_content or "" for node in texts if not document.setting(node.parent or node).struck
            )
            if prices := sorted({amount.value for amount in amounts(joined(GAP.join(current)))} - {0}):
                found |= dict.fromkeys((url, *filter(None, (plain(line(link)) for link in each))), prices)
    return found

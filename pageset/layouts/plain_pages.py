"""Tells the pages on which a browser could find no further product."""

from selectolax.lexbor import LexborNode

from pageset.discover.markup import form_of
from pageset.discover.pagers import further_pages
from pageset.heuristics.lists import numbered
from pageset.layouts.reading import Reading
from pageset.model.received import Received

_CONTAINERS = ("div", "section", "ul", "ol", "tbody", "span", "p", "main", "article")
_FIELDS = "textarea,input:not([type=hidden],[type=submit])"
_SHORTEST_TEXT = 200


def _awaits_a_script(node: LexborNode) -> bool:
    """Whether an element is a button, or a named place that is empty or says "Loading…"."""
    tag = node.tag or ""
    if tag != "button":
        text, names = node.text(strip=True), node.attributes.keys() - {"style", "aria-hidden"}
        is_named = bool(names - {"class"}) if tag == "span" else bool(names)
        is_empty = (not text and node.css_first("img,input") is None) or text.endswith(("…", "..."))
        if not (is_empty and len(text) < 40 and ((tag in _CONTAINERS and is_named) or "-" in tag)):
            return False
    return form_of(node) is None


def is_plain(page: Received, reading: Reading) -> bool:
    """A listing is plain if it shows or pages through all that it declares.

    So is a text or a form, such as the terms or the contact page, with no place for a script to fill.
    """
    if reading.total is not None:
        is_paged = numbered(page.url)[1] or further_pages(page, page.url)
        return reading.parts.priced_cards > 0 and bool(is_paged or reading.total <= max(reading.parts.groups))
    own = reading.parts.own
    if reading.sells or reading.lists or reading.parts.priced_cards:
        return False
    has_content = len(reading.text) >= _SHORTEST_TEXT or own.css_first(_FIELDS)
    return bool(has_content) and not any(map(_awaits_a_script, own.css("*")))

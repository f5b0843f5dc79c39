"""Finds the links of a listing's pager."""

import re

from pageset.discover.markup import markup_of
from pageset.heuristics.lists import MAY_PAGE, PAGE_NUMBER, numbered, same_list
from pageset.heuristics.words import split_url
from pageset.model.received import Received
from pageset.model.urls import without_anchor

_HREFS = re.compile(rb"""href\s*=\s*["']?([^"'>]*)""")
_SAYS_NEXT = re.compile(rb"rel=.?next")


def further_pages(response: Received, page_url: str) -> list[str]:
    """The later pages of the list at `page_url` that some markup links to."""
    markup = markup_of(response)
    if markup is None:
        return []
    if not (_SAYS_NEXT.search(markup.lowered) or MAY_PAGE.search(b" ".join(_HREFS.findall(markup.lowered)))):
        return []
    first, own = numbered(page_url)
    found = []
    for node in markup.tree.css("a[href], link[rel=next]"):
        href, is_next = node.attrs.get("href") or "", "next" in (node.attrs.get("rel") or "").split()
        if (is_next or PAGE_NUMBER.search(href)) and (url := response.page.resolve(href)):
            base, number = numbered(url := without_anchor(url))
            # The "next" of an article is another article.
            is_cursor = (
                is_next and "?" in url and same_list(url.partition("?")[0], page_url.partition("?")[0])
            )
            if (number > own and same_list(base, first)) or (is_cursor and split_url(url)[1] and not number):
                found.append(url)
    return list(dict.fromkeys(found))

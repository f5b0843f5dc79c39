"""Tells the links that evidently only read, in any language, by how they stand among the others.

A sign-out link stands alone, or among an account's pages. A link that puts an item into a cart repeats with one label.
An item's link has a label of its own, and a URL like its neighbours'.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from pageset.heuristics.shapes import PRODUCT_WORDS
from pageset.heuristics.words import split_url, word_set

_SHELVES = PRODUCT_WORDS | word_set("c cat category categories collection collections brand brands tag tags")
_FEWEST_IN_A_FOLDER = 3


def _numbered(url: str) -> str | None:
    """Equal for URLs that differ only in their numbers."""
    _, steps, pairs = split_url(url)
    rest = f"{'/'.join(steps)} {pairs}"
    return re.sub(r"\d+", "0", rest) if re.search(r"\d", rest) else None


def _folder(url: str) -> tuple[str, ...]:
    """Without a language's code. Empty at the root, where any page may stand."""
    _, steps, pairs = split_url(url)
    return () if pairs else tuple(step for step in steps[:-1] if len(step) > 2 or step.lower() in _SHELVES)


def vouched_links(
    links: Iterable[tuple[str, str]],
    page_url: str,
    *,
    cards: Collection[str] = (),
    rows: Collection[str] = (),
) -> set[str]:
    """`links` has the URL and label of each link in one page or reply. `cards` and `rows` are in its main lists."""
    labels: dict[str, set[str]] = defaultdict(set)
    for url, label in links:
        labels[url].add(label)
    shared = Counter(label for own in labels.values() for label in own if label)
    named = [url for url, own in labels.items() if any(shared[label] < 2 for label in own)]
    series = Counter(filter(None, map(_numbered, named)))
    folders = Counter(filter(None, map(_folder, set(named).intersection(rows))))
    like_page = _numbered(page_url)
    return {
        *(url for url in labels if like_page and _numbered(url) == like_page),
        *(url for url in labels if _SHELVES.intersection(map(str.lower, _folder(url)[-1:]))),
        *(url for url in named if url in cards or series[_numbered(url) or ""] > 1),
        *(url for url in named if url in rows and folders[_folder(url)] >= _FEWEST_IN_A_FOLDER),
    }

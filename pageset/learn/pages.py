"""The pages of one kind: their pattern, and more pages like them."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any
from urllib.parse import quote, unquote

from pageset.discover.links import json_urls, page_link
from pageset.heuristics.json_walk import keys_of
from pageset.heuristics.lists import first_page_of
from pageset.heuristics.patterns import UrlPattern, path_steps
from pageset.heuristics.shapes import url_shape
from pageset.heuristics.words import squeezed, words
from pageset.learn.vetting import data_calls, signs_in
from pageset.model.job import Job
from pageset.model.received import Received
from pageset.model.traffic import Load, Seen
from pageset.model.urls import origin_of


def _kin(calls: list[Seen], own: str) -> Iterator[Any]:
    """Ids in rows that are built like the record which holds the page's own id."""
    records: list[tuple[tuple[Any, ...], str, Any, dict[str, Any]]] = []
    for seen in calls:
        for path, value in seen.leaves.items():
            if path and isinstance(path[-1], str) and type(value) in (str, int):
                record = seen.data
                for step in path[:-1]:
                    record = record[step]
                records.append(((seen, keys_of(path)), path[-1], value, record))
    for column, key, _, mine in [one for one in records if str(one[2]) == own][:20]:
        for other_column, other_key, value, other in records:
            if other_key == key and other.get("__typename") == mine.get("__typename"):
                is_alike = "__typename" in mine or (len(other) > 1 and other.keys() <= mine.keys())
                if is_alike or other_column == column or squeezed(key) in ("slug", "handle", "sku"):
                    yield value


def _namesakes(calls: list[Seen], own: str, keys: Sequence[str]) -> Iterator[Any]:
    """Values with the name and the form of the page's own parameter. A bare `id` may be anything's."""
    form = re.sub(r"\d+", "0", own)
    for path, value in (leaf for seen in calls for leaf in seen.leaves.items()):
        if path and path[-1] in keys and path[-1] != "id" and re.sub(r"\d+", "0", str(value)) == form:
            yield value


def offered_by_replies(load: Load, pattern: UrlPattern) -> list[str]:
    """Pages of the kind that a load's replies name, by URL or by a bare id."""
    calls = [seen for seen in data_calls(load) if seen.succeeded]
    urls: list[str] = []
    for seen in calls:
        job = Job("", None, "", "call", seen.method, seen.url)
        if seen.data is not None:
            urls += json_urls(Received(seen.url, job=job, parent=load.page), seen.data, bare_ids=True)
        else:
            urls += anchors(seen.reply, load)
    if len(own := pattern.whole_values(load.url)) == 1:
        head, found, tail = load.url.rpartition(quote(own[0], safe="/@"))
        ids = [*_kin(calls, own[0]), *_namesakes(calls, own[0], pattern.keys)]
        urls += [head + quote(str(value), safe="/@") + tail for value in ids if found]
    return [url for url in dict.fromkeys(urls) if pattern.fits(url)]


def anchors(markup: Received, load: Load) -> list[str]:
    hrefs = (node.attributes.get("href") or "" for node in markup.tree.css("a[href]"))
    return [url for href in hrefs if (url := page_link(load.page.resolve(href)))]


def shown_links(load: Load) -> list[str]:
    return list(dict.fromkeys([*filter(None, map(page_link, load.links)), *anchors(load.page, load)]))


def pages_of(group: Sequence[Load], loads: Sequence[Load]) -> list[str]:
    """The URLs of a group of loads, and of the further pages of theirs that any load links to."""
    firsts = {first_page_of(load.url) for load in group}
    further = (url for load in loads for url in shown_links(load) if first_page_of(url) in firsts)
    return list(dict.fromkeys([*(load.url for load in group), *further]))


def pattern_of(loads: Sequence[Load]) -> UrlPattern:
    """The samples may share more than their kind does, such as a category, so their like links count too."""
    urls = list(dict.fromkeys(load.url for load in loads))
    forms = {(origin_of(url), url_shape(url), len(path_steps(url))) for url in urls}
    narrow = UrlPattern(urls)
    shown = [url for load in loads for url in shown_links(load)]
    alike = [url for url in shown if (origin_of(url), url_shape(url), len(path_steps(url))) in forms]
    if narrow.has_number:
        # /item/new is no item.
        alike = [url for url in alike if any(re.search(r"\d", step) for step in path_steps(url))]
    wide = UrlPattern([*urls, *alike])
    return wide if wide.keys == narrow.keys and (wide.folder != "/" or narrow.folder == "/") else narrow


def more_pages(loads: Sequence[Load]) -> list[str]:
    """Further pages of the kind, those with the most new words in their URL first: they teach the most."""
    pattern = pattern_of(loads)
    known = {tuple(pattern.whole_values(load.url)) for load in loads}
    said = {word for load in loads for word in words(unquote(load.url))}
    lists = []
    for load in reversed(loads):
        found = [url for url in shown_links(load) if pattern.fits(url)] + offered_by_replies(load, pattern)
        lists.append([url for url in reversed(found) if page_link(url)])
    fresh = []
    for url in dict.fromkeys(url for turn in zip_longest(*lists) for url in turn if url):
        values = pattern.whole_values(url)
        if tuple(values) not in known and not {"undefined", "null"} & set(values):
            fresh.append(url)

    def novelty(url: str) -> int:
        return sum(min(2, len(set(words(value)) - said)) for value in pattern.whole_values(url))

    return sorted(fresh, key=novelty, reverse=True)


def by_kind(loads: Sequence[Load]) -> list[list[Load]]:
    """A recording's loads that made calls, by their kind of page."""
    kinds: dict[str, list[Load]] = {}
    for load in loads:
        if load.document.method == "GET" and any(not signs_in(seen) for seen in data_calls(load)):
            steps, shape = path_steps(load.url), url_shape(load.url)
            key = shape if "{" in shape or len(steps) < 2 else "/".join(steps[:-1])
            kinds.setdefault(key, []).append(load)
    return list(kinds.values())

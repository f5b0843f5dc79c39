"""Rules that give the links to more pages of the kind."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from pageset.learn.model import Interface, Ref, Source, Text
from pageset.learn.pages import Pattern, anchors, offered_by_replies, shown_links
from pageset.learn.traffic import Load, keys_of
from pageset.model.urls import canonical, origin_of
from pageset.recipes.tracing import JsonPath, last_key

# A column's values may name pages that the browser did not show, but mostly they must be right.
_PRECISION = 0.6


def _anchor_rule(markups: Sequence[Any], pattern: Pattern) -> dict[str, Any]:
    """Links of no kind would be recorded as skipped, so the selector leaves most of them out."""
    hrefs = [
        (href, pattern.fits(load.page._resolve(href) or ""))
        for markup, load in markups
        for node in markup.tree.css("a[href]")
        if (href := node.attributes.get("href"))
    ]
    folder = pattern.folder
    is_narrow = re.fullmatch(r"[\w/.#!-]{2,}", folder) and all(folder in href for href, fits in hrefs if fits)
    return {"css": (f'a[href*="{folder}"]' if is_narrow else "a") + "::attr(href)", "all": True}


def _templates(value: str, url: str, load: Load) -> Iterator[tuple[str, str]]:
    """The text before and after a value in a URL."""
    if load.page._resolve(value) == url and not value.isalnum():
        yield "", ""
        return
    local = url.removeprefix(origin_of(load.url))
    for form in {quote(value, safe=""), quote(value, safe="/@")}:
        for found in re.finditer(
            rf"(?<![^\W_]){re.escape(form)}(?![^\W_])|(?<=[a-z]){re.escape(form)}\b", local
        ):
            if found.start():
                yield local[: found.start()], local[found.end() :]


def _columns(interface: Interface, load: Load) -> dict[JsonPath, set[str]]:
    found: dict[JsonPath, set[str]] = {}
    for seen in interface.replies(load):
        for path, value in seen.leaves.items():
            if type(value) in (str, int) and 0 < len(str(value)) < 300:
                if all(re.fullmatch(r"[\w$@-]+", str(step)) for step in path):
                    found.setdefault(keys_of(path), set()).add(str(value))
    return found


def _column_rules(interface: Interface, targets: dict[Load, set[str]]) -> Iterator[tuple[Text, set[Any]]]:
    """For each column that fills the links shown, its template and the links that it gives."""
    columns = {load: _columns(interface, load) for load in interface.loads}
    for path in dict.fromkeys(path for found in columns.values() for path in found):
        votes: Counter[tuple[str, str]] = Counter()
        for load, found in columns.items():
            for value in sorted(found.get(path, ()))[:30]:
                near = (url for url in targets[load] if quote(value.lstrip("./"), safe="/@?=&#%:") in url)
                votes.update({around for url in near for around in _templates(value, url, load)})
        for (head, tail), _ in votes.most_common(1):
            values = [(load, value) for load, found in columns.items() for value in found.get(path, ())]
            made = {
                (
                    load,
                    canonical(
                        load.page._resolve(head + quote(value, safe="/@") + tail if head else value) or ""
                    ),
                )
                for load, value in values
            }
            made = {(load, url) for load, url in made if url != canonical(load.url)}
            right = {(load, url) for load, url in made if url in map(canonical, targets[load])}
            if right and len(right) >= _PRECISION * len(made):
                filters = ("path",) if head and any("/" in value for _, value in values) else ()
                ref = Ref(Source(interface, last_key(path), path=path), filters)
                yield Text(filter(None, [head, ref, tail])), right


def find_links(loads: Sequence[Load], interfaces: Sequence[Interface], pattern: Pattern) -> list[Any]:
    """Give the interfaces their link rules, and return the page's own."""
    targets = {}
    for load in loads:
        shown = {url for url in shown_links(load) if pattern.fits(url) and url != load.url}
        is_rendered = bool(shown - set(anchors(load.page, load)))
        targets[load] = shown if is_rendered else shown | set(offered_by_replies(load, pattern)) - {load.url}

    def leads_on(markups: Sequence[Any]) -> bool:
        return any(url in targets[load] for markup, load in markups for url in anchors(markup, load))

    pages = [(load.page, load) for load in loads if not load.routed]
    own = [_anchor_rule(pages, pattern)] if leads_on(pages) else []
    # A call that is the same on every page is made only if nothing else leads on.
    for constant in (False, True):
        if constant and (own or any(interface.links for interface in interfaces)):
            break
        for interface in interfaces:
            if interface.is_constant != constant or interface.left_out:
                continue
            texts = [
                (s.reply, load) for load in interface.loads for s in interface.replies(load) if not s.data
            ]
            if leads_on(texts):
                interface.links.append(_anchor_rule(texts, pattern))
            covered: set[Any] = set()
            rules = sorted(_column_rules(interface, targets), key=lambda rule: (-len(rule[1]), len(rule[0])))
            parents = set()
            for text, links in rules:
                parent = text.refs()[0].source.path[:-1]
                if links - covered or parent not in parents:
                    interface.links.append(text)
                    covered |= links
                    parents.add(parent)
    return own

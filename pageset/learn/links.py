"""Rules that give the links to more pages of the kind."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from pageset.heuristics.json_walk import expression, keys_of, last_key
from pageset.heuristics.patterns import UrlPattern
from pageset.heuristics.volatile import is_opaque
from pageset.learn.model import Interface, Ref, Source, Text
from pageset.learn.pages import anchors, offered_by_replies, shown_links
from pageset.learn.sources import Tracer, Values, is_nameable, selector_source
from pageset.model.identity import canonical
from pageset.model.jsontext import JsonPath
from pageset.model.received import Received
from pageset.model.traffic import Load
from pageset.model.urls import origin_of

Markup = tuple[Received, Load]
#: The pages of the kind that each load led to.
Targets = dict[Load, set[str]]
Columns = dict[Source, set[tuple[Load, str]]]

ANY_ANCHOR = {"css": "a::attr(href)", "all": True}

# A column's values may name pages that the browser did not show, but mostly they must be right.
_PRECISION = 0.5


def _anchor_rule(markups: Sequence[Markup], pattern: UrlPattern) -> dict[str, Any]:
    """Links of no kind would be recorded as skipped, so the selector leaves most of them out."""
    hrefs = [
        (href, pattern.fits(load.page.resolve(href) or ""))
        for markup, load in markups
        for node in markup.tree.css("a[href]")
        if (href := node.attributes.get("href"))
    ]
    folder = pattern.folder
    is_narrow = re.fullmatch(r"[\w/.#!-]{2,}", folder) and all(folder in href for href, fits in hrefs if fits)
    return {"css": f'a[href*="{folder}"]::attr(href)', "all": True} if is_narrow else ANY_ANCHOR


def _templates(value: str, url: str, load: Load) -> Iterator[tuple[str, str]]:
    """The text before and after a value in a URL."""
    if re.search("[/?#.]", value) and load.page.resolve(value) == url:
        yield "", ""
        return
    local = url.removeprefix(origin_of(load.url))
    for form in dict.fromkeys([quote(value, safe=""), quote(value, safe="/@")]):
        for found in re.finditer(rf"(?<!\d){re.escape(form)}(?![^\W_])", local):
            if found.start():
                yield local[: found.start()], local[found.end() :]


def _json_columns(interface: Interface) -> Columns:
    """But for those under a key that was made for one reply."""
    found: Columns = {}
    replies = interface.replies()
    uses = Counter(step for seen in replies for step in {step for path in seen.leaves for step in path})
    passing = {step for step, count in uses.items() if count == 1 < len(replies) and is_opaque(step)}
    for load in interface.loads:
        for path, value in (leaf for seen in interface.replies(load) for leaf in seen.leaves.items()):
            is_lasting = is_nameable(path) and passing.isdisjoint(path)
            if type(value) in (str, int) and 0 < len(str(value)) < 300 and is_lasting:
                source = Source(interface, last_key(path), path=keys_of(path))
                found.setdefault(source, set()).add((load, str(value)))
    return found


def _tail(url: str, pattern: UrlPattern) -> str:
    """A URL from its first varying part to its last."""
    values = pattern.whole_values(url)
    found = re.search(
        ".*?".join(map(re.escape, values)), unquote(url).removeprefix(pattern.origin + pattern.folder)
    )
    return found[0] if found else values[0]


def _text_columns(
    owner: Interface | None, texts: Sequence[Markup], targets: Targets, pattern: UrlPattern
) -> Columns:
    """Ids in text that is not JSON, such as Markdown or attributes, known by what always stands around them."""
    votes: dict[tuple[str, str], set[str]] = {}
    for markup, load in texts:
        for value in (_tail(url, pattern) for url in sorted(targets[load])[:30]):
            for found in islice(re.finditer(rf"(?<![\w-]){re.escape(value)}(?![\w-])", markup.text), 5):
                before, after = (
                    markup.text[max(0, found.start() - 16) : found.start()],
                    markup.text[found.end() :][:5],
                )
                lead = re.split(r"[\s\d]", before)[-1]
                trail = re.match(r"(?:\.\w+)?[^\w\s]", after)
                for start in range(len(lead) - 1) if trail else ():
                    votes.setdefault((lead[start:], trail[0] if trail else ""), set()).add(value)
    if not votes:
        return {}
    lead, end = max(votes, key=lambda around: (len(votes[around]), len(around[0])))
    regex = re.escape(lead) + r"([\w@/.%-]+?)" + re.escape(end)
    source = selector_source(owner, "linked", {"regex": regex, "all": True})
    found_ids = {(load, value) for markup, load in texts for value in re.findall(regex, markup.text)}
    return {source: found_ids} if len(votes[lead, end]) > 1 else {}


def _rule(source: Source, values: set[tuple[Load, str]], targets: Targets) -> tuple[Text, set[Any]] | None:
    """The template with which a column fills the links that were shown, and those links."""
    votes: Counter[tuple[str, str]] = Counter()
    shown = {load: " ".join(urls) for load, urls in targets.items()}
    forms = ((value, load, quote(value.lstrip("./"), safe="/@?=&#%:")) for load, value in values)
    hits = sorted((hit for hit in forms if hit[2] in shown[hit[1]]), key=lambda hit: (hit[0], hit[1].url))
    for value, load, form in hits[:100]:
        near = [url for url in sorted(targets[load]) if form in url][:20]
        votes.update(dict.fromkeys((around for url in near for around in _templates(value, url, load)), 1))
    for (head, tail), _ in votes.most_common(1):
        filled = ((load, head + quote(value, safe="/@") + tail if head else value) for load, value in values)
        made = {(load, canonical(load.page.resolve(url) or "")) for load, url in filled}
        made -= {(load, canonical(load.url)) for load in targets}
        right = made & {(load, canonical(url)) for load, urls in targets.items() for url in urls}
        # One link proves little: the rest of its URL may be that page's own.
        enough = min(2, len(set().union(*targets.values())))
        if len({url for _, url in right}) >= enough and len(right) >= _PRECISION * len(made):
            filters = ("path",) if head and any("/" in value for _, value in values) else ()
            return Text(filter(None, [head, Ref(source, filters), tail])), right
    return None


def _rows_of(owner: Interface) -> dict[JsonPath, list[tuple[Load, Values]]]:
    """The rows of each list of records, by a path that has 0 for each index."""
    found: dict[JsonPath, list[tuple[Load, Values]]] = {}
    for load, seen in [(one, seen) for one in owner.loads for seen in owner.replies(one)]:
        rows: dict[JsonPath, Values] = {}
        for path, value in seen.leaves.items():
            last = max((place for place, step in enumerate(path) if isinstance(step, int)), default=-1)
            if 0 <= last < len(path) - 1 and type(value) in (str, int) and value != "":
                source = Source(owner, last_key(path), path=path[last + 1 :], in_row=True)
                rows.setdefault(path[: last + 1], {})[source] = value
        for path, row in rows.items():
            found.setdefault(tuple(0 if isinstance(step, int) else step for step in path), []).append(
                (load, row)
            )
    return found


def _joined_rules(owner: Interface, targets: Targets) -> Iterator[tuple[dict[str, str], set[Any]]]:
    """For URLs made of several values of a row, such as a category, a title and an id."""
    for path, rows in _rows_of(owner).items():
        pairs: dict[tuple[Load, str], tuple[int, Values]] = {}
        for load, row in rows[:200]:
            for url in sorted(targets[load])[:200]:
                held = {str(value) for value in row.values() if str(value) in unquote(url)}
                size = sum(map(len, held))
                if len(held) > 1 and size > pairs.get((load, url), (0, {}))[0]:
                    pairs[load, url] = (size, row)
        # Each row keeps the link that it explains best.
        best = {id(row): (link, row) for link, (_, row) in sorted(pairs.items(), key=lambda pair: pair[1][0])}
        urls = [unquote(url.removeprefix(origin_of(url))) for (_, url), _ in best.values()]
        if len(set(urls)) < 2 or len(best) < _PRECISION * min(len(rows), 200):
            continue
        text = Tracer([row for _, row in best.values()], "", "").joined(urls)
        if text and len(text.refs()) > 1 and not any(ref.filters for ref in text.refs()):
            parts = (
                f"to_string({expression(part.source.path)})"
                if isinstance(part, Ref)
                else f"'{quote(str(part), safe='/?=&#')}'"
                for part in text
            )
            selector = f"{expression(path).replace('[0]', '[]')}.join('', [{', '.join(parts)}])"
            yield {"json": selector}, {(load, canonical(url)) for (load, url), _ in best.values()}


def _rules(
    owner: Interface | None, texts: Sequence[Markup], targets: Targets, pattern: UrlPattern
) -> list[Any]:
    if any(url in targets[load] for markup, load in texts for url in anchors(markup, load)):
        return [_anchor_rule(texts, pattern)]
    columns = (_json_columns(owner) if owner else {}) | _text_columns(owner, texts, targets, pattern)
    found = filter(None, (_rule(source, values, targets) for source, values in columns.items()))
    ranked = sorted(found, key=lambda rule: (-len(rule[1]), len(rule[0])))
    most = len(ranked[0][1]) if ranked else 0
    if joined := [
        rule for rule, links in (_joined_rules(owner, targets) if owner else ()) if len(links) > most
    ]:
        return joined
    rules: dict[Any, Text] = {}
    covered: set[Any] = set()
    for text, links in ranked:
        # A row may hold both an id and a URL for one link.
        source = text.refs()[0].source
        if links - covered or source.path[:-1] not in rules:
            rules[source if source.path[:-1] in rules else source.path[:-1]] = text
            covered |= links
    return list(rules.values())


def find_links(loads: Sequence[Load], interfaces: Sequence[Interface], pattern: UrlPattern) -> list[Any]:
    """Give the interfaces their rules for links to pages of the pattern, and return the page's own."""
    targets: Targets = {}
    for load in loads:
        shown = {url for url in shown_links(load) if pattern.fits(url)}
        is_rendered = bool(shown - set(anchors(load.page, load)) - {load.url})
        urls = shown if is_rendered or load.is_vetted else shown | set(offered_by_replies(load, pattern))
        targets[load] = {url for url in urls if url != load.url and pattern.whole_values(url)}
    own = _rules(None, [(load.page, load) for load in loads if not load.routed], targets, pattern)
    found = list(own)
    # A call that is the same on every page is made only if nothing else leads on.
    for constant in (False, True):
        if constant and found and not loads[0].is_vetted:
            break
        for one in interfaces:
            if one.is_constant == constant and not one.left_out:
                texts = [(s.reply, load) for load in one.loads for s in one.replies(load) if s.data is None]
                found += (rules := _rules(one, texts, targets, pattern))
                one.links += [rule for rule in rules if rule not in one.links]
    return own

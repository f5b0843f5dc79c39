"""A site's pages as the kinds of one recipe: which URLs each takes, and how each leads to the others."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pageset.discover.patterns import UrlPattern, listed
from pageset.heuristics.lists import first_page_of, is_home, is_page_of
from pageset.learn.links import ANY_ANCHOR
from pageset.learn.pages import anchors, shown_links
from pageset.learn.plans import obstacle, omit_untraced_headers
from pageset.learn.study import Study
from pageset.learn.writing import literal
from pageset.model.identity import canonical
from pageset.model.traffic import Load
from pageset.model.urls import origin_of

# Up to so many pages are named one by one, where no pattern tells them from another kind's.
_MOST_LISTED = 20


@dataclass(eq=False)
class Kind:
    name: str
    loads: list[Load]
    #: Pages that are known to be of it, its loads among them.
    urls: list[str]
    #: Why its pages need the browser.
    render: str = ""
    #: A crawl has run further pages of it without the browser.
    is_proven: bool = False
    was_rendered: bool = True
    #: Links that scripts put on all its pages, and that no rule gives.
    fixed_links: list[str] = field(default_factory=list)
    #: Further loads, which only test what is learned.
    spare: list[Load] = field(default_factory=list)
    match: str = ""

    def takes(self, other: "Kind") -> bool:
        return any(re.search(self.match, url) for url in other.urls)


def arrange(kinds: Sequence[Kind]) -> list[Kind]:
    """Give each its `match`, and order them so that every known page comes to its own kind."""
    seen = dict.fromkeys(url for kind in kinds for load in kind.loads for url in shown_links(load))
    for kind in kinds:
        firsts = set(map(first_page_of, kind.urls))
        kind.urls = list(dict.fromkeys([*kind.urls, *(url for url in seen if first_page_of(url) in firsts)]))
        is_one_home = len(firsts) == 1 and is_home(min(firsts))
        kind.match = listed(kind.urls) if is_one_home else UrlPattern(kind.urls).match
    left, ordered = sorted(kinds, key=lambda kind: (len(kind.urls), kind.name)), []
    while left:
        if free := next((k for k in left if not any(k.takes(o) for o in left if o is not k)), None):
            left.remove(free)
            ordered.append(free)
            continue
        small = left.pop(0)
        if len(set(map(first_page_of, small.urls))) <= _MOST_LISTED:
            small.match = listed(small.urls)
            ordered.append(small)
        else:
            large = next(kind for kind in reversed(left) if small.takes(kind))
            large.loads, large.urls = large.loads + small.loads, large.urls + small.urls
            large.spare += small.spare
            large.render, large.is_proven = large.render or small.render, False
            large.match = UrlPattern(large.urls).match
    return ordered


def kind_of(url: str, kinds: Sequence[Kind]) -> Kind | None:
    return next((kind for kind in kinds if re.search(kind.match, url)), None)


def study_kind(kind: Kind, kinds: Sequence[Kind], given: Collection[str]) -> Study:
    """For loads that come from a crawl."""
    scripted = {url for load in kind.loads for url in set(shown_links(load)) - set(anchors(load.page, load))}
    reached = dict.fromkeys(filter(None, (kind_of(url, kinds) for url in sorted(scripted))))
    study = Study(kind.loads, given, leads_to=[UrlPattern(other.urls) for other in reached])
    omit_untraced_headers(study)
    if found := obstacle(study):
        kind.render = kind.render or found.why
    own = [rule for rule in study.page_links if not (isinstance(rule, dict) and "css" in rule)]
    study.page_links = [ANY_ANCHOR, *own, *map(literal, kind.fixed_links)]
    study.name, study.match, study.render = kind.name, kind.match, kind.render
    if kind.render:
        study.interfaces, study.page_links = [], [ANY_ANCHOR, *map(literal, kind.fixed_links)]
    return study


def missed_links(kind: Kind, kinds: Sequence[Kind], load: Load, reached: Collection[str]) -> list[str]:
    """The pages that a load led to and a recipe does not. A listing makes up for those to an item's like."""
    known = {canonical(url) for url in (*reached, load.url)}
    others = (url for other in kinds if other is not kind for one in other.loads for url in shown_links(one))
    is_listed = any(kind_of(url, kinds) is kind for url in others)
    return [
        url
        for url in shown_links(load)
        if canonical(url) not in known
        and (target := kind_of(url, kinds))
        and origin_of(url) in map(origin_of, target.urls)
        and (target is not kind or not is_listed or is_page_of(url, load.url))
    ]

"""A site's pages as the kinds of one recipe: which URLs each takes, and how each leads to the others."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pageset.discover.patterns import UrlPattern, listed
from pageset.heuristics.lists import first_page_of, is_home
from pageset.learn.model import Ref
from pageset.learn.pages import shown_links
from pageset.learn.plans import common_links, obstacle, omit_untraced_headers, scripted_patterns
from pageset.learn.study import Study
from pageset.learn.writing import literal
from pageset.model.traffic import Load

# Up to so many pages are named one by one, where no pattern tells them from another kind's.
_MOST_LISTED = 100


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
    is_item: bool = False
    #: The crawl found that its pages make no calls.
    is_idle: bool = False
    #: In the crawl, reading its scripts gave all its calls; and whether the recipe leaves them to that.
    was_detected: bool = False
    detect: bool = False
    #: Further loads, which only test what is learned.
    spare: list[Load] = field(default_factory=list)
    match: str = ""

    def give_up(self, why: str) -> None:
        """Its calls cannot be written out, so they are found as they were in the crawl."""
        if self.was_detected:
            self.detect = True
        else:
            self.render = self.render or why

    def takes(self, other: "Kind") -> bool:
        return any(re.search(self.match, url) for url in other.urls)


def arrange(kinds: Sequence[Kind]) -> list[Kind]:
    """Give each its `match`, and order them so that every known page comes to its own kind."""
    seen = dict.fromkeys(url for kind in kinds for load in kind.loads for url in shown_links(load))
    for kind in kinds:
        firsts = set(map(first_page_of, kind.urls))
        kind.urls = list(dict.fromkeys([*kind.urls, *(url for url in seen if first_page_of(url) in firsts)]))
        if 2 * sum("#" in url for url in kind.urls) < len(kind.urls):
            # There it picks a colour or a tab, and is no route.
            kind.urls = [url.partition("#")[0] for url in kind.urls]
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
            large.was_detected &= small.was_detected and not large.render
            large.is_item |= small.is_item
            large.is_idle &= small.is_idle
            large.match = UrlPattern(large.urls).match
    return ordered


def study_kind(kind: Kind, given: Collection[str]) -> Study:
    """For loads that come from a crawl. Detection finds the links, but for those that only scripts show."""
    loads = [replace(load, calls=[]) for load in kind.loads] if kind.render else kind.loads
    study = Study(loads, given, leads_to=[] if kind.render else scripted_patterns(loads))
    omit_untraced_headers(study)
    if found := obstacle(study):
        kind.give_up(found.why)
    for one in study.interfaces if not kind.is_item else ():
        # An empty listing has no ids to ask about.
        lists = (ref for ref in one.refs() if '"all": true' in ref.source.selector and not one.each)
        one.when = one.when or next((Ref(ref.source) for ref in lists), None)
    own = [rule for rule in study.page_links if not (isinstance(rule, dict) and "css" in rule)]
    study.page_links = [*own, *map(literal, common_links(kind.loads))]
    study.name, study.match, study.render, study.detect = kind.name, kind.match, kind.render, kind.detect
    if kind.render or kind.detect:
        study.interfaces, study.page_links = [], []
    study.has_content = kind.is_item or bool(study.interfaces or kind.render)
    return study


def worth_writing(studies: Mapping[Kind, Study]) -> list[Study]:
    """Pages that are no items and ask for nothing need no kind, unless another's `match` would take them."""
    kept: list[Kind] = []
    for kind, study in reversed(list(studies.items())):
        is_needed = study.has_content or study.page_links or kind.detect
        taker = next((other for other in kept if other.takes(kind)), None)
        if is_needed or (taker and taker.match != kind.match):
            kept.insert(0, kind)
    kept = kept or list(studies)[-1:]
    return [studies[kind] for kind in kept]

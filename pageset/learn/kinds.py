"""A crawl's layouts as the kinds of one recipe: each has its layout's plan, and a `match` that takes its pages."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageset.heuristics.lists import first_page_of, is_home
from pageset.heuristics.patterns import UrlPattern, listed
from pageset.learn.model import unused
from pageset.model.layout import Layout
from pageset.recipes.yaml_text import Entry

# Up to so many pages are named one by one, where no pattern tells them from another kind's.
_MOST_LISTED = 100


@dataclass(eq=False)
class Kind:
    name: str
    #: Pages that are known to be of it.
    urls: list[str]
    #: Several, where no URL tells their pages apart.
    layouts: list[Layout] = field(default_factory=list)
    #: Its keys in the recipe, but for `match`.
    keys: dict[str, Any] = field(default_factory=dict)
    #: Why its pages need the browser.
    why_rendered: str = ""
    match: str = ""

    def takes(self, other: "Kind") -> bool:
        return any(re.search(self.match, url) for url in other.urls)


def keys_of_plan(
    plan: str, fields: dict[str, Any], paged: Collection[str], absent: Collection[str]
) -> dict[str, Any]:
    """A stored plan as a recipe's kind. The rest says what a crawl does for a plan by itself.

    It reads the page, for which the recipe gets `fields`. Its pager goes on with the interfaces in `paged`, and it
    takes a 404 for no data, as those in `absent` had.
    """
    kind = json.loads(plan)["kind"]
    interfaces: dict[str, Any] = kind.get("interfaces", {})
    for name, interface in interfaces.items():
        if name in absent:
            interface["required"] = False
        if name in paged and "paging" not in interface:
            if "each" not in interface:
                _refer_to_first_reply(name, interfaces)
            interface["paging"] = {"auto": True}
    for holder in (kind, *interfaces.values()):
        if "links" in holder:
            rules = holder["links"] if isinstance(holder["links"], list) else [holder["links"]]
            safe = [{"url": rule, "safe": True} for rule in rules]
            holder["links"] = safe if len(safe) > 1 else safe[0]
    kind["fields"] = fields | kind.get("fields", {})
    return {key: kind[key] for key in ("fields", "links", "interfaces") if kind.get(key)}


def _refer_to_first_reply(name: str, interfaces: dict[str, Any]) -> None:
    """With paging, an interface's value becomes a list of replies."""
    for other_name, other in interfaces.items():
        if other_name != name and other.get("each", "").partition(".")[0] != name:
            other.update(json.loads(re.sub(rf"(?<!\$)\$\{{{name}(?=[.|}}])", r"\g<0>.0", json.dumps(other))))


def arrange(kinds: Sequence[Kind]) -> list[Kind]:
    """Give each its `match`, and order them so that every known page comes to its own kind."""
    for kind in kinds:
        if 2 * sum("#" in url for url in kind.urls) < len(kind.urls):
            # There it picks a colour or a tab, and is no route.
            kind.urls = [url.partition("#")[0] for url in kind.urls]
        firsts = set(map(first_page_of, kind.urls))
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
            large.urls, large.layouts = large.urls + small.urls, large.layouts + small.layouts
            large.match = UrlPattern(large.urls).match
    return ordered


def as_pages(kinds: Sequence[Kind]) -> dict[str, Entry]:
    """Arranged kinds as a recipe's `pages`. One that says nothing is left out, unless another would take its pages."""
    kept: list[Kind] = []
    for kind in reversed(kinds):
        if kind.keys or any(other.takes(kind) and other.match != kind.match for other in kept):
            kept.insert(0, kind)
    pages = {
        kind.name: Entry(
            {"match": kind.match} | kind.keys,
            [f"Rendered, because {kind.why_rendered}."] * bool(kind.why_rendered),
        )
        for kind in kept
    }
    return pages | {unused("other", pages): Entry({"match": "."}, ["Any other page is read for its links."])}

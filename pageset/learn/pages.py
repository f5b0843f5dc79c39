"""The URLs of one kind of page: their pattern, their varying parts, and more pages like them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile, zip_longest
from typing import Any
from urllib.parse import quote, unquote

from pageset.discover import url_shape
from pageset.discover.links import json_urls, page_link
from pageset.discover.shapes import is_id_key
from pageset.discover.words import split_url, squeezed, words
from pageset.learn.judging import data_calls
from pageset.model.job import Job
from pageset.model.response import Response
from pageset.model.traffic import Load, Seen, keys_of
from pageset.model.urls import origin_of
from pageset.recipes.tracing import Origin

_SEGMENT, _SEGMENTS, _NUMBER = "[^/?#]+", "[^?#]+?", r"\d+"
_END = "/?(?:[?#]|$)"
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cfm|cgi|do)\?")


def _escape(text: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)


def _steps(url: str) -> list[str]:
    """The segments of a URL's path and of its `#/` route, as written."""
    head, mark, route = url[len(origin_of(url)) :].partition("#")
    return (head.partition("?")[0] + mark + route.partition("?")[0]).rstrip("/").split("/")[1:]


def _shared_start(rows: Sequence[Sequence[str]]) -> list[str]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))]


def _varying(texts: Sequence[str], anything: str) -> tuple[str, str, str]:
    """The fixed start, the pattern and the fixed end of what stands in one place."""
    endings = {found[0] if (found := re.search(r"\.[a-z]{2,5}$", text)) else "" for text in texts}
    end = endings.pop() if len(endings) == 1 else ""
    stems = [text.removesuffix(end) for text in texts]
    start = re.sub(r"\d.*", "", "".join(_shared_start(stems)))
    if anything == _SEGMENT and all(stem[len(start) :].isdecimal() for stem in stems):
        # `p12` and `item-12` are forms of id; `blue-kettle-12` is a title that others will not share.
        return (start, _NUMBER, end) if re.fullmatch(r"[a-z]{0,7}[-_]?", start) else ("", anything, end)
    return "", anything, end


class Pattern:
    """What the URLs of a kind have in common."""

    def __init__(self, urls: Sequence[str]) -> None:
        self.origin = origin_of(urls[0])
        paths = [_steps(url) for url in urls]
        queries = [dict(split_url(url)[2]) for url in urls]
        shared = [name for name in queries[0] if all(name in query for query in queries)]
        differing = [name for name in shared if len({query[name] for query in queries}) > 1]
        self.keys = [name for name in shared if name in differing or is_id_key(name)]
        if not self.keys and len(set(urls)) == 1 and _SCRIPT.search(urls[0]):
            # A script is seldom the page's own name, so a number in its query tells the pages apart.
            self.keys = [name for name in shared if re.search(r"\d", queries[0][name])][:1]
        #: Fixed text, or a part that varies.
        self._parts: list[str | tuple[str, str, str]] = []
        if len({len(path) for path in paths}) > 1:
            head = _shared_start([path[:-1] for path in paths])
            tail = _shared_start([path[len(head) + 1 :][::-1] for path in paths])[::-1]
            middles = ["/".join(path[len(head) : len(path) - len(tail)]) for path in paths]
            self._parts = [*head, _varying(middles, _SEGMENTS), *tail]
            return
        for texts in zip(*paths, strict=True):
            is_fixed = len(set(texts)) == 1 and not re.match(r"\d+(?:\.|$)", texts[0])
            self._parts.append(texts[0] if is_fixed else _varying(texts, _SEGMENT))
        if not self.keys and paths[0] and all(isinstance(part, str) for part in self._parts):
            self._parts[-1] = _varying(paths[0][-1:], _SEGMENT)

    def _text(self, grouped: int | None = None, group: str = "") -> str:
        pieces = []
        for place, part in enumerate(self._parts):
            if isinstance(part, str):
                pieces.append(_escape(part))
            else:
                middle = (group or f"({part[1]})") if place == grouped else part[1]
                pieces.append(_escape(part[0]) + middle + _escape(part[2]))
        is_anchored = bool(self._parts) and isinstance(self._parts[0], str)
        return ("" if is_anchored else "//[^/]+") + "".join(f"/{piece}" for piece in pieces)

    @property
    def match(self) -> str:
        if self.keys and all(isinstance(part, str) for part in self._parts):
            return f"{self._text()}/?\\?(?:.*&)?{_escape(quote(self.keys[0]))}="
        return self._text() + _END

    @property
    def folder(self) -> str:
        """The fixed text that every such URL's path begins with."""
        fixed = next((n for n, part in enumerate(self._parts) if not isinstance(part, str)), None)
        return "".join(f"/{part}" for part in self._parts[:fixed]) + "/" * (fixed is not None)

    @property
    def noun(self) -> str:
        named = [words(part)[0] for part in self._parts if isinstance(part, str) and words(part)]
        named = [word for word in named if len(word) > 2 and word.isascii() and word not in ("index", "view")]
        return re.sub(r"(?<![sw])s$", "", named[-1]) if named else "page"

    def fits(self, url: str) -> bool:
        return origin_of(url) == self.origin and re.search(self.match, url) is not None

    def origins(self, url: str) -> Iterator[Origin]:
        """Each value that a URL holds, with its selector; whole parts first."""
        places = [place for place, part in enumerate(self._parts) if not isinstance(part, str)]
        choices = []
        for place in places:
            before, kind = self._parts[place - 1] if place else "", self._parts[place][1]
            name = "id" if kind == _NUMBER else "path" if kind == _SEGMENTS else "slug"
            if len(places) > 1 and isinstance(before, str) and before.isalpha():
                name = f"{before.removesuffix('s')}_{name}"
            choices.append((name, self._text(place) + _END))
        choices += [(name, f"[?&]{_escape(quote(name))}=([^&#]+)") for name, _ in split_url(url)[2] if name]
        for place in places:
            if self._parts[place][1] == _SEGMENT:
                inner = (
                    r"[^/?#]*?(\d+)",
                    r"(\d+)[^/?#]*",
                    r"[^/?#]*[-_]([^/?#_-]+)",
                    r"([^/?#]+)[-_][^/?#_-]+",
                )
                choices += [("id", self._text(place, group) + _END) for group in inner]
        choices += [("path", "//[^/]+(/[^?#]+)"), ("url", "^([^#]+)")]
        for name, pattern in choices:
            if found := re.search(pattern, url):
                yield Origin(unquote(found[1]), name, {"url": pattern}, in_url=True)

    def whole_values(self, url: str) -> list[str]:
        """What stands in each varying place of a URL."""
        count = sum(not isinstance(part, str) for part in self._parts)
        query = dict(split_url(url)[2])
        in_path = [origin.value for origin in islice(self.origins(url), count)]
        return in_path + [query[key] for key in self.keys if key in query]

    def own_values(self, url: str) -> set[str]:
        return {
            origin.value for origin in self.origins(url) if origin.value[0] != "/" and origin.name != "url"
        }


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


def offered_by_replies(load: Load, pattern: Pattern) -> list[str]:
    """Pages of the kind that a load's replies name, by URL or by a bare id."""
    calls = [seen for seen in data_calls(load) if seen.succeeded]
    urls: list[str] = []
    for seen in calls:
        job = Job("", None, "", "call", seen.method, seen.url)
        if seen.data is not None:
            urls += json_urls(Response(seen.url, job=job, parent=load.page), seen.data, bare_ids=True)
        else:
            urls += anchors(seen.reply, load)
    if len(own := pattern.whole_values(load.url)) == 1:
        head, found, tail = load.url.rpartition(quote(own[0], safe="/@"))
        ids = [*_kin(calls, own[0]), *_namesakes(calls, own[0], pattern.keys)]
        urls += [head + quote(str(value), safe="/@") + tail for value in ids if found]
    return [url for url in dict.fromkeys(urls) if pattern.fits(url)]


def anchors(markup: Response, load: Load) -> list[str]:
    hrefs = (node.attributes.get("href") or "" for node in markup.tree.css("a[href]"))
    return [url for href in hrefs if (url := page_link(load.page._resolve(href)))]


def shown_links(load: Load) -> list[str]:
    return list(dict.fromkeys([*filter(None, map(page_link, load.links)), *anchors(load.page, load)]))


def pattern_of(loads: Sequence[Load]) -> Pattern:
    """The samples may share more than their kind does, such as a category, so their like links count too."""
    urls = list(dict.fromkeys(load.url for load in loads))
    forms = {(origin_of(url), url_shape(url), len(_steps(url))) for url in urls}
    narrow = Pattern(urls)
    shown = [url for load in loads for url in shown_links(load)]
    alike = [url for url in shown if (origin_of(url), url_shape(url), len(_steps(url))) in forms]
    if _NUMBER in narrow.match:
        # /item/new is no item.
        alike = [url for url in alike if any(re.search(r"\d", step) for step in _steps(url))]
    wide = Pattern([*urls, *alike])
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


def main_kind(loads: Sequence[Load]) -> list[Load]:
    """Of a recording's loads, those of the kind with the most pages that made calls."""
    kinds: dict[str, list[Load]] = {}
    for load in loads:
        if load.document.method == "GET" and data_calls(load):
            steps = _steps(load.url)
            shape = url_shape(load.url)
            kinds.setdefault(shape if "{" in shape or len(steps) < 2 else "/".join(steps[:-1]), []).append(
                load
            )
    return max(
        kinds.values(),
        key=lambda kind: (len({load.url for load in kind}), sum(len(load.calls) for load in kind)),
        default=[],
    )

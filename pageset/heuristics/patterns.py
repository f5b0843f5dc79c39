"""What the URLs of one kind of page have in common. `url_shape` says which parts may vary unseen."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple
from urllib.parse import quote, unquote

from pageset.heuristics.actions import is_routing
from pageset.heuristics.lists import first_page_of
from pageset.heuristics.shapes import PRODUCT_WORDS, is_id_key, url_shape
from pageset.heuristics.words import split_url, words
from pageset.model.urls import origin_of

_SEGMENT, _SEGMENTS, _NUMBER = "[^/?#]+", "[^?#]+?", r"\d+"
_END = "/?(?:[?#]|$)"
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cfm|cgi|do)\?")


def _escape(text: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)


def path_steps(url: str) -> list[str]:
    """The segments of a URL's path and of its `#/` route, as written."""
    head, mark, route = url[len(origin_of(url)) :].partition("#")
    return (head.partition("?")[0] + mark + route.partition("?")[0]).rstrip("/").split("/")[1:]


def _shared_start(rows: Sequence[Sequence[str]]) -> list[str]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))]


def _varying(texts: Sequence[str], anything: str, *, is_alone: bool = False) -> tuple[str, str, str]:
    """The fixed start, the pattern and the fixed end of what stands in one place.

    `is_alone` says that it is the whole path, so that only its form tells these pages from the others.
    """
    endings = {found[0] if (found := re.search(r"\.[a-z]{2,5}$", text)) else "" for text in texts}
    end = endings.pop() if len(endings) == 1 else ""
    stems = [text.removesuffix(end) for text in texts]
    start = re.sub(r"\d.*", "", "".join(_shared_start(stems)))
    if anything == _SEGMENT and all(stem[len(start) :].isdecimal() for stem in stems):
        # `p12` and `item-12` are forms of id; `report-12` is a title that others need not share.
        is_form = (
            len(start) < 3
            or start.rstrip("-_") in PRODUCT_WORDS
            or (is_alone and start.rstrip("-_").isalpha())
        )
        return (start, _NUMBER, end) if is_form else ("", anything, end)
    return "", anything, end


def _is_open(url: str, place: int) -> bool:
    """Whether a folder is one of many, such as a category or a title: another in its place keeps the shape."""
    steps = path_steps(url)
    is_marked = any(step.lower() in PRODUCT_WORDS for step in steps[place + 1 :])
    if "#" in url or place == len(steps) - 1 or not (is_marked or len(words(steps[place])) > 1):
        return False
    if place == 0 and not is_marked:
        return False
    paths = (steps, [*steps[:place], "some-other", *steps[place + 1 :]])
    return len({url_shape("/".join([origin_of(url), *path])) for path in paths}) == 1


def _page_marks(urls: Sequence[str]) -> list[str]:
    """Patterns for what the later pages of a list add to its path, such as /page/2."""
    paths = (
        (url.partition("?")[0].rstrip("/"), first_page_of(url).partition("?")[0].rstrip("/")) for url in urls
    )
    added = {path.removeprefix(first) for path, first in paths if path != first and path.startswith(first)}
    return sorted({re.sub(r"\d+", lambda _: _NUMBER, _escape(text)) for text in added})


def _optional(patterns: Sequence[str]) -> str:
    return f"(?:{'|'.join(patterns)})?" if patterns else ""


def listed(urls: Sequence[str]) -> str:
    """A regular expression for these pages alone, and the later pages of their lists."""
    firsts = set(map(first_page_of, urls))
    paths = sorted({_escape("/".join(path_steps(url))) for url in firsts if "?" not in url})
    either = "" if paths == [""] else f"/{paths[0]}" if len(paths) == 1 else f"/(?:{'|'.join(paths)})"
    plain = [f"//[^/]+{either}{_optional(_page_marks(urls))}{_END}"] if paths else []
    # One script may serve every page, so a query is part of the name.
    queried = sorted(_escape(url.removeprefix(origin_of(url))) for url in firsts if "?" in url)
    return "|".join(plain + [f"//[^/]+(?:{'|'.join(queried)})(?:[&#]|$)"] * bool(queried))


class UrlValue(NamedTuple):
    value: str
    name: str
    #: A regular expression whose group gives it, in any URL of the kind.
    pattern: str


class UrlPattern:
    def __init__(self, urls: Sequence[str]) -> None:
        self.origin = origin_of(urls[0])
        self._page_marks: list[str] = []
        # Where every URL has a page number, that may be all that tells them apart.
        if any(first_page_of(url) == url for url in urls):
            self._page_marks = _page_marks(urls)
            urls = [first_page_of(url) if _page_marks([url]) or "?" in url else url for url in urls]
        self._end = _optional(self._page_marks) + _END
        paths = [path_steps(url) for url in urls]
        queries = [dict(split_url(url)[2]) for url in urls]
        shared = [name for name in queries[0] if all(name in query for query in queries)]
        differing = [name for name in shared if len({query[name] for query in queries}) > 1]
        self.keys = [name for name in shared if name in differing or is_id_key(name)]
        if not self.keys and len(set(urls)) == 1 and _SCRIPT.search(urls[0]):
            # A script is seldom the page's own name, so a number in its query tells the pages apart.
            self.keys = [name for name in shared if re.search(r"\d", queries[0][name])][:1]
        routes = {name: queries[0][name] for name in shared if is_routing(name) and name not in differing}
        #: What the query must say, where one script serves many kinds of page.
        self._route = "".join(
            f"(?=(?:.*&)?{_escape(name)}={_escape(quote(text)).replace('/', '(?:/|%2F)')}(?:[&#]|$))"
            for name, text in routes.items()
        )
        #: Fixed text, or a part that varies.
        self._parts: list[str | tuple[str, str, str]] = []
        if len({len(path) for path in paths}) > 1:
            head = _shared_start([path[:-1] for path in paths])
            tail = _shared_start([path[len(head) + 1 :][::-1] for path in paths])[::-1]
            middles = ["/".join(path[len(head) : len(path) - len(tail)]) for path in paths]
            self._parts = [*head, _varying(middles, _SEGMENTS), *tail]
            return
        for place, texts in enumerate(zip(*paths, strict=True)):
            is_fixed = len(set(texts)) == 1 and not re.match(r"\d+(?:\.|$)", texts[0])
            is_fixed = is_fixed and not _is_open(urls[0], place)
            self._parts.append(
                texts[0] if is_fixed else _varying(texts, _SEGMENT, is_alone=len(paths[0]) == 1)
            )
        if not (self.keys or routes) and paths[0] and all(isinstance(part, str) for part in self._parts):
            self._parts[-1] = _varying(paths[0][-1:], _SEGMENT, is_alone=len(paths[0]) == 1)

    def _text(self, grouped: int | None = None, group: str = "", *, is_strict: bool = False) -> str:
        pieces = []
        for place, part in enumerate(self._parts):
            if isinstance(part, str):
                pieces.append(_escape(part))
            else:
                middle = (group or f"({part[1]})") if place == grouped else part[1]
                pieces.append(_escape(part[0]) + middle + _escape(part[2]))
        is_anchored = bool(self._parts) and isinstance(self._parts[0], str)
        mark = next((n for n, part in enumerate(self._parts[:-1]) if part in PRODUCT_WORDS), 0)
        if mark and not is_anchored and not is_strict and (grouped is None or grouped > mark):
            # Any number of categories may come before /p/.
            pieces, is_anchored = pieces[mark:], True
        return ("" if is_anchored else "//[^/]+") + "".join(f"/{piece}" for piece in pieces)

    @property
    def match(self) -> str:
        if self.keys and all(isinstance(part, str) for part in self._parts):
            return f"{self._text()}/?\\?{self._route}(?:.*&)?{_escape(quote(self.keys[0]))}="
        return self._text() + (f"/?\\?{self._route}" if self._route else self._end)

    @property
    def has_number(self) -> bool:
        return _NUMBER in self._text()

    @property
    def folder(self) -> str:
        """The fixed text that every such URL's path begins with."""
        fixed = next((n for n, part in enumerate(self._parts) if not isinstance(part, str)), None)
        return "".join(f"/{part}" for part in self._parts[:fixed]) + "/" * (fixed is not None)

    @property
    def noun(self) -> str:
        named = [words(part)[0] for part in self._parts if isinstance(part, str) and words(part)]
        named = [word for word in named if len(word) > 2 and word.isascii() and word not in ("index", "view")]
        return re.sub(r"(?<![sw])s$", "", named[-1]) if named else "page" if any(self._parts) else "home"

    def fits(self, url: str) -> bool:
        """Whether a URL is of the kind, and has a value in each of its places."""
        patterns = (self.match, self._text(is_strict=True))
        return origin_of(url) == self.origin and all(re.search(one, url) for one in patterns)

    def origins(self, url: str) -> Iterator[UrlValue]:
        """Each value that a URL holds, with its selector; whole parts first."""
        places = [place for place, part in enumerate(self._parts) if not isinstance(part, str)]
        choices = []
        for place in places:
            before, kind = self._parts[place - 1] if place else "", self._parts[place][1]
            name = "id" if kind == _NUMBER else "path" if kind == _SEGMENTS else "slug"
            if len(places) > 1 and isinstance(before, str) and before.isalpha():
                name = f"{before.removesuffix('s')}_{name}"
            choices.append((name, self._text(place) + self._end))
        choices += [(name, f"[?&]{_escape(quote(name))}=([^&#]+)") for name, _ in split_url(url)[2] if name]
        for place in places:
            if self._parts[place][1] == _SEGMENT:
                inner = (
                    r"[^/?#]*?(\d+)",
                    r"(\d+)[^/?#]*",
                    r"[^/?#]*[-_]([^/?#_-]+)",
                    r"([^/?#]+)[-_][^/?#_-]+",
                )
                choices += [("id", self._text(place, group) + self._end) for group in inner]
        choices += [("path", "//[^/]+(/[^?#]+)"), ("url", "^([^#]+)")]
        for name, pattern in choices:
            if found := re.search(pattern, url):
                yield UrlValue(unquote(found[1]), name, pattern)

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

"""Links for the rows that the pager fetched and the page never showed, made like those of the rows that it did show."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from pageset.model.jsontext import JsonPath, flatten
from pageset.model.urls import origin_of

_Values = dict[JsonPath, str]
#: A URL as text and the places in a row that fill it.
_Template = tuple[str | JsonPath, ...]

_ROWS_TRIED, _URLS_TRIED = 20, 2000
# A page may leave a few rows out, such as those that are sold out.
_SHARE_LINKED = 0.7


def _values(row: Any) -> _Values:
    leaves = ((path, value) for path, value in flatten(row) if type(value) in (str, int))
    return {path: quote(str(value), safe="/@") for path, value in leaves if 0 < len(str(value)) < 300}


def _is_telling(value: str) -> bool:
    return len(value) >= (6 if value.isdigit() else 3)


def _labels(anchors: str) -> dict[str, str]:
    """All that is written on the links to each URL."""
    labels: dict[str, str] = {}
    for anchor in LexborHTMLParser(anchors).css("a[href]"):
        url = anchor.attributes["href"] or ""
        labels[url] = labels.get(url, "") + quote(anchor.text(), safe="/@")
    return labels


def _templates(values: _Values, labels: Mapping[str, str]) -> set[_Template]:
    places = {value: path for path, value in reversed(values.items())}
    longest_first = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    any_value = re.compile(rf"(?<!\d)({longest_first})(?![^\W_])")
    found: set[_Template] = set()
    words = [value[:30] for value in places if _is_telling(value)]
    for url, label in islice(labels.items(), _URLS_TRIED if places else 0):
        origin = origin_of(url)
        parts = any_value.split(url.removeprefix(origin))
        # Review 3 is not the reason for a link to product 3.
        if any(map(_is_telling, parts[1::2])) or (parts[1:] and any(word in label for word in words)):
            found.add((origin, *(places[part] if at % 2 else part for at, part in enumerate(parts))))
    return found


def _filled(template: _Template, rows: Iterable[_Values]) -> list[str]:
    places = {part for part in template if not isinstance(part, str)}
    urls = (
        "".join(part if isinstance(part, str) else row[part] for part in template)
        for row in rows
        if places <= row.keys()
    )
    return list(dict.fromkeys(urls))


def links_of_unshown(shown: Sequence[Any], unshown: Sequence[Any], anchors: str) -> list[str]:
    """`shown` and `unshown` are rows of one list, and `anchors` all that the page came to have."""
    rows, links = [_values(row) for row in shown[:_ROWS_TRIED]], _labels(anchors)
    votes = Counter(template for row in rows for template in _templates(row, links))
    enough = max(2, _SHARE_LINKED * len(rows))
    proven = [
        template
        for template, count in votes.items()
        if count >= enough and sum(url in links for url in _filled(template, rows)) >= enough
    ]
    others = [_values(row) for row in unshown] if proven else []
    return [url for each in sorted(proven, key=repr) for url in _filled(each, others) if url not in links]

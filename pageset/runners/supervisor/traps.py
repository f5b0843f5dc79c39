"""Notices links that multiply without end, as a shop's filters do: many URLs made of few distinct parts."""

import re
from dataclasses import dataclass, field

_LEAST_URLS = 200
# Folders repeat by nature, as in /item/7/reviews and /item/7/offers.
_URLS_PER_PART = {"query": 4, "path": 12}
_MOST_PARTS = 5000
_MOST_PLACES = 2000
_PAGING = re.compile(r"(?:page|paged|pg|p|offset|start)=\d+$", re.IGNORECASE)


@dataclass(slots=True)
class _Place:
    urls: set[int] = field(default_factory=set)
    parts: set[str] = field(default_factory=set)


class Traps:
    def __init__(self) -> None:
        self._places: dict[str, _Place] = {}

    def see(self, url: str, known: dict[str, str]) -> None:
        """Add its pattern to `known`, with an example, if this new page shows a trap."""
        path, _, query = url.partition("?")
        parts = [pair for pair in query.split("&") if pair and not _PAGING.match(pair)]
        if parts:
            style, pattern = "query", f"{path}?…"
        else:
            steps = path.rstrip("/").split("/")
            style, pattern, parts = "path", "/".join([*steps[:4], "…"]), steps[4:]
        if len(parts) < 2 or pattern in known:
            return
        if pattern not in self._places and len(self._places) >= _MOST_PLACES:
            del self._places[next(iter(self._places))]
        place = self._places.setdefault(pattern, _Place())
        place.urls.add(hash(tuple(parts)))
        place.parts.update(parts)
        if len(place.urls) >= max(_LEAST_URLS, _URLS_PER_PART[style] * len(place.parts)):
            known[pattern] = url
        if pattern in known or len(place.parts) > _MOST_PARTS:
            del self._places[pattern]

"""Finds a value in the stored replies of its set."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import sqlalchemy as sa
from selectolax.lexbor import LexborHTMLParser

from pageset.model.compression import decompress
from pageset.model.errors import NotFound
from pageset.model.job import PAGE
from pageset.model.page_set import SUCCEEDED, StoredJob
from pageset.model.received import Received
from pageset.store import layouts, sets

_AROUND = 400
_MOST_REPLIES = 500
_MOST_PLACES = 1000
_LONGEST_TEXT = 200_000
_BLOCKS = "p,div,li,tr,dt,dd,br,h1,h2,h3,h4,h5,h6,option,button,section,article,header,footer,blockquote,pre"
_BREAK = "\ue000"


def _spellings(value: str) -> re.Pattern[str]:
    if number := re.fullmatch(r"(\d+)(?:\.(\d+))?", value):
        grouped = r"(?:[.,'’\s]|&nbsp;)?".join(f"{int(number[1]):,}".split(","))
        fraction = f"[.,]{number[2]}0*" if number[2] else "(?:[.,]0+)?"
        in_cents = number[1] + (number[2] or "").ljust(2, "0")
        return re.compile(
            rf"(?<![\w./-])(?<!\d,)(?:{grouped}{fraction}|{in_cents})(?![\w-]|[.,]\d)", re.ASCII
        )
    forms = [value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], html.escape(value)]
    return re.compile("|".join(map(re.escape, forms)))


def _likeliest(text: str, value: str, source: str, near: str) -> re.Match[str] | None:
    """A short value stands in many places. It is looked for in the row that holds `near`, behind its field's name."""
    name = re.findall(r"[\w-]+", source.partition(" ")[2])[-1:]
    row = _spellings(near).search(text) if near else None
    if near and row is None:
        return None
    start, end = _object_around(text, row) if row else (0, len(text))
    body = text.find("<body") if not re.search("meta|ld|state", source.partition(" ")[0]) else 0

    def distance(found: re.Match[str]) -> tuple[bool, bool, int]:
        at = text.rfind(name[0], max(found.start() - _AROUND, 0), found.start()) if name else -1
        from_row = min(abs(found.start() - row.end()), abs(row.start() - found.end())) if row else 0
        return (
            found.start() < body,
            at < 0 or found.start() - at > 80,
            from_row + (found.start() - at) * (at >= 0),
        )

    places = islice(_spellings(value).finditer(text, start, end), _MOST_PLACES)
    return min(places, key=distance, default=row)


def _object_around(text: str, row: re.Match[str]) -> tuple[int, int]:
    """The innermost JSON object that holds a match; in markup, its surroundings."""
    start = row.start()
    while (start := text.rfind("{", max(row.start() - 10 * _AROUND, 0), start)) >= 0:
        with suppress(ValueError, RecursionError):
            if (end := json.JSONDecoder().raw_decode(text, start)[1]) >= row.end():
                return start, end
    return max(row.start() - 2 * _AROUND, 0), row.end() + 2 * _AROUND


def _texts(connection: sa.Connection, set_id: str, source: str) -> Iterator[tuple[StoredJob, str]]:
    """Of the place that `source` names; with no source, of every reply and then of the page."""
    found = sets.by_id(connection, [set_id], with_jobs=True)
    jobs = [job for each in found for job in each.jobs or () if job.status == SUCCEEDED]
    place = source.partition(" ")[0]
    interface = place.removeprefix("data.") if place.startswith("data.") else PAGE
    wanted = [job for job in jobs if job.interface == interface] if source else [*jobs[1:], *jobs[:1]]
    for job in wanted[:_MOST_REPLIES]:
        if place == "dom" and (dom := layouts.dom_of(connection, set_id)):
            yield job, dom
        elif stored := sets.response_of(connection, set_id, job.job_id):
            yield (
                job,
                Received(job.url, body=decompress(stored.body), headers=json.loads(stored.headers)).text,
            )


def text_of_page(connection: sa.Connection, set_id: str) -> str:
    """A line for each block."""
    markup = next((text for _, text in _texts(connection, set_id, "dom")), None)
    if markup is None:
        raise NotFound(f"page set {set_id} holds no page")
    tree = LexborHTMLParser(markup)
    tree.strip_tags(["script", "style", "noscript", "template", "svg"])
    for node in tree.css(f"{_BLOCKS},td,th"):
        node.insert_before(" " if node.tag in ("td", "th") else _BREAK)
        node.insert_after(" " if node.tag in ("td", "th") else _BREAK)
    lines = (" ".join(line.split()) for line in (tree.body.text() if tree.body else "").split(_BREAK))
    return "\n".join(filter(None, lines))[:_LONGEST_TEXT]


def origin_of_value(
    connection: sa.Connection, set_id: str, value: str, source: str, near: str = ""
) -> dict[str, Any]:
    def origin(job: StoredJob, text: str, at: int, found: str) -> dict[str, Any]:
        end = at + len(found)
        around = {
            "before": text[max(at - _AROUND, 0) : at],
            "found": found,
            "after": text[end : end + _AROUND],
        }
        return {"jobId": job.job_id, "interface": job.interface, "url": job.url, **around}

    likeliest = None
    for job, text in _texts(connection, set_id, source):
        if found := _likeliest(text, value, source, near):
            return origin(job, text, found.start(), found[0])
        # The value was converted, as "InStock" is from a count.
        likeliest = likeliest or (origin(job, text, 0, "") if source else None)
    if likeliest is None:
        raise NotFound("no stored reply of this set holds that value as it is written here")
    return likeliest

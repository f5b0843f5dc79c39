"""Tells a page's furniture, such as a chat widget's poll or a cart's counter, from its data."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from pageset.cascade.running_job import RunningJob
from pageset.heuristics.actions import PERSONAL
from pageset.heuristics.shapes import item_key
from pageset.heuristics.words import words
from pageset.model.traffic import Sent, flatten, json_of

_ASKED_OFTEN, _HELD_SECONDS = 4, 10
_SHORTEST_VALUE = 3


def is_held(work: RunningJob) -> bool:
    return (work.outcome.elapsed or 0) > _HELD_SECONDS


def _is_of_visitor(work: RunningJob) -> bool:
    data = json_of(work.response) if work.response else None
    return isinstance(data, dict) and any(not PERSONAL.isdisjoint(words(key)) for key in data)


def furniture_in(asked: Mapping[RunningJob, Sent], page_url: str, shown: str) -> Iterator[RunningJob]:
    """The polls, and the calls about the visitor's cart, that neither name the page nor show on it.

    `shown` is the text of the page's own part.
    """
    by_interface = defaultdict[str, list[RunningJob]](list)
    for work in (work for work in asked if work.source == "browser" and work.maker is None):
        by_interface[work.job.interface].append(work)
    own = re.split("[ /]", item_key(page_url))[-1]
    for works in by_interface.values():
        texts = {work: asked[work].url.split("/", 3)[-1] + asked[work].body for work in works}
        unprompted = [re.sub(r"\d", "", texts[work]) for work in works if work.request.cause == "load"]
        is_live = (len(unprompted) >= _ASKED_OFTEN and len(set(unprompted)) == 1) or any(map(is_held, works))
        # A number that all its calls share may be the page's id.
        ids = set.intersection(*(set(re.findall(r"(?<=[=/:\"])\d{1,9}\b", text)) for text in texts.values()))
        is_named = (bool(own) and all(own in text for text in texts.values())) or bool(ids and not is_live)
        is_suspect = is_live or all(map(_is_of_visitor, works))
        if is_suspect and not is_named and all(_shows_nowhere(work, shown) for work in works):
            yield from works


def _shows_nowhere(work: RunningJob, shown: str) -> bool:
    data = json_of(work.response) if work.response else None
    if not isinstance(data, dict | list):
        return work.response is not None and not work.response.body.strip()
    values = [(path, str(value)) for path, value in flatten(data) if type(value) in (str, int, float)]
    has_rows = any(isinstance(step, int) for path, _ in values for step in path)
    # A sum may be shown in another unit, but a poll has a counter at most.
    has_sums = sum(text.replace(".", "").isdecimal() for _, text in values) > 2
    return not (
        has_rows or has_sums or any(len(text) >= _SHORTEST_VALUE and text in shown for _, text in values)
    )

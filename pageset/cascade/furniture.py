"""Tells a page's furniture, such as a chat widget's poll or a cart's counter, from its data."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from pageset.cascade.running_job import RunningJob
from pageset.heuristics.actions import PERSONAL
from pageset.heuristics.json_walk import last_key
from pageset.heuristics.shapes import item_key
from pageset.heuristics.tokens import is_passing
from pageset.heuristics.volatile import ENVELOPE
from pageset.heuristics.words import squeezed, words
from pageset.model.jsontext import flatten
from pageset.model.traffic import Sent

_ASKED_OFTEN, _HELD_SECONDS = 4, 10
_SHORTEST_VALUE = 3


def is_held(job: RunningJob) -> bool:
    return (job.outcome.elapsed or 0) > _HELD_SECONDS


def is_empty(job: RunningJob) -> bool:
    """Whether its reply says no more than `{"messages": [], "ok": true}` does."""
    if job.response is None or not job.response.is_json:
        return job.response is not None and not job.response.body.strip()
    said = ((last_key(path), value) for path, value in flatten(job.response.data) if value)
    return all(squeezed(key) in ENVELOPE or is_passing(key, value, time.time()) for key, value in said)


def poll_key(sent: Sent) -> str:
    """Equal for the calls of one poll, which differ in a counter or a clock at most."""
    return re.sub(r"\d+", "", f"{sent.method} {sent.url} {sent.body}")


def _is_of_visitor(job: RunningJob) -> bool:
    data = job.response.data if job.response else None
    return isinstance(data, dict) and any(not PERSONAL.isdisjoint(words(key)) for key in data)


def furniture_in(asked: Mapping[RunningJob, Sent], page_url: str, shown: str) -> Iterator[RunningJob]:
    """The polls, and the calls about the visitor's cart, that neither name the page nor show on it.

    `shown` is the text of the page's own part.
    """
    by_interface = defaultdict[str, list[RunningJob]](list)
    for job in (job for job in asked if job.source == "browser" and job.maker is None):
        by_interface[job.interface].append(job)
    own = re.split("[ /]", item_key(page_url))[-1]
    for jobs in by_interface.values():
        texts = {job: asked[job].url.split("/", 3)[-1] + asked[job].body for job in jobs}
        unprompted = [poll_key(asked[job]) for job in jobs if job.request.cause == "load"]
        is_live = (len(unprompted) >= _ASKED_OFTEN and len(set(unprompted)) == 1) or any(map(is_held, jobs))
        # A number that all its calls share may be the page's id.
        ids = set.intersection(*(set(re.findall(r"(?<=[=/:\"])\d{1,9}\b", text)) for text in texts.values()))
        names_page = bool(own) and all(
            re.search(rf"(?<!\w){re.escape(own)}(?!\w)", text) for text in texts.values()
        )
        is_named = names_page or bool(ids and not is_live)
        is_suspect = is_live or all(map(_is_of_visitor, jobs))
        if is_suspect and not is_named and all(_shows_nowhere(job, shown) for job in jobs):
            yield from jobs


def _shows_nowhere(job: RunningJob, shown: str) -> bool:
    data = job.response.data if job.response else None
    if not isinstance(data, dict | list):
        return job.response is not None and not job.response.body.strip()
    values = [(path, str(value)) for path, value in flatten(data) if type(value) in (str, int, float)]
    has_rows = any(isinstance(step, int) for path, _ in values for step in path)
    # A sum may be shown in another unit, but a poll has a counter at most.
    has_sums = sum(text.replace(".", "").isdecimal() for _, text in values) > 2
    return not (
        has_rows or has_sums or any(len(text) >= _SHORTEST_VALUE and text in shown for _, text in values)
    )

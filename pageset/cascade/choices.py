"""Makes the call that gives a variant's price and stock, for each choice in a product's menus.

The call is learned once for a layout and kind of menu, by choosing an option in a browser that can fetch only scripts.
"""

import asyncio
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.cascade.cascade import Cascade
from pageset.cascade.recorder import Recorder
from pageset.cascade.recording import as_response
from pageset.discover.choice_calls import ChoiceCall, Chosen, call_of, values_of
from pageset.discover.markup import ancestry
from pageset.discover.menus import Menu, menus_in, menus_under
from pageset.fetch.exchange import Exchange
from pageset.heuristics.gate import admitting_pattern
from pageset.heuristics.json_walk import walk
from pageset.heuristics.parts import own_headers
from pageset.layouts.reading import Reading
from pageset.model import codes
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.identity import digest
from pageset.model.job import CHOICES
from pageset.model.options import ALWAYS, AUTO, NEVER
from pageset.model.page_set import FAILED, IGNORED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import ResponseRecord
from pageset.model.rendering import Cause, Served, SetCookie, setting_for
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent
from pageset.model.urls import host_of

MOST_CHOICES = 100


class _Trial(Recorder):
    """A network that serves scripts and the replies that the set has, and only notes any other request."""

    def __init__(self, cascade: Cascade, page: Received) -> None:
        super().__init__(cascade, page)
        self.after_choosing: list[Sent] = []

    async def answer(self, sent: Sent, cause: Cause) -> Served | None:
        jobs, crawl = self.cascade.jobs, self._crawl
        if crawl.policy.judge(sent, self._page.url, "load").nature == "file":
            return await self._file(sent)
        if cause == "choice" and crawl.scope.admits(host_of(sent.url)):
            self.after_choosing.append(replace(sent, headers=own_headers(sent, self._page.url)))
        job = jobs.by_stable_key(jobs.stable_key(sent))
        return Served(as_response(job.outcome.exchange)) if job and job.outcome.exchange else None

    def take_cookies(self, cookies: Sequence[SetCookie]) -> None: ...

    def take_anchors(self, html: str) -> None: ...

    def take_link(self, url: str, *, leads_on: bool = False) -> None: ...

    def note(self, url: str, error: JobError, *, missing: bool, method: str = "GET") -> None: ...


class _Reply(SetHandler):
    def __init__(self, chosen: Sequence[Chosen]) -> None:
        self._options = {menu.trait: choice.text for menu, choice in chosen}

    async def handle(self, reply: Received) -> dict[str, Any]:
        return {"options": self._options, "reply": reply.data if reply.is_json else reply.text}


def _within(element: LexborNode | None, *tags: str) -> int | None:
    """Which element with one of these tags it lies in."""
    return next((each.mem_id for each in ancestry(element) if each.tag in tags), None)


def _menus(page: Received, reading: Reading, state: dict[str, Any]) -> list[Menu]:
    if not reading.sells or reading.lists:
        return []
    body = page.tree.body if "<select" in page.text or "radio" in page.text else None
    found = list(menus_in(body, lambda each: _within(each, "nav", "footer", "aside") is None)) if body else []
    # Cards of other products may have menus too, each in a form of its own.
    found = [each for each in found if _within(each.control, "form") == _within(found[0].control, "form")]
    state = state if not found and "ariant" in page.text else {}
    for spot in (each for each in walk(state, "", frozenset()) if not each.listed):
        found = found or [
            menu for menu in menus_under(spot.path[-1], spot.value) if menu.trait in reading.text
        ]
    return found if any(len(menu.choices) > 1 for menu in found) else []


async def _learned(cascade: Cascade, page: Received, menus: list[Menu], scope: str) -> ChoiceCall | None:
    """It is kept as a resource of the crawl, so that other workers, `resume` and `reparse` have it."""
    crawl = cascade.crawl
    key = digest(24, crawl.crawl_id, CHOICES, scope)

    async def learn() -> tuple[ResponseRecord | None, float]:
        if crawl.offline or crawl.detectors.browser is None:
            return None, 0
        trial = _Trial(cascade, page)
        chosen = [
            (m, max(m.choices[::-1], key=lambda e: not (e.is_chosen or "disabled" in e.fields)))
            for m in menus
        ]
        steps = [(m.fields.get("name", ""), each.fields.get("value", ""), each.text) for m, each in chosen]
        setting = replace(setting_for(crawl.headers.user_agent, ()), choices=steps, is_sample=True)
        if (await crawl.detectors.browser.render(trial.document(), trial, setting)).problem:
            return None, 0
        values = values_of(page.url, menus[0].control)
        calls = [(sent, call_of(sent, values, chosen)) for sent in reversed(trial.after_choosing)]
        natures = [
            (crawl.policy.judge(sent, page.url, "choice").nature, call) for sent, call in calls if call
        ]
        found = next((call for nature, call in natures if nature in ("read", "unknown")), None)
        return crawl.archive.store(Exchange(page.url, 200, [], json.dumps(found).encode()), key), math.inf

    record = await crawl.runner.once(key, learn, stored=True)
    stored = record and json.loads(crawl.archive.restore(record).body)
    return ChoiceCall(*stored) if stored else None


async def _ask(cascade: Cascade, sent: Sent, chosen: Sequence[Chosen]) -> None:
    jobs, body = cascade.jobs, sent.body.encode() if sent.method != "GET" else None
    call = PlannedCall(sent.url, method=sent.method, headers=sent.headers, body=body)
    job = jobs.propose(cascade.page, call, sent.url, None, CHOICES)
    job.request.cause, job.source = "choice", "browser"
    await cascade.receiver.receive(job, jobs.add(cascade.page, job), repeated=False)
    job.error, job.handler = job.outcome.error, _Reply(chosen)
    # Not every combination of two menus exists.
    job.status = SUCCEEDED if not job.error else IGNORED if job.error.code in codes.ABSENT else FAILED


async def ask_for_choices(cascade: Cascade, layout: str | None) -> None:
    """For a set that has settled, in a crawl that may click and whose table may need the variants."""
    options, page, ran = cascade.crawl.options, cascade.page.response, cascade.assignment.ran
    layout = layout or (ran.layout if ran else None)
    is_wanted = options.table in (None, "variants", "reviews") and options.render in (AUTO, ALWAYS)
    if not (is_wanted and layout and page and page.is_html and cascade.page.status == SUCCEEDED):
        return
    if NEVER in options.click or cascade.jobs.is_gone:
        return
    if not (menus := _menus(page, cascade.links.zones.reading, cascade.page.inline_state)):
        return

    def lack(url: str, code: str, message: str) -> None:
        cascade.jobs.note(cascade.page, CHOICES, url, JobError(code, message), missing=True)

    values = values_of(page.url, menus[0].control)
    every = product(*([(menu, choice) for choice in menu.choices] for menu in menus))
    combinations = list(islice(every, MOST_CHOICES + 1))
    sent = []
    # Radio buttons and lists have scripts of their own, which may make other calls.
    shared = " ".join([layout, *sorted({menu.control.tag or "" for menu in menus if menu.control})])
    for scope in (shared, cascade.assignment.set_id):
        if (call := await _learned(cascade, page, menus, scope)) is None:
            return
        try:
            sent = (
                [call.sent(values, each) for each in combinations]
                if call.is_general or scope != shared
                else []
            )
        except KeyError:
            continue
        if sent:
            break
    else:
        return
    first = sent[0]
    if not cascade.crawl.policy.judge(first, page.url, "choice").goes:
        doubt = f"{first.method} {first.url} followed the choice of an option, and nothing shows that it only reads"
        advice = f"if it does, --allow-call '{admitting_pattern(first, page.url)}' admits it"
        lack(first.url, "call_refused", f"{doubt}; {advice}")
        return
    asked = zip(sent[:MOST_CHOICES], combinations, strict=False)
    await asyncio.gather(*(_ask(cascade, *each) for each in asked))
    if len(sent) > MOST_CHOICES:
        lack(
            page.url,
            "too_many_calls",
            f"only the first {MOST_CHOICES} combinations of its options are asked for",
        )

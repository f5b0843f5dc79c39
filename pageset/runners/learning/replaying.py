"""Runs a recipe on one page as a crawl would, on the network or on a recording, and notes every request."""

import dataclasses
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager

from pageset.cascade.session import SetupFailed
from pageset.fetch.exchange import Exchange, Outcome, Request, Visit
from pageset.fetch.robots import Closed
from pageset.fetch.source import Judge, Source
from pageset.heuristics.parts import operation_of
from pageset.learn.comparing import Replay, counterpart
from pageset.model.access import Access
from pageset.model.errors import JobError
from pageset.model.options import Options
from pageset.model.received import Received
from pageset.model.requests import Seed
from pageset.model.traffic import Load, Seen
from pageset.runners.loading import compile_crawl
from pageset.runners.unstored.dry_run import DryRun, dry_run, unstored_crawl

# A check needs the browser's calls and a few more, not every page of a long list.
_SPARE_CALLS, _SPARE_CALLS_PER_URL = 100, 8


def _as_seen(request: Request, exchange: Exchange | None) -> Seen:
    reply = Received(request.url, status=0)
    if exchange:
        reply = Received(exchange.url, body=exchange.body, status=exchange.status, headers=exchange.headers)
    headers = {name.lower(): value for name, value in request.headers.items()}
    return Seen(
        "call", request.method, request.url, headers, request.body.decode(errors="surrogateescape"), reply
    )


def _from_recording(request: Request, visit: Visit, load: Load, others: Sequence[Load]) -> Outcome:
    asked = _as_seen(request, None)
    asked.started, asked.has_body = load.document.started, False
    recorded = [seen for one in (load, *others) for seen in (one.document, *one.calls, *one.before)]
    seen = load.document if request.is_page and not visit.loaded else counterpart(asked, recorded)
    if seen is None:
        return Outcome(error=JobError("not_recorded", "the recording has no such request"), attempts=1)
    headers = list(seen.reply.header_pairs)
    cookies = [(request.url, f"{n}={v}; Path=/") for s in load.calls for n, v in s.cookies_sent.items()]
    visit.jar.store(cookies)
    exchange = Exchange(request.url, 200, headers, seen.reply.body if seen.has_body else b"{}")
    if seen.reply.status >= 400 and seen is not load.document:
        exchange.status = seen.reply.status
        return Outcome(exchange, JobError("not_recorded", "it failed in the recording too"), attempts=1)
    return Outcome(exchange, attempts=1)


class _Noting:
    """A Source that notes each call, and answers from a recording if there is one."""

    def __init__(self, load: Load, recording: Sequence[Load] | None) -> None:
        self._load, self._recording = load, recording
        self._spare: Counter[tuple[str, str]] = Counter()
        self.made: dict[Seen, Request] = {}

    def before(self, network: Source) -> Source:
        self._network = network
        return self

    async def fetch(self, request: Request, visit: Visit, judge: Judge | None = None) -> Outcome:
        load, spare, asked = self._load, self._spare, _as_seen(request, None)
        asked.has_body = False
        if visit.loaded and not request.is_resource and not counterpart(asked, load.calls):
            spare[key := (request.url.partition("?")[0], operation_of(asked))] += 1
            if spare[key] > _SPARE_CALLS_PER_URL + len(load.calls) or len(spare) > _SPARE_CALLS:
                return Outcome(error=JobError("ignored", "a check does not need it"))
        if self._recording is None:
            outcome = await self._network.fetch(request, visit, judge)
        else:
            outcome = _from_recording(request, visit, load, self._recording)
            if judge and outcome.exchange and not outcome.error:
                judge(outcome.exchange)
        if outcome.exchange and not request.is_resource and not (request.is_page and not visit.loaded):
            self.made[_as_seen(request, outcome.exchange)] = request
        return outcome


class Replayer:
    def __init__(self, options: Options, access: Access, urls: list[str]) -> None:
        self._options, self._access, self._urls = options, access, urls

    @asynccontextmanager
    async def _dry(
        self, options: Options, env: Mapping[str, str], through: Callable[[Source], Source] | None = None
    ) -> AsyncIterator[DryRun]:
        access = dataclasses.replace(self._access, env={**self._access.env, **env})
        compiled = compile_crawl(options, access.env)
        async with dry_run(unstored_crawl(compiled, self._urls), compiled, access, through=through) as dry:
            yield dry

    async def may_open(self, url: str) -> bool:
        """Whether robots.txt lets a page be picked."""
        if not self._options.robots:
            return True
        async with self._dry(dataclasses.replace(self._options, recipe_text=None, detect=False), {}) as dry:
            fetcher = dry.context.fetcher
            outcome = await fetcher.fetch(
                Request(url.partition("#")[0], is_page=True, is_users=True), fetcher.visit(url)
            )
        return not isinstance(outcome.error, Closed)

    async def run(
        self,
        load: Load,
        recipe: str | None = None,
        env: Mapping[str, str] | None = None,
        *,
        recording: Sequence[Load] | None = None,
        retries: int | None = None,
        render: str | None = None,
    ) -> Replay:
        """`recipe` takes the place of the options' own. With a `recording`, no network is used."""
        options = self._options.changed(recipe_text=recipe, retries=retries, render=render)
        noting = _Noting(load, recording)
        made = noting.made
        async with self._dry(options, env or {}, noting.before) as dry:
            context = dry.context
            try:
                await context.session.ready()
                steps = set(made)
                run = await dry.run(Seed(load.url))
            except SetupFailed as error:
                return Replay(errors={"setup": error.message})
            jobs = run.cascade.settled if run.cascade else []
            replay = Replay(links=run.links)
            for seen, request in made.items():
                path = request.url.partition("?")[0]
                owners = [job for job in jobs if job.request.url.partition("?")[0] == path]
                owners.sort(
                    key=lambda job: (job.request.url, job.request.body) != (request.url, request.body)
                )
                replay.calls[seen] = owners[0].interface if owners and seen not in steps else "setup"
            errors = json.loads(run.result.errors) if run.result.status != "complete" else []
            for fault in errors:
                if recording is None or fault["code"] == "no_kind":
                    replay.errors.setdefault(fault["interface"], context.secrets.mask(fault["message"]))
            return replay

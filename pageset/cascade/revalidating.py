"""Asks whether an earlier crawl's response is still good, and takes its body if so."""

import dataclasses
from contextlib import suppress

from pageset.fetch.cookies import cookie_name
from pageset.fetch.exchange import Exchange, Outcome, Request, Visit
from pageset.fetch.source import Judge, Source
from pageset.model.errors import JobError

_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
# They describe the body, which a 304 does not have.
_OF_THE_BODY = ("content-length", "content-encoding", "content-type", "transfer-encoding")


def _renewed(earlier: Exchange, answer: Exchange) -> Exchange | None:
    # The body may hold a token that belongs to a cookie which this visit was not given.
    lacking = {cookie_name(each) for _, each in earlier.cookies} - {
        cookie_name(each) for _, each in answer.cookies
    }
    if lacking or answer.url != earlier.url:
        return None
    fresh = [pair for pair in answer.headers if pair[0] not in _OF_THE_BODY]
    replaced = {"set-cookie", *(name for name, _ in fresh)}
    kept = [pair for pair in earlier.headers if pair[0] not in replaced]
    return Exchange(answer.url, earlier.status, kept + fresh, earlier.body, answer.cookies)


def conditions_of(earlier: Exchange) -> dict[str, str]:
    return {_CONDITIONS[name]: value for name, value in earlier.headers if name in _CONDITIONS}


async def fetch_unless_same(
    source: Source, request: Request, visit: Visit, earlier: Exchange | None, judge: Judge | None = None
) -> Outcome:
    conditions = conditions_of(earlier) if earlier and request.method == "GET" else {}
    if earlier and conditions:
        asking = dataclasses.replace(request, headers={**request.headers, **conditions})
        outcome = await source.fetch(asking, visit, judge)
        if not (outcome.exchange and outcome.exchange.status == 304):
            return outcome
        if renewed := _renewed(earlier, outcome.exchange):
            # What this crawl's handlers refuse is asked for whole, with the usual retries.
            with suppress(JobError):
                if judge:
                    judge(renewed)
                return dataclasses.replace(outcome, exchange=renewed, error=None)
    return await source.fetch(request, visit, judge)

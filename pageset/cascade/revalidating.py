"""Asks whether an earlier crawl's response is still good, and takes its body if so."""

import dataclasses
import re
from collections.abc import Mapping
from contextlib import suppress

from pageset.fetch.cookies import cookie_name
from pageset.fetch.exchange import Exchange, Judge, Outcome, Request, Visit
from pageset.fetch.fetcher import Fetcher
from pageset.model.errors import JobError
from pageset.model.identity import digest

_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_PACKED = re.compile(r"-(?:gzip|br|zstd|deflate)")
# They describe the body, which a 304 does not have.
_OF_THE_BODY = ("content-length", "content-encoding", "content-type", "transfer-encoding")
#: A header of our own in the store: a digest of the request's headers that the response varies by.
VARIED = "pageset-varied"


def _digest_of(sent: Mapping[str, str], vary: str) -> str:
    names = sorted({name.strip().title() for name in vary.split(",")} - {"", "Accept-Encoding"})
    return digest(6, *(sent.get(name, "") for name in names)) if names else ""


def varied(exchange: Exchange) -> list[tuple[str, str]]:
    mark = _digest_of(exchange.sent, exchange.header("vary")) if conditions_of(exchange) else ""
    return [(VARIED, mark)] if mark else []


def confirms(earlier: Exchange, answer: Exchange) -> bool:
    """Whether a 304 speaks of the body that we have, and not of another version or another visitor's."""
    ours, theirs = (each.first("etag").removeprefix("W/") for each in (earlier, answer))
    # Servers add "-gzip" and the like to the tag of a packed body, and leave it out of the 304.
    is_same_tag = not (ours and theirs) or _PACKED.sub("", ours) == _PACKED.sub("", theirs)
    is_same_visitor = _digest_of(answer.sent, earlier.header("vary")) == earlier.first(VARIED)
    return is_same_tag and is_same_visitor and answer.url == earlier.url


def _renewed(earlier: Exchange, answer: Exchange) -> Exchange | None:
    # The body may hold a token that belongs to a cookie which this visit was not given.
    lacking = {cookie_name(each) for _, each in earlier.cookies} - {
        cookie_name(each) for _, each in answer.cookies
    }
    if lacking or not confirms(earlier, answer):
        return None
    fresh = [pair for pair in answer.headers if pair[0] not in _OF_THE_BODY]
    replaced = {"set-cookie", *(name for name, _ in fresh)}
    kept = [pair for pair in earlier.headers if pair[0] not in replaced]
    return Exchange(answer.url, earlier.status, kept + fresh, earlier.body, answer.cookies, sent=answer.sent)


def conditions_of(earlier: Exchange) -> dict[str, str]:
    if "no-store" in earlier.header("cache-control").lower() or "*" in earlier.header("vary"):
        return {}
    return {_CONDITIONS[name]: value for name, value in earlier.headers if name in _CONDITIONS}


async def fetch_unless_same(
    fetcher: Fetcher, request: Request, visit: Visit, earlier: Exchange | None, judge: Judge | None = None
) -> Outcome:
    conditions = conditions_of(earlier) if earlier and request.method == "GET" else {}
    if earlier and conditions:
        asking = dataclasses.replace(request, headers={**request.headers, **conditions})
        outcome = await fetcher.fetch(asking, visit, judge)
        if not (outcome.exchange and outcome.exchange.status == 304):
            return outcome
        if renewed := _renewed(earlier, outcome.exchange):
            # What this crawl's handlers refuse is asked for whole, with the usual retries.
            with suppress(JobError):
                if judge:
                    judge(renewed)
                return dataclasses.replace(outcome, exchange=renewed, error=None)
    return await fetcher.fetch(request, visit, judge)

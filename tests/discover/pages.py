"""Made-up pages of one shop: as responses for a detector, or crawled through a transport that plays the shop."""

import json
from typing import NamedTuple

import httpx

import pageset
from pageset.model.job import Job
from pageset.model.received import Received

ORIGIN = "https://shop.example"
PAGE_URL = f"{ORIGIN}/item/7.html"


class Found(NamedTuple):
    url: str
    skipped: str | None
    detail: str | None
    headers: httpx.Headers | None
    source: str | None


def _bytes(body):
    return body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()


def response(url, body, parent=None, call=None, headers=()):
    job = Job("job", None, "root", "call" if parent else "page", call.method if call else "GET", url, call)
    return Received(url, body=_bytes(body), parent=parent, job=job, headers=headers)


def calls_of(html, answer=lambda url: None, **settings):
    """The calls in the set of a page. `answer` gives any other URL's body, or None."""
    return calls_by_page({PAGE_URL: html}, answer, **settings)[PAGE_URL]


def calls_by_page(pages, answer, **settings):
    """The same for several pages, by URL, in one crawl."""
    sent = {}

    def reply(request):
        url = str(request.url)
        sent[url] = request.headers
        if url in pages:
            return httpx.Response(200, html=pages[url])
        body = answer(url)
        return httpx.Response(404) if body is None else httpx.Response(200, content=_bytes(body))

    settings |= {"transport": httpx.MockTransport(reply), "robots": False, "render": "never"}
    return {
        page_set.url: [
            Found(
                job.url,
                job.code if job.status == "skipped" else None,
                job.message,
                sent.get(job.url),
                job.source,
            )
            for job in page_set.jobs[1:]
            if job.code != "needs_browser"
        ]
        for page_set in pageset.crawl(pages, depth=1, **settings).page_sets(jobs=True)
    }


def site(files):
    """Answers by path and query, else by path."""
    return lambda url: files.get(path := url.removeprefix(ORIGIN), files.get(path.partition("?")[0]))


def made(calls):
    return [call.url.removeprefix(ORIGIN) for call in calls if call.skipped is None]


def skipped(calls):
    return {call.url.removeprefix(ORIGIN): call.skipped for call in calls if call.skipped}

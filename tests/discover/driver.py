"""Runs a Detector over a site as the cascade does, without a network."""

import json

from pageset.discover import Detector
from pageset.model.job import Job
from pageset.model.received import Received
from pageset.model.urls import canonical

PAGE_URL = "https://shop.example/item/7.html"
ORIGIN = "https://shop.example"


def response(url, body, parent=None, call=None, headers=()):
    if not isinstance(body, bytes):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    job = Job("job", None, "root", "call" if parent else "page", call.method if call else "GET", url, call)
    return Received(url, body=body, parent=parent, job=job, headers=headers)


def cascade(html, answer=lambda url: None, url=PAGE_URL, detector=None):
    """Every call found from a page, and the responses. `answer` gives a URL's body, or None."""
    detector = detector or Detector(max_paging=20)
    responses, calls, seen, scripts = [response(url, html)], [], set(), {}
    for current in responses:
        while wanted := detector.script_urls(current, scripts):
            for script in wanted:
                text = answer(script)
                scripts[script] = text.decode() if isinstance(text, bytes) else text
        for call in detector.calls(current, scripts) + (detector.paging(current) if current.parent else []):
            key = (call.method, canonical(call.url, call=True), call.skipped)
            if key not in seen:
                seen.add(key)
                calls.append(call)
                if call.skipped is None and (body := answer(call.url)) is not None:
                    responses.append(response(call.url, body, current, call))
    return calls, responses


def site(files):
    """Answers by path and query, else by path."""
    return lambda url: files.get(path := url.removeprefix(ORIGIN), files.get(path.partition("?")[0]))


def made(calls):
    return [call.url.removeprefix(ORIGIN) for call in calls if call.skipped is None]


def skipped(calls):
    return {call.url.removeprefix(ORIGIN): call.skipped for call in calls if call.skipped}

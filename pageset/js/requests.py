"""The requests that a page's scripts would make, and when."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from pageset.js.document import Document, Page, Reply
from pageset.js.evaluation import Evaluation, Notes, Site
from pageset.js.source import Unit, fingerprint, inline, parsed
from pageset.js.tape import Trace, Traces
from pageset.js.values import (
    HOLE,
    HOLE_START,
    RequestKey,
    to_text,
)


@dataclass(frozen=True, slots=True)
class Request:
    """`url` is as the script wrote it, with `{name}` for each of the `holes`."""

    site: Site
    method: str
    url: str
    headers: dict[str, str]
    holes: tuple[str, ...]
    #: The same URL with other clock and random values.
    other_url: str


@dataclass(frozen=True, slots=True)
class Reading:
    document: Document
    requests: list[Request]
    #: Why a script was not read to its end, by its URL or name.
    problems: Mapping[str, str]
    #: The site's scripts that code loads by itself. Those in the document's `modules` were read.
    late_scripts: list[str]


class RequestReader:
    """Keeps the traces of a crawl, so that scripts are evaluated once for all pages that they treat alike."""

    def __init__(self) -> None:
        self._traces: Traces[Notes] = Traces()

    @property
    def evaluations(self) -> int:
        return self._traces.recorded

    def read(self, document: Document, replies: Mapping[RequestKey, Reply]) -> Reading:
        # A file is parsed only if no trace serves.
        loaded = [(None, []) if s.url else inline(s.text) for s in document.sources]
        page = Page(document, [values for _, values in loaded], replies)

        def record() -> Trace[Notes]:
            units = [
                Unit(loaded[at][0] or parsed(s.text), s.name, s.url, at)
                for at, s in enumerate(document.sources)
            ]
            return Evaluation(document, units, page).record()

        scripts = tuple(
            (script.serial if script else fingerprint(s.text), s.name, s.kind, s.trigger, s.inside)
            for (script, _), s in zip(loaded, document.sources, strict=True)
        )
        modules = tuple((url, fingerprint(text)) for url, text in document.modules.items())
        key = (scripts, modules, document.earlier, frozenset(replies))
        slots, trace = self._traces.run(key, page, record)
        sites, problems, late_scripts = trace.notes
        outputs = others = trace.results(slots)
        if any(site.has_generated for site in sites):
            others = trace.results(trace.redraw(slots, _Elsewhen(document, page.slots, replies)))
        requests, at = [], 0
        for site in sites:
            values = [to_text(value) for value in outputs[at : at + 2 + len(site.header_names)]]
            holes: tuple[str, ...] = ()
            if HOLE_START in "".join(values):
                holes = tuple(name for value in values for name, _ in HOLE.findall(value))
                values = [HOLE.sub(lambda hole: f"{{{hole[1]}}}", value) for value in values]
            method, url, *header_values = values
            headers = dict(zip(site.header_names, header_values, strict=True))
            other = to_text(others[at + 1]) if site.has_generated and not holes else url
            requests.append(Request(site, method.upper(), url, headers, holes, other))
            at += len(values)
        return Reading(document, requests, problems, late_scripts)


class _Elsewhen(Page):
    """The same page at another time, to tell which parts of a URL come from the clock or from chance."""

    def clock(self) -> int:
        return 987_654_321_987

    def chance(self) -> float:
        return 0.123456789123

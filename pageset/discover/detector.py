"""Detection as the cascade uses it: from a response to its calls and links."""

import re
from collections.abc import Collection, Iterator, Mapping

from pageset.discover.links import Anchor, Anchors, is_same_list, json_urls, page_link
from pageset.discover.markup import markup_of
from pageset.discover.paging import is_later_page
from pageset.discover.scripted import continued, script_calls, state_of
from pageset.discover.scripts import MAX_SCRIPTS, PageScripts, page_scripts
from pageset.discover.tags import PLAIN, tag_calls
from pageset.discover.turning import next_pages
from pageset.discover.verdicts import skip
from pageset.heuristics.gate import judge
from pageset.heuristics.shapes import url_shape
from pageset.heuristics.shells import is_app_shell
from pageset.js import Document, Reading, RequestReader
from pageset.model.identity import canonical
from pageset.model.received import Received
from pageset.model.requests import PlannedCall, PlannedLink
from pageset.model.traffic import Sent

Scripts = Mapping[str, str | None]

#: Calls that lead to calls are followed this far, paging apart.
MAX_CHAIN = 12
#: Scripts that load scripts are followed this far.
MAX_LOADING = 4
_PRELOADS = "link[href]:is([rel~=modulepreload],[rel~=preload][as=script],[rel~=prefetch][as=script])"
_MAY_REQUEST = "$ fetch jQuery XMLHttpRequest axios Zepto createElement write import require define use("


def _scripts_of(response: Received) -> PageScripts | None:
    markup = markup_of(response)
    return page_scripts(markup, response.page) if markup else None


def _tags_of(response: Received) -> list[PlannedCall]:
    markup = markup_of(response)
    return tag_calls(markup, response.page) if markup else []


def _shape_of(page: Received) -> str:
    return url_shape(page.url)


def _is_whole_page(reply: Received) -> bool:
    """A frame or a pager is often answered with a whole page, whose scripts a browser does not run again."""
    return re.search(rb"<!doctype|<html", reply.body[:500], re.IGNORECASE) is not None


def _merged(from_tags: list[PlannedCall], from_scripts: list[PlannedCall]) -> list[PlannedCall]:
    """One call per request. A script knows more than a tag, and a call that is made beats one that is not."""

    def is_only_an_input(tag: PlannedCall) -> bool:
        """The script adds to the attribute's URL, or posts to it."""
        users = [call for call in from_scripts if call.url.startswith(tag.url)] if PLAIN in tag.source else []
        return bool(users) and not any(call.url == tag.url and call.method == "GET" for call in users)

    kept: dict[tuple[str, str], PlannedCall] = {}
    for call in [*from_scripts, *(tag for tag in from_tags if not is_only_an_input(tag))]:
        key = (
            call.method,
            canonical(call.url, call=True) + (call.source if call.skipped == "script_limit" else ""),
        )
        if (
            key not in kept
            or (kept[key].skipped and not call.skipped)
            or (call.state and not kept[key].state)
        ):
            kept[key] = call
    return list(kept.values())


def _why_refused(script_url: str, response: Received) -> str:
    verdict = judge(Sent("script", "GET", script_url, {}, ""), response.page.url)
    return "" if verdict.goes else verdict.why


class Detector:
    """Finds calls, further pages and links. It does no I/O; keep one for a crawl, as it holds the caches."""

    def __init__(self, max_paging: int):
        self._max_paging = max_paging
        self._reader = RequestReader()
        self._anchors = Anchors()
        self._links: dict[Anchor, PlannedLink] = {}
        self._shapes: frozenset[str] = frozenset()

    @property
    def evaluations(self) -> int:
        """How often scripts had to be evaluated, and not just replayed."""
        return self._reader.evaluations

    def script_urls(self, response: Received, scripts: Scripts) -> list[str]:
        """The external scripts worth reading that `scripts` lacks. Ask again once they are in it."""
        own = None if response.parent and _is_whole_page(response) else response.once(_scripts_of)
        while own:
            if lacking := [url for url in own.external(scripts)[:MAX_SCRIPTS] if url not in scripts]:
                return lacking
            # Only reading the scripts tells which others they load. `calls` goes on from the last reading.
            reading = own.reading = self._read(response, own, scripts)
            loaded = reading.late_scripts if reading and own.rounds < MAX_LOADING else []
            further = [url for url in loaded if url not in own.late and not _why_refused(url, response)]
            if not further:
                break
            own.late += further
            own.rounds += 1
        return []

    def calls(self, response: Received, scripts: Scripts) -> list[PlannedCall]:
        """Every call that a page or reply names, made or skipped, except further pages of its own list."""
        if response.parent is None:
            return _merged(response.once(_tags_of), self._own_script_calls(response, scripts))
        after = state_of(response).continuation
        later = continued(self._reader, response) if after and not after.only_pages else []
        # What events do was reported with the page.
        found = [call for call in later if call.skipped not in ("user_action", "unknown_trigger")]
        if markup_of(response) and not _is_whole_page(response):
            found = _merged(response.once(_tags_of), found + self._own_script_calls(response, scripts))
        elif found:
            found = _merged([], found)
        found = [call for call in found if not is_later_page(call.url, response.job.url)]
        if found and self._chain_length(response) >= MAX_CHAIN:
            for call in found:
                skip(call, "chain_limit", f"it comes after {MAX_CHAIN} other calls in a row")
        return found

    def _chain_length(self, reply: Received) -> int:
        length, step = 0, reply
        while step.parent and length < MAX_CHAIN:
            length += state_of(step).index == 0
            step = step.parent
        return length

    def _read(self, response: Received, own: PageScripts, scripts: Scripts) -> Reading | None:
        page = response.page
        before = page.once(_scripts_of) if response is not page else None
        earlier = before.filled(scripts, 0) if before else []
        sources = [*earlier, *own.filled(scripts, len(earlier))]
        if not (own.sources or own.attributes) or not any(
            source.url or any(word in source.text for word in _MAY_REQUEST.split()) for source in sources
        ):
            return None
        holders = [before, own] if before else [own]
        loads = any(source.kind == "module" for source in sources) or any(each.late for each in holders)
        urls = [url for each in holders for url in each.external(scripts)] if loads else []
        modules = {url: text for url in urls if (text := scripts.get(url))}
        trees = [markup.tree for each in dict.fromkeys((response, page)) if (markup := markup_of(each))]
        document = Document(
            page.url,
            own.base,
            trees,
            sources,
            modules,
            len(earlier),
            own.is_worth_reading,
            (before or own).cookie,
        )
        return self._reader.read(document, {})

    def _own_script_calls(self, response: Received, scripts: Scripts) -> list[PlannedCall]:
        own = response.once(_scripts_of)
        if own is None:
            return []
        reading, own.reading = own.reading or self._read(response, own, scripts), None
        calls = script_calls(reading, response.page, {}) if reading else []
        if calls and (markup := markup_of(response)) and markup.has("preload"):
            # As Vite's polyfill does, a script may fetch these only to have them in the cache.
            preloaded = {response.resolve(node.attrs["href"] or "") for node in markup.tree.css(_PRELOADS)}
            calls = [call for call in calls if call.url not in preloaded or call.skipped == "script_limit"]
        wanted = own.external(scripts)
        for index, url in enumerate(dict.fromkeys([*wanted, *(reading.late_scripts if reading else ())])):
            if url in scripts:
                continue
            call = PlannedCall(url, source="<script src>")
            if url not in wanted and (refusal := _why_refused(url, response)):
                skip(call, "action", f"a script: {refusal}")
            why = f"the page has more than {MAX_SCRIPTS}" if index >= MAX_SCRIPTS else "it was not fetched"
            calls.append(skip(call, "script_unread", f"a script: {why}"))
        return calls

    def paging(self, reply: Received) -> list[PlannedCall]:
        """Further pages of the reply's list. A skipped call says why it stops before the end."""

        def offered() -> Iterator[PlannedCall]:
            for call in (*reply.once(_tags_of), *continued(self._reader, reply)):
                usable = call.skipped in (None, "user_action") and "{" not in call.url
                if usable and is_later_page(call.url, reply.job.url):
                    yield call

        return next_pages(reply, self._max_paging, offered)

    def links(
        self, response: Received, shapes: Collection[str], *, only_similar: bool = False
    ) -> list[PlannedLink]:
        """The pages that a response names. An anchor that is not safe to open says so."""
        if len(self._links) > 20_000 or self._shapes != shapes:
            self._links, self._shapes = {}, frozenset(shapes)
        page, markup = response.page, markup_of(response)
        found = self._anchors.of(markup, page, self._shapes if only_similar else None) if markup else []
        if response.is_json:
            found += map(Anchor, json_urls(response, response.data, bare_ids=page.once(_shape_of) in shapes))
        if response is not page:
            found += map(Anchor, filter(None, [page_link(response.sent_on())]))
            found = [each for each in dict.fromkeys(found) if not is_same_list(each.url, response)]
        for url, refusal, count in (each for each in found if each not in self._links):
            self._links[Anchor(url, refusal, count)] = PlannedLink(
                url, detected=True, similar=url_shape(url) in shapes, refusal=refusal, label_count=count
            )
        links = [self._links[each] for each in found]
        return [link for link in links if link.similar] if only_similar else links

    def app_shell(self, page: Received, calls: Collection[PlannedCall]) -> bool:
        """Whether the page is an empty frame for an application whose requests could not be read."""
        markup = markup_of(page)
        if markup is None or any(call.skipped is None for call in calls) or not markup.has("<script"):
            return False
        return is_app_shell(markup.tree, has_code=any(call.skipped != "user_action" for call in calls))

"""From the requests in a page's scripts to calls, and on to the calls that wait for their replies."""

from collections.abc import Mapping
from dataclasses import dataclass

from pageset.discover.names import list_key
from pageset.discover.verdicts import UNFILLED, judged, skip
from pageset.js import LOAD, UNKNOWN_TRIGGER, Document, Reading, Reply, Request, RequestKey, RequestReader
from pageset.model.paging_state import PagingState
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.urls import in_utf8


@dataclass(frozen=True, slots=True)
class Continuation:
    """Where in a page's scripts a call's reply goes."""

    document: Document
    key: RequestKey
    replies: Mapping[RequestKey, Reply]
    #: Nothing waits for the reply but the next page of the same list.
    only_pages: bool


@dataclass(slots=True)
class CallState(PagingState):
    """What detection remembers with a call."""

    continuation: Continuation | None = None


def state_of(reply: Received) -> CallState:
    state = reply.job.call and reply.job.call.state
    return state if isinstance(state, CallState) else CallState()


def _generated(request: Request) -> tuple[str, ...]:
    """The parameters and segments of the URL that come from the clock or from chance."""
    if request.url == request.other_url:
        return ()
    ours, others = (
        u.replace("?", "&").replace("/", "&").split("&") for u in (request.url, request.other_url)
    )
    return tuple(part.rpartition("=")[2] for part in ours if part not in others)


def _call(request: Request, page: Received) -> PlannedCall | None:
    site = request.site
    template = bool(request.holes or UNFILLED.search(request.url))
    url = in_utf8(request.url) if site.is_fetch else request.url
    call = judged(page, url, site.source, method=request.method, headers=request.headers, template=template)
    if call is None:
        return None
    call.generated = _generated(request)
    call.expects_json, call.at_load = site.expects_json, site.trigger == LOAD
    if site.trigger == UNKNOWN_TRIGGER:
        skip(call, "unknown_trigger", "it is in a callback, and reading cannot tell when that runs")
    elif site.trigger != LOAD:
        skip(call, "user_action", f"it waits for: {site.trigger}")
    elif template:
        missing = ", ".join(dict.fromkeys(request.holes)) or "a placeholder"
        skip(call, "unresolved", f"reading the scripts does not give: {missing}")
    return call


def _descends(key: RequestKey, ancestor: RequestKey) -> bool:
    return key[: len(ancestor)] == ancestor


def script_calls(
    reading: Reading,
    page: Received,
    replies: Mapping[RequestKey, Reply],
    latest: RequestKey | None = None,
) -> list[PlannedCall]:
    """The calls that become due with the reply to `latest`, or with the page itself."""
    calls: list[PlannedCall] = []
    # Requests whose replies are still to come. Nothing waits for a call that is not made.
    coming: set[RequestKey] = set()
    made: list[tuple[Request, PlannedCall]] = []
    waiting: list[Request] = []
    wanted = {key for request in reading.requests for key in request.site.after | request.site.needs}
    for request in reading.requests:
        site = request.site
        if site.key in replies:
            continue
        awaited = (site.after | site.needs) & coming
        is_join = len({key[0] for key in site.needs & coming}) > 1
        # A request that an event makes has no place after a reply, though it may use one's fields.
        is_due = latest is None or latest in site.after or site.trigger != LOAD
        if awaited and not (is_join and latest is None):
            coming.add(site.key)
            waiting.append(request)
            # With its own inputs at hand, it need not wait for replies to the page's other requests.
            is_next = is_due and latest and not any(_descends(key, latest) for key in awaited)
            if not is_next or site.needs & coming:
                continue
        if (is_due or site.key in wanted) and (call := _call(request, page)):
            if call.skipped is None:
                coming.add(site.key)
                made += [(request, call)] * is_due
            calls += [call] * is_due
    for request, call in made:
        key = request.site.key
        if followers := [other for other in waiting if key in other.site.after | other.site.needs]:
            only_pages = all(list_key(other.url) == list_key(request.url) for other in followers)
            call.state = CallState(Continuation(reading.document, key, replies, only_pages))
    if latest is None:
        for name, problem in reading.problems.items():
            unread = PlannedCall(name if name.startswith("http") else page.url, source=name)
            calls.append(skip(unread, "script_limit", f"the script was not read to its end: {problem}"))
    return calls


def continued(reader: RequestReader, reply: Received) -> list[PlannedCall]:
    """The calls that the page's scripts make once they have this reply."""
    after = state_of(reply).continuation
    if after is None:
        return []

    def read_on(_: Received) -> list[PlannedCall]:
        heard = reply.text, {name.lower(): value for name, value in reply.header_pairs}
        replies = {**after.replies, after.key: Reply(*heard, reply.data) if reply.is_json else Reply(*heard)}
        return script_calls(reader.read(after.document, replies), reply.page, replies, after.key)

    return reply.once(read_on, continued)

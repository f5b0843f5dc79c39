"""Detection's use of the pager: the further pages of a reply's list, as calls that were judged safe."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pageset.discover.markup import markup_of
from pageset.discover.names import list_key
from pageset.discover.paging import call_of, listing_of, read_page
from pageset.discover.scripted import CallState, state_of
from pageset.discover.verdicts import judged, skip
from pageset.model.paging import asking, further, require_json, values_after
from pageset.model.paging_state import ListPage, PagingRule
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent


def _state(reply: Received) -> CallState:
    """A call that a plugin or the page made brings no state, so it takes its place in the list from its parent."""
    state, parent, call = state_of(reply), reply.parent, reply.job.call
    if parent is None or state.index:
        return state
    is_pages_own = call is not None and call.is_played and call.tentative
    state.is_json |= is_pages_own and parent.is_json
    before = parent.list_page
    if before and (is_pages_own or (before.named and list_key(parent.job.url) == list_key(reply.job.url))):
        return replace(state, index=before.state.index + 1, seen=before.state.seen)
    return state


def _request_of(reply: Received) -> PlannedCall:
    job, call = reply.job, reply.job.call
    if call is None:
        return PlannedCall(job.url, method=job.method)
    if body := call.body:
        headers = {name.lower(): text for name, text in (call.headers or {}).items()}
        text = body if isinstance(body, str) else body.decode(errors="replace")
        return call_of(Sent("call", job.method, job.url, headers, text))
    return PlannedCall(job.url, method=job.method, headers=call.headers, json=call.json, form=call.form)


def _is_signed(reply: Received) -> bool:
    call = reply.job.call
    return call is not None and call.is_signed


def _is_counted(page: ListPage) -> bool:
    if page.state.foreseen and not page.said.more:
        return True
    is_known = page.said.total is not None or page.said.pages is not None
    return bool(page.rule and page.rule.counts and is_known and (values_after(page)[1] or not page.said.more))


def next_pages(reply: Received, cap: int, offered: Callable[[], Iterator[PlannedCall]]) -> list[PlannedCall]:
    """`offered` gives the later pages that the page's own scripts or the reply's tags ask for."""
    state = _state(reply)
    require_json(state, reply)
    is_alone = not (state.index or state.continuation or _is_signed(reply))
    if (
        is_alone
        and reply.is_json
        and not markup_of(reply)
        and reply.once(listing_of, holds_tree=True).is_silent
    ):
        return []
    request = _request_of(reply)
    page = read_page(request, reply, state)
    said, own = page.said, None
    is_stated = page.rule is not None and page.rule.style == "next"
    is_over = said.more is False or said.rows == 0
    if not (is_over or is_stated or _is_counted(page)) and (own := next(offered(), None)):
        page.rule, said.following = PagingRule("next"), own.url
        request = PlannedCall(own.url, headers=own.headers)
        if isinstance(own.state, CallState):
            state = page.state = replace(state, continuation=own.state.continuation)
    if _is_signed(reply):
        # Only the page can ask for the rest, and its further calls are pages of this list.
        reply.list_page = page
        return []
    rule, why = page.rule, ("paging_cap", f"the list has more than {cap} pages (--max-paging)")
    planned = further(page, lambda value: asking(rule, request, value), cap, why) if rule else []
    if planned or state.index or said.more is not None or said.total is not None or said.pages is not None:
        reply.list_page = page
    calls = []
    for one in planned:
        # Its first page went out with this method and body, and only the place in the list differs.
        if (call := judged(reply.page, one.url, "paging", headers=one.headers)) is None:
            break
        call.method, call.json, call.form, call.state = one.method, one.json, one.form, one.state
        call.generated = getattr(own or reply.job.call, "generated", ())
        call.expects_json, call.tentative = state.is_json, one.tentative
        calls.append(skip(call, one.skipped, one.detail) if one.skipped else call)
        if call.skipped:
            break
    return calls

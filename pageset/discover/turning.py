"""Detection's use of the pager: the further pages of a reply's list, as calls that were judged safe."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pageset.discover.markup import NOT_JSON, json_of
from pageset.discover.names import list_key
from pageset.discover.paging import call_of, read_page
from pageset.discover.scripted import Memo, memo_of
from pageset.discover.verdicts import judged, skip
from pageset.model.paging import ListPage, PagingRule, asking, further, require_json, values_after
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent


def _turn(reply: Received) -> Memo:
    """A call that a plugin or the page made brings no memo, so it takes its place in the list from its parent."""
    memo, parent, call = memo_of(reply), reply.parent, reply.job.call
    if parent is None or memo.index:
        return memo
    is_pages_own = call is not None and call.is_played and call.tentative
    memo.is_json |= is_pages_own and json_of(parent) is not NOT_JSON
    before = parent.memo.get(ListPage)
    if before and (is_pages_own or (before.named and list_key(parent.job.url) == list_key(reply.job.url))):
        return replace(memo, index=before.turn.index + 1, seen=before.turn.seen)
    return memo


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
    if page.turn.foreseen and not page.said.more:
        return True
    is_known = page.said.total is not None or page.said.pages is not None
    return bool(page.rule and page.rule.counts and is_known and (values_after(page)[1] or not page.said.more))


def next_pages(reply: Received, cap: int, offered: Callable[[], Iterator[PlannedCall]]) -> list[PlannedCall]:
    """`offered` gives the later pages that the page's own scripts or the reply's tags ask for."""
    turn, request = _turn(reply), _request_of(reply)
    require_json(turn, reply)
    page = read_page(request, reply, turn)
    said, own = page.said, None
    is_stated = page.rule is not None and page.rule.style == "next"
    is_over = said.more is False or said.rows == 0
    if not (is_over or is_stated or _is_counted(page)) and (own := next(offered(), None)):
        page.rule, said.following = PagingRule("next"), own.url
        request = PlannedCall(own.url, headers=own.headers)
        turn = page.turn = replace(turn, continuation=own.memo.continuation) if own.memo else turn
    if _is_signed(reply):
        # Only the page can ask for the rest, and its further calls are pages of this list.
        reply.memo[ListPage] = page
        return []
    rule, why = page.rule, ("paging_cap", f"the list has more than {cap} pages (--max-paging)")
    planned = further(page, lambda value: asking(rule, request, value), cap, why) if rule else []
    if planned or turn.index or said.more is not None or said.total is not None or said.pages is not None:
        reply.memo[ListPage] = page
    calls = []
    for one in planned:
        # Its first page went out with this method and body, and only the place in the list differs.
        if (call := judged(reply.page, one.url, "paging", headers=one.headers)) is None:
            break
        call.method, call.json, call.form, call.memo = one.method, one.json, one.form, one.memo
        call.generated = getattr(own or reply.job.call, "generated", ())
        call.expects_json = turn.is_json
        calls.append(skip(call, one.skipped, one.detail) if one.skipped else call)
        if call.skipped:
            break
    return calls

"""Finds the lists among a finished set's jobs and in its page's own state, and judges how each ended."""

from collections.abc import Iterator, Sequence
from typing import Any

from pageset.cascade.chain import Chain
from pageset.cascade.running_job import RunningJob, never_existed
from pageset.discover.inline import inline_lists
from pageset.discover.listing import Listing
from pageset.model.endings import Beyond, Ending, ending_of
from pageset.model.errors import JobError
from pageset.model.identity import canonical
from pageset.model.page_set import FAILED, IGNORED, SUCCEEDED
from pageset.model.paging import ListPage
from pageset.model.traffic import json_of

_LIMITS = ("paging_limit", "paging_cap", "too_many_calls")


def _page_of(work: RunningJob, chain: Chain) -> ListPage | None:
    """A plugin that wants one value, or that pages by itself, answers for its own list."""
    handler = work.handler if work.parent else chain.page
    if handler and handler.judges_lists:
        return None
    return work.response.memo.get(ListPage) if work.response and work.status == SUCCEEDED else None


def _after(work: RunningJob, page: ListPage) -> list[RunningJob]:
    named = page.named
    return [
        other
        for other in work.named
        if (named and canonical(other.job.url, call=True) in named)
        or (other.job.call and other.job.call.is_played and other.job.call.tentative)
    ]


def _beyond(unread: Sequence[RunningJob]) -> Beyond:
    codes = {work.error.code: work for work in unread if work.error}
    if any(work.status == FAILED and not never_existed(work) for work in unread):
        return "failed"
    if not codes.keys().isdisjoint(_LIMITS) or "ignored" in codes:
        return "limit"
    if repeat := codes.get("paging_repeat"):
        return "repeat" if repeat.status == IGNORED else "loop"
    return "absent" if codes else ""


def _lists(
    works: Sequence[RunningJob], chain: Chain
) -> Iterator[tuple[dict[RunningJob, ListPage], list[RunningJob]]]:
    """The pages of each list in their order, and those that it named and that gave nothing."""
    pages = {work: page for work in works if (page := _page_of(work, chain))}
    after = {work: _after(work, page) for work, page in pages.items()}
    later = {other for others in after.values() for other in others}
    for head in (work for work in pages if work not in later):
        members, known = [head], {head}
        for work in members:
            members += (fresh := [other for other in after.get(work, ()) if other not in known])
            known.update(fresh)
        yield {w: pages[w] for w in members if w in pages}, [w for w in members if w not in pages]


def judge_lists(
    works: Sequence[RunningJob], chain: Chain, page_data: Any
) -> Iterator[tuple[RunningJob, JobError]]:
    """Give each list's first job its ending, and yield what is missing with the job to note it under."""
    page = works[0]
    state = page_data.get("state") if isinstance(page_data, dict) else None
    inline = list(inline_lists(page.response, state)) if state and page.response else []
    continued = set()
    for pages, unread in _lists(works, chain):
        declared = {one.said.total for one in pages.values()}
        held = max((one.rows for one in inline if one.total in declared), default=0)
        head, *_ = pages
        head.ending = ending = ending_of(list(pages.values()), _beyond(unread), held)
        continued |= declared
        if ending.how == "short":
            yield list(pages)[-1], JobError("list_short", ending.lack)
        elif ending.how == "unpaged":
            advice = "give it `paging`, with `limit: 1` if the first page is all that you want"
            yield head, JobError("list_short", f"{ending.lack}; {advice}")
        for work, one in pages.items():
            if one.repeats and not one.turn.foreseen and not (work.handler or chain.page).is_declared:
                work.status = IGNORED
                work.error = JobError(
                    "paging_repeat", "this page repeats an earlier one, so the list ends there"
                )
    for place, rows, total in inline:
        if total not in continued and not any(_holds_the_rest(work, total - rows) for work in works[1:]):
            lack = f"the page's {place} declares {total:,} rows and holds {rows:,}"
            page.ending = Ending("short", rows, total, lack)
            yield page, JobError("list_short", f"{lack}, and no call was found that gives the rest")
            return


def _holds_the_rest(work: RunningJob, rows: int) -> bool:
    """Whether a call that declares no total may have brought what an inline list lacks."""
    if work.status != SUCCEEDED or work.response is None:
        return False
    if work.ending and work.ending.total is None:
        return work.ending.rows is None or work.ending.rows >= rows
    found = Listing(json_of(work.response)).rows
    return found is not None and len(found) >= rows and isinstance(found[0], dict)

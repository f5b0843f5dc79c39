"""Finds the lists among a finished set's jobs and in its page's own state, and judges how each ended."""

from collections.abc import Iterator, Sequence

from pageset.cascade.chain import Chain
from pageset.cascade.running_job import RunningJob, never_existed
from pageset.discover.inline import inline_lists
from pageset.discover.listing import Listing
from pageset.model.endings import Beyond, Ending, ending_of
from pageset.model.errors import JobError
from pageset.model.identity import canonical
from pageset.model.page_set import FAILED, IGNORED, SUCCEEDED
from pageset.model.paging_state import ListPage

_LIMITS = ("paging_limit", "paging_cap", "too_many_calls")


def _page_of(job: RunningJob, chain: Chain) -> ListPage | None:
    """A plugin that wants one value, or that pages by itself, answers for its own list."""
    handler = job.handler if job.parent else chain.page
    if handler and handler.judges_lists:
        return None
    return job.response.list_page if job.response and job.status == SUCCEEDED else None


def _after(job: RunningJob, page: ListPage) -> list[RunningJob]:
    named = page.named
    return [
        other
        for other in job.named
        if (named and canonical(other.url, call=True) in named)
        or (other.call and other.is_played and other.call.tentative)
    ]


def _beyond(unread: Sequence[RunningJob]) -> Beyond:
    codes = {job.error.code: job for job in unread if job.error}
    if any(job.status == FAILED and not never_existed(job) for job in unread):
        return "failed"
    if not codes.keys().isdisjoint(_LIMITS) or "ignored" in codes:
        return "limit"
    if repeat := codes.get("paging_repeat"):
        return "repeat" if repeat.status == IGNORED else "loop"
    return "absent" if codes else ""


def _lists(
    jobs: Sequence[RunningJob], chain: Chain
) -> Iterator[tuple[dict[RunningJob, ListPage], list[RunningJob]]]:
    """The pages of each list in their order, and those that it named and that gave nothing."""
    pages = {job: page for job in jobs if (page := _page_of(job, chain))}
    after = {job: _after(job, page) for job, page in pages.items()}
    later = {other for others in after.values() for other in others}
    for head in (job for job in pages if job not in later):
        members, known = [head], {head}
        for job in members:
            members += (fresh := [other for other in after.get(job, ()) if other not in known])
            known.update(fresh)
        yield {w: pages[w] for w in members if w in pages}, [w for w in members if w not in pages]


def judge_lists(jobs: Sequence[RunningJob], chain: Chain) -> Iterator[tuple[RunningJob, JobError]]:
    """Give each list's first job its ending, and yield what is missing with the job to note it under."""
    page = jobs[0]
    inline = list(inline_lists(page.response, page.inline_state)) if page.response else []
    continued = set()
    for pages, unread in _lists(jobs, chain):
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
        for job, one in pages.items():
            if one.repeats and not one.state.foreseen and not (job.handler or chain.page).is_declared:
                job.status = IGNORED
                job.error = JobError(
                    "paging_repeat", "this page repeats an earlier one, so the list ends there"
                )
    for place, rows, total in inline:
        if total not in continued and not any(_holds_the_rest(job, total - rows) for job in jobs[1:]):
            lack = f"the page's {place} declares {total:,} rows and holds {rows:,}"
            page.ending = Ending("short", rows, total, lack)
            yield page, JobError("list_short", f"{lack}, and no call was found that gives the rest")
            return


def _holds_the_rest(job: RunningJob, rows: int) -> bool:
    """Whether a call that declares no total may have brought what an inline list lacks."""
    if job.status != SUCCEEDED or job.response is None:
        return False
    if job.ending and job.ending.total is None:
        return job.ending.rows is None or job.ending.rows >= rows
    found = Listing(job.response.data).rows
    return found is not None and len(found) >= rows and isinstance(found[0], dict)

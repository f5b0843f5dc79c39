"""How a list ended, judged by the site's own evidence."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from pageset.model.paging_state import ListPage

How = Literal["total", "last", "empty", "repeat", "limit", "short", "failed", "unpaged"]
#: What became of the page after the last that was read: it was not asked for, or it gave nothing.
Beyond = Literal["", "absent", "repeat", "loop", "limit", "failed"]

MEANINGS: dict[str, str] = {
    "total": "its declared total was reached",
    "last": "the site said that there is no more",
    "empty": "the next page was empty or not there",
    "repeat": "the next page was one that came before",
    "limit": "a limit or a condition stopped it",
    "short": "the site says that there is more than it gave",
    "failed": "a page failed",
    "unpaged": "the site says that there is more, and the recipe does not page it",
}
_FROM_THE_START = (None, "", 0, "0", "*", "null")


class Ending(NamedTuple):
    how: How
    #: The rows that came and those that the site declared, where these can be told.
    rows: int | None = None
    total: int | None = None
    #: What is missing, in words.
    lack: str = ""

    def stored(self) -> tuple[str, int | None, int | None]:
        # A site may declare any number, and a crawl's totals are summed in 64 bits.
        return self.how, self.rows, self.total and min(self.total, 2**40)


def _distinct_rows(pages: Sequence[ListPage]) -> int | None:
    if not all(page.said.is_exact for page in pages) or pages[0].said.rows is None:
        return None
    if all(page.said.ids is not None for page in pages if page.said.rows):
        ids: set[Hashable] = set()
        return len(ids.union(*(page.said.ids or () for page in pages)))
    return sum({page.said.mark: page.said.rows or 0 for page in pages}.values())


def _before(pages: Sequence[ListPage]) -> tuple[int | None, int]:
    """The rows and the pages that lie before a list's first call. None where there is no telling."""
    style, value = pages[0].position
    if value in _FROM_THE_START or (style != "cursor" and value == 1):
        return 0, 0
    if style == "offset":
        return value, 0
    if style != "number":
        return None, 0
    sizes = [page.said.rows for page in pages if page.said.rows]
    return (value - 1) * max(sizes) if len(sizes) > 1 else None, value - 1


def ending_of(pages: Sequence[ListPage], beyond: Beyond, inline: int = 0) -> Ending:
    """`pages` are a list's, in order. The page itself may hold `inline` further rows of it."""
    first, last = pages[0], pages[-1]
    rows, (rows_before, pages_before) = _distinct_rows(pages), _before(pages)
    total = max((page.said.total for page in pages if page.said.total is not None), default=None)
    if total is not None and rows is not None:
        total = None if rows_before is None else max(total - rows_before, 0)
    if beyond in ("failed", "limit") or (last.is_chosen_end and last.said.more is not False):
        return Ending("failed" if beyond == "failed" else "limit", rows, total)
    count = max((page.said.pages or 0 for page in pages), default=0) if first.position[0] == "number" else 0
    reached = pages_before + sum(not page.repeats or not page.said.rows for page in pages)
    is_repeat = last.repeats or beyond == "repeat"
    # A next URL or cursor that only leads back to an earlier one is how some lists end.
    is_cut = is_repeat or beyond != "loop"
    lack = ""
    if rows is not None and total is not None and rows + inline < total:
        lack = f"the site declares {total:,} rows, and {rows:,} came"
    elif reached < count:
        lack = f"the site declares {count:,} pages, and {reached:,} came"
    elif any(one.repeats and one.said.rows and not after.repeats for one, after in pairwise(pages)):
        lack = "a page in the middle of the list repeats an earlier one"
    elif last.said.more or (last.said.promises and is_cut and last.said.more is None):
        lack = "the last reply says that there is more, and no more could be got"
    if lack:
        return Ending("unpaged" if first.is_unpaged else "short", rows, total, lack)
    if (rows is not None and total is not None and rows <= total) or count:
        return Ending("total", rows, total)
    if is_repeat or beyond == "loop":
        return Ending("repeat", rows, total)
    is_empty = beyond == "absent" or (last.said.rows == 0 and last.said.more is None)
    return Ending("empty" if is_empty else "last", rows, total)

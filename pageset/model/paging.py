"""The one pager. Detection and a recipe each give it a rule and what a reply says; it gives the next calls."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pageset.model.errors import BadReply
from pageset.model.identity import canonical
from pageset.model.jsontext import as_text
from pageset.model.parameters import Parameter, parameters_of
from pageset.model.received import Received
from pageset.model.requests import Call, PlannedCall
from pageset.model.traffic import JsonPath
from pageset.model.urls import host_of, origin_of, with_params

_KEY = re.compile(r"(?:api|pass|app|access|client)[-_]?key", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class PagingRule:
    """How a list's next page is asked for: by a URL or a cursor that a reply gives, or by counting."""

    style: Literal["next", "cursor", "number", "offset"]
    #: Carries the cursor, number or offset; see `Parameter`.
    param: str = ""
    #: The value of the first of the pages that a reply counts.
    start: int = 1
    #: What a page adds to an offset, where its rows cannot be counted.
    step: int = 1
    #: Rows on a full page.
    size: int | None = None
    #: Ask for a further page after every full one, although nothing says that there is one.
    open_ended: bool = False
    #: Never ask for several pages at once.
    one_by_one: bool = False

    @property
    def counts(self) -> bool:
        return self.style in ("number", "offset")


@dataclass(slots=True)
class Said:
    """What one reply says about its list. None stands for nothing."""

    #: How many rows it holds, and their ids if each has one.
    rows: int | None = None
    ids: frozenset[Hashable] | None = None
    #: False where only some of its rows, or things in them, were counted.
    is_exact: bool = True
    #: Equal for replies with the same rows.
    mark: int | None = None
    #: How many rows and pages the list has.
    total: int | None = None
    pages: int | None = None
    #: These two are evidence, but the recipe does not name them as the list's length.
    is_hint: bool = False
    more: bool | None = None
    #: The next URL or cursor, and whether it is one that a last page would lack.
    following: Any = None
    promises: bool = False


@dataclass(slots=True, kw_only=True)
class Turn:
    """Which page of a list a call asks for. It travels as the call's memo."""

    #: The page, counted from 0, and the number, offset or cursor that asks for it.
    index: int = 0
    value: Any = None
    #: Asked for with the others, once their number was known.
    foreseen: bool = False
    #: The list's known length puts more pages after this one, or this one at least.
    before_last: bool = False
    promised: bool = False
    #: How many rows the list has had before it, and how many a page holds.
    passed: int = 0
    size: int = 0
    #: Whether the page before it was JSON, and where that had its rows.
    is_json: bool = False
    rows_path: JsonPath | None = None
    #: The page on which each cursor, URL and content of its list first came.
    seen: dict[Hashable, int] = field(default_factory=dict)

    def is_new(self, mark: Hashable, index: int) -> bool:
        return self.seen.setdefault(mark, index) >= index


@dataclass(slots=True)
class ListPage:
    """A reply as a page of a list. A set's pages are the evidence of how each of its lists ended."""

    rule: PagingRule | None
    turn: Turn
    said: Said
    #: Where in the list its request begins: "number", "offset" or "cursor", and that value.
    position: tuple[str, Any] = ("", None)
    #: The canonical URLs of the pages that it named.
    named: set[str] = field(default_factory=set)
    #: It only says again what an earlier page did, as some do for ever past the end.
    repeats: bool = False
    #: The user's own condition ends the list here.
    is_chosen_end: bool = False
    #: The user has a recipe for it that does not page.
    is_unpaged: bool = False

    def __post_init__(self) -> None:
        mark = self.said.mark
        self.repeats = mark is not None and not self.turn.is_new(("rows", mark), self.turn.index)


def require_json(turn: Turn, reply: Received) -> None:
    """Fail a notice that stands where a JSON list's next page should be."""
    if turn.is_json and reply.body.strip():
        try:
            reply.json()
        except BadReply as error:
            raise BadReply(error.code, f"page {turn.index + 1} of a JSON list: {error.message}") from None


def _page_size(rule: PagingRule, turn: Turn, said: Said) -> int:
    """What the server gives counts, not what it was asked for, unless this may be a short last page."""
    declared = rule.size or (rule.step if rule.style == "offset" else 0)
    if declared and not said.is_exact:
        return declared
    if rule.style == "offset":
        is_believed = said.total is not None or (said.rows or 0) < declared
        return (said.rows if is_believed else 0) or turn.size or declared
    if turn.size or not said.rows:
        return max(turn.size, said.rows or 0) or declared
    before = max(turn.value - rule.start, 0) * declared
    is_last = said.total is not None and before + said.rows >= said.total
    return declared if declared and is_last else said.rows


def _rows_left(turn: Turn, said: Said) -> int:
    is_known = said.is_exact and said.rows is not None
    return said.total - turn.passed - (said.rows or 0) if is_known and said.total is not None else 0


def _counted(rule: PagingRule, turn: Turn, said: Said, size: int) -> range | None:
    """The values of the rest of a list whose length is known. A total that the rows exceed is no length."""
    if said.is_hint:
        return None
    if said.pages is not None:
        return range(turn.value + rule.step, rule.start + said.pages * rule.step, rule.step)
    if said.total is None or not size or _rows_left(turn, said) < 0:
        return None
    if rule.style == "offset":
        return range(turn.value + size, said.total + min(rule.start, 1), size)
    return range(turn.value + 1, rule.start + -(-said.total // size))


def values_after(page: ListPage) -> tuple[Sequence[Any], bool]:
    """What asks for the next pages, and whether the list's length says that these are all."""
    rule, turn, said = page.rule, page.turn, page.said
    if rule is None or page.is_chosen_end or (turn.foreseen and turn.before_last):
        return (), False
    if not rule.counts:
        return [said.following] if said.following not in (None, "") else (), False
    if not rule.open_ended and (said.more is False or (said.rows == 0 and not said.more)):
        return (), False
    size = _page_size(rule, turn, said)
    if rest := _counted(rule, turn, said, size):
        return rest, True
    left = _rows_left(turn, said)
    is_hinted = said.is_hint and said.rows and (left > 0 or turn.index + 1 < (said.pages or 0))
    is_full = said.rows is None or said.rows >= min(rule.size or 1, turn.size or rule.size or 1)
    may_go_on = said.more is not False if left < 0 else rule.open_ended and not turn.foreseen
    is_open = rest is None and is_full and may_go_on
    if said.more or said.promises or is_hinted or is_open:
        by_rows = rule.style == "offset" and (said.pages is None or said.is_hint)
        return [turn.value + (size if by_rows else rule.step)], False
    return (), False


def at_home(url: str, reply: Received) -> str:
    """A server behind a proxy often names its own host, which the crawl cannot reach, in a next URL."""
    origin, home = origin_of(url), origin_of(reply.url)
    is_downgraded = home.startswith("https:") and origin == home.replace("https:", "http:", 1)
    if origin == home or (not is_downgraded and reply.around.admits(host_of(url))):
        return url
    path, _, query = url[len(origin) :].partition("?")
    own = reply.url.partition("?")[0]
    # The proxy may also have taken a prefix off the path.
    if query and path.strip("/") and own.rstrip("/").endswith(path.rstrip("/")):
        return f"{own}?{query}"
    is_same_folder = path.count("/") > 1 and own.startswith(home + path.rstrip("/").rpartition("/")[0] + "/")
    return home + url[len(origin) :] if is_downgraded or is_same_folder else url


def asking(rule: PagingRule, call: PlannedCall, value: Any) -> PlannedCall:
    """`call` for another page. A next URL is the site's choice, so headers and body go only to their own place."""
    if rule.style != "next":
        return Parameter(rule.param).set(call, value)
    if origin_of(value) != origin_of(call.url):
        return replace(call, url=value, method="GET", headers=None, json=None, form=None)
    if value.partition("?")[0] != call.url.partition("?")[0]:
        return replace(call, url=value, method="GET", json=None, form=None)
    # A service may leave its key out of the next URL, and still want it.
    stated = parameters_of(Call(value))
    keys = {name: text for name, text in parameters_of(Call(call.url)).items() if _KEY.fullmatch(name)}
    return replace(call, url=with_params(value, {name: keys[name] for name in keys if name not in stated}))


def further(
    page: ListPage, ask: Callable[[Any], PlannedCall], limit: int, why: tuple[str, str]
) -> list[PlannedCall]:
    """The calls that follow a page; `ask` makes one for a value. A skipped call says why the list stops.

    `why` is the code and the message for a list of more than `limit` pages.
    """
    rule, turn, said = page.rule, page.turn, page.said
    values, is_counted = values_after(page)
    if rule is None or not values:
        return []
    size = _page_size(rule, turn, said) if rule.counts else 0
    foreseen = is_counted and not rule.one_by_one
    calls = []
    for place, value in enumerate(values if foreseen else values[:1]):
        index = turn.index + 1 + place
        memo = replace(turn, index=index, value=value, foreseen=foreseen, size=size)
        memo.passed = turn.passed + (said.rows or 0) + place * size
        memo.promised = is_counted or said.promises or bool(said.more)
        memo.before_last = is_counted and bool(values[place + 1 : place + 2])
        call = replace(ask(value), memo=memo, tentative=rule.counts and not is_counted)
        calls.append(call)
        page.named.add(url := canonical(call.url, call=True))
        mark = url if rule.style == "next" else as_text(value)
        if page.repeats:
            call.skipped, call.detail = "paging_repeat", "the last page repeated an earlier one"
        elif not rule.counts and not turn.is_new(mark, index):
            call.skipped, call.detail = "paging_repeat", "the list leads back to an earlier page"
        elif index >= limit:
            call.skipped, call.detail = why
        if call.skipped:
            break
    return calls

"""The one pager. Detection and a recipe each give it a rule and what a reply says; it gives the next calls."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pageset.model.errors import BadReply
from pageset.model.identity import canonical
from pageset.model.jsontext import as_text
from pageset.model.paging_state import ListPage, PagingRule, PagingState, Said
from pageset.model.parameters import Parameter, parameters_of
from pageset.model.received import Received
from pageset.model.requests import Call, PlannedCall
from pageset.model.urls import host_of, origin_of, with_params

_KEY = re.compile(r"(?:api|pass|app|access|client)[-_]?key", re.IGNORECASE)


def require_json(state: PagingState, reply: Received) -> None:
    """Fail a notice that stands where a JSON list's next page should be."""
    if state.is_json and reply.body.strip():
        try:
            reply.json()
        except BadReply as error:
            raise BadReply(error.code, f"page {state.index + 1} of a JSON list: {error.message}") from None


def _page_size(rule: PagingRule, state: PagingState, said: Said) -> int:
    """What the server gives counts, not what it was asked for, unless this may be a short last page."""
    declared = rule.size or (rule.step if rule.style == "offset" else 0)
    if declared and not said.is_exact:
        return declared
    if rule.style == "offset":
        is_believed = said.total is not None or (said.rows or 0) < declared
        return (said.rows if is_believed else 0) or state.size or declared
    if state.size or not said.rows:
        return max(state.size, said.rows or 0) or declared
    before = max(state.value - rule.start, 0) * declared
    is_last = said.total is not None and before + said.rows >= said.total
    return declared if declared and is_last else said.rows


def _rows_left(state: PagingState, said: Said) -> int:
    is_known = said.is_exact and said.rows is not None
    return said.total - state.passed - (said.rows or 0) if is_known and said.total is not None else 0


def _counted(rule: PagingRule, state: PagingState, said: Said, size: int) -> range | None:
    """The values of the rest of a list whose length is known. A total that the rows exceed is no length."""
    if said.is_hint:
        return None
    if said.pages is not None:
        return range(state.value + rule.step, rule.start + said.pages * rule.step, rule.step)
    if said.total is None or not size or _rows_left(state, said) < 0:
        return None
    if rule.style == "offset":
        return range(state.value + size, said.total + min(rule.start, 1), size)
    return range(state.value + 1, rule.start + -(-said.total // size))


def values_after(page: ListPage) -> tuple[Sequence[Any], bool]:
    """What asks for the next pages, and whether the list's length says that these are all."""
    rule, state, said = page.rule, page.state, page.said
    if rule is None or page.is_chosen_end or (state.foreseen and state.before_last):
        return (), False
    if not rule.counts:
        return [said.following] if said.following not in (None, "") else (), False
    if not rule.open_ended and (said.more is False or (said.rows == 0 and not said.more)):
        return (), False
    size = _page_size(rule, state, said)
    if rest := _counted(rule, state, said, size):
        return rest, True
    left = _rows_left(state, said)
    is_hinted = said.is_hint and said.rows and (left > 0 or state.index + 1 < (said.pages or 0))
    is_full = said.rows is None or said.rows >= min(rule.size or 1, state.size or rule.size or 1)
    may_go_on = said.more is not False if left < 0 else rule.open_ended and not state.foreseen
    is_open = rest is None and is_full and may_go_on
    if said.more or said.promises or is_hinted or is_open:
        by_rows = rule.style == "offset" and (said.pages is None or said.is_hint)
        return [state.value + (size if by_rows else rule.step)], False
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
    rule, state, said = page.rule, page.state, page.said
    values, is_counted = values_after(page)
    if rule is None or not values:
        return []
    size = _page_size(rule, state, said) if rule.counts else 0
    foreseen = is_counted and not rule.one_by_one
    calls = []
    for place, value in enumerate(values if foreseen else values[:1]):
        index = state.index + 1 + place
        following = replace(state, index=index, value=value, foreseen=foreseen, size=size)
        following.passed = state.passed + (said.rows or 0) + place * size
        following.promised = is_counted or said.promises or bool(said.more)
        following.before_last = is_counted and bool(values[place + 1 : place + 2])
        is_guess = not is_counted if rule.counts else rule.style == "next" and not following.promised
        call = replace(ask(value), state=following, tentative=is_guess)
        calls.append(call)
        page.named.add(url := canonical(call.url, call=True))
        mark = url if rule.style == "next" else as_text(value)
        if page.repeats:
            call.skipped, call.detail = "paging_repeat", "the last page repeated an earlier one"
        elif not rule.counts and not state.is_new(mark, index):
            call.skipped, call.detail = "paging_repeat", "the list leads back to an earlier page"
        elif index >= limit:
            call.skipped, call.detail = why
        if call.skipped:
            break
    return calls

"""Paging by next URL, cursor, page number or offset."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pageset.model.errors import JobError
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.requests import Link, PlannedCall
from pageset.model.response import Response
from pageset.model.urls import canonical, origin_of, resolve
from pageset.recipes.calls import Parameter
from pageset.recipes.conditions import compile_condition
from pageset.recipes.convert import to_integer
from pageset.recipes.fields import Field
from pageset.recipes.reading import Reading
from pageset.recipes.schema import PagingSpec, ReadingSpec
from pageset.recipes.source import Place
from pageset.recipes.templates import SLOT, Missing, Names, Template, as_text

#: Pages of one list, unless its `limit` says otherwise.
PAGE_CAP = 10_000

_LINK_HEADER = re.compile(r"""<([^<>]*)>[^,<]*;\s*rel="?(?:[^",]* )?next\b""", re.IGNORECASE)


@dataclass(slots=True)
class Turn:
    """Which reply of an interface a call asks for. It travels as the call's memo."""

    #: The row that `each` made the call for, as names, and where that row stands among all.
    bound: Names = field(default_factory=dict)
    order: tuple[int, ...] = ()
    #: The page, counted from 0, and the number, offset or cursor that asks for it.
    index: int = 0
    value: Any = None
    #: Asked for with the others, once their number was known.
    foreseen: bool = False
    #: The list's known length puts more pages after this one, or this one at least.
    before_last: bool = False
    promised: bool = False
    #: The cursors, URLs and contents that its list has had so far.
    seen: set[Any] = field(default_factory=set)
    #: Its batch has been split, so the reply from here on is its own row.
    has_row: bool = False


def _check(spec: PagingSpec, at: Place) -> None:
    given = spec.model_fields_set
    numbered = {"step", "pages", "total", "size"}
    if spec.next:
        extra = given & {"param", "url", "cursor", "start", *numbered}
    elif spec.param is None:
        raise at.error('paging needs "next", or a "param" to carry the page number, offset or cursor')
    else:
        extra = given & numbered if spec.cursor else {"total"} & given if spec.pages else set()
    if extra:
        style = "next" if spec.next else "cursor" if spec.cursor else "pages"
        raise (at / min(extra)).error(f'paging by "{style}" has no use for "{min(extra)}"')
    if isinstance(spec.start, str) and not spec.cursor:
        raise (at / "start").error(f"start must be a whole number, not {spec.start!r}")
    if spec.url and f"{{{spec.param}}}" not in spec.url:
        raise (at / "url").error(f"the URL of further pages must hold {{{spec.param}}}")


class Paging:
    def __init__(self, spec: PagingSpec, owner: ReadingSpec, at: Place, url: Template | None) -> None:
        """`url` is the interface's own, which may hold the parameter as `{name}`."""
        _check(spec, at)
        self._spec = spec
        self._counts_rows = owner.rows is not None
        self._counts_links = not self._counts_rows and bool(owner.links)
        self._parameter = Parameter(spec.param or "")
        self._url = Template(spec.url, at / "url", spec.param) if spec.url else None
        self._in_own_url = url is not None and any(name.root == SLOT for name in url.references)
        self._next, self._cursor, self._pages, self._total = (
            Field(selector, at / key) if (selector := getattr(spec, key)) else None
            for key in ("next", "cursor", "pages", "total")
        )
        self._until = compile_condition(spec.until, at / "until") if spec.until else None
        self._until_row = any(name.root == "row" and "until" in name.place.path for name in at.references)
        self._step = spec.step or 1
        self._numbered = not (spec.next or spec.cursor)
        self.start: Any = spec.start
        if self.start is None and self._numbered:
            self.start = 0 if self._step > 1 else 1
        if self._in_own_url:
            if self.start is None:
                raise at.error('a cursor in the URL needs a "start", or a "url" for further pages')
            self._url = self._url or url
        if self._numbered and not (
            spec.pages or spec.total or spec.until or spec.limit or owner.rows or owner.links
        ):
            raise at.error(
                'paging cannot tell where the list ends; add "rows", or pages, total, until or limit'
            )

    def begin(self, call: PlannedCall, turn: Turn, *, as_given: bool = False) -> PlannedCall:
        """The call for a list's first page. `as_given` is for a page, which has been fetched already."""
        turn.value = self.start
        if self._next:
            turn.seen.add(canonical(call.url))
            return call
        written = self._parameter.get(call)
        if self._numbered and written is not None and (as_given or self._spec.start is None):
            turn.value = self.start if (number := to_integer(written)) is None else number
        elif self.start is not None and not (as_given or self._url):
            call = self._parameter.set(call, self.start)
        if self._cursor:
            turn.seen.add(as_text(written if self.start is None else self.start))
        return call

    def check_rows(self, turn: Turn, reading: Reading, links: list[Link], rows: Field | None) -> None:
        """Fail a page that the list promised and that came without its rows."""
        if not turn.promised or (reading.records if rows else links or not self._counts_links):
            return
        if self._until and not self._until_row and self._until(reading.scope):
            return
        if rows and rows.is_absent(reading.scope):
            why = 'its reply has nothing at "rows"'
        elif turn.before_last and not (rows and rows.spec.json_) and _is_markup(reading.scope.response):
            why = f"it has no {'rows' if rows else 'links'}, though it is not the last"
        else:
            return
        raise JobError("missing_rows", f"the list promised page {turn.index + 1}, but {why}")

    def repeats(self, turn: Turn, reading: Reading, links: list[Link]) -> bool:
        """Whether a page only says again what an earlier one did, as some do for ever past the end."""
        if turn.foreseen:
            return False
        if self._counts_rows:
            # Raw rows, since the fields of different rows may well be equal.
            content = [getattr(row.node, "html", None) or str(row.node) for row in reading.rows]
        else:
            content = [link.url for link in links]
        # A next URL or cursor may lead through pages with nothing on them.
        mark = hash(dumps(content) if content and self._numbered else reading.scope.response.body)
        repeated = mark in turn.seen
        turn.seen.add(mark)
        return repeated

    def further(
        self, call: PlannedCall, turn: Turn, reading: Reading, links: list[Link]
    ) -> Iterator[PlannedCall]:
        """The calls that follow `call`, whose reply is `reading`."""
        scopes = reading.rows if self._until_row else [reading.scope]
        if turn.foreseen or (self._until and any(map(self._until, scopes))):
            return
        values, is_counted = self._values(turn, reading, links)
        known = values if is_counted else ()
        foreseen = is_counted and not self._until
        values = values[:1] if self._until else values
        for index, value in enumerate(values, turn.index + 1):
            try:
                following = self._call(call, value, reading)
            except Missing as missing:
                raise JobError("missing_value", f"no next page: {missing}") from None
            following = replace(following, memo=replace(turn, index=index, value=value, foreseen=foreseen))
            following.memo.promised = not self._numbered or index <= len(known) + turn.index
            following.memo.before_last = index < len(known) + turn.index
            following.tentative = self._numbered and not foreseen
            if not self._numbered:
                mark = canonical(following.url) if self._next else as_text(value)
                if mark in turn.seen:
                    yield replace(
                        following, skipped="paging_repeat", detail="the list leads back to an earlier page"
                    )
                    return
                turn.seen.add(mark)
            if index >= (limit := self._spec.limit or PAGE_CAP):
                code = "paging_limit" if self._spec.limit else "paging_cap"
                yield replace(
                    following, skipped=code, detail=f'stopped at {limit} pages; raise "limit" for more'
                )
                return
            yield following

    def _values(self, turn: Turn, reading: Reading, links: list[Link]) -> tuple[Any, bool]:
        """What asks for the next pages, and whether that is all of them."""
        scope = reading.scope
        if selector := self._next or self._cursor:
            value = selector.read(scope)
            if self._next and isinstance(value, str) and self._next.spec.header and value.startswith("<"):
                value = (relation := _LINK_HEADER.search(value)) and relation[1]
            return [value] if value and value != "#" else [], False
        following = turn.value + self._step
        found = len(reading.records) if self._counts_rows else len(links) if self._counts_links else None
        if (pages := self._page_count(turn, reading, found)) is not None:
            # A page's own URL may begin in the middle of its list; an interface begins at its start.
            first = turn.value - turn.index * self._step
            origin = min(first, self.start) if scope.response.job.interface == PAGE else first
            rest = range(following, origin + pages * self._step, self._step)
            return rest, True
        ended = found is not None and found < (self._spec.size or 1)
        return [] if ended else [following], False

    def _page_count(self, turn: Turn, reading: Reading, found: int | None) -> int | None:
        if self._pages:
            return to_integer(self._pages.read(reading.scope))
        total = to_integer(self._total.read(reading.scope)) if self._total else None
        size = self._spec.size or (self._step if self._step > 1 else found)
        return None if total is None or not size else -(-total // size)

    def _call(self, call: PlannedCall, value: Any, reading: Reading) -> PlannedCall:
        response = reading.scope.response
        if self._next:
            is_page = response.job.interface == PAGE
            text = as_text(value)
            if (url := _against(response, text) if is_page else resolve(response.url, text)) is None:
                raise Missing(f"{text[:100]!r} is not an http or https URL")
            # The site chose this URL, so the recipe's headers go with it only to the same origin.
            return PlannedCall(url, headers=call.headers if origin_of(url) == origin_of(call.url) else None)
        if self._url is None:
            return self._parameter.set(call, value)
        url = response.page._resolve(self._url.url({**reading.scope.names, SLOT: value}))
        if url is None:
            raise Missing(f"{self._url.text} does not give an http or https URL")
        query = call.url.partition("?")[2]
        return replace(call, url=_with_rest_of(url, query))


def _is_markup(response: Response) -> bool:
    return not response.body.lstrip().startswith((b"{", b"["))


def _against(response: Response, reference: str) -> str | None:
    """As a browser would resolve a link on this further page of a list: by its <base> and its encoding."""
    tag = response.tree.css_first("base[href]")
    base = (tag and resolve(response.url, tag.attrs.get("href") or "")) or response.url
    return resolve(base, reference, response._decode()[0])


def _with_rest_of(url: str, query: str) -> str:
    """`url` with the parameters of `query` that it does not set itself."""
    own = {pair.partition("=")[0] for pair in url.partition("?")[2].split("&")}
    rest = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in own]
    return url + ("&" if "?" in url else "?") + "&".join(rest) if rest else url

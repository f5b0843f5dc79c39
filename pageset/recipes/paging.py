"""A recipe's `paging`: its rule for the pager, and what its selectors read in a reply."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from pageset.discover.listing import Listing, next_link
from pageset.model import paging, paging_state
from pageset.model.errors import JobError
from pageset.model.identity import canonical
from pageset.model.job import PAGE
from pageset.model.jsontext import as_text, dumps
from pageset.model.paging_state import ListPage, PagingRule, Said
from pageset.model.parameters import Parameter
from pageset.model.received import Received
from pageset.model.requests import PlannedCall, PlannedLink
from pageset.model.urls import resolve
from pageset.recipes.conditions import compile_condition
from pageset.recipes.convert import to_integer
from pageset.recipes.fields import Field
from pageset.recipes.reading import Reading
from pageset.recipes.schema import PagingSpec, ReadingSpec
from pageset.recipes.source import Place
from pageset.recipes.templates import SLOT, Missing, Names, Template

#: Pages of one list, unless its `limit` says otherwise.
PAGE_CAP = 10_000

# JMESPath that filters, slices or flattens may give other rows than those that the site counts.
_SELECTIVE = re.compile(r"[?:|(]|\[\*?\].*\[")


@dataclass(slots=True)
class ReplyState(paging_state.PagingState):
    """Which reply of an interface a call asks for."""

    #: The row that `each` made the call for, as names, and where that row stands among all.
    bound: Names = field(default_factory=dict)
    order: tuple[int, ...] = ()
    #: Its batch has been split, so the reply from here on is its own row.
    has_row: bool = False
    #: The number or offset of the list's first call.
    first: Any = None


def _listing(reply: Received, state: ReplyState) -> Listing:
    data = None if _is_markup(reply) else reply.data
    listing = Listing(data, reply.header_pairs, state.rows_path)
    state.is_json, state.rows_path = data is not None, listing.rows_path if listing.rows else state.rows_path
    return listing


def note_unpaged(reply: Received, state: ReplyState) -> None:
    """Keep the evidence that a reply which the recipe does not page is the start of a longer list."""
    listing = _listing(reply, state)
    if listing.rows and not listing.is_silent:
        said = replace(listing.said(), total=listing.sure_total(), pages=None)
        reply.list_page = ListPage(None, state, said, is_unpaged=True)


def _limit(spec: PagingSpec, reply: Received) -> tuple[int, tuple[str, str]]:
    """The most pages of a list, with the code and the message for one that has more."""
    chosen = min(filter(None, (spec.limit, reply.around.trial_pages)), default=None)
    limit, code = (chosen, "paging_limit") if chosen else (PAGE_CAP, "paging_cap")
    return limit, (code, f'stopped at {limit} pages; raise "limit" for more')


def detected_pages(spec: PagingSpec, reply: Received) -> list[PlannedCall]:
    """For `auto`: the calls that detection's pager makes after a reply."""
    from pageset.discover.detector import Detector

    limit, why = _limit(spec, reply)
    calls = Detector(limit).paging(reply)
    for call in calls:
        if call.skipped == "paging_cap":
            call.skipped, call.detail = why
    return calls


def _check(spec: PagingSpec, at: Place) -> None:
    given = spec.model_fields_set
    numbered = {"step", "pages", "total", "size"}
    if spec.auto:
        raise (at / "auto").error('"auto" is for an interface, and goes with no other key but "limit"')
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
        self._is_selective = bool(owner.rows and _SELECTIVE.search(owner.rows.json_ or ""))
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

    def begin(self, call: PlannedCall, state: ReplyState, *, as_given: bool = False) -> PlannedCall:
        """The call for a list's first page. `as_given` is for a page, which has been fetched already."""
        state.value = self.start
        if self._next:
            state.seen[canonical(call.url, call=True)] = 0
            return call
        written = self._parameter.get(call)
        if self._numbered and written is not None and (as_given or self._spec.start is None):
            state.value = self.start if (number := to_integer(written)) is None else number
        elif self.start is not None and not (as_given or self._url):
            call = self._parameter.set(call, self.start)
        if self._cursor:
            state.value = written if self.start is None else self.start
            state.seen[as_text(state.value)] = 0
        state.first = state.value
        return call

    def check_rows(
        self, state: ReplyState, reading: Reading, links: list[PlannedLink], rows: Field | None
    ) -> None:
        """Fail a page that the list promised and that came without its rows."""
        paging.require_json(state, reading.scope.response)
        if not state.promised or (reading.records if rows else links or not self._counts_links):
            return
        if self._until and not self._until_row and self._until(reading.scope):
            return
        if rows and rows.is_absent(reading.scope):
            why = 'its reply has nothing at "rows"'
        elif state.before_last and not (rows and rows.spec.json_) and _is_markup(reading.scope.response):
            why = f"it has no {'rows' if rows else 'links'}, though it is not the last"
        else:
            return
        raise JobError("missing_rows", f"the list promised page {state.index + 1}, but {why}")

    def read(self, state: ReplyState, reading: Reading, links: list[PlannedLink]) -> ListPage:
        """What the selectors find in a reply, and besides that what it says by the usual names."""
        scope, spec, reply = reading.scope, self._spec, reading.scope.response
        listing = _listing(reply, state)
        said = self._rows(listing, reading, links)
        if selector := self._next or self._cursor:
            value = selector.read(scope)
            if self._next and selector.spec.header and as_text(value).startswith("<"):
                value = next_link(",".join(selector.nodes(scope)))
            said.following = value if value and value != "#" else None
            said.promises, said.pages = said.following is not None, None
        else:
            said.promises = bool(said.rows) and said.more is not False and listing.names_next
            said.is_hint = not (self._pages or self._total)
            if self._total:
                said.total, said.pages = to_integer(self._total.read(scope)), None
            if self._pages:
                said.pages = to_integer(self._pages.read(scope))
        style: Any = (
            "next" if self._next else "cursor" if self._cursor else "number" if self._step == 1 else "offset"
        )
        # A page's own URL may begin in the middle of its list; an interface begins at its start.
        first = state.first if self._numbered else 1
        start = min(first, self.start) if self._numbered and reply.job.interface == PAGE else first
        rule = PagingRule(style, spec.param or "", start, self._step, spec.size, True, bool(self._until))
        scopes = reading.rows if self._until_row else [scope]
        is_chosen_end = bool(self._until and any(map(self._until, scopes)))
        return ListPage(rule, state, said, (style, state.value), is_chosen_end=is_chosen_end)

    def _rows(self, listing: Listing, reading: Reading, links: list[PlannedLink]) -> Said:
        said = replace(listing.said(), total=listing.sure_total())
        if self._counts_rows:
            # Raw rows, since the fields of different rows may well be equal.
            content = [getattr(row.node, "html", None) or str(row.node) for row in reading.rows]
        elif self._counts_links and not listing.rows:
            content = [link.url for link in links]
        else:
            return said
        if len(content) != said.rows:
            # What the reply says by name is not about these rows.
            said.ids = said.total = None
        full = self._spec.size or (self._step if self._step > 1 else len(content))
        said.is_exact = self._counts_rows and not self._is_selective and len(content) <= full
        said.rows = len(content)
        # A next URL or cursor may lead through pages with no rows, or with the same few links or numbers.
        is_telling = self._numbered or (self._counts_rows and not all(map(str.isalnum, content)))
        said.mark = hash(dumps(content) if content and is_telling else reading.scope.response.body)
        return said

    def further(self, call: PlannedCall, page: ListPage, reading: Reading) -> list[PlannedCall]:
        """The calls that follow `call`, whose reply is `reading`."""
        limit, why = _limit(self._spec, reading.scope.response)
        try:
            return paging.further(page, lambda value: self._call(call, value, reading), limit, why)
        except Missing as missing:
            raise JobError("missing_value", f"no next page: {missing}") from None

    def _call(self, call: PlannedCall, value: Any, reading: Reading) -> PlannedCall:
        response = reading.scope.response
        if self._next:
            is_page = response.job.interface == PAGE
            text = as_text(value)
            if (url := _against(response, text) if is_page else resolve(response.url, text)) is None:
                raise Missing(f"{text[:100]!r} is not an http or https URL")
            plain = PlannedCall(call.url, headers=call.headers)
            return paging.asking(PagingRule("next"), plain, paging.at_home(url, response))
        if self._url is None:
            return self._parameter.set(call, value)
        url = response.page.resolve(self._url.url({**reading.scope.names, SLOT: value}))
        if url is None:
            raise Missing(f"{self._url.text} does not give an http or https URL")
        query = call.url.partition("?")[2]
        return replace(call, url=_with_rest_of(url, query))


def _is_markup(response: Received) -> bool:
    return not response.body.lstrip().startswith((b"{", b"["))


def _against(response: Received, reference: str) -> str | None:
    """As a browser would resolve a link on this further page of a list: by its <base> and its encoding."""
    tag = response.tree.css_first("base[href]")
    base = (tag and resolve(response.url, tag.attrs.get("href") or "")) or response.url
    return resolve(base, reference, response.decoded()[0])


def _with_rest_of(url: str, query: str) -> str:
    """`url` with the parameters of `query` that it does not set itself."""
    own = {pair.partition("=")[0] for pair in url.partition("?")[2].split("&")}
    rest = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in own]
    return url + ("&" if "?" in url else "?") + "&".join(rest) if rest else url

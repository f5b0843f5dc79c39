"""From a request and its reply to the rule by which its list goes on, and to the list's further pages."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from pageset.discover.listing import CURRENT, CURSORS, NEXT_URLS, PLAIN_CURSORS, SIZES, Listing, whole
from pageset.discover.markup import markup_of
from pageset.discover.names import list_key
from pageset.heuristics.json_walk import last_key
from pageset.heuristics.lists import MAY_PAGE, numbered, same_list
from pageset.heuristics.words import CURSOR_KEYS, OFFSET_KEYS, PAGE_KEYS, split_url, squeezed
from pageset.model.errors import JobError
from pageset.model.identity import canonical
from pageset.model.jsontext import JsonPath, as_text
from pageset.model.paging import asking, at_home, values_after
from pageset.model.paging_state import ListPage, PagingRule, PagingState, Said
from pageset.model.parameters import IN_PATH, parameters_of
from pageset.model.received import Received
from pageset.model.requests import Call, PlannedCall
from pageset.model.traffic import Sent
from pageset.model.urls import resolve

_IS_REFERENCE = re.compile(r"https?://|\.{0,2}/|\?|[\w./-]+\?\w+=")
_NEXT_ANCHORS = "a[href][rel~=next],a[href][class*=next],[class*=next]>a[href]"


class Inferred(NamedTuple):
    rule: PagingRule
    #: The request's own number, offset or cursor.
    value: Any = None
    #: The next URL or cursor, and its place in the reply's JSON if it is there.
    following: Any = None
    place: JsonPath | None = None
    #: The next page is worth a try, but nothing is missing if there is none.
    is_guess: bool = False


class _Asked:
    """The parameters of a request that may tell its place in a list."""

    def __init__(self, call: Call, listing: Listing) -> None:
        # In a batch, each parameter ends in its query's name, as `offset.q1`, and so does the path to the rows.
        self._batch = {f".{step}" for step in listing.rows_path or ()}
        self.values = parameters_of(call)
        query = self.values.get("query")
        # A GraphQL operation takes the variables that it declares, also those that were not sent.
        for name in re.findall(r"\$(\w+)\s*:", query) if isinstance(query, str) else ():
            self.values.setdefault(f"variables.{name}", None)
        #: A parameter is never made up for a request that might change something.
        self.takes_any = call.method == "GET" and not any(n.startswith("variables.") for n in self.values)

    def named(self, keys: Collection[str]) -> list[str]:
        """`page` before `p`."""
        bare = {
            name: name.rpartition(".")[0] if name.endswith(tuple(self._batch)) else name
            for name in self.values
        }
        found = {name: squeezed(re.split(r"[.\[]", text)[-1]) for name, text in bare.items()}
        found |= {name: squeezed(name) for name in found if squeezed(name) in keys}
        return sorted((n for n, key in found.items() if key in keys), key=lambda name: -len(found[name]))

    def counter(self, keys: Collection[str], unsent: int) -> tuple[str, int] | None:
        numbers = ((n, unsent if self.values[n] is None else whole(self.values[n])) for n in self.named(keys))
        return next(((name, number) for name, number in numbers if number is not None), None)


def _is_copy_of_page(reply: Received, url: str) -> bool:
    """Whether the page names this reply as itself in another format. A pager in it was then drawn for the page."""
    markup = markup_of(reply.page)
    copies = markup.tree.css("link[rel~=alternate][href]") if markup else ()
    targets = (reply.page.resolve(each.attributes["href"] or "") for each in copies)
    return any(target and canonical(target) == canonical(url) for target in targets)


def _stated_next(reply: Received, listing: Listing, url: str) -> Inferred | None:
    rule = PagingRule("next")
    if listing.link and (target := resolve(reply.url, listing.link)):
        return Inferred(rule, following=at_home(target, reply))
    stated = [listing.fields[name] for name in NEXT_URLS if name in listing.fields]
    if type(links := listing.get("links")) is list:
        stated += [((), one) for one in links if isinstance(one, dict) and one.get("rel") == "next"]
    for place, value in stated:
        if isinstance(value, dict):
            key = "href" if "href" in value else "url"
            place, value = (*place, key) if place else (), value.get(key)
        if isinstance(value, str) and _IS_REFERENCE.match(value) and (target := resolve(reply.url, value)):
            target = at_home(target, reply)
            # The "next" of a single product or article is another page of the site.
            if listing.rows is not None or list_key(target)[:2] == list_key(url)[:2]:
                return Inferred(rule, following=target, place=place or None)
    for anchor in markup.tree.css(_NEXT_ANCHORS) if (markup := markup_of(reply)) else ():
        href = anchor.attributes["href"] or ""
        target = resolve(reply.url, href) if href.startswith("?") else reply.page.resolve(href)
        if target and list_key(target)[:2] == list_key(url)[:2] and canonical(target) != canonical(url):
            return Inferred(rule, following=target, is_guess=_is_copy_of_page(reply, url))
    # A pager may have only numbers.
    first, own = numbered(url)
    for anchor in markup.tree.css("a[href]") if markup and MAY_PAGE.search(markup.lowered) else ():
        target = resolve(reply.url, anchor.attributes["href"] or "")
        if target and numbered(target)[1] == own + 1 and same_list(numbered(target)[0], first):
            return Inferred(rule, following=target, is_guess=_is_copy_of_page(reply, url))
    return None


def _counting(asked: _Asked, listing: Listing, index: int) -> Inferred | None:
    """By a page number or an offset that the request holds."""
    size = listing.number(SIZES) or (asked.counter(SIZES, 0) or ("", 0))[1] or None
    page = (IN_PATH, int(asked.values[IN_PATH])) if IN_PATH in asked.values else asked.counter(PAGE_KEYS, 1)
    # ?p=5012 may well be a product.
    if page and not (page[0] == "p" and page[1] > index + 1 and listing.number(CURRENT) != page[1]):
        return Inferred(PagingRule("number", page[0], int(page[1] != index), size=size), page[1])
    if offset := asked.counter(OFFSET_KEYS, 0):
        return Inferred(PagingRule("offset", offset[0], 0, size or 1, size), offset[1])
    return None


def _by_cursor(asked: _Asked, listing: Listing, counting: Inferred | None) -> Inferred | None:
    taken = next(iter(asked.named(CURSOR_KEYS)), None)
    style, counter = (counting.rule.style, counting.rule.param) if counting else ("", "")
    fields = {
        "nextpage": (counter if style == "number" else None if counting else taken, "page"),
        "nextoffset": (counter if style == "offset" else None, "offset"),
    }
    fields |= {name: (taken, usual) for name, usual in CURSORS.items() if listing.rows is not None}
    if counting and not taken and whole(listing.get("next")) is not None:
        fields["next"] = (counter, counter)
    for name, (own, usual) in fields.items():
        param = own or (usual if asked.takes_any else None)
        if param and name in listing.fields:
            place, cursor = listing.fields[name]
            # A bare "next" that is null may as well be a URL.
            if type(cursor) in (str, int) or (cursor is None and (own or name not in ("next", "nextpage"))):
                return Inferred(PagingRule("cursor", param), asked.values.get(param), cursor or None, place)
    return None


def _by_echo(listing: Listing) -> Inferred | None:
    """The request names no page, but the reply says which it is, and mostly by the parameter's name."""
    size = listing.number(SIZES)
    if offset := listing.numbered(("offset", "skip", "start")):
        return Inferred(PagingRule("offset", str(offset[0][-1]), 0, size or 1, size), offset[1])
    if (current := listing.number(CURRENT)) is not None:
        return Inferred(PagingRule("number", "page", min(current, 1), size=size, one_by_one=True), current)
    return None


def _by_last_id(asked: _Asked, listing: Listing) -> Inferred | None:
    """As Stripe pages: the reply only says that there is more, and the id of its last row is the cursor."""
    last = listing.rows[-1] if listing.rows else None
    if not (listing.flag() and isinstance(last, dict) and type(last.get("id")) in (str, int)):
        return None
    # Such a request walks backwards, and may not also name a row to start after.
    if asked.named(("endingbefore", "before")):
        return None
    param = next(iter(asked.named(("startingafter",))), None)
    if not param and asked.takes_any and listing.get("object") == "list":
        # OpenAI's lists have the same envelope, but for `last_id`, and another name for the parameter.
        param = "after" if "lastid" in listing.fields else "starting_after"
    if not param:
        return None
    return Inferred(PagingRule("cursor", param), asked.values.get(param), last["id"])


def rules_of(call: Call, reply: Received, listing: Listing, index: int = 0) -> Iterator[Inferred]:
    """Each way in which the list may go on, the best first. It may also end on this page."""
    asked = _Asked(call, listing)
    counting, stated = _counting(asked, listing, index), _stated_next(reply, listing, call.url)
    said = listing.said() if counting else Said()
    if counting and (said.total is not None or said.pages is not None):
        # Counting lets all pages be asked for at once, so it is better than a next URL that agrees with it.
        rest, is_counted = values_after(ListPage(counting.rule, PagingState(value=counting.value), said))
        own = asking(counting.rule, PlannedCall(call.url), rest[0]).url if is_counted else None
        if own and (not stated or call.method != "GET" or canonical(own) == canonical(stated.following)):
            yield counting
    if stated and (call.method == "GET" or not counting):
        yield stated
    if cursor := _by_cursor(asked, listing, counting):
        yield cursor
    if counting:
        yield counting
    elif asked.takes_any and (echo := _by_echo(listing)):
        yield echo
    elif last_id := _by_last_id(asked, listing):
        yield last_id


def _position(call: Call, listing: Listing) -> tuple[str, Any]:
    asked = _Asked(call, listing)
    if counting := _counting(asked, listing, 0):
        return counting.rule.style, counting.value
    return "cursor", next((asked.values[name] for name in asked.named(CURSOR_KEYS)), None)


def listing_of(reply: Received, rows_path: JsonPath | None = None) -> Listing:
    return Listing(reply.data, reply.header_pairs, rows_path)


def read_page(call: Call, reply: Received, state: PagingState) -> ListPage:
    """A reply as a page of a list, with the rule that its request and it show. No rule is no way on."""
    listing = (
        listing_of(reply, state.rows_path)
        if state.rows_path is not None
        else reply.once(listing_of, holds_tree=True)
    )
    said = listing.said()
    if (
        state.promised
        and state.rows_path is not None
        and said.rows is None
        and listing.is_silent
        and reply.body
    ):
        raise JobError("missing_rows", f"the list promised page {state.index + 1}, but its reply has no rows")
    state.is_json = reply.is_json
    state.rows_path = listing.rows_path if listing.rows else state.rows_path
    is_silent = listing.is_silent and not markup_of(reply)
    found = None if is_silent else next(rules_of(call, reply, listing, state.index), None)
    if found and found.rule.counts:
        state.value = found.value
        if found.rule.style == "offset":
            said.pages = None
        elif said.pages is not None and found.rule.start == 0 and listing.number(("lastpage",)) == said.pages:
            said.pages += 1
    else:
        said.total, said.pages = listing.sure_total(), None
        if found:
            is_plain = found.is_guess or squeezed(last_key(found.place or ())) in PLAIN_CURSORS
            if said.more or (said.more is None and (said.rows != 0 or not is_plain)):
                said.following, said.promises = found.following, bool(found.following) and not is_plain
            state.seen.setdefault(as_text(found.value), state.index)
        elif said.rows is None and not markup_of(reply):
            said.more = None
    state.seen.setdefault(canonical(call.url, call=True), state.index)
    position = ("", None) if is_silent or state.index else _position(call, listing)
    return ListPage(found and found.rule, state, said, position)


def call_of(sent: Sent) -> PlannedCall:
    """A recorded request as a call whose parameters can be changed. Any other body is left out."""
    headers = {name: text for name, text in sent.headers.items() if name != "content-length"}
    call = PlannedCall(sent.url, method=sent.method, headers=headers or None)
    if sent.body.lstrip().startswith("{"):
        try:
            return replace(call, json=json.loads(sent.body))
        except (ValueError, RecursionError):
            return call
    is_form = sent.body and "urlencoded" in sent.headers.get("content-type", "")
    return replace(call, form=parse_qsl(sent.body, keep_blank_values=True)) if is_form else call


def is_later_page(url: str, current: str) -> bool:
    if list_key(url) != list_key(current) or canonical(url, call=True) == canonical(current, call=True):
        return False
    counts = PAGE_KEYS | OFFSET_KEYS
    new, old = ([whole(v) for n, v in split_url(u)[2] if squeezed(n) in counts] for u in (url, current))
    return not (new and old) or (new[0] or 0) > (old[0] or 0)

"""The one gate: what a request would do to a site, and whether it goes out.

The fetcher asks it about every hop of every request that the user did not write. Whoever finds a link or a call may
ask beforehand, to say why it is left.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from pageset.heuristics import actions
from pageset.heuristics.actions import PERSONAL, READS, action_in_call, action_in_element, action_in_link
from pageset.heuristics.hosts import is_tracker
from pageset.heuristics.json_walk import named
from pageset.heuristics.parts import graphql_of, label_of, operation_of, parts_of, request_of, segments
from pageset.heuristics.resources import is_file, is_prefetch, is_program, path_of, route_of
from pageset.heuristics.shapes import PRODUCT_WORDS
from pageset.heuristics.words import PAGING_KEYS, split_extension, split_url, squeezed, words
from pageset.model.rendering import Cause
from pageset.model.traffic import Role, Sent
from pageset.model.urls import origin_of, site_of

#: "read" and "token" change nothing, and "visitor" reads a cart or an account, which is no data of the page.
#: A "file" is the same for every page, a "prefetch" is another page's, and of "unknown" there is no telling.
Nature = Literal["read", "token", "visitor", "file", "prefetch", "unknown", "write", "beacon"]


_NUMBER = re.compile(r"(?<![A-Za-z\d%])\d{2,}(?![A-Za-z\d])")
_LONGEST_KEPT = 4000


class Verdict(NamedTuple):
    nature: Nature
    #: Why it is not plainly a read.
    why: str = ""
    goes: bool = True
    #: It goes without the user's credentials, in a session that is thrown away.
    as_guest: bool = False


def judge(
    sent: Sent, page_url: str, cause: Cause = "load", *, signed_in: bool = False, allowed: Sequence[str] = ()
) -> Verdict:
    """`allowed` holds the patterns of --allow-call.

    `POST /api/enrol` is "unknown". It goes out when the page loads, as it does on any visit, but as a guest's if the
    crawl is signed in. After a click it does not go out.
    """
    nature, why = _nature_of_form(sent, page_url)
    if any(_is_admitted(sent, pattern) for pattern in allowed) and cause != "try":
        return Verdict(nature, why)
    if nature in ("write", "beacon"):
        return Verdict(nature, why, goes=False)
    if nature in ("file", "prefetch"):
        return Verdict(nature, why, as_guest=signed_in and bool(why))
    if cause == "try":
        return Verdict(nature, why, goes=nature == "read" and _is_evident_read(sent))
    if cause == "choice" and nature == "unknown":
        # A shop may price an option by posting to its product's own route.
        is_of_product = any(named(name, PRODUCT_WORDS | actions.FACTS) for name in _names(sent, page_url)[1])
        return Verdict(nature, why, goes=is_of_product, as_guest=signed_in)
    if cause in ("click", "choice"):
        is_doubted = signed_in and not _is_evident_read(sent)
        return Verdict(nature, why, goes=nature == "read", as_guest=is_doubted)
    # A look at a wishlist may create one.
    is_doubted = nature == "unknown" or (nature == "visitor" and sent.role != "page")
    return Verdict(nature, why, as_guest=signed_in and is_doubted)


def judge_link(
    url: str, attributes: Mapping[str, str | None] | None = None, label: str = "", *, listed: bool = False
) -> Verdict:
    """Whether a page is opened that an anchor or a sitemap names. `listed` says that the site lists it as an item.

    `/cart/add?id=7` is left, and `/gifts/canvas-shopping-bag` is opened. `/basket` is opened only if it is listed.
    """
    nature, why = _of_link(url)
    if nature == "read" and not listed and (word := action_in_element(attributes or {}, label, call=False)):
        nature, why = "unknown", f'"{word}" on its link suggests that it changes something'
    return Verdict(nature, why, goes=nature == "read" or (listed and nature == "visitor"))


def _of_link(url: str) -> tuple[Nature, str]:
    word, is_verb = action_in_link(url)
    if word and is_verb:
        return "write", f'"{word}" in its URL suggests that it changes something'
    if key := actions.acting_key(url):
        return "unknown", f'its parameter "{key}" suggests that it changes something'
    return ("visitor", f'"{word}" in its URL suggests that it is about the visitor') if word else ("read", "")


def _nature_of_form(sent: Sent, page_url: str) -> tuple[Nature, str]:
    """A number tells nothing of what a call does, so the calls of a layout's pages are mostly judged only once."""
    if len(sent.body) > _LONGEST_KEPT:
        return _nature(sent, page_url)
    numbers: dict[str, str] = {}

    def renumbered(text: str) -> str:
        # Equal numbers stay equal, since a call may name its page.
        start = origin_of(text)
        return start + _NUMBER.sub(
            lambda found: numbers.setdefault(found[0], str(10 + len(numbers))), text[len(start) :]
        )

    texts = map(renumbered, (page_url, sent.url, sent.body))
    return _kept_nature(sent.role, sent.method, tuple(sent.headers.items()), *texts)


@lru_cache(maxsize=1024)
def _kept_nature(
    role: Role, method: str, headers: tuple[tuple[str, str], ...], page_url: str, url: str, body: str
) -> tuple[Nature, str]:
    return _nature(Sent(role, method, url, dict(headers), body), page_url)


def _nature(sent: Sent, page_url: str) -> tuple[Nature, str]:
    if is_tracker(sent.url, site_of(page_url)):
        return "beacon", "it goes to a tracker"
    if sent.role == "page" and sent.method == "GET":
        return _of_link(sent.url)
    if is_prefetch(sent, page_url):
        nature, why = _of_link(route_of(sent.url))
        return nature if nature == "write" else "prefetch", why
    if actions.has_password(sent):
        return "write", "it sends a password"
    if operations := graphql_of(sent):
        for kind, name in operations:
            if kind in ("mutation", "subscription"):
                is_token = kind == "mutation" and actions.asks_for_token(words(name))
                return "token" if is_token else "write", f"{name} is a GraphQL {kind}, not a read"
        if all(kind == "query" for kind, _ in operations):
            return "read", ""
    return _of_file(sent, page_url) if is_file(sent) else _of_call(sent, page_url)


def _of_file(sent: Sent, page_url: str) -> tuple[Nature, str]:
    """A file is named for what it deals with, as `/assets/add-to-cart.js` is. `/cart/clear.js` is a route."""
    nature, why = _of_call(sent, page_url)
    if actions.is_route_of_action(sent.url):
        return nature, why
    if split_extension(path_of(sent.url))[1] in ("", *actions.SCRIPT_EXTENSIONS):
        return "file" if nature in ("read", "visitor") else nature, why
    if sent.role == "call" and is_program(sent.url):
        return ("file", "a script asks for it as data") if nature == "read" else (nature, why)
    _, steps, pairs = split_url(sent.url)
    may_be_route = not PERSONAL.isdisjoint(steps[:-1]) or any("id" in words(name) for name, _ in pairs)
    return "file", why if nature == "write" and may_be_route else ""


def _names(sent: Sent, page_url: str) -> tuple[tuple[str, ...], list[str], tuple[str, ...]]:
    """The page's own slug, which says nothing of a call; the call's other names; and the words of the last one."""
    own = tuple(split_extension(part)[0] for part in segments(page_url.replace("#", ""))[-1:])
    # A page called /cart lends its name to nothing.
    own = tuple(name for name in own if name not in PERSONAL and name != "index")
    steps = [stem for part in segments(sent.url) if (stem := split_extension(part)[0]) not in own]
    routes = [step for route in actions.routes_in(sent.url) for step in route]
    names = [name for name in (*steps, *routes, operation_of(sent)) if name and not name.isdecimal()]
    return own, names, words(names[-1]) if names else ()


def _of_call(sent: Sent, page_url: str) -> tuple[Nature, str]:
    parts = parts_of(sent)
    overriding = [value for slot, value in parts.items() if actions.OVERRIDES.fullmatch(label_of(slot))]
    if (method := str([*overriding, sent.method][0]).upper()) not in ("GET", "HEAD", "POST"):
        return "write", f"it is a {method}, which changes something"
    own, names, ending = _names(sent, page_url)
    said = {word for name in names for word in words(name)}
    is_reading = not READS.isdisjoint(ending)
    beacons = actions.BEACONS & said
    if ending and not is_reading and (actions.BEACONS.issuperset(ending) or (method == "POST" and beacons)):
        return "beacon", f'"{min(beacons)}" in its name suggests that it records the visit'
    if actions.asks_for_token(ending) and not actions.ACCOUNT.search("/".join(names)):
        return ("read", "") if method == "GET" else ("token", "it is a POST that opens a session")
    in_url = action_in_call(sent.url, own)
    if word := in_url or action_in_call("/" + re.sub(r"\W", "_", operation_of(sent))):
        why = f'"{word}" in its name suggests that it changes something'
        if method == "GET" and _only_looks(sent, said):
            return "visitor", why
        # A theme may post its cart form, action and all, to a route that only prices it.
        route = {word for name in names[-2:-1] for word in words(name)}
        is_priced = not in_url and word == "add" and route & actions.FACTS
        return "unknown" if is_priced else "write", why
    if not (is_reading or actions.TOKENS.isdisjoint(ending)) and len(ending) > 1:
        return "unknown", "its name says that it does something to the session"
    if method != "POST" and not is_reading and any(map(_names_a_counter, names)):
        return "unknown", "it may read a count of visits, or add to it"
    return ("read", "") if method != "POST" or is_reading else _of_post(sent, page_url, said, ending)


def _names_a_counter(name: str) -> bool:
    """`view_count` does. `view` alone may show a thing, and `review_count` counts something else."""
    return len(found := words(name)) > 1 and (actions.COUNTERS | {"count"}).issuperset(found)


def _of_post(sent: Sent, page_url: str, said: set[str], ending: Sequence[str]) -> tuple[Nature, str]:
    if not actions.COUNTERS.isdisjoint(ending):
        return "beacon", "it is a POST that seems to record a visit"
    if word := min(actions.WRITTEN & said, default=None):
        return "write", f'it is a POST, and "{word}" in its name suggests that it changes something'
    if actions.CONTRIBUTIONS & said and not READS & said:
        # That is also how a review is written, so its values must tell.
        if field := actions.authored_field(sent):
            return "write", f'it is a POST with the field "{field}", so it writes something'
        is_read = _is_paged(sent) or not actions.FACTS.isdisjoint(ending)
    else:
        # A POST to /products/7 may do anything, and so may an action that has only a number.
        path = path_of(sent.url)
        is_plural = actions.COLLECTIONS.intersection(ending) and not path.rstrip("/")[-1:].isdigit()
        is_read = bool((actions.FACTS | READS) & said or (is_plural and path != path_of(page_url)))
        is_read |= _asks_for_rows(sent)
    return ("read", "") if is_read and "next-action" not in sent.headers else ("unknown", "it is a POST")


def _only_looks(sent: Sent, said: set[str]) -> bool:
    """Whether a GET asks what is in a cart or a wishlist, and puts nothing into it."""
    rest = [word for word in said if word not in PERSONAL]
    if re.search(r"log|sign|regist|subscr|meld", " ".join(said)) or any(
        action_in_call(f"/{w}") for w in rest
    ):
        return False
    names_a_thing = re.search(r"\d\d", " ".join(rest)) or any(
        name != "_" and not actions.is_routing(name) for name, _ in split_url(sent.url)[2]
    )
    return bool(PERSONAL & said) and (not names_a_thing or bool(actions.CHECKS & said))


def _is_paged(sent: Sent) -> bool:
    return any(squeezed(label_of(slot)) in PAGING_KEYS for slot in request_of(sent))


def _asks_for_rows(sent: Sent) -> bool:
    """A write may say on which page it was made, but not also how many rows a page has."""
    numbers = {squeezed(label_of(slot)) for slot, value in request_of(sent).items() if str(value).isdecimal()}
    has_size = not numbers.isdisjoint(("pagesize", "perpage", "limit"))
    return has_size and not numbers.isdisjoint(PAGING_KEYS) and not actions.authored_field(sent)


def _is_evident_read(sent: Sent) -> bool:
    """Whether a request that follows a click says itself that it reads, as `/reviews/7/helpful` does not."""
    ending = _names(sent, "")[2]
    topics = READS | actions.FACTS | actions.CONTRIBUTIONS
    return bool(graphql_of(sent)) or _is_paged(sent) or not topics.isdisjoint(ending)


def _is_admitted(sent: Sent, pattern: str) -> bool:
    """A mutation must be named, or `/graphql` would admit them all."""
    if any(kind == "mutation" for kind, _ in graphql_of(sent)):
        return re.search(pattern, operation_of(sent)) is not None
    texts = (sent.url, f"{sent.method} {sent.url}", operation_of(sent), _signature(sent))
    return any(re.search(pattern, text) for text in texts)


def _signature(sent: Sent) -> str:
    """The method, the path, the parameters that route and the operation: `POST /index.php?route=a/b`."""
    routes = "&".join(f"{name}={text}" for name, text in split_url(sent.url)[2] if _selects(name, text))
    return f"{sent.method} {path_of(sent.url)}{'?' * bool(routes)}{routes} {operation_of(sent)}".strip()


def _selects(name: str, text: str) -> bool:
    """Whether a parameter may choose what the server does. Any word may, where a number only names a thing."""
    return actions.is_routing(name) or not re.search(r"\d", name + text)


def admitting_pattern(sent: Sent, page_url: str) -> str:
    """An --allow-call for this operation alone, on any page. It is safe between single quotes."""

    def escaped(text: str) -> str:
        return re.sub(r"[^\w/=& -]", lambda found: rf"\{found[0]}" if found[0] in ".?" else ".", text)

    if any(kind == "mutation" for kind, _ in graphql_of(sent)):
        return f"^{escaped(operation_of(sent))}$"
    path, own = path_of(sent.url), path_of(page_url).rstrip("/").rpartition("/")[2]

    def step(name: str) -> str:
        if name.isdecimal():
            return r"\d+"
        is_script = split_extension(name)[1] in actions.SCRIPT_EXTENSIONS
        is_slug = name == own != "" and not is_script and path.strip("/") != own
        return "[^/? ]+" if is_slug or re.search(r"\d\d", name) else escaped(name)

    rest = _signature(sent).removeprefix(f"{sent.method} {path}")
    return f"^{sent.method} {'/'.join(map(step, path.split('/')))}{escaped(rest)}$"

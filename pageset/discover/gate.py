"""The one gate: what a request would do, judged by its method, path, action parameter and operation name."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pageset.discover.catalogue import is_tracker
from pageset.discover.names import PAGING_KEYS
from pageset.discover.noise import is_receipt
from pageset.discover.parts import graphql_of, label_of, operation_of, parts_of, request_of, segments
from pageset.discover.safety import PERSONAL, action_in_url
from pageset.discover.verdicts import is_asset
from pageset.discover.words import split_extension, split_url, squeezed, word_set, words
from pageset.model.received import Received
from pageset.model.rendering import Cause
from pageset.model.traffic import Sent, json_of
from pageset.model.urls import CALLBACK, host_of, origin_of

#: "read" and "token" change nothing, and "visitor" reads a cart or an account, which is no data of the page.
#: A "file" is the same for every page, a "prefetch" is another page's, and of "unknown" there is no telling.
Nature = Literal["read", "token", "visitor", "file", "prefetch", "unknown", "write", "beacon"]


class Verdict(NamedTuple):
    nature: Nature
    #: For a request that may change something.
    why: str = ""


READS = word_set(
    "get list search query queries find fetch load read lookup filter browse more detail details"
)
#: What a page's data is called.
TOPICS = word_set(
    """price prices pricing stock inventory availability review reviews comment comments rating ratings
    description spec specs specifications related similar recommendations questions answers faq offers
    products items listing catalog catalogue feed results tab shipping delivery warranty variants sellers
    bewertungen rezensionen preis bestand lager produkte artikel avis prix produits opiniones resenas precio
    productos avaliacoes preco produtos recensioni prezzo prodotti beoordelingen prijs opinie"""
)
_COLLECTIONS = word_set("products items produkte artikel produits productos produtos prodotti")
_BEACONS = word_set(
    """analytics beacon beacons collect envelope heartbeat impression impressions log logs metric metrics
    pageview pageviews ping pixel rum telemetry track tracking vitals"""
)
# These may be read, but a POST to them records something.
_COUNTERS = word_set("event events view views viewed visit visits visited seen hit hits counter stats touch")
_WRITTEN = word_set("consent cookies newsletter order orders account profile feedback votes likes new write")
_TOKEN = re.compile(r"guest|anonym|token|session|csrf|xsrf|nonce|handshake", re.IGNORECASE)
_ACCOUNT = re.compile(
    r"(?:log|sign)_?(?:in|on|out|off|up)|regist|reset|revoke|delete|cart|checkout", re.IGNORECASE
)
_CHECKS = word_set("get count status summary info mini current is has check contents")
_FILE = re.compile(
    r"/(?:locales?|i18n|l10n|translations?|lang|langs|messages)/(?:[^?]*/)?[a-z]{2}(?:[-_][a-z]{2,4})?(?:/[\w.-]+)?"
    r"(?:[.-]\w+)*(?:\?|$)|/(?:locales?|i18n|l10n|translations?)(?:/[^?]*)?\.json|/_nuxt/builds/|/_app/version\.json"
    r"|[/_-]manifest(?:\.\w+)?\.json",
    re.IGNORECASE,
)
_PROGRAM = re.compile(r"(?<!/products)/[^/]+\.m?js$")
#: How frameworks ask for the data of a route.
_ROUTE_DATA = re.compile(
    r"/(?:_payload|__data|page-data|q-data)\.json$|\.data$|^/_next/data/[^/]+|\.json$|^/page-data"
)
_IS_ROUTE_DATA = re.compile(r"/(?:_payload|__data|page-data|q-data)\.json$|^/_next/data/")


def _path(url: str) -> str:
    return re.split("[?#]", url[len(origin_of(url)) :])[0]


def route_of(url: str) -> str:
    """The page whose data a framework asks for at this URL."""
    pairs = [pair for pair in url.partition("?")[2].split("&") if pair and not pair.startswith("_rsc=")]
    if not _IS_ROUTE_DATA.search(_path(url)):
        return url.partition("?")[0] + "?" * bool(pairs) + "&".join(pairs)
    return origin_of(url) + (_ROUTE_DATA.sub("", _path(url)).removesuffix("/index") or "/")


def is_prefetch(sent: Sent, page_url: str) -> bool:
    if any("prefetch" in name or ("purpose" in name and "prefetch" in v) for name, v in sent.headers.items()):
        return True
    is_routers = "rsc" in sent.headers or _IS_ROUTE_DATA.search(_path(sent.url))
    return bool(is_routers) and _path(route_of(sent.url)).rstrip("/") != _path(page_url).rstrip("/")


def has_password(sent: Sent) -> bool:
    return any(re.search("passw|^pass$|^pwd$", squeezed(label_of(slot))) for slot in request_of(sent))


def is_file(sent: Sent) -> bool:
    if sent.role == "script":
        is_jsonp = any(CALLBACK.fullmatch(name) for name, _ in split_url(sent.url)[2])
        return not is_jsonp or _path(sent.url).endswith(".js")
    is_data = split_extension(_path(sent.url))[1] == "csv"
    return sent.role == "style" or (
        sent.method == "GET"
        and bool(
            (is_asset(sent.url) and not is_data) or _FILE.search(sent.url) or _PROGRAM.search(_path(sent.url))
        )
    )


def judge(sent: Sent, page_url: str) -> Verdict:
    if is_tracker(host_of(sent.url), sent.url):
        return Verdict("beacon", "it goes to a tracker")
    if is_prefetch(sent, page_url):
        return Verdict("prefetch")
    seems_file = is_file(sent)
    if seems_file and split_extension(_path(sent.url))[1] not in ("", "php", "asp", "aspx", "jsp"):
        return Verdict("file")
    if has_password(sent):
        return Verdict("write", "it sends a password")
    if operations := graphql_of(sent):
        for kind, name in operations:
            if kind in ("mutation", "subscription"):
                is_token = kind == "mutation" and _TOKEN.search(name) and not _ACCOUNT.search(name)
                return Verdict("token" if is_token else "write", f"{name} is a GraphQL {kind}, not a read")
        if all(kind == "query" for kind, _ in operations):
            return Verdict("read")
    verdict = _by_name(sent, page_url)
    return Verdict("file") if seems_file and verdict.nature in ("read", "visitor") else verdict


def _by_name(sent: Sent, page_url: str) -> Verdict:
    overriding = sent.headers.get("x-http-method-override") or parts_of(sent).get(("form", "_method"))
    if (method := str(overriding or sent.method).upper()) not in ("GET", "HEAD", "POST"):
        return Verdict("write", f"it is a {method}, which changes something")
    own = tuple(split_extension(part)[0] for part in segments(page_url.replace("#", ""))[-1:])
    operation = operation_of(sent)
    names = [*(part for part in segments(sent.url) if split_extension(part)[0] not in own), operation]
    ending = [
        word
        for name in [name for name in names if name and not name.isdecimal()][-1:]
        for word in words(name)
    ]
    said = {word for name in names for word in words(name)}
    is_reading = not READS.isdisjoint(ending)
    if ending and not is_reading and (_BEACONS.issuperset(ending) or (method == "POST" and _BEACONS & said)):
        return Verdict("beacon", f'"{min(_BEACONS & said)}" in its name suggests that it records the visit')
    if _TOKEN.search(" ".join(ending)) and not _ACCOUNT.search("/".join(names)):
        return Verdict("read" if method == "GET" else "token", "it is a POST that opens a session")
    named = "/" + re.sub(r"\W", "_", operation)
    if word := action_in_url(sent.url, call=True, innocent=own) or action_in_url(named, call=True):
        why = f'"{word}" in its name suggests that it changes something'
        return Verdict("visitor" if method == "GET" and _only_looks(sent, said) else "write", why)
    if method != "POST" or is_reading:
        return Verdict("read")
    if word := min(_COUNTERS.intersection(ending), default=None):
        return Verdict("beacon", "it is a POST that seems to record a visit")
    if word := min(_WRITTEN & said, default=None):
        return Verdict("write", f'it is a POST, and "{word}" in its name suggests that it changes something')
    # A POST to /products/7 may do anything, and so may an action that has only a number.
    is_plural = _COLLECTIONS.intersection(ending) and not _path(sent.url).rstrip("/")[-1:].isdigit()
    says_data = (TOPICS - _COLLECTIONS | READS) & said or (is_plural and _path(sent.url) != _path(page_url))
    is_telling = says_data and "next-action" not in sent.headers
    return Verdict("read") if is_telling else Verdict("unknown", "it is a POST")


def _only_looks(sent: Sent, said: set[str]) -> bool:
    """Whether a GET asks what is in a cart or a wishlist, and puts nothing into it."""
    rest = " ".join(word for word in said if word not in PERSONAL)
    if re.search(r"log|sign|regist|subscr|meld", " ".join(said)) or any(
        action_in_url(f"/{word}", call=True) for word in rest.split()
    ):
        return False
    asked = [name for name, _ in split_url(sent.url)[2] if name != "_"]
    return bool(PERSONAL & said) and (not (asked or re.search(r"\b\d{2,}", rest)) or bool(_CHECKS & said))


def lets_out(sent: Sent, cause: Cause, verdict: Verdict, allowed: Sequence[str]) -> bool:
    """`allowed` are the patterns of --allow-call."""
    if cause == "try":
        return verdict.nature == "read" and _is_evident_read(sent)
    if verdict.nature == "read" or (cause != "click" and verdict.nature in ("token", "visitor", "unknown")):
        return True
    return any(_is_admitted(sent, pattern) for pattern in allowed)


def _is_evident_read(sent: Sent) -> bool:
    """For a request that follows a click on a control whose purpose is not known."""
    said = {word for name in (*segments(sent.url), operation_of(sent)) for word in words(name)}
    is_paged = any(squeezed(label_of(slot)) in PAGING_KEYS for slot in request_of(sent))
    return bool(graphql_of(sent)) or is_paged or not (READS | TOPICS - _COLLECTIONS).isdisjoint(said)


def _is_admitted(sent: Sent, pattern: str) -> bool:
    """Whether --allow-call lets a request go. A mutation must be named, or `/graphql` would admit them all."""
    if any(kind == "mutation" for kind, _ in graphql_of(sent)):
        return re.search(pattern, operation_of(sent)) is not None
    return any(
        re.search(pattern, text) for text in (sent.url, f"{sent.method} {sent.url}", operation_of(sent))
    )


def admitting_pattern(sent: Sent, page_url: str) -> str:
    """An --allow-call for this request and its like on other pages, safe between single quotes."""

    def escaped(text: str) -> str:
        return re.sub(r"[^\w/-]", lambda found: r"\." if found[0] == "." else ".", text)

    if operation := operation_of(sent):
        return f"^{escaped(operation)}$"
    own = set(_path(page_url).split("/")[-1:])
    steps = (
        "[^/]+" if step in own - {""} or re.search(r"\d\d|^\d", step) else escaped(step)
        for step in _path(sent.url).split("/")
    )
    return "/".join(steps) + r"(\?|$)"


def holds_data(reply: Received, role: str, nature: str) -> bool:
    """Whether a reply is data, and no file, nor mere word that a POST arrived."""
    content_type, data = reply.header("content-type"), json_of(reply)
    if role == "script" or "javascript" in content_type:
        return isinstance(data, dict | list)
    if re.match(r"(?:image|font|audio|video)/|text/css|application/(?:wasm|manifest)", content_type):
        return False
    return reply.status != 204 and not (nature == "unknown" and is_receipt(reply, data))

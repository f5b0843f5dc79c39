"""URLs as a browser resolves them, and their parts."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, unquote

from ada_url import join_url, normalize_url
from publicsuffixlist import PublicSuffixList

Params = Mapping[str, Any] | Iterable[tuple[str, Any]]

#: The name of a parameter that carries a JSONP callback.
CALLBACK = re.compile(r"(?:jsonp?_?)?callback|jsonp|cb", re.IGNORECASE)
_ESCAPED_LETTERS = re.compile(r"(?:%[89a-fA-F][0-9a-fA-F])+")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_ORIGIN = re.compile(r"(https?://)(?:[^/?#@]*@)?([^/?#]*)")
# Most references are such as no browser changes, and are spared the parser, which is five times as slow.
_PLAIN_START = re.compile(r"https?://[\w.:-]+(?=/)", re.ASCII)
_PLAIN = re.compile(rf"({_PLAIN_START.pattern})?(/(?!/)[\w/.~,+=&?:-]*)", re.ASCII)
_SESSIONS = r"jsessionid|phpsessid|aspsessionid\w*|oscsid|zenid|xtcsid|force_sid|cfid|cftoken"
_SESSION_IN_PATH = re.compile(rf";(?:{_SESSIONS}|sid|sessionid)=[^/;]*", re.IGNORECASE)
_SESSION_ID = re.compile(r"[0-9A-Za-z]{24,}")
_OF_THE_VISIT = re.compile(
    rf"(?:{_SESSIONS}|utm_\w+|(?:g|d|fb|y|ms|tt|tw)cl[k]?id|[gw]braid|gad_source|srsltid|igshid|_gl|_ga"
    r"|mc_[ce]id|_hs(?:enc|mi)|mkt_tok|(?:pk|mtm)_(?:campaign|source|medium|kwd|keyword|content)|spm)="
    # These also name shops and talks, whose ids are shorter.
    r"|(?:sid|sess(?:ion)?_?id)=[0-9a-z]{26,}$",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def _normal_origin(origin: str) -> str | None:
    try:
        return str(normalize_url(origin)).removesuffix("/")
    except ValueError:
        return None


def resolve(base: str | None, reference: str, encoding: str = "utf-8") -> str | None:
    """The http(s) URL that a browser would request, or None. A query takes the page's encoding."""
    if (plain := _PLAIN.fullmatch(reference)) and "/." not in reference:
        start = plain[1] or (base and (found := _PLAIN_START.match(base)) and found[0])
        if start and (origin := _normal_origin(start)):
            return origin + plain[2]
    if not reference.isascii() and not encoding.startswith("utf"):
        path, mark, rest = reference.partition("?")
        query, hash_mark, fragment = rest.partition("#")
        if "#" not in path:
            query = _NON_ASCII.sub(lambda m: quote(m[0].encode(encoding, "xmlcharrefreplace")), query)
            reference = path + mark + query + hash_mark + fragment
    try:
        url: str = join_url(base, reference) if base else normalize_url(reference)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


def in_utf8(reference: str) -> str:
    """With its query encoded already, so that no page's encoding applies."""
    path, mark, query = reference.partition("?")
    return path + mark + _NON_ASCII.sub(lambda found: quote(found[0], errors="replace"), query)


def readable(url: str) -> str:
    """With its letters beyond ASCII as a person would type them."""
    return _ESCAPED_LETTERS.sub(lambda found: unquote(found[0]), url) if "%" in url else url


def without_visit(url: str, cookies: Callable[[str], Mapping[str, str]] = lambda _: {}) -> str:
    """A page's URL without the session ids and campaign tags that tell one visit from another.

    `cookies` gives those that the visit sends to a URL. A parameter that repeats a long one is a session id.
    """
    if "=" not in url:
        return url
    head, mark, fragment = url.partition("#")
    path, _, query = head.partition("?")
    ids = tuple(f"={value}" for value in cookies(url).values() if _SESSION_ID.fullmatch(value))
    kept = "&".join(
        pair for pair in query.split("&") if not (_OF_THE_VISIT.match(pair) or pair.endswith(ids))
    )
    bare = _SESSION_IN_PATH.sub("", path)
    return url if (bare, kept) == (path, query) else bare + "?" * bool(kept) + kept + mark + fragment


def encode_params(params: Params) -> str:
    """A query string. A list repeats its name, booleans are spelled as in JSON, None is left out."""
    pairs = []
    for name, given in params.items() if isinstance(params, Mapping) else params:
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None:
                text = str(value).lower() if isinstance(value, bool) else str(value)
                pairs.append(f"{quote(str(name), safe='')}={quote(text, safe='')}")
    return "&".join(pairs)


def with_params(url: str, params: Params | None) -> str:
    """`url` with `params` after its own query, which stays as written."""
    query = encode_params(params) if params else ""
    if not query:
        return url
    head, mark, fragment = url.partition("#")
    joint = "?" if "?" not in head else "" if head.endswith(("?", "&")) else "&"
    return head + joint + query + mark + fragment


def is_route(fragment: str) -> bool:
    return fragment.startswith(("/", "!"))


def without_anchor(url: str) -> str:
    head, _, fragment = url.partition("#")
    return url if is_route(fragment) else head


@lru_cache(maxsize=256)
def origin_of(url: str) -> str:
    """Scheme, host and port of a resolved URL."""
    match = _ORIGIN.match(url)
    return match[1] + match[2] if match else ""


@lru_cache(maxsize=256)
def host_of(url: str) -> str:
    """The host of a resolved URL, with its port unless that is the default."""
    match = _ORIGIN.match(url)
    return match[2] if match else ""


def hostname(host: str) -> str:
    """`host` without its port or IPv6 brackets."""
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


@cache
def _suffixes() -> Any:
    return PublicSuffixList()


@lru_cache(maxsize=4096)
def site_of_host(host: str) -> str:
    """The registrable domain; host and port for an address, `localhost` or another bare name."""
    name = hostname(host).rstrip(".")
    if "." not in name or is_address(name):
        return host
    return str(_suffixes().privatesuffix(name) or name)


def site_of(url: str) -> str:
    return site_of_host(host_of(url))


def is_private(name: str) -> bool:
    """Whether an address, or a name that needs no look-up, is anywhere but on the public internet."""
    if not is_address(name):
        return f".{name}".rstrip(".").endswith(".localhost")
    address = ipaddress.ip_address(name)
    if isinstance(address, ipaddress.IPv6Address):
        is_translated = address in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(address.packed[-4:]) if is_translated else None
        address = address.ipv4_mapped or address.sixtofour or inner or address
    return not address.is_global or address.is_multicast

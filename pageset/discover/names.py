"""Names for interfaces, from the shape of their URLs."""

import hashlib
import re
from functools import lru_cache

from pageset.heuristics.words import (
    PAGING_KEYS,
    leading_route,
    split_extension,
    split_url,
    squeezed,
    without_numbers,
    word_set,
    words,
)
from pageset.model.urls import host_of, site_of_host

# Words for what interfaces give. They tell a route's own segment from a slug.
_TOPICS = word_set(
    """price prices pricing stock stocks inventory availability review reviews comment comments rating
    ratings seller sellers description desc detail details info spec specs specifications related similar
    recommend recommended recommendation recommendations variant variants option options shipping delivery
    offer offers promo promotion promotions coupon coupons question questions answers qa faq gallery
    images media summary count stats list search config also bought viewed together accessories bundle
    bundles sizes guide chart history status data feed widget get load by top best recent popular featured
    more"""
)
_GENERIC = word_set(
    """api apis ajax rest json jsonp xhr async service services svc public web www app index default get
    load fetch fragment fragments partial partials frame frames data wp admin handler endpoint gateway
    client action page on demandware store sites site next"""
)
_FILLER = word_set("get fetch load query by id for")
_VAGUE = word_set("list info detail details query view show all content html summary")
_COLLECTIONS = word_set(
    """products items goods collections categories brands sellers shops stores users authors posts
    articles books"""
)
_SELECTORS = word_set(
    """a act action cmd command controller do fn func function functionid method module op operation
    operationname r route restroute wcajax sectionid sections service api handler task dispatch"""
)
_NOT_SELECTORS = re.compile(r"sort|order|callback|jsonp|^(?:q|query|search|keywords?|category|cat|tag|cb)$")
_VERSION = re.compile(r"v\d+(?:\.\d+)*|h5|b2[bc]|oauth2|(?:top|best)\d+")
_CALLBACK = re.compile(r"callback|jsonp|^cb$|^$")
_MAX_NAME = 48
_API_WORDS = (
    _TOPICS | _GENERIC | _COLLECTIONS | word_set("category catalog sku pdp cart order vendor customer")
)

#: The words of a path segment; None for an id.
Fixed = tuple[str, ...] | None


def _fixed_words(segment: str, after_collection: bool, is_last: bool) -> tuple[str, ...] | None:
    """The words of a path segment that are the same in every URL of the interface; None for an id."""
    if "{" in segment:
        return None
    if _VERSION.fullmatch(segment):
        return (segment,)
    found = words(segment)
    letters = tuple(word for word in found if not word.isdigit())
    on_topic = [word in _TOPICS for word in letters]
    if len(letters) < len(found):
        return letters if letters and all(on_topic) else None
    if any(on_topic):
        return None if segment.count("-") > 3 else found
    is_slug = segment.count("-") >= (1 if after_collection else 3) or (after_collection and not is_last)
    return None if is_slug or (segment.isupper() and after_collection) or not segment.isascii() else found


def _outline(url: str, page_url: str) -> tuple[str, list[tuple[str, ...] | None], list[tuple[str, str]]]:
    """Host, the fixed words of each segment, and the parameters that choose between interfaces."""
    host, segments, pairs = split_url(url)
    if "page" in segments[:-1] and segments[-1].isdigit() and segments[-2] == "page":
        segments = segments[:-2]
    own = (
        {split_extension(last)[0] for last in split_url(page_url)[1][-1:]} - _TOPICS - _GENERIC - _COLLECTIONS
    )
    # Below /list/dev/thread/7, the word between two others says where the page is, and not what is asked.
    above = [step for step in split_url(page_url)[1] if step]
    places = range(1, len(above) - 2) if segments[: len(above)] == above else range(0)
    path: list[tuple[str, ...] | None] = []
    for index, segment in enumerate(segments):
        stem, extension = split_extension(segment)
        stem = segment if extension in _TOPICS else stem
        after_collection = (
            index > 0 and index - 1 not in places and segments[index - 1].lower() in _COLLECTIONS
        )
        is_own = index > 0 and (stem in own or index in places)
        path.append(None if is_own else _fixed_words(stem, after_collection, index == len(segments) - 1))
    is_generic = all(
        word in _GENERIC or _VERSION.fullmatch(word) for fixed in path if fixed for word in fixed
    )
    foreign = [at for at, segment in enumerate(segments) if not segment.isascii()]
    if is_generic and foreign and (stem := split_extension(segments[foreign[0]])[0]) not in own:
        # Nothing else could be its name, as in /v2/价格.
        path[foreign[0]] = tuple(word for word in words(stem) if not word.isdigit())
    chosen = []
    for name, value in pairs:
        key = squeezed(name)
        if key in PAGING_KEYS and not _TOPICS.intersection(words(value)[:1]):
            continue
        if _NOT_SELECTORS.search(key) or not key:
            continue
        letters = "_".join(word for word in words(value) if not word.isdigit())
        is_word = bool(letters) and len(value) < 80 and "{" not in value
        on_topic = all(word in _TOPICS for word in words(value))
        selects = key in _SELECTORS or (is_generic and name == leading_route(pairs))
        if (is_word and (on_topic or (selects and not re.fullmatch(r"[\d.]*\d\w*", value)))) or (
            is_generic and key in ("type", "kind", "what", "view", "part", "section", "block") and is_word
        ):
            chosen.append((key, letters))
        elif is_generic and key in _TOPICS:
            chosen.append((key, key))
    return host.lower(), path, sorted(set(chosen))


def _name(parts: list[str]) -> str:
    name = re.sub(r"[\W_]+", "_", "_".join(parts).lower())[-_MAX_NAME:].strip("_")
    return name if name[:1].isalpha() else f"call_{name}".rstrip("_")


def _without_slugs(path: list[Fixed]) -> list[Fixed]:
    """In /wapi/kettle/stock, what stands before the topic is an item's slug, unless it is a word that APIs use."""
    if len(path) < 3 or not path[-1] or not _TOPICS.issuperset(path[-1]) or _VAGUE.issuperset(path[-1]):
        return path
    said = path[-2] or ()
    is_known = len(said) == 1 and (
        not _API_WORDS.isdisjoint((said[0], said[0] + "s")) or len(said[0]) < 3 or _VERSION.fullmatch(said[0])
    )
    return path if is_known or (said and _API_WORDS.issuperset(said)) else [*path[:-2], None, path[-1]]


def _relative(host: str, page_url: str) -> str:
    """The same interface on each of many sites is one."""
    page_host = host_of(page_url).lower()
    if not page_host or (host != page_host and site_of_host(host) != site_of_host(page_host)):
        return host
    below = "" if host == page_host else host.partition(site_of_host(host))[0]
    return "" if below == "www." else below


@lru_cache(maxsize=4096)
def _candidates(url: str, page_url: str, by_slug: bool) -> list[str]:
    host, path, chosen = _outline(url, page_url)
    host, path = _relative(host, page_url), path if by_slug else _without_slugs(path)
    groups = [*(fixed for fixed in path if fixed), *(words(value) for _, value in chosen)]
    telling = [[w for w in group if w not in _GENERIC and not _VERSION.fullmatch(w)] for group in groups]
    telling = [group for group in telling if group] or [list(group) for group in groups[-1:]]
    shortest = 2 if len(telling) > 1 and _VAGUE.issuperset(telling[-1]) else 1
    names = [
        _name([word for group in telling[-count:] for word in group])
        for count in range(shortest, max(len(telling), 1) + 1)
    ]
    names.append(_name([word for group in groups for word in group]))
    digest = hashlib.sha256(repr((host, path, chosen)).encode()).hexdigest()[:8]
    return [name for name in dict.fromkeys([*names, f"{names[0]}_{digest}"]) if name != "page"]


def name_candidates(url: str, page_url: str = "") -> list[str]:
    """Names for a URL's interface, from the short to the specific. The last is that interface's alone.

    With the URL of the page that made the call, that page's slug is known to be an id.
    """
    return list(_candidates(without_numbers(url), without_numbers(page_url), False))


def own_candidates(url: str, page_url: str) -> list[str]:
    """Likewise, but with no word taken for a slug on a guess."""
    return list(_candidates(without_numbers(url), without_numbers(page_url), True))


def operation_candidates(operation: str, by_url: list[str]) -> list[str]:
    """Names for one GraphQL operation or RPC action of those that share a URL, which has the names `by_url`."""
    said = [operation] if re.fullmatch("action_[0-9a-f]+", operation) else words(operation)
    said = [word for word in said if word.isascii()]
    short = _name([word for word in said if word not in _FILLER] or said)
    digest = hashlib.sha256(repr((by_url[-1], operation)).encode()).hexdigest()[:8]
    names = [short, _name(said), _name([by_url[0], short]), f"{short}_{digest}"]
    return [name for name in dict.fromkeys(names) if name != "page"]


@lru_cache(maxsize=256)
def list_key(url: str) -> tuple[str, tuple[str, ...], frozenset[tuple[str, str]]]:
    """What the pages of one list have in common."""
    host, segments, pairs = split_url(url)
    if segments[-2:-1] == ["page"]:
        segments = segments[:-2]
    kept = ((n, v) for n, v in pairs if squeezed(n) not in PAGING_KEYS and not _CALLBACK.search(squeezed(n)))
    return host, tuple(segments), frozenset(kept)

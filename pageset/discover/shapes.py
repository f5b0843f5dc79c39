"""The shape of a page's URL: what is left when its ids and slugs are taken out."""

import re
from functools import lru_cache

from pageset.discover.words import split_extension, split_url, squeezed, word_set, words

PRODUCT_WORDS = word_set(
    """p pd pdp dp ip itm item items product products produit produits produkt produkte producto productos
    prodotto produto artikel goods sku detail details listing prod"""
)
_SECTIONS = PRODUCT_WORDS | word_set(
    """c cat category categories collection collections brand brands seller sellers tag tags blog blogs
    news article articles post posts help pages page search user users review reviews #"""
)
_ROUTING = word_set("route controller action mainpage page view option dispatch module mod r act task")
_ID_KEY = re.compile(r"(?:id|ids|sku|no|nr|code|slug|handle|asin)$|^(?:id|p$|item$|product$|prod$|article$)")
_NOT_ID_KEY = re.compile(r"clid$|^(?:utm|session|phpsess|jsession|sid$|oscsid|zenid|aff|ref|campaign|track)")
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][a-zA-Z]{2})?")
_MARKED_ID = re.compile(r"[-_](p|pid|i|c|cat|m)[-_.]?\d{2,}$")
_LONG_ID = re.compile(r"[-_][A-Za-z]{0,3}\d{5,}\w{0,3}$|^\d{5,}[-_]")
_PREFIXED_ID = re.compile(r"([a-z]{1,10}[-_]?)\d+")


def is_id_key(name: str) -> bool:
    return bool(_ID_KEY.search(squeezed(name))) and not _NOT_ID_KEY.search(squeezed(name))


def _varies(segment: str) -> bool:
    if segment.lower() in _SECTIONS or _LOCALE.fullmatch(segment):
        return False
    return any(character.isdigit() for character in segment) or len(words(segment)) > 1


def _root_name(stem: str) -> str:
    """Directly under the root, products share their place with every other page, so the form has to tell."""
    if prefixed := _PREFIXED_ID.fullmatch(stem):
        return prefixed[1] + "{id}"
    first = words(stem)[:1]
    if first and first[0] in _SECTIONS and len(words(stem)) > 1:
        return first[0] + "-{id}"
    return "{id}" if stem.isdigit() else "{slug}" if _varies(stem) else stem


def _path_shape(segments: list[str], has_query_id: bool) -> list[str]:
    locale = segments[:1] if len(segments) > 1 and _LOCALE.fullmatch(segments[0]) else []
    locale = [] if locale and locale[0] in _SECTIONS else locale
    *folders, last = segments[len(locale) :]
    stem, extension = split_extension(last)
    ending = f".{extension}" if extension else ""
    marks = [index for index, folder in enumerate(folders) if folder.lower() in PRODUCT_WORDS]
    is_title = len(words(stem)) > 3 or bool(_LONG_ID.search(stem)) or bool(marks and not extension)
    if has_query_id and not is_title:
        return [
            *locale,
            *("{id}" if _varies(f) else f for f in folders),
            "{id}" + ending if stem.isdigit() else last,
        ]
    if marks:  # what comes before /p/ or /dp/ is a category or a title, and what follows names the product
        rest = ["{id}"] * (len(folders) - marks[0] - 1)
        is_tab = bool(rest) and stem.lower() in _SECTIONS | {"questions", "offers", "specs", "gallery"}
        return [*locale, folders[marks[0]], *(["{id}", last] if is_tab else ["{id}" + ending])]
    if folders and stem.lower() in PRODUCT_WORDS:
        return [*locale, "{slug}", last]
    section = folders[:1] if folders and folders[0].lower() in _SECTIONS else []
    if folders and not section and re.fullmatch(r"p\d{5,}", stem):
        return [*locale, "{slug}", "p{id}" + ending]
    if marked := _MARKED_ID.search(stem):
        return [*locale, *section, f"{{slug}}-{marked[1]}-{{id}}{ending}"]
    if _LONG_ID.search(stem) and len(words(stem)) > 2 and not section:
        return [*locale, "{slug}-{id}" + ending]
    if not folders:
        return [*locale, _root_name(stem) + ending]
    has_id = any(folder.isdigit() for folder in folders)
    in_categories = len(folders) > 1 and not (has_id or section)
    head = "{slug}" if in_categories or _varies(folders[0]) else folders[0]
    if len(folders) > 1 and not _varies(stem) and has_id:
        stem = stem if stem in _SECTIONS | {"index"} else "{id}"
    else:
        stem = "{id}"
    return [*locale, head, *(f if f in _SECTIONS else "{id}" for f in folders[1:]), stem + ending]


@lru_cache(maxsize=16384)
def url_shape(url: str) -> str:
    """Pages of one kind share a shape, such as `shop.example/item/{id}.html`."""
    host, segments, pairs = split_url(url)
    segments = [segment.partition(";")[0] for segment in segments if not segment.startswith("ref=")]
    ids = sorted({name for name, value in pairs if value and is_id_key(name)}, key=_id_rank)
    path = "/".join(_path_shape(segments, bool(ids))) if segments else ""
    shape = f"{host.lower().removeprefix('www.')}/{path}"
    if "{" in path:
        return shape
    routing = sorted(f"{n}={v}" for n, v in pairs if squeezed(n) in _ROUTING and v and not v.isdigit())
    query = "&".join([*routing, *(f"{name}={{id}}" for name in ids[:1])])
    return f"{shape}?{query}" if query else shape


def _id_rank(name: str) -> tuple[bool, bool, str]:
    return PRODUCT_WORDS.isdisjoint(words(name)) and squeezed(name) != "pid", squeezed(name) != "id", name

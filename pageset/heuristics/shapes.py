"""The shape of a page's URL: what is left when its ids and slugs are taken out."""

import re
from functools import lru_cache

from pageset.heuristics.words import leading_route, split_extension, split_url, squeezed, word_set, words
from pageset.model.identity import canonical
from pageset.model.urls import site_of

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
    if segment.lower() in _SECTIONS or segment.startswith("?") or _LOCALE.fullmatch(segment):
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
    in_categories = len(folders) > 1 and not (has_id or section or folders[0].startswith("?"))
    head = "{slug}" if in_categories or _varies(folders[0]) else folders[0]
    if len(folders) > 1 and not _varies(stem) and has_id:
        stem = stem if stem in _SECTIONS | {"index"} else "{id}"
    else:
        stem = "{id}"
    return [*locale, head, *(f if f in _SECTIONS else "{id}" for f in folders[1:]), stem + ending]


def _routing(pairs: list[tuple[str, str]]) -> set[str]:
    """The parameters that choose a template. A route with nothing after it may as well be a page's path."""
    by_form = leading_route(pairs) if pairs[1:] else None
    return {name for name, _ in pairs if squeezed(name) in _ROUTING or name == by_form}


def _split(url: str) -> tuple[str, list[str], list[tuple[str, str]], list[str]]:
    """Host, path, query and the names of its ids. A route such as `/?s=goods/7` counts as more path."""
    host, segments, pairs = split_url(url)
    segments = [segment.partition(";")[0] for segment in segments if not segment.startswith("ref=")]
    if pairs and (not segments or segments[-1].startswith("index.")):
        name, text = pairs[0]
        if "/" in (route := text or name).strip("/") and "//" not in route and name not in _routing(pairs):
            steps = [step for step in route.split("/") if step]
            segments, pairs = [f"?{name}={steps[0]}" if text else f"?{steps[0]}", *steps[1:]], pairs[1:]
    return host, segments, pairs, sorted({n for n, text in pairs if text and is_id_key(n)}, key=_id_rank)


def query_id(url: str) -> tuple[str, ...]:
    """The site, name and value of the parameter that is a page's id."""
    _, _, pairs, ids = _split(url)
    return (site_of(url), ids[0], dict(pairs)[ids[0]]) if ids else ()


def item_key(url: str) -> str:
    """What the URLs of one item have in common, whichever category or search leads to it.

    `/c/men/p/red-hat` and `/p/red-hat?from=sale` both give `red-hat`. Equal keys are a suspicion, and no proof.
    """
    _, segments, pairs, ids = _split(url)
    shape = url_shape(url)
    if shape.endswith("={id}"):
        return f"{site_of(url)} {shape.partition('?')[2]} {dict(pairs)[ids[0]]}"
    if not segments or "?" in shape.rpartition("/")[2] or any(f"{n}=" in shape for n in _routing(pairs)):
        return canonical(url)
    # The last step may be the same for all, as in /kettle-12/index.html.
    is_fixed = (len(segments) > 1 and "{" not in shape.rpartition("/")[2]) or segments[-1].startswith(
        "index."
    )
    return f"{site_of(url)} {'/'.join(segments[-1 - is_fixed :])}"


@lru_cache(maxsize=16384)
def url_shape(url: str) -> str:
    """Pages of one kind share a shape, such as `shop.example/item/{id}.html`."""
    host, segments, pairs, ids = _split(url)
    path = "/".join(_path_shape(segments, bool(ids))) if segments else ""
    shape = f"{host.lower().removeprefix('www.')}/{path}"
    routing = sorted(f"{n}={v}" for n, v in pairs if n in _routing(pairs) and v and not v.isdigit())
    # Beside a path that names the page, `view=grid` is only a view of it, and `route=review/list` another page.
    parts = (
        [each for each in routing if "/" in each]
        if "{" in path
        else [*routing, *(f"{n}={{id}}" for n in ids[:1])]
    )
    query = "&".join(parts)
    return f"{shape}?{query}" if query else shape


def _id_rank(name: str) -> tuple[bool, bool, str]:
    return PRODUCT_WORDS.isdisjoint(words(name)) and squeezed(name) != "pid", squeezed(name) != "id", name

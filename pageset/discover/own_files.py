"""The pictures and documents that belong to a page, and not to the site around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pageset.discover.markup import boxes_around
from pageset.heuristics.words import word_set, words
from pageset.model.identity import canonical
from pageset.model.urls import resolve

_PICTURE = re.compile(r"[^?#]*\.(?:jpe?g|png|webp|avif|gif|tiff?)(?:[?#]|$)", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"[^?#]*\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|csv|epub|zip|dwg|dxf|ste?p)(?:[?#]|$)", re.IGNORECASE
)
_FRAME_TAGS = ("nav", "aside", "dialog", "button", "template")
_FRAME_ROLES = ("banner", "navigation", "contentinfo", "complementary")
_AROUND = word_set(
    "menu navbar topbar sidebar masthead breadcrumb breadcrumbs newsletter cookie consent related recommended "
    "recommendations upsell upsells crosssell similar social share payment payments trust badges banner promo ads"
)
_ORNAMENTS = word_set(
    "logo icon icons sprite spinner loader loading placeholder pixel spacer blank badge flag avatar star stars "
    "arrow banner favicon payment"
)
_SOURCES = ("data-zoom-image", "data-large_image", "data-src", "data-lazy-src", "data-original", "src")
_SMALLEST = 50


def _names(element: LexborNode) -> set[str]:
    return set(words(f"{element.attrs.get('class') or ''} {element.id or ''}"))


def _is_in_frame(element: LexborNode, around_heading: set[int]) -> bool:
    above = boxes_around(element)
    is_in_content = any(each.tag in ("main", "article") for each in above)
    for each in above:
        # A wrapper of the whole page may be called anything, such as "has-sidebar".
        if each.mem_id in around_heading and each.tag != "header":
            continue
        names = _names(each)
        is_edge = each.tag in ("header", "footer") or names & {"header", "footer"}
        if each.tag in _FRAME_TAGS or each.attrs.get("role") in _FRAME_ROLES or names & _AROUND:
            return each.tag != "button" or not is_in_content
        if is_edge and not is_in_content:
            return True
    return False


def _is_ornament(source: str, own_words: set[str]) -> bool:
    """A word of the page's own heading, as in "Star lantern", says nothing."""
    return bool(set(words(" ".join(source.partition("?")[0].split("/")[-2:]))) & _ORNAMENTS - own_words)


def _widest(srcset: str) -> str | None:
    offered = re.findall(r"([^\s,]\S*)\s+([\d]+)(?:\.\d+)?[wx]", srcset)
    return max(offered, key=lambda each: int(each[1][:9]))[0] if offered else None


def _picture(image: LexborNode, base: str, url: str, own_words: set[str]) -> str | None:
    attributes = image.attrs
    link = next((each for each in boxes_around(image)[:5] if each.tag == "a"), None)
    target = link and resolve(base, link.attrs.get("href") or "")
    if target and canonical(target) != canonical(url):
        # It stands for a larger picture, which is taken from the link, or for another page.
        return None
    sizes = [size for name in ("width", "height") if (size := attributes.get(name) or "").isdecimal()]
    if any(len(size) < 3 and int(size) < _SMALLEST for size in sizes) or _names(image) & _ORNAMENTS - {
        "loading"
    }:
        return None
    given = (
        source for name in _SOURCES if (source := attributes.get(name)) and not source.startswith("data:")
    )
    source = next(given, None) or _widest(attributes.get("data-srcset") or attributes.get("srcset") or "")
    return source if source and not _is_ornament(source, own_words) else None


def own_files(html: str, url: str) -> list[str]:
    tree = LexborHTMLParser(html)
    tag = tree.css_first("base[href]")
    base = (tag and resolve(url, tag.attrs.get("href") or "")) or url
    heading = tree.css_first("main h1") or tree.css_first("h1")
    around = {each.mem_id for each in boxes_around(heading)} if heading else set()
    own_words = set(words(heading.text()[:300])) if heading else set()
    found, framing = [], set()
    for element in tree.css("img, a[href]"):
        source = element.attrs.get("href") or ""
        if element.tag == "img":
            source = _picture(element, base, url, own_words) or ""
        elif not (_DOCUMENT.match(source) or _PICTURE.match(source) or "download" in element.attrs):
            continue
        if source and (address := resolve(base, source)):
            if _is_in_frame(element, around):
                framing.add(address)
            else:
                found.append(address)
    # Where scripts draw the gallery, this is all that the markup has.
    shared = tree.css_first('meta[property="og:image"][content]')
    address = resolve(base, shared.attrs.get("content") or "") if shared else None
    if address and address not in framing and not _is_ornament(address, own_words):
        found += [address] * all(_DOCUMENT.match(each) for each in found)
    return [each.partition("#")[0] for each in found if canonical(each) != canonical(url)]

"""What a page or a fragment shows of a product, its price and codes aside."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.money import GAP, amounts, joined, price_of
from pageset.heuristics.words import word_set
from pageset.tables import words as known
from pageset.tables.clues import ONLY_RATINGS, UNKNOWN, Clue, sign
from pageset.tables.document import Document, line, names_of, text_at, texts_in
from pageset.tables.ratings import rating_shown
from pageset.tables.repeats import FLOW, children, kind_of
from pageset.tables.stock import IN_STOCK, OUT_OF_STOCK, stock_in, stock_named
from pageset.tables.values import count_of, plain, text_of

DESCRIPTION_NAMES = word_set(
    "description desc beschreibung descripcion descrizione descricao omschrijving opis"
)
_DESCRIPTIONS = ",".join(
    f"[{name}*={word} i]" for name in ("id", "class") for word in ("descri", "beschreibung")
)
_GALLERY_NAMES = word_set("gallery galerie product main zoom photo photos media hero slider carousel")
_NOT_PICTURE = re.compile(r"sprite|placeholder|no[-_]?(?:picture|image)|spinner|loading|\.svg")
#: A shop may sell these too, as in `hoodie-with-logo.jpg`, and then offers to enlarge them.
_EMBLEM = re.compile(r"logo|icon|badge|flag|payment|avatar")
#: What the files of one picture differ in.
_SIZE = re.compile(r"(?:[-_.]\d+x\d+[a-z]?)?\.(?:jpe?g|png|webp|avif|gif)(?:\?.*|[._][^/]*)?$")
_PICTURE_SOURCES = ("data-zoom-image", "data-large_image", "data-src", "data-original", "data-lazy", "src")
_REVIEW_COUNT = re.compile(
    r"(?<![\d.,/])(\d[\d.,]*) (?:customer )?"
    r"(?:reviews?|ratings?|(?:sterne)?bewertung|avis|opini|recension|avalia|отзыв)"
    r"|^(?:\w+ ){0,2}(?:reviews|bewertungen|avis|opini\w+|recension\w+|avalia\w+|отзыв\w+) ?\((\d[\d.,]*)\)$"
)
_NOTICE_NAMES = word_set("modal consent onetrust ot gdpr cmp purpose video player")
_RATED = "[class*=rating i],[class*=star i]:not([class*=start]),[class*=review i],[data-rating]"
_NEAR = 120


def shown(document: Document) -> Iterator[Clue]:
    heading = document.heading
    if heading is not None:
        name = _name_in(document, heading)
        weight = 4 + 2 * document.similarity(name or "") if heading.tag == "h1" else 3.5
        yield document.clue("name", name, heading, weight)
        yield from _descriptions(document)
        yield from _breadcrumbs(document)
    yield from _notes(document)


def _name_in(document: Document, heading: LexborNode) -> str | None:
    """A heading may hold a badge or a note for screen readers, which the page's title leaves out."""
    own, whole = text_of(heading.text(deep=False)), text_at(heading)
    return own if document.similarity(own or "") > max(document.similarity(whole or ""), 0.8) else whole


def _stock(document: Document, text: str, element: LexborNode) -> tuple[str, float] | None:
    """What a short text says of the stock. The class of its element weighs more than its words."""
    around = [each for each in islice(ancestry(element), 2) if not document.holds_heading(each)]
    classes = [each.attributes.get("class") or "" for each in around if len(line(each)) < 80]
    said, named = stock_in(text), next(filter(None, map(stock_named, classes)), None)
    if said and said != IN_STOCK:
        return said, 4
    # A text with a number tells when it can be had, whatever its class calls that.
    is_plain = said or not (known.IN_STOCK.search(text) if named == IN_STOCK else re.search(r"\d", text))
    if named and is_plain:
        return named, 4.3
    if said:
        return said, 4
    is_about_stock = known.IN_STOCK.search(text) or any(re.search("stock|availab", each) for each in classes)
    return (UNKNOWN, 2.5) if is_about_stock and len(text) < 30 and not known.STOCK_LABEL.match(text) else None


def _button(text: str, element: LexborNode) -> tuple[str | None, float]:
    """What the button that buys says of the stock. A disabled one may only wait for a size to be chosen."""
    around = list(islice(ancestry(element), 6))
    if not any("disabled" in each.attributes for each in around[:3]):
        return stock_in(text) or IN_STOCK, 2
    is_waiting = any(each.css_first("select,[type=radio]") for each in around if each.tag != "body")
    return None if is_waiting else OUT_OF_STOCK, 3


def _availability(document: Document, element: LexborNode) -> str | None:
    is_input = element.tag == "input"
    for text, _ in [(element.attributes.get("value") or "", element)] if is_input else texts_in(element):
        lower = " ".join(text.lower().split())
        if found := _button(lower, element) if known.BUY.search(lower) else _stock(document, lower, element):
            return found[0]
    return None


def _review_count(text: str) -> int | None:
    return count_of(found[1] or found[2]) if (found := _REVIEW_COUNT.search(text)) else None


def _notes(document: Document) -> Iterator[Clue]:
    """Stock, the button that buys and the number of reviews: the first of each near the heading."""
    wanted = {"availability", "buy", "reviewCount"}
    for distance, text, element in document.texts:
        if not -10 < distance < 2 * _NEAR or len(text) > 80 or (distance == 0 and document.heading):
            continue
        lower = " ".join(text.lower().split())
        found: tuple[str, Any, float] | None = None
        if "buy" in wanted and known.BUY.search(lower) and not known.STOCK_LABEL.match(lower):
            found = "buy", *_button(lower, element)
        elif "reviewCount" in wanted and document.whole and (count := _REVIEW_COUNT.search(lower)):
            if distance < 25 or count[2] or document.setting(element).named(known.REVIEW_NAMES, 3):
                found = "reviewCount", _review_count(lower), 3
        elif "availability" in wanted and (stock := _stock(document, lower, element)):
            # After a button that buys, "sold out" is mostly about a size or a branch.
            is_late = "buy" not in wanted and stock[0] != IN_STOCK and stock[1] < 4.3
            is_own = not document.setting(element).named(known.VARIANT_NAMES | {"store", "stores"}, 4)
            found = ("availability", stock[0], 1 if is_late else stock[1]) if is_own else None
        # The number of reviews is often the link to them.
        holder = element.parent if found and found[0] == "reviewCount" and element.tag == "a" else element
        if found is None or document.setting(element).hidden or not document.is_own(holder or element):
            continue
        field, value, weight = found
        wanted -= {field} if value != UNKNOWN else set()
        if field == "buy":
            yield sign("buy", 1.5)
        elif field == "reviewCount" and "rating" in lower:
            yield sign(ONLY_RATINGS, 0)
        yield document.clue("availability" if field == "buy" else field, value, element, weight)
    if "buy" in wanted and document.whole:
        for control in document.tree.css("input[type=submit],button[name*=add],form[action*=cart] button")[
            :8
        ]:
            written = [(control.attributes.get(key) or "").lower().strip() for key in ("value", "name")]
            if any(known.BUY.search(each) or "add" in each for each in written) and document.is_own(control):
                yield sign("buy", 1.5)
                if not document.setting(control).hidden and control.tag == "input":
                    yield document.clue("availability", _availability(document, control), control, 2)
                break


def ratings(document: Document, reviews: Callable[[], list[dict[str, Any]]]) -> Iterator[Clue]:
    """The first rating around the heading that is not a review's, nor a line in a chart of them."""
    block = next((each for each in document.around_heading[1:] if each.css_first(_RATED)), None)
    for named in block.css(_RATED)[:12] if block else ():
        # A lone star may stand beside the number.
        for element in (*islice(named.traverse(), 6), *[named.parent or named] * (named.child is None)):
            if not element.is_element_node or not (rating := rating_shown(element)):
                continue
            if not document.is_own(element) or document.setting(element).hidden:
                break
            is_choice = any(
                each.tag in ("label", "li", "tr", "select")
                for each in (element, named, named.parent or named)
            )
            is_choice |= any(
                e.tag == "form" and not document.holds_heading(e) for e in ancestry(element.parent)
            )
            is_among = document.setting(element).named(known.REVIEW_NAMES, 6)
            if not is_choice and not (
                is_among and any(element.mem_id in post["elements"] for post in reviews())
            ):
                # Five like icons may be the empty ones, which a style sheet colours.
                yield document.clue(
                    "rating", rating, element, 3 if rating < 5 or "5" in (element.html or "") else 1
                )
            return


def prose(element: LexborNode) -> str | None:
    """An element's text, without the heading that it starts with."""
    text = text_at(element) or ""
    title = element.css_first("h2,h3,h4,summary")
    return (text.removeprefix(line(title)).strip() if title else text) or None


def _paragraphs_after(title: LexborNode) -> Iterator[LexborNode]:
    node = title.next
    while node is not None and (not node.is_element_node or node.tag in ("p", "ul")):
        yield from [node] * node.is_element_node
        node = node.next


def _description_at(element: LexborNode) -> str | None:
    """An element that holds only a heading is followed by its text."""
    return prose(element) or " ".join(map(line, _paragraphs_after(element))).strip() or None


def _descriptions(document: Document) -> Iterator[Clue]:
    around = {each.mem_id for each in document.around_heading}
    named = (
        element
        for element in document.tree.css(_DESCRIPTIONS)[:30]
        if element.tag not in ("a", "button", "meta", "li", "input") and element.mem_id not in around
    )
    for element in named:
        is_notice = document.setting(element).named(_NOTICE_NAMES, 6)
        text = _description_at(element)
        if is_notice or not text or not document.is_own(element):
            continue
        if len(text) < 20:
            # So short a text counts only where the layout's other pages have theirs.
            yield document.clue("description", text, element, 0)
        else:
            is_short = not names_of(element).isdisjoint({"short", "excerpt", "summary"})
            yield document.clue("description", text.strip(), element, 3.8 if is_short else 4.5)
            if not is_short:
                break
    paragraphs = {e.mem_id: e for distance, _, e in document.texts if 0 < distance < _NEAR and e.tag == "p"}
    long = (element for element in paragraphs.values() if len((element.text(deep=False) or "").split()) >= 5)
    own = (e for e in long if document.is_own(e) and not document.setting(e).named(known.REVIEW_NAMES, 5))
    for rank, element in enumerate(islice(own, 3)):
        if element.parent and element.parent.tag not in ("blockquote", "aside"):
            yield Clue(
                "description", line(element), f"{document.place(element)} {rank + 1}", 2.5 - rank / 5, element
            )


def uncut(document: Document, clues: Iterable[Clue]) -> Iterator[Clue]:
    """For a description that markup cuts short, the block that begins with it and goes on."""
    cut = (
        clue for clue in clues if clue.field == "description" and (clue.value or "").endswith(("...", "…"))
    )
    for start in {plain(clue.value)[:-10] for clue in cut if len(clue.value) > 40}:
        firsts = (e for _, text, e in document.texts if len(text) > 10 and start.startswith(plain(text)[:30]))
        for block in (each for first in islice(firsts, 3) for each in islice(ancestry(first), 3)):
            whole = text_at(block) or ""
            if plain(whole).startswith(start) and not _goes_on(block) and document.is_own(block):
                yield document.clue("description", whole, block, 3.8)
                break


def _goes_on(block: LexborNode) -> bool:
    """Whether it is the first part of a text whose parent holds nothing else."""
    parts = children(block.parent) if block.parent else []
    return len(parts) > 1 and parts[0].mem_id == block.mem_id and all(each.tag in FLOW for each in parts)


def _picture(document: Document, picture: LexborNode, *, in_gallery: bool = False) -> str | None:
    """The file of one of the product's pictures. A small one may link to the large one."""
    attributes, setting = picture.attributes, document.setting(picture)
    link = next((each for each in islice(ancestry(picture.parent), 3) if each.tag == "a"), None)
    href = (link.attributes.get("href") or "#") if link else "#"
    is_file = re.search(r"\.(?:jpe?g|png|webp|avif)\b", href, re.IGNORECASE)
    sources = filter(None, (is_file and href, *map(attributes.get, _PICTURE_SOURCES)))
    source = (
        next((each for each in sources if not each.startswith("data:")), "") or _largest(picture) or "data:"
    )
    is_small = re.fullmatch(r"\d\d?", attributes.get("width") or "") and not is_file
    if (
        source.startswith("data:")
        or is_small
        or setting.in_frame
        or setting.elsewhere
        or _NOT_PICTURE.search(source.lower())
    ):
        return None
    alt = attributes.get("alt") or ""
    if document.heading and plain(alt) == plain(line(document.heading)):
        return source
    if _EMBLEM.search(source.lower()) and not is_file:
        return None
    if document.similarity(alt) > 0.5:
        return source
    # A counter's pixel has no product's name.
    is_own = (is_file or href.startswith(("#", "javascript:"))) and not re.search(
        r"pixel|\.gif", source.lower()
    )
    in_gallery = in_gallery or setting.named(_GALLERY_NAMES, 4) or len(document.text) < 1200
    return source if is_own and in_gallery else None


def pictures(document: Document) -> Iterator[Clue]:
    """Those in the smallest block around the heading that has any, each in one size."""
    for block in document.around_heading[1:7]:
        found: dict[str, str] = {}
        strips = set()
        for picture in block.css("img,a > [style*=background-image]")[:30]:
            if source := _picture(document, picture, in_gallery=kind_of(picture) in strips):
                # An element may name several files of a picture, of which another element showed one.
                files = (source, *(picture.attributes.get(key) or "" for key in _PICTURE_SOURCES))
                if found.keys().isdisjoint(_SIZE.sub("", each) for each in files):
                    found[_SIZE.sub("", source)] = source
            elif _SIZE.sub("", picture.attributes.get("src") or "") in found:
                # A strip of thumbnails begins with the main picture.
                strips.add(kind_of(picture))
        if found:
            yield Clue("images", tuple(found.values()), f"{document.origin} img", 3)
            return


def files_of(urls: Iterable[str]) -> set[str]:
    """The names of some pictures, whatever their sizes and folders."""
    return {_SIZE.sub("", url).rpartition("/")[2] for url in urls}


def _largest(picture: LexborNode) -> str | None:
    """The widest picture in its `srcset`, or in that of a `<source>` beside it."""
    holders = [picture, *(picture.parent.css("source") if picture.parent else ())]
    listed = next(
        filter(None, (each.attributes.get(key) for each in holders for key in ("srcset", "data-srcset"))), ""
    )
    found = re.findall(r"([^\s,]\S*?)(?:\s+([\d.]+)[wx]\s*(?:,|$)|,\s|\s*$)", listed)
    return str(max(found, key=lambda each: float(each[1] or 1))[0]) if found else None


def _steps(trail: LexborNode) -> tuple[str, ...] | None:
    texts = (line(step).strip(" >/›»|") for step in trail.css("li") or trail.css("a"))
    # A trail may begin with its label, as in "You are here:".
    steps = tuple(text for text in texts if text and not text.endswith(":"))
    return steps if trail.tag != "body" and 0 < len(steps) <= 12 else None


def _breadcrumbs(document: Document) -> Iterator[Clue]:
    trails = document.tree.css("[class*=breadcrumb i],[id*=breadcrumb i],[aria-label*=breadcrumb i]")[:4]
    yield from islice((document.clue("breadcrumbs", _steps(e), e, 3) for e in trails if _steps(e)), 1)


def _amount(_: Document, element: LexborNode) -> float | None:
    text = joined(element.text(separator=GAP))
    return (found.value or None) if (found := next(amounts(text), None)) else price_of(text)


#: How an element gives a column's value, where that takes more than its text.
CONVERSIONS: dict[str, Callable[[Document, LexborNode], Any]] = {
    "name": _name_in,
    "price": _amount,
    "regularPrice": _amount,
    "availability": _availability,
    "rating": lambda _, element: rating_shown(element),
    "reviewCount": lambda _, element: _review_count(line(element).lower()),
    "description": lambda _, element: _description_at(element),
    "breadcrumbs": lambda _, element: _steps(element),
}

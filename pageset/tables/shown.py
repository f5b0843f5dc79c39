"""What a page or a fragment shows of a product, its price and codes aside."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from pageset.discover.words import word_set
from pageset.tables import words as known
from pageset.tables.clues import Clue, sign
from pageset.tables.document import Document, ancestors, line, names_of
from pageset.tables.values import IN_STOCK, OUT_OF_STOCK, count_of, rating_of, stock_in, text_of

DESCRIPTION_NAMES = word_set(
    "description desc beschreibung descripcion descrizione descricao omschrijving opis"
)
_DESCRIPTIONS = ",".join(
    f"[{name}*={word} i]" for name in ("id", "class") for word in ("descri", "beschreibung")
)
_GALLERY_NAMES = word_set("gallery galerie product main zoom photo photos media hero slider carousel")
_NOT_PICTURE = re.compile(
    r"logo|icon|sprite|badge|flag|payment|avatar|placeholder|spinner|loading|pixel|\.svg|\.gif"
)
_PICTURE_SOURCES = ("data-zoom-image", "data-large_image", "data-src", "data-original", "data-lazy", "src")
_VARIANT_NAMES = word_set("size sizes swatch swatches option options variant variants store stores")
_RATING = re.compile(r"(?<![\d/.,])([0-5](?:[.,]\d\d?)?) ?(?:/|out of|von|sur|su|de) ?5(?![\d/])")
_REVIEW_COUNT = re.compile(
    r"(?<![\d.,/])(\d[\d.,]*) (?:customer )?"
    r"(?:reviews?|ratings?|(?:sterne)?bewertung|avis|opini|recension|avalia|отзыв)"
)
_NOTICE_NAMES = word_set("modal consent onetrust ot gdpr cmp purpose video player")
_NEAR = 120


def shown(document: Document) -> Iterator[Clue]:
    heading = document.heading
    if heading is not None:
        name = _name_in(document, heading)
        weight = 4 + 2 * document.likeness(name or "") if heading.tag == "h1" else 3.5
        yield Clue("name", name, document.place(heading), weight)
        yield from _descriptions(document)
        yield from _pictures(document)
        yield from _breadcrumbs(document)
    yield from _notes(document)


def _name_in(document: Document, heading: LexborNode) -> str | None:
    """A heading may hold a badge or a note for screen readers, which the page's title leaves out."""
    own, whole = text_of(heading.text(deep=False)), text_of(heading.html)
    return own if document.likeness(own or "") > max(document.likeness(whole or ""), 0.8) else whole


def _notes(document: Document) -> Iterator[Clue]:
    """Stock, the button that buys and the rating: the first of each near the heading."""
    wanted = {"availability", "buy", "rating", "reviewCount"}
    for distance, text, element in document.texts:
        if not -10 < distance < 2 * _NEAR or len(text) > 80 or (distance == 0 and document.heading):
            continue
        lower = " ".join(text.lower().split())
        found: Clue | None = None
        if "buy" in wanted and known.BUY.search(lower):
            found = Clue("buy", IN_STOCK, "", 2)
        elif "availability" in wanted and (state := stock_in(lower)):
            if not document.setting(element).named(_VARIANT_NAMES, 4):
                # After a button that buys, "sold out" is mostly about a size or a branch.
                found = Clue(
                    "availability", state, "", 1 if state == OUT_OF_STOCK and "buy" not in wanted else 4
                )
        elif distance < 25 and document.whole:
            if "rating" in wanted and (rating := _RATING.search(lower)) and not _in_review(document, element):
                found = Clue("rating", rating_of(rating[1]), "", 3)
            elif "reviewCount" in wanted and (count := _REVIEW_COUNT.search(lower)):
                found = Clue("reviewCount", count_of(count[1]), "", 3)
        if found is None or document.setting(element).hidden or not document.is_own(element):
            continue
        wanted.remove(found.field)
        if found.field == "buy":
            yield sign("buy", 1.5)
            if any("disabled" in each.attributes for each in islice([element, *ancestors(element)], 3)):
                continue
            found = found._replace(field="availability")
        yield found._replace(place=document.place(element))
    if "buy" in wanted and document.whole:
        for control in document.tree.css("input[type=submit],button[name*=add],form[action*=cart] button")[
            :8
        ]:
            written = (
                f"{control.attributes.get('value') or ''} {control.attributes.get('name') or ''}".lower()
            )
            if (known.BUY.search(written) or "add" in written) and document.is_own(control):
                yield sign("buy", 1.5)
                break


def _in_review(document: Document, element: LexborNode) -> bool:
    quoted = any(
        each.tag in ("blockquote", "li", "details") for each in islice([element, *ancestors(element)], 3)
    )
    return quoted or not document.setting(element).named(known.REVIEW_NAMES | {"rating", "stars", "star"}, 4)


def prose(element: LexborNode) -> str | None:
    """An element's text, without the heading that it starts with."""
    text = text_of(element.html) or ""
    title = element.css_first("h2,h3,h4,summary")
    return (text.removeprefix(line(title)).strip() if title else text) or None


def _descriptions(document: Document) -> Iterator[Clue]:
    around = {each.mem_id for each in document.around_heading}
    named = (
        element
        for element in document.tree.css(_DESCRIPTIONS)[:30]
        if element.tag not in ("a", "button", "meta", "li", "input") and element.mem_id not in around
    )
    for element in named:
        is_notice = document.setting(element).named(_NOTICE_NAMES, 6)
        if not is_notice and document.is_own(element) and len(text := prose(element) or "") >= 20:
            is_short = not names_of(element).isdisjoint({"short", "excerpt", "summary"})
            yield Clue("description", text, document.place(element), 3.8 if is_short else 4.5)
            if not is_short:
                break
    paragraphs = {e.mem_id: e for distance, _, e in document.texts if 0 < distance < _NEAR and e.tag == "p"}
    long = (element for element in paragraphs.values() if len(line(element).split()) >= 6)
    own = (e for e in long if document.is_own(e) and not document.setting(e).named(known.REVIEW_NAMES, 5))
    for rank, element in enumerate(islice(own, 3)):
        if element.parent and element.parent.tag not in ("blockquote", "aside"):
            yield Clue("description", line(element), f"{document.place(element)} {rank + 1}", 2.5 - rank / 5)


def _pictures(document: Document) -> Iterator[Clue]:
    """Those in the smallest block around the heading that has any."""
    for block in document.around_heading[1:7]:
        found = []
        for picture in block.css("img")[:30]:
            attributes = picture.attributes
            source = next(filter(None, map(attributes.get, _PICTURE_SOURCES)), "")
            width = attributes.get("width") or ""
            is_small = width.isdecimal() and len(width) < 3
            if not source or source.startswith("data:") or is_small or _NOT_PICTURE.search(source.lower()):
                continue
            fits = document.likeness(attributes.get("alt") or "") > 0.5
            if fits or document.setting(picture).named(_GALLERY_NAMES, 4) or len(document.texts) < 60:
                setting = document.setting(picture)
                if not (setting.in_frame or setting.elsewhere) and (fits or not _leads_away(picture)):
                    found.append(source)
        if found:
            yield Clue("images", tuple(dict.fromkeys(found)), f"{document.origin} img", 3)
            return


def _leads_away(picture: LexborNode) -> bool:
    link = next((each for each in islice(ancestors(picture), 3) if each.tag == "a"), None)
    href = (link.attributes.get("href") or "#") if link else "#"
    return not re.search(r"^#|^javascript:|\.(?:jpe?g|png|webp|avif)\b", href, re.IGNORECASE)


def _breadcrumbs(document: Document) -> Iterator[Clue]:
    for trail in document.tree.css("[class*=breadcrumb i],[id*=breadcrumb i],[aria-label*=breadcrumb i]")[:4]:
        steps = [line(step).strip(" >/›»|") for step in trail.css("li") or trail.css("a")]
        steps = [step for step in steps if step]
        if trail.tag != "body" and 0 < len(steps) <= 12:
            yield Clue("breadcrumbs", tuple(steps), document.place(trail), 3)
            return

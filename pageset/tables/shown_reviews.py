"""The reviews that a page or a fragment shows."""

import re
from collections.abc import Iterator
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.discover.words import word_set
from pageset.tables import words as known
from pageset.tables.document import Document, ancestors, line, names_of
from pageset.tables.repeats import outermost, repeated
from pageset.tables.values import date_of, rating_of, text_of

_STEMS = ("review", "comment", "opini", "avis", "bewertung", "rezension", "recens", "resena", "avalia")
_REGIONS = ",".join(f"[{name}*={stem} i]" for name in ("class", "id") for stem in _STEMS)
_ONE = word_set(
    """review comment commentaire comentario opinion avis bewertung rezension recensione recensie resena
    avaliacao valoracion"""
)
_PARTS = {
    "author": word_set("author reviewer user username nickname name byline autor auteur autore customer"),
    "date": word_set("date time published datum fecha"),
    "title": word_set("title headline heading subject titel titre titulo"),
    "rating": word_set("rating stars star score note sterne estrellas"),
    "text": word_set("text body content description message texte texto inhalt testo"),
}
_PART_TAGS = {"cite": "author", "time": "date"} | dict.fromkeys(("h3", "h4", "h5", "h6"), "title")
_NO_REVIEW = word_set(
    """form summary histogram distribution breakdown filter filters sort pagination pager paging empty no
    count tab write reply replies response children respond average aggregate login policy
    report abuse avatar helpful vote votes actions loading placeholder"""
)
_CONTROLS = frozenset({"form", "button", "select", "label", "nav"})
_SCORE = re.compile(
    r"(?<![\d/.,])(\d(?:[.,]\d\d?)?) ?(?:(?:/|out of|von|sur|su|de) ?(?:5|10)(?![\d/])|stars?|sterne?)", re.I
)
_SCORE_CLASS = re.compile(r"(?:stars?|rating)[-_]+([1-5])(?:[-_](5))?(?!\d)")
_BY = re.compile(r"^(?:[-–—] ?|(?:by|von|par|por) )", re.IGNORECASE)
_MOST_ELEMENTS = 400


def shown_reviews(document: Document, *, about_reviews: bool = False) -> Iterator[dict[str, Any]]:
    """`about_reviews` says that the document is the reply to a call for reviews."""
    body = document.tree.body
    if body is None:
        return
    around = {each.mem_id for each in document.around_heading}
    named = (
        each
        for each in body.css(_REGIONS)
        if each.mem_id not in around and each.tag != "body" and names_of(each) & known.REVIEW_NAMES
    )
    for region in [body] if about_reviews else outermost(named):
        setting = document.setting(region)
        if setting.in_frame or setting.elsewhere:
            continue
        found = list(_within(region, listed=about_reviews))
        if not found and (kind := repeated([region])):
            rows = (
                _review(each, sure=False, named=about_reviews)
                for each in outermost(region.css(kind))
                if not _is_aside(each)
            )
            found = [row for row in rows if row]
        yield from found


def _is_aside(element: LexborNode) -> bool:
    names = names_of(element)
    return element.tag in _CONTROLS or (
        not names.isdisjoint(_NO_REVIEW) and len(names) < 8 and not _holds_list(element)
    )


def _holds_list(element: LexborNode) -> bool:
    """A tab may be named like a control, and yet hold the reviews."""
    return (
        bool(names_of(element) & {"tab", "no", "summary"})
        and element.css_first("li,article,blockquote,div") is not None
    )


def _within(element: LexborNode, *, listed: bool, depth: int = 0) -> Iterator[dict[str, Any]]:
    """The smallest elements that are a whole review. `listed` says that nothing but reviews is expected here."""
    if not element.is_element_node or _is_aside(element) or depth > 30:
        return
    names = names_of(element)
    is_named = (
        bool(names & _ONE) and not any(names & part for part in _PARTS.values()) and "list" not in names
    )
    is_item = is_named or element.tag in ("li", "article", "blockquote")
    passes_on = listed and element.tag not in ("li", "article", "blockquote")
    inner = [row for child in element.iter() for row in _within(child, listed=passes_on, depth=depth + 1)]
    own = None
    if is_item and len(inner) < 2:
        is_plain = (element.attributes.get("class") or "").strip() in _ONE
        own = _review(element, sure=listed or is_plain, named=is_named)
    if own and (not inner or _is_fuller(own, inner[0])):
        yield own
    else:
        yield from inner


def _is_fuller(outer: dict[str, Any], inner: dict[str, Any]) -> bool:
    """The outer element adds an author or a rating to the same text, or the inner was only the review's byline."""
    if inner["text"] in outer["text"]:
        return sum(map(bool, outer.values())) > sum(map(bool, inner.values()))
    return bool(inner["author"] == outer["author"] and len(inner["text"]) < min(40, len(outer["text"])))


def _score(element: LexborNode) -> float | None:
    attributes = element.attributes
    for key in ("data-rating", "data-score", "data-stars"):
        if found := rating_of(attributes.get(key)):
            return found
    if attributes.get("itemprop") == "ratingValue":
        return rating_of(attributes.get("content") or line(element))
    text = line(element)
    for written in (text if len(text) < 30 else "", *map(attributes.get, ("aria-label", "title", "alt"))):
        if said := _SCORE.search(written or ""):
            return rating_of(said[1])
    if marked := _SCORE_CLASS.search(attributes.get("class") or ""):
        return int(marked[1]) + 0.5 * bool(marked[2])
    if re.fullmatch("★+☆*", text):
        return float(text.count("★"))
    return (
        rating_of(text)
        if names_of(element) & _PARTS["rating"] and re.fullmatch(r"\d([.,]\d)?", text)
        else None
    )


def _review(element: LexborNode, *, sure: bool, named: bool) -> dict[str, Any] | None:
    """Unless it is `sure` to be one, it needs two of an author, a rating and a date, or its name and an author."""
    parts: dict[str, list[LexborNode]] = {name: [] for name in (*_PARTS, "p")}
    rating, rest = (
        _score(element) if "data-rating" in element.attributes else None,
        [element.text(deep=False)],
    )
    waiting = [child for child in element.iter() if child.is_element_node][::-1]
    for _ in range(_MOST_ELEMENTS):
        if not waiting:
            break
        part = waiting.pop()
        if _is_aside(part):
            continue
        names = names_of(part)
        role = next((name for name, words in _PARTS.items() if names & words), _PART_TAGS.get(part.tag or ""))
        is_leaf = not any(child.is_element_node and child.tag != "br" for child in part.iter())
        if (score := _score(part)) and (is_leaf or role == "rating"):
            rating = rating or score
            if len(line(part)) < 30:
                continue
        if role or (part.tag == "p" and not names & {"meta"}):
            parts[role or "p"].append(part)
        elif part.tag != "a":
            rest.append(part.text(deep=False))
        waiting += [child for child in part.iter() if child.is_element_node][::-1]
    first = {name: _innermost(parts[name]) for name in ("author", "date", "title")}
    others = {each.mem_id for part in first.values() if part for each in (part, *ancestors(part))}
    others.update(each.mem_id for part in first.values() if part for each in part.traverse())
    bodies = [each.html or "" for each in parts["text"] if each.mem_id not in others]
    paragraphs = "".join(each.html or "" for each in parts["p"] if each.mem_id not in others)
    named_text = max((text_of(html) or "" for html in bodies), key=len, default="")
    unnamed = text_of(paragraphs) or " ".join(max(rest, key=len).split())
    # Labels and notes are named "text" too.
    text = named_text if 3 * len(named_text) > len(unnamed) else unnamed
    author, date, title = (line(part) or None if part else None for part in first.values())
    if (when := first["date"]) is not None:
        date = when.attributes.get("datetime") or when.attributes.get("content") or date
    marks = bool(author) * (1 + named) + bool(rating) + bool(date)
    if not re.search(r"[^\W\d]{2}", _SCORE.sub("", text)) or (marks < 2 and not sure):
        return None
    return {
        "text": text,
        "title": title,
        "rating": rating,
        "author": _BY.sub("", author) if author and len(author) < 60 else None,
        "date": date_of(date),
    }


def _innermost(parts: list[LexborNode]) -> LexborNode | None:
    """The first that has text and holds no other."""
    filled = [part for part in parts if line(part) or "datetime" in part.attributes]
    outer = {each.mem_id for part in filled for each in ancestors(part)}
    return next((part for part in filled if part.mem_id not in outer), None)

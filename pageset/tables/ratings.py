"""A rating as an element shows it: in words, in an attribute, in a class name, or as a row of stars."""

import re

from selectolax.lexbor import LexborNode

from pageset.heuristics.json_walk import named
from pageset.tables import words as known
from pageset.tables.document import line, names_of
from pageset.tables.repeats import children
from pageset.tables.values import rating_of

_IN_WORDS = re.compile(
    r"(?<![\d/.,])(\d(?:[.,]\d\d?)?) ?"
    r"(?:(?:/|out of|von|sur|su|de) ?(?:5|10)(?![\d/]| ?(?:people|found))|stars?|sterne?)",
    re.IGNORECASE,
)
_NUMBERS = ("one", "two", "three", "four", "five")
_IN_CLASS = re.compile(
    rf"(?:stars?|rating)[-_]+([1-5])(?:[-_]?([05]))?(?![\dx])|(?:^| )({'|'.join(_NUMBERS)})\b"
)
_EMPTY = re.compile(r"-o\b|empty|regular|\bfar\b|outline|border|\boff\b|inactive|gr[ae]y|muted")


def _look(icon: LexborNode) -> str:
    """Its classes, or the name of its picture."""
    picture = (icon.attributes.get("src") or "").rpartition("/")[2].replace("_", "-")
    return f"{icon.attributes.get('class') or ''} {picture}"


def _stars(element: LexborNode) -> float | None:
    """The filled ones of five icons. They come first, and look alike."""
    icons = children(element)
    icons = [
        each
        for each in icons
        if 4 < len(icons) < 9 and not line(each).strip("★☆") and "star" in (each.html or "")
    ]
    if len(icons) != 5 or any(len(children(each)) > 2 for each in icons):
        return None
    looks = [[_look(part) for part in each.traverse() if part.is_element_node] for each in icons]
    if all(_EMPTY.search(name) for name in looks[0] if "star" in name):
        return None
    half = any("half" in name for look in looks for name in look)
    return looks.count(looks[0]) + 0.5 * half if len({*map(tuple, looks)}) <= 2 + half else None


def rating_shown(element: LexborNode) -> float | None:
    attributes = element.attributes
    for key in ("data-rating", "data-score", "data-stars", "data-grade"):
        if key in attributes and (found := rating_of(attributes[key])):
            return found
    if attributes.get("itemprop") == "ratingValue":
        return rating_of(attributes.get("content") or line(element))
    is_named = not names_of(element).isdisjoint(known.POST_PARTS["rating"])
    own = element.text(deep=False).strip()
    text = line(element) if is_named or 0 < len(own) < 30 else ""
    for written in (text if len(text) < 30 else "", *map(attributes.get, ("aria-label", "title", "alt"))):
        if written and (said := _IN_WORDS.search(written)):
            return rating_of(said[1])
    if is_named and (marked := _IN_CLASS.search((attributes.get("class") or "").lower())):
        return _NUMBERS.index(marked[3]) + 1.0 if marked[3] else int(marked[1]) + 0.5 * (marked[2] == "5")
    if re.fullmatch("★+☆*", text):
        return float(text.count("★"))
    label, _, number = text.rpartition(": ")
    text = number if named(label, known.POST_PARTS["rating"]) and len(text) < 30 else text
    if re.fullmatch(r"\d([.,]\d\d?)?", text) and (is_named or len(element.css("[class*=star]")) == 1):
        return rating_of(text)
    # Where a class or a width says how many are filled, the icons are all alike.
    is_told = element.parent is not None and rating_told(element.parent)
    return _stars(element) if element.child is not None and not is_told else None


def rating_told(element: LexborNode) -> bool:
    classes = (element.attributes.get("class") or "").lower()
    return "rating" in classes and bool(_IN_CLASS.search(classes))

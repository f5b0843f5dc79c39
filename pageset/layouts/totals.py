"""Finds how many items a listing says that it has."""

import re
from collections.abc import Collection, Iterator

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.money import PRICE
from pageset.layouts.parts import DIGIT, line_of

_INLINE = frozenset({"b", "strong", "em", "i", "span", "small", "bdi", "u", "font", "mark"})
_CONTROLS = frozenset({"a", "label", "button", "option"})
_NUMBER = re.compile(r"(?<![\d.,A-Z])(?:\d{1,3}(?:[., \u00a0\u202f']\d{3})+(?!\d)|\d{1,9})(?![.,]?\d|\s?%)")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?!\d)(?<!\.\d{3})|\d\d?(?::\d\d){1,2}")
# These only back up a lone number. "21 to 40 of 240" proves itself in any language.
_THINGS = re.compile(
    r"result|r[ée]sulta|risultat|ergebnis|treffer|wynik|produ[ckit]|prodott|item|art[ií][ck]|товар|результ|商品|件",
    re.IGNORECASE,
)
_COUNTING = re.compile(r"count(?![rd])|total|result|amount", re.IGNORECASE)
_OTHER_COUNTS = re.compile(r"review|rating|comment|stock|cart|basket|compare|wish", re.IGNORECASE)
_LONGEST_LINE = 140
# What stands between the ends of a range, such as " through ".
_LONGEST_JOINT = 12


def _lines(root: LexborNode) -> Iterator[tuple[str, str]]:
    """Each short line that holds a number, with the classes of its elements. The label of a control is none."""
    for node in root.traverse(include_text=True):
        if not (node.is_text_node and DIGIT.search(node.text_content or "")):
            continue
        names = ""
        for element in ancestry(node.parent):
            if element.tag in _CONTROLS:
                break
            names += f" {element.attributes.get('class') or ''} {element.id or ''}"
            text = line_of(element)
            if len(text) > _LONGEST_LINE:
                break
            if not (PRICE.search(text) or element.css_first(",".join(_CONTROLS))) or element.tag == "form":
                yield text, names
            if element.tag not in _INLINE:
                break


def declared_total(root: LexborNode, groups: Collection[int], *, needs_proof: bool) -> int | None:
    """The total in a line such as "Showing 21 to 40 of 240", where the page has a group of 20 cards.

    `needs_proof` leaves out a lone number, such as "240 products", which the cards cannot bear out.
    """
    found: list[tuple[int, int]] = []
    for text, names in dict.fromkeys(_lines(root)) if groups else ():
        spans = list(_NUMBER.finditer(_DATE.sub("", text)))
        numbers = [int(re.sub(r"\D", "", each[0])) for each in spans]
        if not 0 < len(numbers) < 6 or _OTHER_COUNTS.search(f"{text} {names}"):
            continue
        for at in range(len(numbers) - 1):
            first, last, rest = numbers[at], numbers[at + 1], numbers[at + 2 :] + numbers[:at]
            is_range = spans[at + 1].start() - spans[at].end() <= _LONGEST_JOINT
            if is_range and first and last - first + 1 in groups and rest and rest[0] >= last:
                found.append((3, rest[0]))
        hints = bool(_THINGS.search(text)) + bool(_COUNTING.search(names))
        has_words = any(map(str.isalpha, text))
        if needs_proof or not (hints and has_words):
            continue
        if len(numbers) == 2 and numbers[0] in groups and numbers[1] >= numbers[0]:
            found.append((2, numbers[1]))
        elif len(numbers) == 1 and numbers[0] >= min(groups) and len(text.split()) <= 8:
            found.append((hints - 1, numbers[0]))
    return max(found, default=(0, None))[1]

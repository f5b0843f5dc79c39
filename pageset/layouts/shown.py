"""Tells whether what a rendered page shows can be had without the browser."""

import re
from collections.abc import Iterator, Sequence

from pageset.heuristics.money import NUMBER, PRICE
from pageset.layouts.parts import line_of
from pageset.layouts.reading import Reading
from pageset.model.received import Received

_WORDS = re.compile(r"[A-Za-z]{5,}")
_LONGEST_PRICE, _SHORTEST_TEXT = 40, 200


def _digits(amount: str) -> str:
    """49.90, 49,9 and 4990 all give 499, since a page may show a sum in another unit than it was sent in."""
    return re.sub(r"\D", "", amount).strip("0")


def _prices(reading: Reading) -> Iterator[str]:
    for node in reading.parts.own.traverse(include_text=True):
        line = line_of(node.parent) if node.is_text_node and node.parent else ""
        if len(line) <= _LONGEST_PRICE and PRICE.search(line) and (amount := NUMBER.search(line)):
            yield amount[0]


def _has_source(amount: str, sources: str) -> bool:
    wanted = _digits(amount)
    numbers = {*re.findall(r"\d+(?:\.\d+)?", sources), *NUMBER.findall(sources)}
    rounded = (f"{float(each):.2f}" for each in numbers if re.fullmatch(r"\d{1,12}\.\d{3,}", each))
    return not wanted or any(_digits(each) == wanted for each in (*numbers, *rounded))


def computed_value(served: Reading, shown: Reading | None, responses: Sequence[Received]) -> str:
    """Why a page must be rendered although its calls are known: its price or its text stands in no response."""
    if shown is None or shown.lists:
        return ""
    price = next(_prices(shown), None)
    is_filled = len(served.text) < _SHORTEST_TEXT < len(shown.text) - len(served.text) and len(responses) == 1
    if not is_filled and (price is None or price in served.text):
        return ""
    sources = " ".join(response.text for response in responses)
    if price and not _has_source(price, sources):
        return "a script computes its price"
    words = _WORDS.findall(shown.text) if is_filled else []
    return "a script makes its text" * (2 * sum(word in sources for word in words) < len(words))

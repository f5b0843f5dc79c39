"""What every reader of a set gives: a possible value, where it was, and how far to believe it."""

from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

#: The weight of a recipe's or a handler's field, which nothing outweighs.
GIVEN = 100.0
#: The weight of a value at a place that the browser or the cards have taught.
TAUGHT = 20.0

# Beside the columns, a clue's field may be one of these.
#: Something that speaks for a product's page or, with a weight below zero, against one.
SIGN = "sign"
#: An amount that the page shows as no longer, or not, the price.
STRUCK = "struck"
#: An amount that the page shows as the price before tax.
NET = "net"
#: The price of one of the product's variants.
VARIANT = "variant"
#: A sign that the number beside the rating counts ratings, of which not all have a text.
ONLY_RATINGS = "only ratings"
#: With an amount, a sign that its box links to another page.
ELSEWHERE = "elsewhere"
#: The value of a clue which says that the page has something for this column that is not understood.
UNKNOWN = "?"


class Clue(NamedTuple):
    field: str
    value: Any
    #: Its first word is the kind of source. The whole is the same on every page of a layout.
    place: str
    weight: float
    #: The element that shows it.
    node: LexborNode | None = None

    @property
    def origin(self) -> str:
        return self.place.partition(" ")[0]


def sign(name: str, weight: float) -> Clue:
    return Clue(SIGN, name, name, weight)

"""What every reader of a set gives: a possible value, where it was, and how far to believe it."""

from typing import Any, NamedTuple

#: The weight of a recipe's or a handler's field, which nothing outweighs.
GIVEN = 100.0

# Beside the columns, a clue's field may be one of these.
#: Something that speaks for a product's page or, with a weight below zero, against one.
SIGN = "sign"
#: An amount that the page shows as no longer, or not, the price.
STRUCK = "struck"


class Clue(NamedTuple):
    field: str
    value: Any
    #: Its first word is the kind of source. The whole is the same on every page of a layout.
    place: str
    weight: float

    @property
    def origin(self) -> str:
        return self.place.partition(" ")[0]


def sign(name: str, weight: float) -> Clue:
    return Clue(SIGN, name, name, weight)

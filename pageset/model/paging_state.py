"""What is known of a list while its pages come in. paging.py works on these."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from pageset.model.jsontext import JsonPath


@dataclass(frozen=True, slots=True)
class PagingRule:
    """How a list's next page is asked for: by a URL or a cursor that a reply gives, or by counting."""

    style: Literal["next", "cursor", "number", "offset"]
    #: Carries the cursor, number or offset; see `Parameter`.
    param: str = ""
    #: The value of the first of the pages that a reply counts.
    start: int = 1
    #: What a page adds to an offset, where its rows cannot be counted.
    step: int = 1
    #: Rows on a full page.
    size: int | None = None
    #: Ask for a further page after every full one, although nothing says that there is one.
    open_ended: bool = False
    #: Never ask for several pages at once.
    one_by_one: bool = False

    @property
    def counts(self) -> bool:
        return self.style in ("number", "offset")


@dataclass(slots=True)
class Said:
    """What one reply says about its list. None stands for nothing."""

    #: How many rows it holds, and their ids if each has one.
    rows: int | None = None
    ids: frozenset[Hashable] | None = None
    #: False where only some of its rows, or things in them, were counted.
    is_exact: bool = True
    #: Equal for replies with the same rows.
    mark: int | None = None
    #: How many rows and pages the list has.
    total: int | None = None
    pages: int | None = None
    #: These two are evidence, but the recipe does not name them as the list's length.
    is_hint: bool = False
    more: bool | None = None
    #: The next URL or cursor, and whether it is one that a last page would lack.
    following: Any = None
    promises: bool = False


@dataclass(slots=True, kw_only=True)
class PagingState:
    """Which page of a list a call asks for. It travels with the call."""

    #: The page, counted from 0, and the number, offset or cursor that asks for it.
    index: int = 0
    value: Any = None
    #: Asked for with the others, once their number was known.
    foreseen: bool = False
    #: The list's known length puts more pages after this one, or this one at least.
    before_last: bool = False
    promised: bool = False
    #: How many rows the list has had before it, and how many a page holds.
    passed: int = 0
    size: int = 0
    #: Whether the page before it was JSON, and where that had its rows.
    is_json: bool = False
    rows_path: JsonPath | None = None
    #: The page on which each cursor, URL and content of its list first came.
    seen: dict[Hashable, int] = field(default_factory=dict)

    def is_new(self, mark: Hashable, index: int) -> bool:
        return self.seen.setdefault(mark, index) >= index


@dataclass(slots=True)
class ListPage:
    """A reply as a page of a list. A set's pages are the evidence of how each of its lists ended."""

    rule: PagingRule | None
    state: PagingState
    said: Said
    #: Where in the list its request begins: "number", "offset" or "cursor", and that value.
    position: tuple[str, Any] = ("", None)
    #: The canonical URLs of the pages that it named.
    named: set[str] = field(default_factory=set)
    #: It only says again what an earlier page did, as some do for ever past the end.
    repeats: bool = False
    #: The user's own condition ends the list here.
    is_chosen_end: bool = False
    #: The user has a recipe for it that does not page.
    is_unpaged: bool = False

    def __post_init__(self) -> None:
        mark = self.said.mark
        self.repeats = mark is not None and not self.state.is_new(("rows", mark), self.state.index)

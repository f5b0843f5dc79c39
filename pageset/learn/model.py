"""A recipe in the making."""

import re
from dataclasses import dataclass, field
from typing import Any

from pageset.heuristics.parts import Slot
from pageset.model.jsontext import JsonPath
from pageset.model.traffic import Load, Seen


@dataclass(frozen=True, slots=True)
class Source:
    """A place that holds a value on every page."""

    #: None is the page.
    owner: "Interface | None"
    name: str = field(compare=False)
    #: A selector as JSON, or else a path in the owner's reply.
    selector: str = ""
    path: JsonPath = ()
    #: The path starts at the row that the call is made for.
    in_row: bool = False
    in_url: bool = False
    #: It only shows that the page has something, such as a placeholder.
    is_sign: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Ref:
    source: Source
    filters: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Env:
    name: str


@dataclass(frozen=True, slots=True)
class Encoded:
    """The base64 of a text that holds values of the page."""

    text: "Text"


@dataclass(frozen=True, slots=True)
class Unknown:
    """Stands for a value that could not be traced."""

    name: str


class Text(tuple[str | Ref | Env | Encoded | Unknown, ...]):
    """A template."""

    def refs(self) -> list[Ref]:
        inner = [ref for part in self if isinstance(part, Encoded) for ref in part.text.refs()]
        return [part for part in self if isinstance(part, Ref)] + inner


@dataclass(eq=False)
class Sample:
    """One recorded call of an interface."""

    load: Load
    seen: Seen
    slots: dict[Slot, Any]
    #: The further pages of its list.
    later: list["Sample"] = field(default_factory=list)
    #: The values of the row that it was made for.
    row: dict[Source, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Interface:
    """An interface, or a setup step."""

    #: The segments of its path; None is a slot.
    shape: tuple[str | None, ...]
    samples: list[Sample]
    name: str = ""
    #: Words that tell it from others at the same URL.
    variant: str = ""
    is_step: bool = False
    #: A step that is run for the cookies that it sets.
    for_cookies: bool = False
    #: A constant or a Text for each slot, and a Text for the whole URL where the site gives that.
    values: dict[Slot, Any] = field(default_factory=dict)
    url: Text | None = None
    #: Slots that are not sent; of those, the ones that mean nothing, and the ones that could not be traced.
    omitted: set[Slot] = field(default_factory=set)
    noise: set[Slot] = field(default_factory=set)
    untraced: set[Slot] = field(default_factory=set)
    #: Slots sent as they were recorded, although they look like an id or a token.
    frozen: set[Slot] = field(default_factory=set)
    #: For each sample, all that its page had by then.
    known: list[dict[Source, Any]] = field(default_factory=list)
    #: The list that it is called for each item of.
    each: Source | None = None
    when: Ref | None = None
    #: A key of its replies that said in every sample that all went well.
    success: str | None = None
    required: bool = True
    paging: dict[str, Any] = field(default_factory=dict)
    #: Whether the browser was seen to ask for a further page.
    paging_seen: bool = False
    rows: JsonPath | None = None
    links: list[Any] = field(default_factory=list)
    #: It asks and gets the same on every page.
    is_constant: bool = False
    #: Why it is commented out.
    left_out: str | None = None

    @property
    def first(self) -> Seen:
        return self.samples[0].seen

    @property
    def loads(self) -> list[Load]:
        return list(dict.fromkeys(sample.load for sample in self.samples))

    @property
    def is_many(self) -> bool:
        return bool(self.paging or self.each)

    def replies(self, load: Load | None = None) -> list[Seen]:
        samples = (sample for sample in self.samples if load in (None, sample.load))
        return [one.seen for sample in samples for one in (sample, *sample.later) if one.seen.succeeded]

    def refs(self) -> list[Ref]:
        """All that it takes from elsewhere."""
        sent = [value for slot, value in self.values.items() if slot not in self.omitted]
        sent += [item for value in sent if isinstance(value, list) for item in value]
        found = [ref for text in (*sent, self.url) if isinstance(text, Text) for ref in text.refs()]
        return found + [ref for ref in (self.when, self.each and Ref(self.each)) if ref]


def unused(wanted: str, taken: Any) -> str:
    base = re.sub(r"\W+", "_", wanted).strip("_") or "value"
    names = (base if number == 1 else f"{base}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)

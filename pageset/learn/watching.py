"""Keeps every explanation that fits a plan's samples, and tells the pages on which they part.

If `offer=5001` could be the page's `id` or its `offerId`, the plan sends one and watches the other. A page on which the
two differ has a new feature, so it is rendered: that either bears the plan out for good, or shows its gap.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pageset.heuristics.json_walk import expression
from pageset.heuristics.parts import label_of
from pageset.learn.model import Interface, Source, Text
from pageset.learn.origins import alike
from pageset.learn.sources import Values
from pageset.model.errors import JobError
from pageset.model.job import PAGE
from pageset.model.jsontext import as_text, dig
from pageset.model.layout import URGENT, VALUE
from pageset.model.received import Received
from pageset.recipes.compiler import compile_selector

#: Where a value is: the `owner` of a response, a `selector` on it and a `path` below that; or a constant `value`.
Place = dict[str, Any]
Read = Callable[[Mapping[str, Received]], Any]

_MOST_RIVALS = 16
_LAST_STEP = re.compile(r"""(?:\.(?:\w+|"[^"]*")|(?<! \| )\[\d+\])(?=(?: \| \[0\])?$)""")
_INDEX = re.compile(r"(?<! \| )\[(\d+)\]")
_WORD = re.compile(r"[a-z_-]{3,24}")
_PREFIX = f"{URGENT}plan "


def _place(source: Source, each: Source | None = None) -> Place:
    if source.in_row and each:
        return _place(each) | {"path": [*map(str, source.path)]}
    selector = json.loads(source.selector) if source.selector else {"json": expression(source.path)}
    if source == each and not source.selector:
        selector = {"json": "[].".join(json.dumps(step) for step in source.path) or "@"}
    return {"owner": source.owner.name if source.owner else PAGE, "selector": selector}


def _equals(texts: Sequence[str], known: Sequence[Values], label: str) -> list[Source]:
    """The places that held these texts on all samples, the likeliest first."""
    found = [
        source
        for source, first in known[0].items()
        if as_text(first) == texts[0] and not source.selector.startswith('{"random"') and not source.is_sign
        if all(as_text(values.get(source)) == text for values, text in zip(known, texts, strict=True))
    ]
    found.sort(
        key=lambda each: (not alike(each.name, label), "::" in each.selector and "json" not in each.selector)
    )
    return found[:_MOST_RIVALS]


def _rivals(one: Interface) -> Iterator[list[Place]]:
    """Lists of places that agreed on all samples. The first of each is what the plan sends."""
    for slot, value in one.values.items():
        known = [
            values for sample, values in zip(one.samples, one.known, strict=True) if slot in sample.slots
        ]
        if slot in one.omitted or not known:
            continue
        label = label_of(slot) if slot[0] != "path" else "id"
        sent: list[tuple[Place, list[str], Source | None]] = []
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, Text):
                sources = [ref.source for ref in part.refs() if '"random"' not in ref.source.selector]
                sent += [(_place(s, one.each), [as_text(k.get(s)) for k in known], s) for s in sources]
            elif type(part) in (str, int, float, bool) and part != "" and slot[0] != "header":
                sent.append(({"value": part}, [as_text(part)] * len(known), None))
        for place, texts, source in sent:
            is_row = source is not None and source.in_row
            others = [s for s in _equals(texts, known, label) if s != source and (s.in_row == is_row)]
            constant = [{"value": texts[0]}] if source and not is_row and len(set(texts)) == 1 else []
            if others or constant:
                yield [place, *constant, *(_place(other, one.each) for other in others)]


def _around(place: Place) -> Iterator[Place]:
    """The records and the lists within which a value stands. A list has the `index` that was taken of it."""
    selector = place.get("selector", {})
    inner = selector.get("then", selector)
    if key := next((key for key in ("js", "json") if key in inner), None):

        def at(text: str) -> Place:
            return place | {
                "selector": selector | ({"then": {key: text}} if "then" in selector else {key: text})
            }

        text = inner[key]
        if (record := _LAST_STEP.sub("", text)) != text or key == "json":
            yield at(record if record != text else "@")
        for found in _INDEX.finditer(text):
            rows = text[: found.start()] or "@"
            yield at(rows) | {"index": int(found[1])}
            if (holder := _LAST_STEP.sub("", rows)) != rows or key == "json":
                yield at(holder if holder != rows else "@") | {"beside": int(found[1])}
    elif "::attr" in selector.get("css", "") and not selector.get("all"):
        yield {"owner": place["owner"], "elements": selector["css"].partition("::")[0], "index": 0}


def watched(interfaces: Sequence[Interface]) -> dict[str, list[Any]]:
    """What a plan has to watch, as JSON."""
    rivals = [places for one in interfaces for places in _rivals(one)]
    sources = (
        ref.source
        for one in interfaces
        for ref in one.refs()
        if not (ref.source.in_row or ref.source.is_sign)
    )
    places = [
        *map(_place, sources),
        *(place for places in rivals for place in places[1:] if "path" not in place),
    ]
    around = (each for place in places for each in _around(place))
    return {"rivals": _each_once(rivals), "around": _each_once(around)[: 2 * _MOST_RIVALS]}


def _each_once(values: Any) -> list[Any]:
    return list({json.dumps(value): value for value in values}.values())


def _reader(place: Place) -> Read:
    if "value" in place:
        return lambda _: place["value"]
    select = compile_selector(place["selector"]) if "selector" in place else None

    def read(response: Received) -> Any:
        if select is None:
            return [_as_record(node.attributes) for node in response.tree.css(place["elements"])[:200]]
        try:
            return dig(select(response), place.get("path", ()))
        except JobError:
            return None

    return lambda responses: owner.once(read) if (owner := responses.get(place["owner"])) else None


def _as_record(attributes: Mapping[str, str | None]) -> dict[str, Any]:
    names = (name for name in (attributes.get("class") or "").split() if _WORD.fullmatch(name))
    flags = {name: text not in ("", "0", "false") or name[:5] != "data-" for name, text in attributes.items()}
    return flags | {f".{name}": True for name in names}


def _of_record(record: Mapping[str, Any], beside: int | None) -> Iterator[str]:
    """Which of its fields are set, and which may pick another row of the list beside them."""
    for key, value in record.items():
        if key.isidentifier() and not isinstance(value, dict | list):
            yield f"{key} {'set' if value else 'unset'}"
            if beside is not None and type(value) is int and value != beside:
                yield f"{key} is no index of the row"


def _of_rows(rows: Sequence[Any], index: int) -> Iterator[str]:
    """Each way of choosing a row that would choose another."""
    records = [row for row in rows if isinstance(row, dict)]
    yield "has later rows" * (index < len(rows) - 1)
    if len(records) < len(rows) or index >= len(rows):
        return
    yield from _of_record(records[index], None)
    for key in {key for record in records for key in record}:
        values: list[Any] = [record.get(key) for record in records]
        for word, wanted in (("set", True), ("unset", False)):
            if next((at for at, value in enumerate(values) if bool(value) == wanted), index) != index:
                yield f"{key} is first {word} elsewhere"
        if len(numbers := [value for value in values if type(value) in (int, float)]) == len(values):
            yield from (
                f"{key} is {pick.__name__} elsewhere" for pick in (min, max) if pick(numbers) != values[index]
            )


def compile_watch(spec: Mapping[str, Any]) -> Callable[[Mapping[str, Received]], set[str]]:
    rivals = [[_reader(place) for place in places] for places in spec.get("rivals", ())]
    around = [(place, _reader(place)) for place in spec.get("around", ())]

    def watch(responses: Mapping[str, Received]) -> set[str]:
        features = set()
        for number, (sent, *others) in enumerate(rivals):
            if (value := sent(responses)) is not None:
                differing = (
                    at for at, other in enumerate(others) if as_text(other(responses)) != as_text(value)
                )
                features |= {f"{_PREFIX}value {number} differs from {at}" for at in differing}
        for number, (place, read) in enumerate(around):
            found, said = read(responses), list[str]()
            if isinstance(found, list) and "index" in place:
                said += _of_rows(found, place["index"])
            elif isinstance(found, dict):
                said += _of_record(found, place.get("beside"))
                words = (
                    (key, text)
                    for key, text in found.items()
                    if isinstance(text, str) and _WORD.fullmatch(text)
                )
                features |= {f"place {number} {key}{VALUE}{text}" for key, text in words}
            features |= {f"{_PREFIX}place {number} {text}" for text in said if text}
        return features

    return watch

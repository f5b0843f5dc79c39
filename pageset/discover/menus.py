"""The menus in which a visitor chooses a product's size, colour or other option."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.json_walk import first_of, members, named
from pageset.heuristics.words import word_set, words

TRAITS = word_set(
    """size color colour material pattern style flavor flavour capacity length width weight finish scent
    farbe taille couleur talla taglia colore maat kleur"""
)
_NO_TRAITS = word_set(
    "page sort font quantity qty rating review shipping delivery finance installment warranty insurance"
)
_NAMED_FOR_IT = re.compile(r"option|vari|attrib|^(?:var_|group|id\[)", re.IGNORECASE)
_PROMPT = re.compile(r"^\W*$|choose|select|wähle|chois|elige|selecc|scegli|kies", re.IGNORECASE)


_MOST_STEPS = 24


class Choice(NamedTuple):
    text: str
    #: What a request may send for it: its element's attributes, or its object's values.
    fields: dict[str, str]

    @property
    def is_chosen(self) -> bool:
        return "selected" in self.fields or "checked" in self.fields


class Menu(NamedTuple):
    """`Menu("Size", {"name": "group[1]"}, [Choice("S", {"value": "1"}), …])`."""

    trait: str
    fields: dict[str, str]
    choices: list[Choice]
    #: The first of its elements. A menu in a page's data has none.
    control: LexborNode | None = None


def _line(element: LexborNode) -> str:
    return " ".join(element.text().split())


def _row_text(radio: LexborNode) -> str:
    """A radio button may stand in a cell of its own, beside the cells that say what it chooses."""
    rows = takewhile(lambda each: len(each.css("input[type=radio]")) == 1, islice(ancestry(radio), 4))
    return next(filter(None, (" ".join(row.text(separator=" ").split()) for row in rows)), "")


def _fields(values: dict[str, Any]) -> dict[str, str]:
    return {
        key: "" if each is None else str(each)
        for key, each in values.items()
        if not isinstance(each, dict | list)
    }


def _texts_before(control: LexborNode) -> Iterator[str]:
    """Of each block before a control the first text, nearest first, as far as the page's heading or another menu."""
    node: LexborNode | None = control
    for _ in range(_MOST_STEPS):
        if node is None or node.tag == "body":
            return
        if node.prev is None:
            node = node.parent
            continue
        node = node.prev
        if node.is_element_node and node.css_first("h1,select,input[type=radio]"):
            return
        parts = node.traverse(include_text=True) if node.is_element_node else [node]
        texts = (" ".join((each.text_content or "").split()) for each in parts if each.is_text_node)
        worded = list(islice((text for text in texts if re.search(r"\w", text)), 4))
        # A block that says much is about something else, unless it begins with a trait's name.
        if len(worded) > 3 and not named(worded[0], TRAITS):
            return
        yield from worded[:1]


def _trait(control: LexborNode, labels: dict[str | None, str], texts: list[str]) -> str | None:
    """What a menu or a group of radio buttons chooses, if that is something about the product."""
    attributes = control.attributes
    naming = " ".join(attributes.get(key) or "" for key in ("name", "id"))
    said = [labels.get(control.id), attributes.get("aria-label")] if control.tag == "select" else []
    label = next((e for e in (*said, *_texts_before(control)) if e and len(e) < 40 and e not in texts), "")
    label = re.sub(r"(?i)^(?:choose|select)(?: an?| your)? ", "", label.partition(":")[0].strip(" *"))
    trait = next((word for word in words(naming) if word in TRAITS), None)
    if not (trait or named(label, TRAITS) or _NAMED_FOR_IT.search(naming)) or named(
        f"{naming} {label}", _NO_TRAITS
    ):
        return None
    return label if label and (not trait or named(label, TRAITS)) else trait or "name"


def menus_in(root: LexborNode, is_own: Callable[[LexborNode], bool] = lambda _: True) -> Iterator[Menu]:
    """Each `select` and each group of radio buttons that chooses something about a product."""
    groups: dict[str | int, list[LexborNode]] = {}
    for control in root.css("select,input[type=radio][name]"):
        groups.setdefault(control.attributes.get("name") or control.mem_id, []).append(control)
    labels = {each.attributes["for"]: _line(each) for each in root.css("label[for]")} if groups else {}
    for control, *others in groups.values():
        options = control.css("option") or [control, *others]
        texts = [
            _line(e) or labels.get(e.id) or _line(e.parent or e) or e.attributes.get("title") or _row_text(e)
            for e in options
        ]
        if (trait := _trait(control, labels, texts)) and is_own(control):
            choices = [
                Choice(text, {"value": text, "text": text} | _fields(each.attributes))
                for text, each in zip(texts, options, strict=True)
                if each.attributes.get("value", "-") and not _PROMPT.search(text)
            ]
            yield from [Menu(trait, _fields(control.attributes), choices, control)] if choices else ()


def menus_under(key: str, traits: Any) -> Iterator[Menu]:
    """From a page's data, where a key such as `variantAttributes` lists traits, each with its name and its options."""

    def under(item: dict[str, Any], *endings: str) -> str:
        found = (item[key] for end in endings for key in item if words(key)[-1:] == (end,))
        return next((str(each) for each in found if isinstance(each, str | int)), "")

    for trait in members(traits) if words(key)[-1:] == ("attributes",) and "variant" in words(key) else ():
        options = members(first_of(trait, ("options", "values")))
        choices = {
            text: Choice(text, _fields(e)) for e in options if (text := under(e, "text", "label", "value"))
        }
        if choices and (name := under(trait, "name", "label", "code")):
            yield Menu(name, _fields(trait), list(choices.values()))

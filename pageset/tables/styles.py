"""What a layout's style sheets hide or strike out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

HIDDEN, STRUCK = "hidden", "struck"
#: For each property, its effect and the value that has it.
_EFFECTS = {
    "display": (HIDDEN, "none"),
    "text-decoration": (STRUCK, "line-through"),
    "text-decoration-line": (STRUCK, "line-through"),
}
# A rule is found again by the last class or id in its selector. One for a state, such as :hover, is left out.
_KEY = re.compile(r"[^:]*?([.#][\w-]+)(?:\[[^\]]*\])*")


class Rule(NamedTuple):
    #: Of the rules for an element, the last in this order wins.
    rank: tuple[bool, int, int]
    selector: str
    effect: str
    is_on: bool


class Styles(dict[str, list[Rule]]):
    """The rules by the class or id that an element must have, such as `.old-price`."""

    def of(self, element: LexborNode, matches: dict[str, set[int]]) -> set[str]:
        """The effects on an element. `matches` keeps what each selector found in its page."""
        if not self:
            return set()
        attributes = element.attributes
        keys = (f"#{attributes.get('id')}", *(f".{name}" for name in (attributes.get("class") or "").split()))
        rules = [rule for key in keys for rule in self.get(key, ())]
        effects = {}
        for rule in sorted(rules) if any(rule.is_on for rule in rules) else ():
            if rule.selector not in matches:
                matches[rule.selector] = set()
                with suppress(SelectolaxError):
                    matches[rule.selector] = {each.mem_id for each in element.parser.css(rule.selector)}
            if element.mem_id in matches[rule.selector]:
                effects[rule.effect] = rule.is_on
        return {effect for effect, is_on in effects.items() if is_on}


def _on_a_wide_screen(rules: Iterable[Any]) -> Iterator[Any]:
    import tinycss2

    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content and rule.lower_at_keyword in ("media", "layer"):
            is_other = re.search("print|max-|<|prefers", tinycss2.serialize(rule.prelude))
            yield from () if is_other else _on_a_wide_screen(tinycss2.parse_rule_list(rule.content))


def styles_in(html: str) -> Styles:
    """From a page's style elements, among which the browser puts the rules of linked sheets."""
    import tinycss2

    found: dict[str, list[Rule]] = defaultdict(list)
    sheets = (each.text() for each in LexborHTMLParser(html).css("style:not(noscript style,[media=print])"))
    wanted = (sheet for sheet in sheets if "display" in sheet or "line-through" in sheet)
    # The parser gives up on a number of thousands of digits.
    wanted = (re.sub(r"\d{100,}", "0", sheet) for sheet in wanted)
    rules = (rule for sheet in wanted for rule in _on_a_wide_screen(tinycss2.parse_stylesheet(sheet)))
    for order, rule in enumerate(rules):
        for said in tinycss2.parse_blocks_contents(rule.content):
            if said.type == "declaration" and said.lower_name in _EFFECTS:
                effect, value = _EFFECTS[said.lower_name]
                is_on = value in tinycss2.serialize(said.value)
                for selector in map(str.strip, tinycss2.serialize(rule.prelude).split(",")):
                    if key := _KEY.fullmatch(selector):
                        specificity = 10 * selector.count("#") + selector.count(".") + selector.count("[")
                        found[key[1]].append(
                            Rule((said.important, specificity, order), selector, effect, is_on)
                        )
    return Styles(found)

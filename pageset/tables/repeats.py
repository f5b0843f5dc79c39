"""The element that an HTML fragment repeats, and each such element as a record."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.tables.document import line

_NO_ROWS = frozenset(
    {"script", "style", "option", "br", "td", "th", "button", "template", "head", "-comment"}
)
_STATES = re.compile(r"\d|odd|even|first|last|active|selected")
_WITHIN_TEXT = frozenset({"b", "i", "em", "strong", "u", "br"})
INLINE = _WITHIN_TEXT | {
    "a",
    "span",
    "small",
    "time",
    "abbr",
    "code",
    "font",
    "img",
    "sup",
    "sub",
    "cite",
    "bdi",
}
#: The elements that running text is made of.
FLOW = INLINE | {"p", "blockquote", "ul", "ol", "li", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}


def children(element: LexborNode) -> list[LexborNode]:
    return [each for each in element.iter() if each.is_element_node]


def _class_of(element: LexborNode) -> str:
    return _first_class(element.attributes.get("class") or "")


@lru_cache(maxsize=8192)
def _first_class(classes: str) -> str:
    names = (name for name in classes.split() if re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII))
    return next((name for name in names if not _STATES.search(name)), "")


def kind_of(element: LexborNode) -> str:
    """A selector for the elements that are like this one."""
    return f"{element.tag}.{_class_of(element)}".rstrip(".")


def repeated(
    roots: Iterable[LexborNode], left_out: Callable[[LexborNode], bool] = lambda _: False
) -> str | None:
    """The selector of the like siblings that hold most of the text. If nothing repeats, of the outer element."""
    scores: dict[str, float] = defaultdict(float)
    for root in roots:
        for parent in root.traverse():
            siblings: dict[str, list[LexborNode]] = defaultdict(list)
            for child in parent.iter():
                if child.is_element_node and child.tag not in _NO_ROWS and not child.css_first("th,h1"):
                    siblings[kind_of(child)].append(child)
            for kind, group in siblings.items():
                if (
                    (len(group) > 1 or parent.mem_id == root.mem_id)
                    and re.fullmatch(r"[\w.-]+", kind)
                    and not left_out(group[0])
                ):
                    # A row has parts, which the paragraphs within it have not.
                    size = sum(
                        len(line(each)) * (3 if any(True for _ in each.iter()) else 1) for each in group
                    )
                    scores[kind] += size * (math.log2(len(group)) or 0.01)
    return max(scores, key=scores.__getitem__, default=None)


def outermost(elements: Iterable[LexborNode]) -> list[LexborNode]:
    found: dict[int, LexborNode] = {}
    for element in elements:
        if not any(each.mem_id in found for each in ancestry(element.parent)):
            found[element.mem_id] = element
    return list(found.values())


def as_record(element: LexborNode, absolute: Callable[[str], str | None]) -> dict[str, str]:
    """Its text, its `data-` attributes, and the text, link or picture of each part under the part's class or tag."""
    record = {"text": " ".join(element.text(separator=" ").split())}
    record |= {
        key[5:]: value for key, value in element.attributes.items() if key.startswith("data-") and value
    }
    seen = Counter(list(record))
    for part in element.traverse():
        attributes, found = part.attributes if part.is_element_node else {}, []
        name = attributes.get("itemprop") or (part.is_element_node and _class_of(part))
        is_plain = (
            not name and part.tag in _WITHIN_TEXT and part.parent and part.parent.mem_id != element.mem_id
        )
        if part.is_element_node and part.mem_id != element.mem_id and part.tag not in ("script", "style"):
            has_text = part.text(deep=False).strip() or (
                name and all(c.tag in _WITHIN_TEXT for c in part.iter())
            )
            if (has_text and not is_plain) or part.tag == "td":
                found.append((name or part.tag or "", line(part)))
        found += [
            (key, absolute(value) or value) for key in ("href", "src") if (value := attributes.get(key))
        ]
        for key, value in found:
            if key == "text" and not seen["own text"]:
                # A part that the site calls "text" says more than the whole row's.
                seen["own text"], seen[key] = 1, 0
            seen[key] += 1
            record[key if seen[key] == 1 else f"{key}_{seen[key]}"] = value
    return record

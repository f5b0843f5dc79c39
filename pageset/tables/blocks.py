"""The block of HTML that is one post, and the part of it that is the post's text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.words import word_set
from pageset.tables import words as known
from pageset.tables.document import Document, line, names_of
from pageset.tables.labels import labelled_in
from pageset.tables.repeats import FLOW, INLINE, children, kind_of
from pageset.tables.values import rating_of

POST_NAMES = known.REVIEW_NAMES | word_set("post message reply answer email")
ASIDES = word_set(
    "signature sig helpful vote votes actions avatar pagination pager histogram breakdown reply share"
)
CONTROLS = frozenset({"button", "select", "label", "nav", "option"})


class Block:
    """The elements and texts of one post."""

    def __init__(self, mark: LexborNode, nodes: Sequence[LexborNode], others: set[int]) -> None:
        self.mark, self.nodes = mark, nodes
        self.elements: list[LexborNode] = []
        self.texts: list[tuple[str, LexborNode]] = []
        waiting = list(nodes)[::-1]
        while waiting:
            node = waiting.pop()
            if node.is_text_node:
                self.texts.append((node.text_content or "", node.parent or node))
            elif (
                node.is_element_node
                and node.tag not in CONTROLS
                and node.mem_id not in others
                and not is_field(node)
            ):
                self.elements.append(node)
                self.texts += [(" ", node)] * (node.tag not in INLINE or node.tag == "br")
                waiting += list(node.iter(include_text=True))[::-1]
        self.ids = {each.mem_id for each in self.elements}
        #: It holds the form in which to write a post, and not one post.
        self.asks = (
            len(nodes) == 1 and not others and bool(nodes[0].css_first("input[type=text],input[type=email]"))
        )
        #: The elements that hold something else than the text.
        self.taken: set[int] = set()

    def chain(self, element: LexborNode) -> list[LexborNode]:
        return [element, *takewhile(lambda each: each.mem_id in self.ids, ancestry(element.parent))]

    def take(self, element: LexborNode) -> None:
        """With the rest of its line, if that is short: "Reviewed by … on …"."""
        row = next(
            (each for each in self.chain(element) if each.tag not in INLINE or each.tag == "cite"), element
        )
        is_byline = len(line(row)) < 100 and not row.css_first("br") and len(line(row)) < self.length
        is_byline = is_byline and not any(each.tag not in INLINE for each in children(row))
        # A short post may have its signature on its own line, after its last sentence.
        is_byline = is_byline and not re.search(r" [a-z]{2,}[.!?](?: |$)", row.text(deep=False).strip())
        self.taken.update(each.mem_id for each in (row if is_byline else element).traverse())

    @property
    def length(self) -> int:
        return len(" ".join("".join(text for text, _ in self.texts).split()))


def take_labelled(document: Document, block: Block) -> dict[str, Any]:
    """The parts of a review that is written as a form, with lines such as "Rating: 4" and "Title: Fine"."""

    def part_of(label: str) -> str | None:
        return next((part for part, keys in known.POST_KEYS.items() if known.rank_of(label, keys)), None)

    texts = ((text.strip(), element) for text, element in block.texts)
    labels = {part_of(text[:-1]): element for text, element in texts if len(text) < 30 and text.endswith(":")}
    pairs = labelled_in(document, block.nodes) if "rating" in labels else []
    found = {part_of(pair.label): pair for pair in pairs if len(line(pair.element)) < block.length}
    values = {
        part: found[part].value.strip(" |·•") for part in ("rating", "title", "author") if part in found
    }
    # Stars may follow the label, in place of a number.
    rating = rating_of(values.pop("rating", "")[:4])
    named = (element for part, element in labels.items() if part and pairs and line(element).endswith(":"))
    rows = (found[part].element for part in (*values, *["rating"] * bool(rating)))
    for element in (*named, *rows):
        block.taken.update(each.mem_id for each in element.traverse())
    return values | ({"rating": rating} if rating else {})


def is_field(element: LexborNode) -> bool:
    """Whether it is a line of a form."""
    return (
        element.tag != "form"
        and any(each.tag == "label" for each in element.iter())
        and len(line(element)) < 100
    )


def is_singular(names: frozenset[str]) -> bool:
    return not any(name.endswith(("s", "en", "list")) and name != "avis" for name in names)


def is_post(element: LexborNode) -> bool:
    """Whether its class is the word for one post and no more, as `review` or `comment-item` is."""
    classes = (element.attributes.get("class") or "").lower().split()
    return any(
        re.sub(r"^product[-_]|[-_]+(?:item|card)$", "", name) in POST_NAMES for name in classes
    ) and is_singular(names_of(element) & POST_NAMES)


def _siblings(node: LexborNode, step: str, held: Counter[int]) -> list[LexborNode]:
    """Those in one direction, up to the next that holds a mark."""
    found = []
    while (node := getattr(node, step)) is not None and not held[node.mem_id]:
        found.append(node)
    return found


def lead_of(tops: list[LexborNode], held: Counter[int]) -> int:
    """Where posts are runs of siblings, how many elements of each come before the one with its mark."""
    before = [[each for each in _siblings(top, "prev", held) if each.is_element_node] for top in tops[:2]]
    shapes = [[[kind_of(part) for part in (each, *children(each))] for each in side] for side in before]
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[-1], zip(*shapes, strict=False)))


def run_of(top: LexborNode, held: Counter[int], lead: int) -> list[LexborNode]:
    """A post may be several siblings, such as a row for its head and one for its text."""
    if len(line(top)) > 100 or is_post(top):
        return [top]
    before = [each for each in _siblings(top, "prev", held) if each.is_element_node][:lead]
    after = _siblings(top, "next", held)
    if lead and ((after[-1] if after else top).next is not None):
        elements = [index for index, each in enumerate(after) if each.is_element_node]
        after = after[: elements[-lead]] if len(elements) > lead and top.tag == "tr" else after
    return [*before[::-1], top, *after[:6]]


def _is_aside(element: LexborNode) -> bool:
    names = names_of(element)
    is_named = not names.isdisjoint(ASIDES) and names.isdisjoint(known.POST_PARTS["text"]) and len(names) < 5
    return element.tag in ("small", "footer") or (is_named and not is_post(element))


def holders_in(block: Block, labels: set[str]) -> list[tuple[str, float, LexborNode]]:
    """Each element that holds prose, directly or in paragraphs: its kind, how much, and itself."""
    sizes: dict[int, tuple[float, LexborNode]] = {}
    for text, element in block.texts:
        if (text := text.strip()) and element.mem_id not in block.taken:
            chain = block.chain(element)
            # A quotation is part of the text that it stands in.
            quotes = [index + 1 for index, each in enumerate(chain[:-1]) if "quote" in names_of(each)]
            chain = chain[max(quotes, default=0) :]
            named = (
                each for each in chain if names_of(each) & known.POST_PARTS["text"] or each.tag not in FLOW
            )
            holder = next(named, chain[-1])
            size = len(text) * (3 if names_of(holder) & known.POST_PARTS["text"] else 1)
            is_minor = text in labels or any(
                each.tag == "a" or _is_aside(each) for each in chain[:-1] or chain
            )
            sizes[holder.mem_id] = (
                sizes.get(holder.mem_id, (0, holder))[0] + size * (0.02 if is_minor else 1),
                holder,
            )
    return [(f"{kind_of(each.parent or each)} {kind_of(each)}", size, each) for size, each in sizes.values()]


def text_in(block: Block, holder: LexborNode) -> str:
    def is_text(element: LexborNode) -> bool:
        chain = block.chain(element)
        inner = list(takewhile(lambda each: each.mem_id != holder.mem_id, chain))
        return (
            len(inner) < len(chain) and element.mem_id not in block.taken and not any(map(_is_aside, inner))
        )

    said = [(text, each) for text, each in block.texts if text.strip() and is_text(each)]
    # After a text that is cut short, a link only leads to the rest.
    if len(said) > 1 and said[-1][1].tag == "a" and said[-2][0].rstrip().endswith(("...", "…")):
        block.taken.add(said[-1][1].mem_id)
    return " ".join("".join(text if is_text(each) else " " for text, each in block.texts).split())

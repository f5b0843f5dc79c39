"""Divides a page into its frame, its cards and its own content."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.money import PRICE
from pageset.model.outline import BODY, CARD, FRAME, LIST

_UNSEEN = ["script", "style", "noscript", "template", "svg", "select", "textarea", "iframe"]
_FRAME_NAMES = (
    "header footer menu navbar nav navigation sidebar breadcrumb breadcrumbs site-header site-footer"
)
_FRAME = ",".join(
    [
        "header,footer,nav,aside,dialog",
        *(f"[role={role}]" for role in ("banner", "navigation", "contentinfo", "complementary", "dialog")),
        *(f".{name},#{name}" for name in _FRAME_NAMES.split()),
    ]
)
DIGIT = re.compile(r"\d")
_WHEN = re.compile(r"\b\d\d?:\d\d\b|\b\d\d?\W+(?:\w+\W+)?(?:19|20)\d\d\b|\bago\b")
_OF_A_POST = re.compile(r"author|avatar|username|poster|(?<![\w-])permalink", re.IGNORECASE)
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HEADINGS = ",".join(_HEADING_TAGS)
_NAMED_MAIN = "[id=maincontent i],[id=main-content i],[id=main_content i]"
_LONGEST_CARD = 1500
# A row says this much besides its link's label, such as a date and an author.
_LEAST_DETAIL = 12


class _Anchor(NamedTuple):
    url: str
    node: LexborNode
    #: The elements around it, from the inside out and itself first.
    chain: tuple[LexborNode, ...]


@dataclass(slots=True)
class Parts:
    """On a category page the menu is the frame, each product is a card, and the title and count are its own."""

    #: A copy of the page's main content, without the frame and with each card emptied.
    own: LexborNode
    #: The zone of each link outside the frame.
    zones: dict[str, str] = field(default_factory=dict)
    #: How many cards or rows each group of them has.
    groups: list[int] = field(default_factory=list)
    priced_cards: int = 0
    #: The share of the main content's text that stands in cards and rows.
    listed_share: float = 0
    #: It shows posts, each with its permalink.
    is_thread: bool = False

    def zone_of(self, url: str) -> str:
        return self.zones.get(url, FRAME)


def line_of(node: LexborNode) -> str:
    return " ".join(node.text(separator=" ").split())


def _main_content(tree: LexborHTMLParser) -> LexborNode:
    """Empties the frame, and gives the element that holds the rest."""
    tree.strip_tags(_UNSEEN)
    root = tree.body or tree.root
    assert root is not None
    mains = [node for node in root.css("main,[role=main]") if node.text(strip=True)]
    # Older themes say it by an id, which may also be a mere heading to skip to.
    named = (node for node in root.css(_NAMED_MAIN) if node.css_first("h1" if root.css_first("h1") else "h2"))
    mains = mains or [node for node in named if node.tag not in _HEADING_TAGS]
    # Nodes compare by their markup, so it is their ids that are compared here.
    if mains and all(mains[0].mem_id in (each.mem_id for each in ancestry(node)) for node in mains):
        root = mains[0]
    found = list({node.mem_id: node for node in root.css(_FRAME) if node.mem_id != root.mem_id}.values())
    repeats = Counter((node.tag, node.attributes.get("class")) for node in found)
    frames = []
    for node in found:
        # Cards and articles have headers too, and a wrapper may be named after the sidebar that it holds.
        is_edge = node.tag in ("header", "footer")
        if repeats[node.tag, node.attributes.get("class")] > 2 and node.tag not in ("nav", "aside"):
            continue
        if is_edge and any(each.tag in ("article", "main", "li") for each in ancestry(node)):
            continue
        if is_edge or not node.css_first("h1"):
            frames.append(node)
    # From the inside out, so that no node is touched once it is gone.
    for node in reversed(frames):
        node.decompose()
    return root


def _boxes(anchors: list[_Anchor]) -> dict[str, LexborNode]:
    """For anchors at one place in the markup, the largest element around each that holds none of the others."""
    urls_within: dict[int, set[str]] = defaultdict(set)
    for anchor in anchors:
        for node in anchor.chain:
            urls_within[node.mem_id].add(anchor.url)
    reaches: dict[str, tuple[_Anchor, int]] = {}
    for anchor in anchors:
        reach = sum(len(urls_within[node.mem_id]) == 1 for node in anchor.chain)
        reaches.setdefault(anchor.url, (anchor, reach))
    # The one card of a short last row is not the whole row, and a stray link's box is not half the page.
    counts = Counter(reach for _, reach in reaches.values())
    usual = min(counts, key=lambda reach: (-counts[reach], reach))
    return {url: anchor.chain[min(reach, usual) - 1] for url, (anchor, reach) in reaches.items()}


def _clones(anchors: list[_Anchor], cards: dict[str, LexborNode]) -> Iterator[LexborNode]:
    """A carousel holds each card several times, so that it can go round."""
    ids = {box.mem_id for box in cards.values()}
    levels = {each.url: at for each in anchors for at, node in enumerate(each.chain) if node.mem_id in ids}
    for anchor in (each for each in anchors if each.url in cards):
        box = anchor.chain[levels[anchor.url]]
        if box.mem_id not in ids and line_of(box) == line_of(cards[anchor.url]):
            ids.add(box.mem_id)
            yield box


def _is_card(box: LexborNode, text: str, label: str) -> bool:
    if len(text) > _LONGEST_CARD and not box.css_first(f":is({_HEADINGS}) a"):
        return False
    return bool(box.css_first(f"img,picture,{_HEADINGS}") or PRICE.search(text)) or (
        box.tag != "p" and len(text) - len(label) >= _LEAST_DETAIL
    )


def _is_post(anchors: list[_Anchor], boxes: dict[str, LexborNode]) -> bool:
    """Whether these are the links within the posts of a thread, which lead to their authors or to themselves."""

    def names_nothing(anchor: _Anchor) -> bool:
        label, said = line_of(anchor.node), " ".join(str(each.attributes) for each in anchor.chain[:2])
        is_date = len(label) < 35 and _WHEN.search(label)
        is_blank = not re.search(r"[^\W\d]{2}", label) or label.lower() == "permalink"
        is_bare = (is_date or is_blank) and not anchor.node.css_first("img")
        return bool(is_bare or _OF_A_POST.search(said))

    if not all(map(names_nothing, anchors)):
        return False
    texts = [line_of(box) for box in boxes.values()]
    is_dated = 2 * sum(bool(_WHEN.search(text)) for text in texts) > len(texts) or any(
        _OF_A_POST.search(str(each.node.attributes)) for each in anchors
    )
    return is_dated and not any(map(PRICE.match, texts))


def _posts(root: LexborNode) -> set[int]:
    """The dated blocks that link to themselves, as a post does and a row in a list of threads does not."""
    found = set()
    for link in root.css("a[href*='#']:not([href^='#'])"):
        place = (link.attributes.get("href") or "").partition("#")[2]
        box = next((node for node in ancestry(link) if node.id == place), None)
        if (
            box
            and _WHEN.search(text := line_of(box))
            and not (box.css_first("h1") or PRICE.search(text[:100]))
        ):
            found.add(box.mem_id)
    return found


def _lone_card(anchors: list[_Anchor]) -> LexborNode | None:
    """The only card of a list, which is told by its title and its price."""
    has_picture = any(each.node.css_first("img") for each in anchors)
    titled = [
        each
        for each in anchors
        if (has_picture and line_of(each.node))
        or each.node.css_first(_HEADINGS)
        or any(node.tag in _HEADING_TAGS for node in each.chain[1:2])
    ]
    for node in titled[0].chain[:6] if titled else ():
        if node.css_first("h1"):
            break
        if PRICE.search(line_of(node)):
            return node
    return None


def _rank(anchors: list[_Anchor], mentions: Counter[str]) -> tuple[int, int, bool, bool]:
    """A card's own link is the one that differs from card to card, and that its title and picture have."""
    first = anchors[0]
    is_title = any(node.tag in _HEADING_TAGS for node in first.chain[:3]) or first.node.css_first(
        f"img,{_HEADINGS}"
    )
    return len({each.url for each in anchors}), mentions[first.url], bool(is_title), bool(line_of(first.node))


def parts_of(tree: LexborHTMLParser, link_of: Callable[[LexborNode], str | None]) -> Parts:
    """Takes `tree` apart. `link_of` gives the page that an anchor leads to, if it may be a card's."""
    parts = Parts(root := _main_content(tree))
    by_place: dict[tuple[str | None, ...], list[_Anchor]] = defaultdict(list)
    by_url: dict[str, list[_Anchor]] = defaultdict(list)
    for node in root.css("a[href]"):
        if url := link_of(node):
            anchor = _Anchor(url, node, tuple(ancestry(node)))
            by_place[tuple(each.tag for each in anchor.chain)].append(anchor)
            by_url[url].append(anchor)
            parts.zones[url] = BODY
    mentions = Counter({url: len(anchors) for url, anchors in by_url.items()})
    taken: dict[int, LexborNode] = {}
    # The links within a thread's posts, such as those to their authors, make no cards of them.
    posts = _posts(root)
    parts.is_thread = bool(posts)
    listed = 0

    def is_free(anchor: _Anchor) -> bool:
        return not any(node.mem_id in taken or node.mem_id in posts for node in anchor.chain)

    rows: list[list[_Anchor]] = []
    for anchors in sorted(by_place.values(), key=lambda some: _rank(some, mentions), reverse=True):
        free = [anchor for anchor in anchors if is_free(anchor)]
        boxes = _boxes(free) if len({anchor.url for anchor in free}) > 1 else {}
        if boxes and _is_post(free, boxes):
            continue
        labels = {anchor.url: line_of(anchor.node) for anchor in free if anchor.url in boxes}
        cards: Counter[str | None] = Counter()
        # One box with an <h1> is the page's own heading. Where several have one, that is how cards are titled.
        headed = [url for url, box in boxes.items() if box.css_first("h1")]
        for url, box in boxes.items():
            if [url] != headed and _is_card(box, text := line_of(box), labels[url]):
                parts.zones[url], taken[box.mem_id] = CARD, box
                parts.priced_cards += PRICE.search(text) is not None
                cards[box.parent.attributes.get("class") if box.parent else None] += 1
                listed += len(text)
        for clone in _clones(free, {url: box for url, box in boxes.items() if box.mem_id in taken}):
            taken[clone.mem_id] = clone
            listed += len(line_of(clone))
        parts.groups += {*cards.values(), cards.total()} - {0}
        rows.append([anchor for anchor in free if anchor.url in boxes and not _is_in_prose(anchor)])
    for anchors in by_url.values() if not parts.priced_cards else ():
        if is_free(anchors[0]) and (lone := _lone_card(anchors)):
            parts.zones[anchors[0].url], taken[lone.mem_id] = CARD, lone
            parts.priced_cards += 1
            parts.groups.append(1)
            listed += len(line_of(lone))
            # A listing may hold its cards twice, as a grid and as a list.
            if again := _lone_card(list(filter(is_free, anchors))):
                taken[again.mem_id] = again
                listed += len(line_of(again))
    for anchors in rows:
        plain = {each.url: each for each in anchors if is_free(each) and parts.zones[each.url] == BODY}
        if len(plain) > 1:
            parts.zones |= dict.fromkeys(plain, LIST)
            parts.groups.append(len(plain))
            listed += sum(len(line_of(each.node)) for each in plain.values())
    parts.listed_share = listed / (len(line_of(root)) or 1)
    outermost = [box for box in taken.values() if not any(up.mem_id in taken for up in ancestry(box.parent))]
    for box in outermost:
        box.decompose()
    return parts


def _is_in_prose(anchor: _Anchor) -> bool:
    return len(anchor.chain) > 1 and len(anchor.chain[1].text(deep=False, strip=True)) >= _LEAST_DETAIL

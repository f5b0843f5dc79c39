"""Whatever a page, or a row of a list, has to say: the cells from which the table `items` takes its columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.heuristics.json_walk import leaves, named, walk
from pageset.heuristics.volatile import is_opaque
from pageset.heuristics.words import split_url, words
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.clues import Clue
from pageset.tables.dates import date_of
from pageset.tables.document import Document, line, names_of, text_at
from pageset.tables.labels import Labelled, labelled_in
from pageset.tables.page import Page
from pageset.tables.ratings import rating_shown
from pageset.tables.repeats import INLINE, children, kind_of, outermost, repeated
from pageset.tables.replies import Subject
from pageset.tables.reviews import opening_post, shown_posts
from pageset.tables.values import text_of

#: A cell's key is its rank as a name, its name and its place, with tabs between. Of equal columns the lowest stays.
Cells = dict[str, Any]
TITLE, LABEL, KEY, CLASS, TAG = "01234"
#: The place of a label in a table, and the end of the place of a text that may well be the template's own words.
IN_TABLE, WORDING = "table", "…"
_CONTROLS = frozenset({"button", "select", "label", "nav", "footer", "input", "dialog", "dt", "th"})
_AVOIDED = (
    known.OTHER_PRODUCT_NAMES | known.REVIEW_NAMES | {"menu", "nav", "cart", "session", "replies", "i18n"}
)
# These say how an element looks, and not what it holds.
_LOOKS = re.compile(
    r"(?:col|row|container|wrap\w*|flex|grid|clearfix|d|[mp][trblxy]?|text|font|bg|fa\w?|btn|img|list|w|h|js)(?:-.*)?"
)
_ASIDES = {
    "breadcrumb",
    "breadcrumbs",
    "crumb",
    "reviews",
    "comments",
    "respond",
    "modal",
    "pagination",
    "sidebar",
}
_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_MOST_CELLS = 300


def _name(element: LexborNode) -> str | None:
    attributes = element.attributes
    names = (attributes.get("itemprop"), attributes.get("id"), *(attributes.get("class") or "").split())
    found = next(
        (each for each in names if each and not re.search(r"\d|:", each) and not _LOOKS.fullmatch(each)), None
    )
    return found and "_".join(words(found.rpartition("__")[2]))


def _once(value: Any) -> Any:
    """A page may have a date in two forms, for wide and for narrow screens."""
    return (isinstance(value, str) and len(value) < 20 and date_of(value)) or value


class _Walk:
    """Gives each text of a block the key of its place, which the same text has on the layout's other pages."""

    def __init__(
        self, page: Page, document: Document, pairs: list[Labelled], skipped: set[int], *, is_row: bool
    ) -> None:
        self.page, self.document, self.skipped, self.is_row = page, document, skipped, is_row
        self.found: dict[str, list[Any]] = defaultdict(list)
        self.said = {
            text for pair in pairs for text in (pair.label, f"{pair.label}:", f"{pair.label}: {pair.value}")
        }
        for pair in pairs:
            parts = pair.element.css("li") or pair.element.css("a")
            is_list = len(parts) > 1 and not re.search(
                r"\w", pair.element.text(deep=False).replace(pair.label, "")
            )
            key = f"{LABEL}\t{pair.label}\t{IN_TABLE * (pair.element.tag in ('td', 'dd'))}"
            self.found[key] = self.found[key] or ([*map(line, parts)] if is_list else [pair.value])
            if pair.element.tag in ("td", "dd") or line(pair.element) in (
                pair.value,
                f"{pair.label}: {pair.value}",
            ):
                skipped.add(pair.element.mem_id)

    def _add(
        self, path: tuple[str, ...], tag: str, value: Any, suffix: str = "", is_wording: bool = False
    ) -> None:
        names = [step for step in path if not step.startswith("<")]
        is_own = bool(path) and not path[-1].startswith("<")
        name = names[-1] if names and (is_own or not suffix) else suffix or tag
        name += f"_{suffix}" * (suffix not in name)
        # The blocks without a name that lie further out come and go with what else a page has.
        tail = [*takewhile(lambda step: step.startswith("<"), reversed(path))][::-1][-2:]
        place = " ".join([self.document.origin, *names[-2:], *tail, *[WORDING] * is_wording])
        self.found[f"{CLASS if names else TAG}\t{name}\t{place}"].append(value)

    def _is_left_out(self, element: LexborNode) -> bool:
        if element.mem_id in self.skipped or element.tag in _CONTROLS:
            return True
        if self.document.holds_heading(element) or self.is_row:
            return False
        setting = self.document.setting(element)
        is_frame = setting.in_frame or element.tag == "aside" or not names_of(element).isdisjoint(_ASIDES)
        is_tabs = element.tag == "ul" and not names_of(element).isdisjoint({"nav", "tabs"})
        return is_frame or is_tabs or setting.elsewhere or (element.tag != "a" and self._is_card(element))

    def _is_card(self, element: LexborNode) -> bool:
        """A row of bare links, such as tags, is a list of this item's. One with more to each link is of others."""
        link = element.css_first("a[href]")
        has_more = link is not None and (
            element.css_first("img") or len(line(element)) > len(line(link)) + 3 or len(line(link)) > 30
        )
        return bool(has_more) and element.tag != "p" and self.document.in_card(element)

    def visit(self, element: LexborNode, path: tuple[str, ...], depth: int = 0) -> None:
        if depth > 60 or len(self.found) > _MOST_CELLS or self._is_left_out(element):
            return
        attributes, tag = element.attributes, element.tag or ""
        if tag == "img" and (source := attributes.get("data-src") or attributes.get("src")):
            self._add(path, tag, self.page.absolute(source), "image")
        elif tag == "a" and (href := self.document.target(element)):
            url = self.page.absolute(href) or href.partition("?")[0]
            is_own = split_url(url)[0] == split_url(self.page.url)[0] and not re.search(
                r"\.(?:pdf|zip)$", url
            )
            if self.is_row or not (is_own or re.search("http.{1,3}(?://|%2F)", url[8:])):
                self._add(path, tag, url, "link")
        elif (
            names_of(element) & known.POST_PARTS["rating"]
            and not line(element)
            and (stars := rating_shown(element))
        ):
            self._add(path, tag, stars)
            return
        inner = children(element)
        own = element.text(deep=False).strip()
        is_prose = len(own) > 80
        parts = [
            e
            for e in inner
            if e.tag not in INLINE
            or (not is_prose and (not re.search(r"\w", own) or _name(e) or e.tag in ("time", "img")))
        ]
        paragraphs = [
            e
            for e in parts
            if e.tag == "p" and not _name(e) and line(e) not in self.said and e.mem_id not in self.skipped
        ]
        paragraphs = paragraphs if any(len(line(each)) > 60 for each in paragraphs) else []
        if len(paragraphs) > 1 and not self.document.holds_heading(element):
            # An article's subheadings and lists are part of its text.
            paragraphs += (
                e for e in parts if e.tag in (*_HEADINGS, "ul", "ol", "pre", "blockquote") and not _name(e)
            )
        apart = {each.mem_id for each in parts} - {each.mem_id for each in paragraphs}
        nodes = (node for node in element.iter(include_text=True) if node.mem_id not in apart)
        text = attributes.get("datetime") or text_of(f"<p>{''.join(node.html or '' for node in nodes)}</p>")
        is_control = tag in ("a", "i") and not names_of(element).isdisjoint(
            {"btn", "button", "icon", "icons"}
        )
        if text and re.search(r"\w", text) and text not in self.said and not is_control:
            name = "text" if is_prose or paragraphs else "date" if tag == "time" else tag
            self._add(path, name, text, is_wording=bool(apart and own) or tag in ("a", *_HEADINGS))
        counts: Counter[str] = Counter()
        for part in (each for each in parts if each.mem_id in apart):
            if (
                part.tag in ("h2", "h3")
                and known.OTHER_PRODUCTS_HEADING.search(line(part).lower())
                and not self.is_row
            ):
                break
            own_name = _name(part)
            counts[own_name or part.tag or ""] += 1
            # Entries and links that are alike make a list. Other siblings are told apart by their order.
            count = "" if part.tag in ("li", "a", "img", "tr") else counts[part.tag or ""]
            self.visit(part, (*path, own_name or f"<{part.tag}{count}"), depth + 1)

    def cells(self) -> Cells:
        found = {key: [*{_once(e): e for e in values if e}.values()] for key, values in self.found.items()}
        return {key: values[0] if len(values) == 1 else values for key, values in found.items() if values}


def _in_json(value: Any, origin: str) -> Cells:
    found: dict[str, list[Any]] = defaultdict(list)
    for path, leaf in leaves(value):
        keys = [step for step in path if isinstance(step, str)]
        if (
            any(named(key, _AVOIDED) or key.startswith(("@", "_")) for key in keys)
            or sum(isinstance(s, int) for s in path) > 1
        ):
            continue
        if isinstance(leaf, str) and (
            leaf.lstrip().startswith("<") or (is_opaque(leaf) and "/" not in leaf and " " not in leaf)
        ):
            continue
        name = "_".join(keys[-2:] if keys[-1:] in (["amount"], ["url"], ["count"], ["id"]) else keys[-1:])
        name = keys[-2] if len(keys) > 1 and name in ("name", "value", "text", "rendered") else name
        found[f"{KEY}\t{name or origin.removeprefix('data.')}\t{origin} {'.'.join(keys)}"] += (
            leaf if isinstance(leaf, list) else [leaf]
        )
    return {key: values[0] if len(values) == 1 else values for key, values in found.items()}


def cells_of(page: Page) -> Cells:
    heading = page.document.heading
    title = line(heading) if heading else text_of(page.described.get("title"))
    found: Cells = {f"{TITLE}\ttitle\t": title} if title else {}
    claimed = [value for name, value in page.replies() if name in page.claimed and isinstance(value, dict)]
    for fields in (page.own_fields, *claimed):
        found |= {
            f"{TITLE}\t{name}\t": value
            for name, value in fields.items()
            if isinstance(value, str | int | float)
        }
    post = opening_post(page) or {}
    found |= {f"{KEY}\t{part}\tpost": post[part] for part in ("author", "date", "text") if post.get(part)}
    for origin, each in page.documents.items():
        if each.tree.body and not named(origin, _AVOIDED):
            skipped = {id for post in shown_posts(page, each) for id in post["elements"]}
            pairs = [pair for pair in page.labelled(origin) if pair.element.mem_id not in skipped]
            reading = _Walk(page, each, pairs, skipped | {heading.mem_id if heading else 0}, is_row=False)
            reading.visit(each.tree.body, ())
            found |= reading.cells()
    for name, reply in page.replies():
        found |= {} if named(name, _AVOIDED) else _in_json(reply, f"data.{name}")
    about = Subject(page, [Clue("name", title, "", 0)])
    for origin, item in markup.items(page):
        found |= _in_json(item, origin) if about.is_it(item | {"title": item.get("headline")}) else {}
    for origin, state in page.states():
        spots = (each for each in walk(state, origin, _AVOIDED) if isinstance(each.value, dict))
        found |= next((_in_json(each.value, origin) for each in spots if about.is_it(each.value)), {})
    return found


def _table_rows(page: Page, document: Document, table: LexborNode) -> Iterator[Cells]:
    rows = [children(row) for row in table.css("tr")]
    names = [line(cell) for cell in rows[0]]
    for cells in (
        each for each in rows[1:] if len(each) == len(names) and any(cell.tag == "td" for cell in each)
    ):
        found: Cells = {}
        for index, (name, cell) in enumerate(zip(names, cells, strict=True), 1):
            name, href = name or f"column{index}", document.target(cell)
            found[f"{LABEL}\t{name}\t{index} {IN_TABLE}"] = text_at(cell)
            found[f"{CLASS}\t{name} link\t{index}"] = href and page.absolute(href)
        yield {key: value for key, value in found.items() if value}


def _lists(page: Page) -> Iterator[tuple[str, list[Cells]]]:
    for document in page.documents.values():
        if (body := document.tree.body) is None:
            continue
        for table in body.css("table"):
            head = table.css_first("tr")
            if (
                head
                and not table.css("table")[1:]
                and len(children(head)) > 1
                and (table.css_first("thead") or all(c.tag == "th" for c in children(head)))
            ):
                yield f"table {line(head)}", list(_table_rows(page, document, table))
        if kind := repeated([body], document.is_aside):
            rows = [each for each in outermost(body.css(kind)) if not document.is_aside(each)]
            usual = Counter(kind_of(each.parent or each) for each in rows).most_common(1)
            walks = []
            for row in (each for each in rows if kind_of(each.parent or each) == usual[0][0]):
                walks.append(
                    reading := _Walk(page, document, labelled_in(document, [row]), set(), is_row=True)
                )
                reading.visit(row, ())
            yield kind, [each.cells() for each in walks]
    for name, reply in page.replies():
        for spot in walk(reply, name, known.OTHER_THING_NAMES):
            if (
                isinstance(spot.value, list)
                and not spot.listed
                and all(isinstance(e, dict) for e in spot.value)
            ):
                yield ".".join(spot.path), [_in_json(each, "data") for each in spot.value]


def rows_of(page: Page) -> dict[str, list[Cells]]:
    """The rows of each list in a set, by what the list is known by on other pages too."""
    found: dict[str, list[Cells]] = defaultdict(list)
    for kind, rows in _lists(page):
        found[kind] += filter(None, rows)
    return found

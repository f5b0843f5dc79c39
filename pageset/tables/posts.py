"""The reviews, comments or posts that some HTML shows.

Each post has a date, a rating or an author at the same place as the others. So each group of such marks is tried:
a post is the largest block around one mark, and the group whose blocks hold the most prose wins.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.tables import words as known
from pageset.tables.blocks import (
    ASIDES,
    CONTROLS,
    POST_NAMES,
    Block,
    holders_in,
    is_field,
    is_post,
    is_singular,
    lead_of,
    run_of,
    take_labelled,
    text_in,
)
from pageset.tables.dates import date_in, date_of
from pageset.tables.document import Document, line, names_of
from pageset.tables.ratings import rating_shown
from pageset.tables.repeats import kind_of
from pageset.tables.values import plain

Post = dict[str, Any]

_PROFILE = re.compile(r"(?:member|user|profil|author|people|/u/|showuser|mitglied|membre)", re.IGNORECASE)
_NOT_POSTED = re.compile(r"join|regist|since|seit|inscri|edit|bearbeit|modifi|last|member", re.IGNORECASE)
_BY = re.compile(
    r"(?:^[-–—~]|\b(?:by|von|par|por)\b:?) *([^\W\d][^,|:()]{0,40}?)(?= on\b| am\b| le\b| *[,|:(»·•]| - | *$)",
    re.I,
)
_SIGNED = re.compile(
    r"(?<=[.!?\"”)]) ?(?:[-–—~]|[Bb]y) ?((?:[A-ZÀ-Þ][\w'.]* ?){1,3})(?:(?:,|on) ?(.{6,30}))?$"
)


def _is_time(text: str, names: frozenset[str]) -> bool:
    """Whether it says when something was posted, if not in which year."""
    is_named = not names.isdisjoint(known.POST_PARTS["date"])
    return len(text) < 40 and (
        is_named or bool(re.search(r"(?<![\d:])\d\d?:\d\d(?:[ap]m|(?= ?[ap]m)|$)", text, re.IGNORECASE))
    )


def _is_author(element: LexborNode) -> bool:
    names = names_of(element)
    is_named = element.tag == "cite" or (
        names & (known.POST_PARTS["author"] | {"name"}) and not names & (ASIDES | {"date"})
    )
    is_profile = element.tag == "a" and _PROFILE.search(element.attributes.get("href") or "")
    return bool(is_named or is_profile)


class _Reading:
    def __init__(self, document: Document, root: LexborNode, language: str | None, is_sure: bool) -> None:
        self.document, self.root, self.language, self.is_sure = document, root, language, is_sure
        self.dates: dict[int, str] = {}
        self.ratings: dict[int, float] = {}
        self.authors: set[int] = set()
        self.groups: dict[tuple[str, ...], list[LexborNode]] = defaultdict(list)
        for element in islice(root.traverse(), 30_000):
            if element.is_element_node and element.parent and (kind := self._mark(element)):
                self.groups[kind, kind_of(element), kind_of(element.parent) * (kind != "whole")].append(
                    element
                )

    def _mark(self, element: LexborNode) -> str | None:
        attributes, own, names = element.attributes, element.text(deep=False).strip(), names_of(element)
        if element.tag in CONTROLS or element.tag == "input" or is_field(element):
            return None
        if rating := rating_shown(element):
            self.ratings[element.mem_id] = rating
        if (author := _is_author(element)) and 0 < len(line(element)) < 60 and not rating:
            self.authors.add(element.mem_id)
        if len(own) < 120:
            stamps = [
                attributes.get(key) for key in ("datetime", "content", "title") if own or key != "title"
            ]
            written = (
                " ".join(each.split()) for each in (*stamps, own) if each and re.search(r"\d|ago", each)
            )
            if date := next(
                (each for each in written if date_in(each, self.language) or _is_time(each, names)), None
            ):
                self.dates[element.mem_id] = date
                return "date"
        if element.mem_id in self.authors:
            return "author"
        is_whole = (
            names & POST_NAMES and not author and not any(names & part for part in known.POST_PARTS.values())
        )
        is_item = self.is_sure and element.tag in ("li", "article", "blockquote")
        return "rating" if rating else "whole" if is_item or (is_whole and is_singular(names)) else None

    def blocks(self, marks: list[LexborNode], are_whole: bool) -> list[Block]:
        held = Counter(each.mem_id for mark in marks for each in ancestry(mark))
        tops = []
        for mark in marks:
            top = mark
            while (
                not are_whole
                and top.mem_id != self.root.mem_id
                and top.parent
                and held[top.parent.mem_id] == 1
            ):
                if self.document.whole and self.document.holds_heading(top.parent):
                    break
                top = top.parent
                if len(marks) == 1 and (is_post(top) or (self.is_sure and top.tag == "table")):
                    break
            tops.append(top)
        ids = {top.mem_id for top in tops}
        lead = lead_of(tops, held)
        return [
            Block(mark, [top] if are_whole or len(tops) == 1 else run_of(top, held, lead), ids - {top.mem_id})
            for mark, top in zip(marks, tops, strict=True)
        ]

    def _date(self, block: Block) -> str | None:
        """A member's joining and a post's editing have dates too."""
        found = [each for each in block.elements if each.mem_id in self.dates]

        def doubt(element: LexborNode) -> tuple[bool, bool, bool]:
            around = line(element.parent or element)
            said = f"{' '.join(names_of(element))} {around if len(around) < 60 else line(element)}"
            quoted = any(
                each.tag == "blockquote" and each.mem_id != block.nodes[0].mem_id
                for each in block.chain(element)
            )
            return quoted, bool(_NOT_POSTED.search(said)), ":" not in self.dates[element.mem_id]

        if not found:
            return None
        best = min(found, key=doubt)
        if len(line(best)) < max(block.length, 35):
            block.take(best)
        return self.dates[best.mem_id]

    def _author(self, block: Block, date: str | None) -> str | None:
        named = [each for each in block.elements if each.mem_id in self.authors]
        outer = {each.mem_id for element in named for each in ancestry(element.parent)}
        inner = [each for each in named if each.mem_id not in outer and each.mem_id not in self.dates]
        bylines = [line(each) for each in block.elements if each.mem_id in block.taken][:1]
        if not inner and bylines:
            byline = (
                bylines[0].replace(found[0], "|")
                if (found := date_in(bylines[0], self.language))
                else bylines[0]
            )
            if by := _BY.search(byline):
                return by[1].strip()
            if found and re.fullmatch(r"(?:[A-ZÀ-Þ][\w'.]* ?){1,3}[-–—,·•(] ?\|\W*", byline):
                return byline.partition("|")[0].strip(" -–—,·•(")
        # Where nothing is named, a short text in bold that comes before the rest is the author's name.
        first = next((element for text, element in block.texts if text.strip()), None)
        if (
            not inner
            and date
            and first is not None
            and first.tag in ("b", "strong")
            and len(line(first)) < 40
        ):
            inner = [first]
        if not inner:
            return None
        block.take(inner[0])
        text = line(inner[0])
        for other, element in block.texts if re.fullmatch("[A-Z]{1,3}", text) else ():
            # These are the initials that stand for a picture.
            if "".join(word[0] for word in other.upper().split()) == text != other.strip():
                block.take(element)
                return " ".join(other.split())
        return (by[1] if (by := _BY.match(text) or _BY.search(text)) else text).strip(" :,") or None

    def _parts(self, block: Block) -> Post:
        labelled = take_labelled(self.document, block) if self.is_sure else {}
        date = self._date(block)
        author = self._author(block, date)
        rated = [each for each in block.elements if each.mem_id in self.ratings]
        block.taken.update(part.mem_id for each in rated if _is_only_stars(each) for part in each.traverse())
        titles = (
            each
            for each in block.elements
            if re.fullmatch("h[2-6]", each.tag or "") or names_of(each) & known.POST_PARTS["title"]
        )
        title = next(
            (e for e in titles if e.mem_id not in block.taken and 0 < len(line(e)) < block.length), None
        )
        if title is not None:
            block.taken.update(each.mem_id for each in title.traverse())
            # It may only be the text's label, or repeat the page's heading.
            heading = self.document.heading
            is_label = line(title).endswith(":") or (
                self.is_sure and heading and line(title) == line(heading)
            )
            title = None if is_label else title
        return {
            "title": line(title) if title is not None else None,
            "rating": self.ratings[rated[0].mem_id] if rated else None,
            "author": author,
            "date": date_of(date, self.language),
            "isDated": bool(date),
            "isLabelled": bool(labelled),
            "marks": bool(author) + bool(rated) + bool(date),
        } | labelled

    def posts(self, blocks: list[Block]) -> list[tuple[Block, Post]]:
        """The text of each is in the kind of element that has most prose in all of them."""
        rows = [self._parts(block) for block in blocks]
        everywhere = Counter(text for block in blocks for text in {text.strip() for text, _ in block.texts})
        labels = {
            text for text, count in everywhere.items() if count > max(2, 0.7 * len(blocks)) and len(text) < 40
        }
        holders = [holders_in(block, labels) for block in blocks]
        totals: Counter[str] = Counter()
        for sizes in holders:
            for kind, size, _ in sizes:
                totals[kind] += int(100 * math.sqrt(size))
        found = []
        for block, row, sizes in zip(blocks, rows, holders, strict=True):
            if sizes:
                text = text_in(block, max(sizes, key=lambda each: (totals[each[0]], each[1]))[2])
                if not row["author"] and (signed := _SIGNED.search(text)):
                    date = date_of(signed[2], self.language)
                    if date or not signed[2]:
                        text = text[: signed.start()]
                        row |= {"author": signed[1].strip(), "date": row["date"] or date, "marks": 2}
                if re.search(r"[^\W\d]{2}", text):
                    found.append((block, {"text": text} | row))
        return found


def _is_only_stars(element: LexborNode) -> bool:
    return (
        len(text := line(element)) < 30
        and bool(re.search(r"\d|^\W*$", text))
        and not element.css_first("p")
        and not re.fullmatch("h[2-6]", element.tag or "")
    )


def _is_teaser(block: Block, post: Post, document: Document) -> bool:
    """Whether it only points to a post on another page, as in a list of threads or of recent comments."""
    here = document.url.partition("?")[0].rstrip("/").split("/", 3)[-1]
    for link in (each for each in block.elements if each.tag == "a"):
        words, target = line(link), document.target(link)
        if (
            target
            and not _is_author(link)
            and words != post["author"]
            and not date_in(words)
            and " " in words
        ):
            if "#" in target and words in post["text"] and len(post["text"]) < len(words) + 6:
                # As in "Ann on Blue kettle", which may well point into this very page.
                return True
            is_title = words == post["title"] or len(words) > 2 * len(post["text"]) or "#comment" in target
            is_other = here not in target or ("?" in document.url and "#" not in target)
            if (
                is_title
                and is_other
                and not post["rating"]
                and plain(words).removeprefix("re ") not in document.subject
            ):
                return True
    return False


def _is_only_links(block: Block, post: Post) -> bool:
    """As a row in a list of threads is, whose only words are names."""
    linked = {word for each in block.elements if each.tag == "a" for word in plain(line(each)).split()}
    return all(word in linked or word.isdigit() for word in plain(post["text"]).split())


def _id(block: Block) -> str | None:
    around = [
        *block.chain(block.mark)[::-1],
        *block.elements[:5],
        *islice(ancestry(block.nodes[0].parent), 1),
    ]
    for element in around:
        for key, value in element.attributes.items():
            if value and (key == "id" or re.fullmatch(r"data-(?:\w+-)?id", key)) and re.search(r"\d", value):
                return re.sub(r"^[a-zA-Z_-]+(?=\d+$)", "", value)
    return None


def _with_parents(found: list[tuple[Block, Post]]) -> Iterator[Post]:
    """A post answers the one that begins the nearest element around it, if that one lies less deep."""
    first: dict[int, tuple[int, Post]] = {}
    ids = [_id(block) for block, _ in found]
    for (block, post), id in zip(found, ids, strict=True):
        around = list(ancestry(block.mark.parent))
        above = (first[each.mem_id] for each in around if each.mem_id in first and each.tag != "body")
        parent = next((other for depth, other in above if depth < len(around) - 1), None)
        nests = parent is not None and kind_of(block.mark) == parent["kind"]
        post |= {"id": id if ids.count(id) == 1 else None, "isAnswer": nests, "kind": kind_of(block.mark)}
        post |= {
            "parentId": parent["id"] if parent and nests else None,
            "elements": block.ids,
            "element": block.mark,
        }
        for each in around:
            first.setdefault(each.mem_id, (len(around), post))
        yield post


def _is_whole(block: Block, post: Post, document: Document, is_sure: bool, count: int) -> bool:
    """Whether a block has enough of a post. A summary of the ratings has stars and a text too."""
    is_named = is_post(block.nodes[0]) or post["isLabelled"] or not document.whole
    if block.asks or not (
        post["marks"] > 1 or (is_sure and (is_named or (post["marks"] and not post["rating"])))
    ):
        return False
    return (
        count > 1
        or is_named
        or any(map(is_post, block.elements if is_sure or post["isDated"] else block.nodes))
        or (is_sure and post["marks"] > 1 and bool(post["date"]))
    )


def posts_in(
    document: Document, root: LexborNode, language: str | None, *, is_sure: bool = False
) -> list[Post]:
    """`is_sure` says that `root` is the place for posts. Otherwise a post needs two of author, date and rating."""
    reading = _Reading(document, root, language, is_sure)
    best: tuple[float, list[tuple[Block, Post]]] = (0, [])
    for (kind, *_), marks in reading.groups.items():
        marks = (
            marks if not document.whole else [mark for mark in marks if not document.setting(mark).elsewhere]
        )
        found = reading.posts(reading.blocks(marks, kind == "whole")) if marks else []
        kept = [
            each
            for each in found
            if _is_whole(*each, document, is_sure, len(marks)) and not _is_teaser(*each, document)
        ]
        # A notice such as "last updated by Ann" has an author too, and a summary has stars, but neither is a post.
        is_mixed = len(kept) < 4 and len({kind_of(block.nodes[0]) for block, _ in kept}) > 1
        dated = [each for each in kept if each[1]["date"] or (each[1]["isDated"] and not is_mixed)]
        kept = dated if dated and (is_mixed or len(dated) > 0.7 * len(kept)) else kept
        is_lone_rating = len(kept) == 1 and not is_sure and not kept[0][1]["isDated"] and kept[0][1]["rating"]
        if is_lone_rating or 2 * sum(_is_only_links(block, post) for block, post in kept) > len(kept):
            continue
        score = sum((1 + post["marks"]) * math.log(10 + len(post["text"])) for _, post in kept)
        score *= len(kept) / max(len(marks), 1) * (1.05 if kind == "date" else 1)
        if score > best[0]:
            best = score, kept
    return list(_with_parents(best[1]))

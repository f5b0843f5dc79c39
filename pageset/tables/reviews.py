"""A set's reviews or comments, each once, from its replies, its markup, its inline state and its HTML."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pageset.heuristics.json_walk import first_of, fragments, members, named, walk
from pageset.heuristics.words import word_set
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.dates import date_of
from pageset.tables.document import Document, line, names_of
from pageset.tables.page import Page
from pageset.tables.posts import Post, posts_in
from pageset.tables.repeats import outermost
from pageset.tables.values import plain, rating_of, text_of

_KEPT = ("text", "title", "rating", "author", "date", "id", "parentId")
_STEMS = ("review", "comment", "opini", "avis", "bewertung", "rezension", "recens", "resena", "avalia")
_REGIONS = ",".join(f"[{name}*={stem} i]" for name in ("class", "id") for stem in _STEMS)
_ID = re.compile(r"\d+|[0-9a-f-]{20,}")
_DIALOGS = known.HIDDEN_NAMES - {"hidden", "hide"}
# Reviews of other things, and what is said in answer to a review.
_AVOIDED = known.OTHER_PRODUCT_NAMES | word_set(
    """question questions answer answers qa faq faqs seller sellers merchant store testimonials replies reply
    responses includes i18n translations"""
)


def _part(item: dict[str, Any], part: str) -> Any:
    """The value under the key that best names a part of a post, as `reviewUserName` names its author."""
    order = known.POST_KEYS[part]
    ranks = {
        key: rank
        for key, value in item.items()
        if value not in (None, "", {}, 0)
        and not isinstance(value, list)
        and (rank := known.rank_of(key, order)) is not None
    }
    return item[min(ranks, key=ranks.__getitem__)] if ranks else None


def _post(item: dict[str, Any], *, sure: bool, language: str | None) -> Post | None:
    """Unless its place says that it is a review or a comment, it needs an author with a rating or a date."""
    for key in ("attributes", "details", "metrics", "meta"):
        if isinstance(inner := item.get(key), dict):
            item = inner | item
    text, title = (text_of(_part(item, part)) for part in ("text", "title"))
    author = text_of(_part(item, "author") or item.get("author"))
    # A key such as `user` may hold only an id.
    author = None if author and _ID.fullmatch(author) else author
    rating, date = rating_of(_part(item, "rating")), date_of(_part(item, "date"), language)
    if "@type" in item:
        title = title or text_of(item.get("name"))
    elif sure:
        author = author or text_of(item.get("name"))
    if not (text or (rating and author)) or first_of(item, ("price", "offers")):
        return None
    if not sure and not (text and author and (rating or date)):
        return None
    parent = text_of(first_of(item, ("parentid", "parent", "inreplyto", "replyto")))
    ids = text_of(first_of(item, ("id", "reviewid", "commentid", "uuid"))), None if parent == "0" else parent
    return dict(
        zip(_KEPT, (text, title, rating, None if author == title else author, date, *ids), strict=True)
    )


class _Sources:
    """The places in a set that may hold posts. Reviews are posts about the page's product, without the answers."""

    def __init__(self, page: Page, *, only_reviews: bool) -> None:
        self.page, self.only_reviews = page, only_reviews
        self.avoided = _AVOIDED if only_reviews else known.OTHER_PRODUCT_NAMES

    def in_json(self, value: Any, name: str) -> Iterator[Post]:
        taken: list[tuple[str, ...]] = []
        for spot in walk(value, name, self.avoided):
            # A list within one of several things is not about the page's product.
            is_inner = spot.listed or any(spot.path[: len(each)] == each != spot.path for each in taken)
            if is_inner or not isinstance(spot.value, list):
                continue
            steps = [step for step in spot.path if step not in ("edges", "nodes", "data", "items", "results")]
            sure = any(named(step, known.REVIEW_NAMES) for step in steps[-2:])
            if found := list(self._listed(spot.value, sure, None)):
                taken.append(spot.path)
                yield from found

    def _listed(self, items: Any, sure: bool, parent: str | None) -> Iterator[Post]:
        for item in members(items):
            post = _post(item, sure=sure, language=self.page.language)
            # Articles and threads have an author and a date too, and a title.
            if post and (sure or post["rating"] or not (self.only_reviews or post["title"])):
                yield post | {"parentId": post["parentId"] or parent}
                if not self.only_reviews:
                    yield from self._listed(
                        first_of(item, ("replies", "children", "comments")), True, post["id"]
                    )

    def in_html(self, document: Document, *, is_sure: bool = False) -> list[Post]:
        if (body := document.tree.body) is None:
            return []
        if (key := (is_sure, self.only_reviews)) in document.posts:
            return document.posts[key]
        language = self.page.language
        regions = (
            e
            for e in body.css(_REGIONS)
            if names_of(e) & known.REVIEW_NAMES and not document.holds_heading(e)
        )
        own = (e for e in regions if not (document.setting(e).in_frame or document.setting(e).elsewhere))
        roots = (
            [body] if is_sure else [e for e in outermost(own) if not document.setting(e).named(_DIALOGS, 2)]
        )
        found = [
            post
            for root in roots
            if len(line(root)) > 4
            for post in posts_in(document, root, language, is_sure=True)
        ]
        if is_sure and document.tree.css_first("title"):
            # A whole page has other lists too, such as its menu.
            found = [post for post in found if post["author"] or post["rating"] or post["date"]]
        elif not (is_sure or self.only_reviews):
            found = max(found, posts_in(document, body, language), key=len)
        elif not (is_sure or found):
            # Only the heading above the reviews may be named for them.
            headings = (each for each in roots if each.css_first("h2,h3") and len(line(each)) < 60)
            for parent in {each.parent.mem_id: each.parent for each in headings if each.parent}.values():
                found += [post for post in posts_in(document, parent, language) if post["rating"]]
        document.posts[key] = [post for post in found if not (self.only_reviews and post["isAnswer"])]
        return document.posts[key]

    def in_reply(self, name: str, reply: Any) -> Iterator[Post]:
        is_sure = named(
            name, known.REVIEW_NAMES | (frozenset() if self.only_reviews else {"replies", "posts"})
        )
        is_claimed_list = name in self.page.claimed and isinstance(reply, list)
        if is_claimed_list and is_sure and all(isinstance(r, str) and r.lstrip()[:1] != "<" for r in reply):
            reply = [{"text": text} for text in reply]
        found = list(self.in_json(reply, name))
        yield from found
        # A recipe that pages and names no rows keeps each page whole.
        pages = reply if is_claimed_list and not found else []
        for each in pages:
            yield from self.in_json(each, name)
        for html in (html for each in pages or [reply] for html in fragments(each)):
            yield from self.in_html(self.page.fragment(name, html), is_sure=is_sure)

    def called(self) -> Iterator[Iterable[Post]]:
        by_interface: dict[str, list[Post]] = defaultdict(list)
        yield self.in_json(self.page.own_fields, "page")
        for name, reply in sorted(self.page.replies(), key=lambda each: each[0] not in self.page.claimed):
            if not named(name, self.avoided):
                by_interface[name] += self.in_reply(name, reply)
        yield from by_interface.values()

    def embedded(self) -> Iterator[Iterable[Post]]:
        page = self.page
        holders = markup.main_products(page) if self.only_reviews else markup.items(page)
        keys = ("review", "reviews") if self.only_reviews else ("review", "comment")
        items = [
            {"@type": "", **each}
            for _, holder in holders
            for key in keys
            for each in markup.objects(holder.get(key))
        ]
        yield self._listed(items, True, None)
        yield self._listed(
            [item for _, item in markup.items(page) if "review" in markup.types_of(item)], True, None
        )
        for name, state in page.states():
            yield self.in_json(state, name)


def _repeats(text: str, other: str, is_cut: bool) -> bool:
    """Markup cuts a text short, and HTML puts a title or a score before it."""
    return (is_cut and other.startswith(text)) or (len(other) > 20 and other in text)


def _is_same(one: Post, other: Post) -> bool:
    authors = [plain(each["author"] or "") for each in (one, other)]
    return authors[0] in authors[1] or authors[1] in authors[0] or one["title"] == other["author"]


class _Posts:
    """Two people may write the same words, so only another source, or the same id, makes a repeat."""

    def __init__(self) -> None:
        self.found: list[Post] = []
        self._by_text: dict[str, list[Post]] = defaultdict(list)

    def like(self, row: Post, *, loosely: bool) -> list[Post]:
        text = plain(row["text"] or "")
        if text in self._by_text or not (text and loosely):
            return self._by_text.get(text, [])
        is_cut = row["text"].endswith(("...", "…"))
        return [
            each for other, rows in self._by_text.items() if _repeats(text, other, is_cut) for each in rows
        ]

    def add(self, source: Iterable[Post], *, loosely: bool = False) -> None:
        matched: set[int] = set()
        for values in dict.fromkeys(tuple(map(row.get, _KEPT)) for row in source):
            row: Post = dict(zip(_KEPT, values, strict=True))
            alike = (each for each in self.like(row, loosely=loosely) if id(each) not in matched)
            # An author that is read from HTML is less sure than a long text.
            is_long = loosely and len(row["text"] or "") > 60
            same = next((each for each in alike if is_long or _is_same(each, row)), None)
            if same is None:
                self.found.append(same := row)
                self._by_text[plain(row["text"] or "")].append(row)
            elif same["title"] and same["title"] == row["author"]:
                # Markup may give a review its author's name.
                same |= {"title": None, "author": row["author"]}
            same |= {key: value for key, value in row.items() if same.get(key) is None}
            matched.add(id(same))


def _is_filler(posts: list[Post], shown: list[Post]) -> bool:
    """Whether a template made them up: with mere punctuation, or as one textless stand-in for those shown."""
    if len(posts) == 1 and not posts[0]["text"]:
        return bool(shown)
    return all(post["text"] and not post["text"].strip(string.punctuation) for post in posts)


def shown_posts(page: Page, document: Document, *, only_reviews: bool = False) -> list[Post]:
    return _Sources(page, only_reviews=only_reviews).in_html(document)


def opening_post(page: Page) -> Post | None:
    """The first post of a thread is what its page is about. That of an article's comments is not."""
    posts = shown_posts(page, page.document)
    return (
        posts[0]
        if posts and not page.document.setting(posts[0]["element"]).named(known.REVIEW_NAMES, 6)
        else None
    )


def posts_of(page: Page, *, only_reviews: bool, are_all: bool = False) -> list[Post]:
    """`are_all` says that the page is there for its reviews."""
    sources, posts = _Sources(page, only_reviews=only_reviews), _Posts()
    shown = sources.in_html(page.document) or (
        sources.in_html(page.document, is_sure=True) if are_all else []
    )
    if not only_reviews:
        # A thread begins in its page.
        posts.add(shown)
    for source in sources.called():
        posts.add(source)
    embedded = [each for source in sources.embedded() if not _is_filler(each := list(source), shown)]
    for source in embedded:
        posts.add(source, loosely=True)
    # HTML that yields none of the embedded reviews was misread, unless it is evidently another page of them.
    is_evident = all(row["rating"] and row["author"] for row in shown)
    if only_reviews and (
        is_evident or not any(embedded) or any(posts.like(row, loosely=True) for row in shown)
    ):
        posts.add(shown, loosely=True)
    return posts.found

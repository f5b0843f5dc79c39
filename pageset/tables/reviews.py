"""A set's reviews, each once, from its replies, its markup, its inline state and its HTML."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pageset.discover.words import word_list, word_set
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.document import Document
from pageset.tables.page import Page
from pageset.tables.shown_reviews import shown_reviews
from pageset.tables.values import date_of, named, plain, rating_of, text_of
from pageset.tables.walking import first_of, fragments, members, walk

Review = dict[str, Any]

_TEXT = word_list(
    """text reviewtext reviewbody body content comment comments review message texte commentaire contenu
    texto comentario kommentar inhalt testo description"""
)
_TITLE = word_list("""title headline reviewtitle subject summary titel titre titulo""")
_RATING = word_list(
    """rating reviewrating score stars overallrating ratingvalue rate note sterne bewertung estrellas
    puntuacion voto"""
)
_AUTHOR = word_list(
    """authorname author reviewer reviewername usernickname nickname username displayname user customer
    customername auteur autor autore by name"""
)
_DATE = word_list(
    """date datepublished createdat created datecreated createddate submissiontime submittedat publishedat
    reviewdate timestamp time datum fecha"""
)
_ID = ("id", "reviewid", "uuid")
# Reviews of other things, and what is said in answer to a review.
_AVOIDED = known.OTHER_PRODUCT_NAMES | word_set(
    """question questions answer answers qa faq faqs seller sellers merchant store testimonials replies reply
    responses includes i18n translations"""
)


def _review(item: dict[str, Any], *, sure: bool) -> Review | None:
    """Unless its place says that it is a review, it needs a rating and an author, and no price."""
    for key in ("attributes", "details", "metrics", "meta"):
        if isinstance(inner := item.get(key), dict):
            item = inner | item
    text, title = text_of(first_of(item, _TEXT)), text_of(first_of(item, _TITLE))
    rating = rating_of(first_of(item, _RATING))
    author = text_of(first_of(item, _AUTHOR if sure else _AUTHOR[:-1]))
    if not (text or (rating and author)) or first_of(item, ("price", "offers")):
        return None
    if not sure and not (text and rating and author):
        return None
    if "@type" in item and "author" not in item:
        author = None
    author = None if author == title else author
    title = title or (text_of(item.get("name")) if "@type" in item else None)
    row = {
        "text": text,
        "title": title,
        "rating": rating,
        "author": author,
        "date": date_of(first_of(item, _DATE)),
    }
    return row | {"id": text_of(first_of(item, _ID))}


def _in_json(value: Any, name: str) -> Iterator[Review]:
    taken: list[tuple[str, ...]] = []
    for spot in walk(value, name, _AVOIDED):
        # A list within one of several things is not about the page's product.
        if (
            spot.listed
            or not isinstance(spot.value, list)
            or any(spot.path[: len(p)] == p != spot.path for p in taken)
        ):
            continue
        steps = [step for step in spot.path if step not in ("edges", "nodes", "data", "items", "results")]
        sure = any(named(step, known.REVIEW_NAMES) for step in steps[-2:])
        if found := [row for item in members(spot.value) if (row := _review(item, sure=sure))]:
            taken.append(spot.path)
            yield from found


def _in_reply(page: Page, name: str, reply: Any) -> Iterator[Review]:
    about_reviews = named(name, known.REVIEW_NAMES)
    is_claimed_list = name in page.claimed and isinstance(reply, list)
    if (
        is_claimed_list
        and about_reviews
        and all(isinstance(r, str) and not r.lstrip().startswith("<") for r in reply)
    ):
        reply = [{"text": text} for text in reply]
    found = list(_in_json(reply, name))
    yield from found
    # A recipe that pages and names no rows keeps each page whole.
    pages = reply if is_claimed_list and not found else []
    for each in pages:
        yield from _in_json(each, name)
    for html in (html for each in pages or [reply] for html in fragments(each)):
        yield from shown_reviews(Document(html, name, page.url, whole=False), about_reviews=about_reviews)


def _called(page: Page) -> Iterator[Iterable[Review]]:
    by_interface: dict[str, list[Review]] = defaultdict(list)
    yield _in_json(page.own_fields, "page")
    for name, reply in sorted(page.replies(), key=lambda each: each[0] not in page.claimed):
        if not named(name, _AVOIDED):
            by_interface[name] += _in_reply(page, name, reply)
    yield from by_interface.values()


def _embedded(page: Page) -> Iterator[Iterable[Review]]:
    for origin, product in markup.main_products(page):
        items = markup.objects(product.get("review") or product.get("reviews"))
        yield (row for item in items if (row := _review({"@type": origin} | item, sure=True)))
    lone = (item for _, item in markup.items(page) if "review" in markup.types_of(item))
    yield (row for item in lone if (row := _review(item, sure=True)))
    for name, state in page.states():
        yield _in_json(state, name)


def _repeats(text: str, other: str, is_cut: bool) -> bool:
    """Markup cuts a text short, and HTML puts a title or a score before it."""
    return (is_cut and other.startswith(text)) or (len(other) > 20 and other in text)


def _is_same(one: Review, other: Review) -> bool:
    authors = [plain(each["author"] or "") for each in (one, other)]
    return authors[0] in authors[1] or authors[1] in authors[0]


class _Reviews:
    """Two customers may write the same words, so only another source, or the same id, makes a repeat."""

    def __init__(self) -> None:
        self.found: list[Review] = []
        self._by_text: dict[str, list[Review]] = defaultdict(list)

    def like(self, row: Review, *, loosely: bool) -> list[Review]:
        text = plain(row["text"] or "")
        if text in self._by_text or not (text and loosely):
            return self._by_text.get(text, [])
        is_cut = row["text"].endswith(("...", "…"))
        return [
            each for other, rows in self._by_text.items() if _repeats(text, other, is_cut) for each in rows
        ]

    def add(self, source: Iterable[Review], *, loosely: bool = False) -> None:
        matched: set[int] = set()
        for row in {tuple(row.values()): row for row in source}.values():
            alike = (each for each in self.like(row, loosely=loosely) if id(each) not in matched)
            # An author that is read from HTML is less sure than a long text.
            is_long = loosely and len(row["text"] or "") > 60
            twin = next((each for each in alike if is_long or _is_same(each, row)), None)
            if twin is None:
                self.found.append(twin := row)
                self._by_text[plain(row["text"] or "")].append(row)
            twin |= {key: value for key, value in row.items() if twin.get(key) is None}
            matched.add(id(twin))


def reviews_of(page: Page) -> list[Review]:
    reviews = _Reviews()
    for source in _called(page):
        reviews.add(source)
    embedded = [list(source) for source in _embedded(page)]
    for source in embedded:
        reviews.add(source, loosely=True)
    shown = list(shown_reviews(page.document))
    # The page shows the reviews that it embeds, so HTML that yields none of them was misread.
    if not any(embedded) or any(reviews.like(row, loosely=True) for row in shown):
        reviews.add(shown, loosely=True)
    return reviews.found

"""A set's row of `pages`."""

import re
import warnings
from html import escape
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from pageset.heuristics.json_walk import leaves, named
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.dates import date_in, date_of
from pageset.tables.document import line, names_of
from pageset.tables.page import Page
from pageset.tables.reader import Reader
from pageset.tables.reviews import opening_post, shown_posts
from pageset.tables.values import plain, text_of

_NOTICES = ",".join(f"[{key}*={word} i]" for key in ("id", "class") for word in ("cookie", "consent", "gdpr"))


def _called(page: Page) -> list[tuple[str, Any]]:
    """Where no browser showed what goes where: the long texts in replies, for the page's main part."""
    avoided = known.OTHER_THING_NAMES | known.REVIEW_NAMES
    return [
        ("", value)
        for name, reply in page.replies()
        for path, value in leaves(reply, (name,))
        if all(isinstance(step, str) and not named(step, avoided) for step in path)
        and len((text_of(value) or "").split()) >= 12
    ]


def _filled(page: Page, reader: Reader) -> str:
    """The page with the texts that its calls brought, and without its notices."""
    tree = LexborHTMLParser(page.dom or page.html)
    for notice in reversed(tree.css(_NOTICES)):
        if notice.tag not in ("html", "body") and not notice.css_first("h1,main,article"):
            notice.decompose()
    fills = [(selector, place.read(page)) for selector, place in reader.fills] or _called(page)
    shown, emptied = plain(page.document.text), {"body", ""}
    for selector, value in () if page.dom else fills:
        holder = tree.css_first(selector or "article,main") or tree.body
        if holder is None or not isinstance(value, str) or plain(text_of(value) or "") in shown:
            continue
        for waiting in reversed(holder.css("*")):
            # Such as "Loading…".
            if re.fullmatch(r"[\w ]{3,25}(?:…|\.\.\.)", line(waiting)):
                waiting.inner_html = ""
        kept = holder.inner_html if selector in emptied or holder.css_first("h1") else ""
        holder.inner_html = (kept or "") + (value if "</" in value else f"<p>{escape(value)}</p>")
        emptied.add(selector)
    return tree.html or ""


def _byline(page: Page) -> tuple[str | None, str | None]:
    """The author and the date in markup, else beside the heading, else those of the post that begins a thread."""
    document, graph = page.document, page.described.get("openGraph", {})
    items = [item for _, item in markup.items(page) if not markup.types_of(item) & {"review", "comment"}]
    meta = document.tree.css_first("meta[name=author]")
    authors = [*(text_of(item.get("author")) for item in items), graph.get("article:author")]
    dates = [*(item.get("datePublished") for item in items), graph.get("article:published_time")]
    posts = shown_posts(page, document)
    commented = {id for post in posts for id in post["elements"]}
    for distance, text, element in document.texts if document.heading else ():
        setting = document.setting(element)
        if (
            -4 < distance < 12
            and distance
            and len(text) < 80
            and element.mem_id not in commented
            and not setting.elsewhere
        ):
            if setting.named(frozenset({"author", "byline"}), 2) or element.attributes.get("rel") == "author":
                authors += [re.sub(r"(?i)^(?:written |posted )?by\b:? *", "", text)] * (not date_in(text))
            elif by := re.match(r"(?:Posted |Written )?[Bb]y ((?:[A-ZÀ-Þ][\w'.]* ?){1,4})", text):
                authors.append(by[1].strip())
            if (
                element.tag == "time"
                or names_of(element) & known.POST_PARTS["date"]
                or re.match("(?i)by |p[ou]", text)
            ):
                dates.append(element.attributes.get("datetime") or text)
    if post := opening_post(page):
        authors.append(post["author"])
        dates.append(post["date"])
    authors.append(meta and meta.attributes.get("content"))
    author = next((each for each in authors if each and not each.startswith("http")), None)
    return author, next(filter(None, (date_of(each, page.language) for each in dates)), None)


def text_row(page: Page, reader: Reader) -> dict[str, Any]:
    # It imports urllib3's SOCKS support, which complains of a package that is only needed for downloads.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura

    options: dict[str, Any] = {"include_comments": False, "favor_recall": True, "fast": True}
    text = (page.dom or page.html) and trafilatura.extract(
        _filled(page, reader), output_format="markdown", **options
    )
    if (post := opening_post(page)) and plain(post["text"])[:50] not in plain(text or ""):
        text = post["text"]
    author, date = _byline(page)
    found = {
        "title": page.described.get("title"),
        "description": page.described.get("description")
        or page.described.get("openGraph", {}).get("description"),
        "language": page.language,
        "text": text or None,
        "author": author,
        "date": date,
    }
    own = page.own_fields
    return found | {
        key: own[key] if isinstance(own[key], str) else text_of(own[key]) for key in found if own.get(key)
    }

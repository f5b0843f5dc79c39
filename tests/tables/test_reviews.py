from pathlib import Path

import pytest

from tests.support.goods import linked_data, product
from tests.support.site import call, link, page

SAID = [("Boils fast.", "Ines", 5), ("Great", "Kofi", 4), ("Great", "Maren", 4)]


def each(template):
    return "".join(template.format(text=text, author=author, rating=rating) for text, author, rating in SAID)


REPLIES = {
    "JSON": {"total": 3, "items": [{"body": t, "user": {"name": a}, "stars": r} for t, a, r in SAID]},
    "a user's id": {
        "reviews": [
            {"comment": t, "name": a, "user": "6b371c5709287436e2604f7f", "rating": r} for t, a, r in SAID
        ]
    },
    "GraphQL": {
        "data": {"reviews": {"edges": [{"node": {"text": t, "author": a, "rating": r}} for t, a, r in SAID]}}
    },
    "WordPress": [
        {"content": {"rendered": f"<p>{t}</p>"}, "author": 0, "author_name": a, "meta": {"rating": r}}
        for t, a, r in SAID
    ],
    "Bazaarvoice": {
        "Results": [
            {"ReviewText": t, "UserNickname": a, "Rating": r, "Comments": [{"text": "Thanks"}]}
            for t, a, r in SAID
        ]
    },
    "quotes": each(
        "<blockquote><p>{text}</p><cite>{author}</cite> <span>{rating}/5</span><button>Useful</button></blockquote>"
    ),
    "rows": each('<tr><td class="who name">{author}</td><td class="stars">{rating}</td><td>{text}</td></tr>'),
    "wrapped": {
        "html": each(
            '<div class="r"><b class="author">by {author}</b><i class="stars-{rating}"></i><p>{text}</p></div>'
        )
    },
}
WOOCOMMERCE = (
    '<div id="reviews"><h2>3 reviews</h2><ol class="commentlist">'
    + each(
        '<li class="review"><div class="comment_container"><div class="comment-text">'
        '<div class="star-rating" aria-label="Rated {rating} out of 5"></div><p class="meta">'
        '<strong class="review__author">{author}</strong><time datetime="2025-03-04">March</time></p>'
        '<div class="description"><p>{text}</p></div></div></div>'
        '<ul class="children"><li class="comment"><cite>Shop</cite><p>Thank you</p></li></ul></li>'
    )
    + '</ol><div id="review_form"><form><p class="comment-notes">Your email stays private</p></form></div></div>'
)


def said(rows):
    return [(row["text"], row["author"], row["rating"]) for row in rows("reviews")]


@pytest.mark.parametrize("case", ["JSON", "quotes"])
def test_reviews_in_the_whole_pages_of_a_recipes_list(site, crawl, rows, case):
    site["/item/1"], site["/api/reviews?page=1"] = product("Kettle", "€9"), REPLIES[case]
    site["/api/reviews?page=2"] = {"items": []} if case == "JSON" else "<p></p>"
    interface = "{url: /api/reviews, paging: {param: page, pages: {value: 2}}}"
    Path("shop.yaml").write_text(f"pages: {{item: {{interfaces: {{reviews: {interface}}}}}}}")
    crawl("/item/1", recipe="shop.yaml")
    assert said(rows) == SAID


@pytest.mark.parametrize("case", REPLIES)
def test_reviews_in_a_reply(site, crawl, rows, case):
    site["/item/1"], site["/api/reviews"] = product("Kettle", "€9", call("/api/reviews")), REPLIES[case]
    crawl("/item/1")
    assert said(rows) == SAID
    assert {(row["url"], row["product"]) for row in rows("reviews")} == {(site.url("/item/1"), "Kettle")}


@pytest.mark.parametrize("tag", ["cite", "span"])
def test_a_signature_on_the_line_of_a_short_review_is_no_part_of_its_text(site, crawl, rows, tag):
    words = [f"It has boiled {n} times so far." for n in range(3)]
    shown = (
        f'<div class="panel"><h3>Verdict {n}</h3><i class="stars-{n + 1}"></i>'
        f'<blockquote>{text}<{tag} class="author">Ines Lund (4th March 2025)</{tag}></blockquote></div>'
        for n, text in enumerate(words)
    )
    site["/item/1"] = product("Kettle", "€9", f'<div id="reviews">{"".join(shown)}</div>')
    crawl("/item/1")
    assert [(row["text"], row["title"], row["rating"], row["date"][:10]) for row in rows("reviews")] == [
        (text, f"Verdict {n}", n + 1, "2025-03-04") for n, text in enumerate(words)
    ]


def test_a_review_in_the_page_its_markup_and_a_reply_is_one(site, crawl, rows):
    marked = linked_data(
        name="Kettle", review=[{"name": "Quick", "reviewBody": "Boils…", "author": {"name": "Ines"}}]
    )
    site["/item/1"] = product(
        "Kettle", "€9", marked, WOOCOMMERCE, call("/api/reviews"), call("/api/questions")
    )
    site["/api/reviews"] = REPLIES["JSON"]
    site["/api/questions"] = [{"text": "Is it loud?", "author": "Yusuf", "score": 3}]
    crawl("/item/1")
    assert said(rows) == SAID
    assert next((row["title"], row["date"]) for row in rows("reviews")) == ("Quick", "2025-03-04")


def test_reviews_are_read_from_the_page_where_its_markup_is_broken(site, crawl, rows):
    marked = linked_data(name="Kettle", review=[{"reviewBody": '"', "author": name} for _, name, _ in SAID])
    panels = "".join(
        "<div class=panel><div>"
        + "".join(f'<img src="/star{"_off" * (n >= rating)}.png">' for n in range(5))
        + f"</div><blockquote>{text}<cite>{author} (20 Mar 2026, 10:00)</cite></blockquote></div>"
        for text, author, rating in SAID
    )
    site["/item/1"] = product("Kettle", "€9", marked, f'<div id="reviews">{panels}</div>')
    crawl("/item/1")
    assert said(rows) == SAID


@pytest.mark.parametrize("count", [1, 3])
def test_reviews_written_as_forms_replace_a_stand_in_in_the_markup(site, crawl, rows, count):
    marked = linked_data(name="Kettle", review={"reviewRating": {"ratingValue": 5}, "author": "Anonymous"})
    forms = "".join(
        f"<li><p class=small>4 months ago</p><p><b>Rating:</b> {rating}</p><p><b>Title:</b> As {author} said</p>"
        f"<p><b>Description:</b> {text}</p></li>"
        for text, author, rating in SAID[:count]
    )
    site["/item/1"] = product("Kettle", "€9", marked, f'<ul id="allReviews">{forms}</ul>')
    crawl("/item/1")
    assert [(row["text"], row["title"], row["rating"], row["author"]) for row in rows("reviews")] == [
        (text, f"As {author} said", rating, None) for text, author, rating in SAID[:count]
    ]


@pytest.mark.parametrize("more", ["", '<meta itemprop="author" content="x@mail.example">'])
def test_an_authors_name_in_markup_is_no_title(site, crawl, rows, more):
    reviews = each(
        '<div itemprop="review" itemscope itemtype="https://schema.org/Review" class="review"><div>'
        f'{more}<span itemprop="name">{{author}}</span>, <span itemprop="datePublished">2025-03-04</span></div>'
        '<meta itemprop="ratingValue" content="{rating}"><div itemprop="description"><p>{text}</p></div></div>'
    )
    marked = '<div itemscope itemtype="https://schema.org/Product"><meta itemprop="name" content="Kettle">'
    site["/item/1"] = product("Kettle", "€9", f'{marked}<div class="reviews">{reviews}</div></div>')
    crawl("/item/1")
    assert said(rows) == SAID and not any(row["title"] for row in rows("reviews"))


def test_reviews_behind_a_pager_of_numbers_in_a_reply(site, crawl, rows):
    site["/item/1"] = product("Kettle", "€9", call("/api/reviews?id=1"))
    pager = "".join(f'<a href="/api/reviews?id=1&page={number}">{number}</a>' for number in (1, 2, 3))
    for more, (text, author, rating) in zip(("", "&page=2", "&page=3"), SAID, strict=True):
        review = f'<div class="review"><cite>{author}</cite><i data-rating="{rating}"></i><p>{text}</p></div>'
        site[f"/api/reviews?id=1{more}"] = review + pager
    crawl("/item/1")
    assert said(rows) == SAID


def test_further_pages_of_reviews_belong_to_their_product(site, crawl, rows):
    site["/item/1"] = product("Kettle", "€9", WOOCOMMERCE, link("/item/1/reviews"))
    later = '<div class="review"><p>Rusts.</p><span class="author">Akiko</span></div>'
    site["/item/1/reviews"] = page(WOOCOMMERCE, later, title="What people say")
    site["/item/2"] = product("Pan", "€5", '<div id="reviews"><p>No reviews yet.</p></div>')
    crawl("/item/1", "/item/2", depth=2, follow="all")
    assert said(rows) == [*SAID, ("Rusts.", "Akiko", None)]
    assert {row["url"] for row in rows("reviews")} == {site.url("/item/1")}


def test_a_list_of_reviews_by_the_products_id_cuts_none_short_and_repeats_none(site, crawl, rows):
    long = "It boils fast, and the handle stays cool. " * 4 + "Thanks!"
    site["/info.php?products_id=2"] = product(
        "Kettle", "€9", linked_data(name="Kettle", review={"reviewBody": long, "author": "Ines"})
    )
    listed = "".join(
        f'<div class="row"><div><b>Rating:</b> <i class="stars-4"></i> | '
        f"<b>Author:</b> {author} | <b>Date:</b> 2025-03-04</div>"
        f'<div><div class="title">Review:</div>{text}... <a href="/review.php?id=1">Read on</a></div></div>'
        for text, author in [(long[:120], "Ines"), ("Rusts in a month", "Kofi")]
    )
    site["/product_reviews.php?products_id=2"] = page(listed, title="Reviews of Kettle")
    crawl("/product_reviews.php?products_id=2", "/info.php?products_id=2")
    assert [(row["text"], row["author"], row["title"]) for row in rows("reviews")] == [
        (long, "Ines", None),
        ("Rusts in a month...", "Kofi", None),
    ]


def test_the_menu_of_a_page_of_reviews_gives_none(site, crawl, rows):
    site["/item/1"] = product("Kettle", "€9", WOOCOMMERCE, call("/api/reviews"))
    site["/api/reviews"] = page(
        "<ul><li>Kitchen and dining</li><li>All other things</li></ul>", title="Reviews"
    )
    crawl("/item/1")
    assert said(rows) == SAID


def test_rows_of_html_and_of_a_chosen_list_with_the_sets_other_fields(site, crawl, rows):
    site["/item/1"] = page(*map(call, ["/api/reviews", "/api/product"]))
    site["/api/reviews"] = each(
        '<div class="r"><b class="who">{author}</b><p>{text}</p><a href="/u/{author}"></a></div>'
    )
    site["/api/product"] = {
        "name": "Kettle",
        "sizes": [{"l": 1}],
        "more": {"shops": [{"in": "Oslo"}, {"in": "Rome"}]},
    }
    crawl("/item/1")
    assert rows(interface="reviews", rows="auto", columns="who,p,href,product.name,depth") == [
        {"who": a, "p": t, "href": site.url(f"/u/{a}"), "product.name": "Kettle", "depth": 1}
        for t, a, _ in SAID
    ]
    assert [row["l"] for row in rows(interface="product", rows="sizes")] == [1]
    assert [row["in"] for row in rows(interface="product", rows="auto")] == ["Oslo", "Rome"]
    with pytest.raises(Exception, match=r"they have sizes, more\.shops"):
        rows(interface="product", rows="shops")

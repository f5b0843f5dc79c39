"""Sites that are no shops: `items`, columns by example, and `comments`."""

import json
from datetime import UTC, datetime

from tests.support.commands import exported, run
from tests.support.site import call, page

COUNT = 8
MENU = '<nav><a href="/">Flats</a> <a href="/about">About us</a></nav>'


def card(number):
    return f'<li class="card"><a href="/flat/{number}"><img src="/{number}.jpg">Flat {number} in town</a><p>Nice</p>'


def flats(site, rise=0):
    site["/"] = page(MENU, f"<ul>{''.join(map(card, range(COUNT)))}</ul>", title="Flats")
    for n in range(COUNT):
        facts = [("Rent", f"£{1250 + 10 * n + rise * (n < 2):,}"), ("Free from", f"{n + 1} March 2025")]
        facts = [("Deposit", f"£{1250 + 20 * n:,}")] * (n % 2 == 0) + facts + [("Floor", n)] * (n % 3 > 0)
        site[f"/api/agent/{n}"] = {
            "agent": {"name": f"Agent {chr(65 + n)}"},
            "rent": 1250 + 10 * n + rise * (n < 2),
        }
        site[f"/flat/{n}"] = page(
            MENU,
            f"<table>{''.join(f'<tr><th>{label}<td>{value}' for label, value in facts)}</table>",
            f'<p class="summary">A bright flat of {50 + n} m² with {n % 3 + 1} rooms, built in {1900 + n % 2}.</p>',
            f'<p class="summary-2">Lease of {1900 + n % 4} days</p>',
            f'<ul class="tags"><li><a href="#a">lift {n % 2}</a><li><a href="#b">garden</a></ul>',
            f'<p class="clock">{datetime.now(UTC):%Y-%m-%d %H:%M}:{n:02}</p>',
            f'<h2>Similar</h2><ul class="related">{card((n + 1) % COUNT)}{card((n + 2) % COUNT)}</ul>',
            call(f"/api/agent/{n}"),
            title=f"Flat {n} in town",
        )


def items(*flags):
    return sorted(exported("--table", "items", *flags), key=lambda row: row["url"])


def test_whatever_varies_is_a_column_once(site):
    flats(site)
    run("crawl", site.url("/"), "--render", "never", "--table", "items", "-o", "flats.csv")
    found = items()
    assert len(found) == COUNT and next(iter(found[1])) == "url"
    assert found[1] == {
        "url": site.url("/flat/1"),
        "title": "Flat 1 in town",
        "Rent": 1260,
        "Free from": "2025-03-02",
        "Deposit": None,
        "Floor": 1,
        "agent": "Agent B",
        "summary": "A bright flat of 51 m² with 2 rooms, built in 1901.",
        "p": "Lease of 1901 days",
        "tags": ["lift 1", "garden"],
    }


def test_examples_make_columns_that_the_next_night_keeps(site):
    flats(site)
    one, two = site.url("/flat/1"), site.url("/flat/2")
    crawl = ("crawl", site.url("/"), "--render", "never", "--table", "items", "--since", "flats")
    run(*crawl, "-o", "flats.csv", "--example", one, "rent=1,260")
    found = items("--example", one, "area=51 m²", "--example", one, "level=1", "--example", two, "level=2")
    assert [(row["rent"], row["area"], row["level"]) for row in found] == [
        (1250 + 10 * n, f"{50 + n} m²", n if n % 3 else None) for n in range(COUNT)
    ]
    assert "Rent" not in found[0]
    export = ("export", "--table", "items", "--example")
    assert f'{one} does not show "999"' in " ".join(run(*export, one, "rent=999", status=2).stderr.split())
    assert "has no page" in run(*export, site.url("/flat/99"), "rent=9", status=2).stderr
    assert "NAME=TEXT" in run(*export, one, "rent", status=2).stderr
    doubt = " ".join(run(*export, one, "year=1901").stderr.split())
    assert "fits both" in doubt and "add an example from" in doubt
    found = items("--example", one, "year=1901", "--example", two, "year=1900")
    assert [row["year"] for row in found] == [1900 + n % 2 for n in range(COUNT)]

    run("recipe", "-o", "flats.yaml")
    run("crawl", one, two, "--recipe", "flats.yaml", "--db", "recipe.db", "--depth", 1)
    assert [(row["rent"], row["area"], row["level"]) for row in items("--db", "recipe.db")] == [
        (1260, 51, 1),
        (1270, 52, 2),
    ]

    flats(site, rise=5)
    run(*crawl, "--changed", "-o", "new.jsonl")
    with open("new.jsonl") as file:
        assert sorted((row["rent"], row["area"]) for row in map(json.loads, file)) == [
            (1255, "50 m²"),
            (1265, "51 m²"),
        ]
    changes = run("diff", "flats", "--table", "items", "--format", "csv").stdout
    assert f"changed,{one},rent,1260,1265" in changes


def test_a_mistaken_example_costs_a_crawl_only_its_column(site):
    flats(site)
    one = site.url("/flat/1")
    done = run(
        "crawl",
        one,
        "--render",
        "never",
        "--table",
        "items",
        "-o",
        "f.csv",
        "--example",
        one,
        "x=999",
        status=3,
    )
    assert "does not show" in done.stderr and items()[0]["Rent"] == 1260


def test_an_example_corrects_a_product_and_adds_to_it(site, crawl, rows):
    for n in range(4):
        body = f'<p class="price">£{30 + n}.00</p><p>Members pay <b>£{20 + n}.50</b></p>'
        body += f"<dl><dt>Weight<dd>{n + 1} kg</dl>"
        site[f"/item/{n}"] = page(body, "<button>Add to cart</button>", title=f"Kettle {chr(65 + n)}")
    crawl("/item/{0-3}")
    examples = [(site.url("/item/1"), "price", "21.50"), (site.url("/item/1"), "weight", "2 kg")]
    found = rows("products", examples=examples)
    assert [(row["price"], row["weight"]) for row in found] == [(20.5 + n, f"{n + 1} kg") for n in range(4)]
    assert found[0]["sources"]["weight"] == 'html "Weight"'


def test_a_site_with_only_a_table_gives_its_rows_over_all_pages(site):
    for number, path in enumerate(["/", "/?page=2"]):
        cells = "".join(
            f"<tr><td>Team {n}<td>{1990 + n}<td>0.{n}5" for n in range(4 * number, 4 * number + 4)
        )
        pager = '<a rel="next" href="/?page=2">Next</a>' * (not number)
        site[path] = page(MENU, f"<table><tr><th>Team<th>Year<th>Share{cells}</table>{pager}", title="Teams")
    run("crawl", site.url("/"), "--render", "never", "--table", "items", "-o", "teams.csv")
    assert [[*row.values()][1:] for row in items()] == [
        [f"Team {n}", 1990 + n, float(f"0.{n}5")] for n in range(8)
    ]


def comment(number, inner=""):
    return (
        f'<li class="comment" id="comment-{number}"><div class="comment-body"><cite>Reader {chr(65 + number)}</cite>'
        f'<time datetime="2025-03-0{number}">March</time><p>Remark {number} on kettles.</p></div>'
        f'<ol class="children">{inner}</ol></li>'
    )


def test_comments_with_their_parents(site, crawl, rows):
    thread = comment(1, comment(2, comment(3)) + comment(4)) + comment(5)
    byline = (
        '<p class="author">Ines</p><time datetime="2025-03-01">March</time><p>Why we boil water at all.</p>'
    )
    site["/news/1"] = page(f'{byline}<ol class="comments">{thread}</ol>', title="Boiling")
    site["/news/2"] = page(byline, call("/api/comments"), title="Frying")
    answer = {"id": 8, "user": {"username": "bo"}, "body": "No.", "created_at": "2025-03-08"}
    site["/api/comments"] = [
        {"id": 7, "author": "al", "text": "Hot?", "date": "2025-03-07", "replies": [answer]}
    ]
    crawl("/news/1", "/news/2")
    found = rows("comments")
    assert [(row["id"], row["parentId"]) for row in found] == [
        *zip("1234578", (None, "1", "2", "1", None, None, "7"), strict=True)
    ]
    assert [*found[2].values()] == [
        site.url("/news/1"),
        "3",
        "2",
        "Reader D",
        "2025-03-03",
        "Remark 3 on kettles.",
    ]


def test_a_thread_is_one_item_though_each_post_has_a_url(site):
    def post(thread, number):
        own = f'<h4>Re <a href="/topic/{thread}/?post={number}#{number}">¶</a></h4>'
        author = f'<a href="/member/{number % 3}/">reader{number % 3}</a>'
        byline = f"<small>By {author} on {number % 10 + 1} March 2025</small>"
        return (
            f'<div class="post" id="{number}">{own}{byline}<p class="content">Remark {number} here.</p></div>'
        )

    rows = "".join(
        f'<li class="row"><h3><a href="/topic/{n}/">Topic {n}</a></h3><p>Open' for n in range(1, 5)
    )
    site["/"] = page(f"<ul>{rows}</ul>", title="Forum")
    for n in range(1, 5):
        thread = page(*(post(n, 10 * n + k) for k in range(n)), title=f"Topic {n}")
        for query in ("", *(f"?post={10 * n + k}" for k in range(n))):
            site[f"/topic/{n}/{query}"] = thread
    run("crawl", site.url("/"), "--render", "never", "--table", "comments", "-o", "posts.csv")
    assert [(row["url"], row["author"], row["text"]) for row in items()] == [
        (site.url(f"/topic/{n}/"), f"reader{10 * n % 3}", f"Remark {10 * n} here.") for n in range(1, 5)
    ]
    assert sorted((row["url"], row["id"]) for row in exported("--table", "comments")) == [
        (site.url(f"/topic/{n}/"), str(10 * n + k)) for n in range(1, 5) for k in range(n)
    ]


def test_a_very_short_example_is_not_taken_for_the_first_place_that_has_it(site):
    flats(site)
    run("crawl", site.url("/"), "--render", "never", "--depth", 2)
    # Flat 1 has "lift 1", and by chance it also lies on floor 1.
    said = run("export", "--table", "items", "--example", site.url("/flat/1"), "lifts=1").stderr
    assert "add an example from" in " ".join(said.split())

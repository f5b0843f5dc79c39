import json
from urllib.parse import parse_qsl

from tests.support.site import Reply

ROWS = list(range(1, 8))


def part(index):
    return ROWS[index * 3 : index * 3 + 3]


def test_every_style_gives_the_rows_in_order(site, run_recipe):
    def by_number(asked):
        return {"rows": part(int(asked.query["p"]) - 1), "pages": 3, "total": 7}

    def by_next(asked):
        index = int(asked.query.get("i", 0))
        following = f"?i={index + 1}" if index < 2 else None
        link = {"Link": f'</a>; rel="prev", <{following}>; rel="next"'} if following else {}
        return Reply({"rows": part(index), "next": following}, headers=link)

    def by_cursor(asked):
        index = len(json.loads(asked.body)["v"].get("after", ""))
        return {"rows": part(index), "next": "x" * (index + 1) if index < 2 else None}

    site.routes |= {
        "/": "<p>page</p>",
        **dict.fromkeys(["/pages", "/total", "/open", "/size"], by_number),
        **dict.fromkeys(["/d/next", "/d/header"], by_next),
        **{f"/path/{n}.json": {"rows": part(n)} for n in range(4)},
        "/offset": lambda asked: {"rows": ROWS[int(asked.query["o"]) :][:3], "total": "7"},
        "/form": lambda asked: {"rows": part(int(dict(parse_qsl(asked.body.decode()))["p"]))},
        "/cursor": by_cursor,
        "/stuck": lambda asked: {"rows": part(min(int(asked.query["p"]) - 1, 2)), "p": asked.query["p"]},
    }
    (found,) = run_recipe(
        """
pages:
  page:
    interfaces:
      pages: {url: /pages, rows: &rows {json: rows}, paging: {param: p, pages: {json: pages}}}
      total: {url: /total, rows: *rows, paging: {param: p, total: {json: total}}}
      open: {url: /open, rows: *rows, paging: {param: p}}
      size: {url: /size, rows: *rows, paging: {param: p, size: 3}}
      offset: {url: /offset, rows: *rows, paging: {param: o, step: 3, total: {json: total}}}
      next: {url: /d/next, rows: *rows, paging: {next: {json: next}}}
      header: {url: /d/header, rows: *rows, paging: {next: {header: Link}}}
      path: {url: "/path/{n}.json", rows: *rows, paging: {param: n, start: 0}}
      form: {url: /form, form: {p: 0}, rows: *rows, paging: {param: p}}
      cursor: {url: /cursor, json: {v: {}}, rows: *rows, paging: {param: v.after, cursor: {json: next}}}
      stuck: {url: /stuck, rows: *rows, paging: {param: p}}
""",
        "/",
    ).values()
    assert found.status == "complete"
    assert {name: rows for name, rows in found.data.items() if rows != ROWS} == {"page": {}}
    counts = {
        path: len(site.hits(path)) for path in ("/pages", "/total", "/open", "/size", "/offset", "/stuck")
    }
    assert counts == {"/pages": 3, "/total": 3, "/open": 4, "/size": 3, "/offset": 3, "/stuck": 4}


def test_the_ways_to_stop_early(site, run_recipe):
    def by_day(asked):
        return {"rows": [{"day": f"{10 - int(asked.query['p'])} March 2026"}], "pages": 9}

    site.routes |= {
        "/": "<p>page</p>",
        "/days": by_day,
        "/loop": lambda asked: {
            "rows": [asked.query.get("c")],
            "next": "B" if asked.query.get("c") == "A" else "A",
        },
    }
    (found,) = run_recipe(
        """
vars: {since: 2026-03-08}
pages:
  page:
    interfaces:
      recent:
        url: /days?a
        rows: {json: rows}
        fields: {day: {json: day, type: date}}
        paging:
          param: p
          pages: {json: pages}
          until: {value: "${row.day}", type: date, less_than: "${vars.since}"}
      limited: {url: "/days?b", rows: {json: rows}, paging: {param: p, pages: {json: pages}, limit: 2}}
      loop: {url: /loop, rows: {json: rows}, paging: {param: c, cursor: {json: next}}}
""",
        "/",
    ).values()
    assert found.status == "complete"
    assert [row["day"] for row in found.data["recent"]] == ["2026-03-09", "2026-03-08", "2026-03-07"]
    assert len(found.data["limited"]) == 2
    assert found.data["loop"] == ["A", "B"]
    assert {job.interface: job.code for job in found.jobs if job.code} == {
        "limited": "paging_limit",
        "loop": "paging_repeat",
    }


def test_a_paged_list_hands_context_to_its_links(site, run_recipe):
    site.routes |= {
        "/c/": '<h1>Pots</h1><b>2 pages</b><a class="p" href="/item/1">1</a>',
        "/c/list_2.html": '<h1>Pots, page 2</h1><a class="p" href="/item/2">2</a>',
        "/item/1": {"variants": [3, 4], "brand": "/x"},
        **{path: {"variants": []} for path in ("/item/2", "/item/3", "/item/4", "/x")},
    }
    recipe = """
seeds: [{url: SITE/c/, context: {shop: one}}]
pages:
  listing:
    match: /c/
    fields: {category: {css: "h1::text"}}
    paging: {param: n, url: "list_{n}.html", pages: {css: "b::text"}}
    links: {url: {css: "a.p::attr(href)", all: true}, context: {category: "${page.category}", fixed: 1}}
  product:
    match: /item/
    fields: {variants: {json: variants}, category: "${context.category}"}
    links:
      - /item/${page.variants}
      - {url: {json: brand}, kind: brand}
      - {url: /item/9, when: {json: never}}
  brand: {match: /brand/}
"""
    sets = run_recipe(recipe)
    assert {path: (found.kind, found.depth, found.status) for path, found in sets.items()} == {
        "/c/": ("listing", 1, "complete"),
        **dict.fromkeys(["/item/1", "/item/2"], ("product", 2, "complete")),
        **dict.fromkeys(["/item/3", "/item/4"], ("product", 3, "complete")),
        "/x": ("brand", 3, "complete"),
    }
    assert sets["/c/"].data == {"page": {"category": "Pots"}}
    assert sets["/item/2"].context == {"shop": "one", "category": "Pots", "fixed": 1}
    assert sets["/item/4"].data["page"]["category"] == "Pots"
    assert len(run_recipe(recipe + "depth: 2")) == 3
    assert len(run_recipe(recipe + "max_pages: 2")) == 2


def test_a_list_page_with_rows_and_a_call_for_each(site, run_recipe):
    def listing(asked):
        return "".join(f'<li data-id="{n}"></li>' for n in part(int(asked.query.get("p", 1)) - 1))

    site.routes |= {"/list": listing, "/price": lambda asked: {"of": int(asked.query["id"])}}
    sets = run_recipe(
        """
pages:
  listing:
    rows: {css: li}
    fields: {id: {css: "::attr(data-id)", type: integer}}
    paging: {param: p}
    interfaces:
      price: {each: page, url: "/price?id=${row.id}"}
""",
        "/list?sort=new",
        "/list?p=3",
    )
    assert sets["/list?sort=new"].data == {
        "page": [{"id": n} for n in ROWS],
        "price": [{"of": n} for n in ROWS],
    }
    assert sets["/list?p=3"].data["page"] == [{"id": 7}]
    assert "/list?sort=new&p=2" in site.targets()

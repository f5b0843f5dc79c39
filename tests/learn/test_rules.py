"""What is learned, judged by crawling a page that the recording does not have."""

import base64
import hashlib
import json
import random
import re
from urllib.parse import parse_qsl

from ruamel.yaml import YAML

from pageset.recipes.yaml_text import Entry, yaml_lines
from tests.learn.recording import Recording
from tests.support.commands import exported, run
from tests.support.site import Reply, page


def echo(asked):
    is_json = asked.headers["Content-Type"] == "application/json"
    body = json.loads(asked.body) if is_json else parse_qsl(asked.body.decode())
    own = {name.lower(): value for name, value in asked.headers.items() if name.lower().startswith("x-")}
    return json.loads(json.dumps({"path": asked.path, "query": asked.query, "body": body, "headers": own}))


def learn_and_compare(site, visit, samples, unseen):
    """The recipe must get, on `unseen`, every reply that `visit` gets there."""
    har = Recording(site)
    for sample in samples:
        visit(har, sample)
    text, interfaces = har.learn()
    browser = Recording(site)
    expected = visit(browser, unseen)
    data = har.crawl(browser.at.removeprefix(site.origin))
    assert {name: data.get(name) for name in expected} == expected, text
    assert set(interfaces) == set(expected), text
    return interfaces


def test_values_are_traced_to_every_kind_of_source_with_their_types(site):
    site.otherwise = echo

    def visit(har, n):
        html = page(
            f'<meta name="csrf-token" content="tok{n}x{n}y"><div class="css-1x2y3" data-thread="T{n * 3}"></div>',
            f'<b id="maker">M{n + 40}</b><div id="shop" data-props=\'{{"depot": {n + 700}}}\'></div>',
            f'<script>window.state = {{item: {{ean: "40{n}77"}}}}; start({{batch: "B{n * 11}"}})</script>',
        )
        path = f"/shop/nice-{'abcd'[n % 4]}-thing-{n}"
        site[path] = Reply(html, headers={"Set-Cookie": f"XSRF-TOKEN=c%3D{n}z; Path=/"})
        site[f"/api/core/{n}"] = {"seller": {"id": n % 2 + 1}, "lot": str(n * 5)}
        site[f"/api/where/{n}"] = where = {"ref": f"/lots/{n + 9}/x"}
        har.open(path)
        har.call(f"/api/where/{n}")
        gid = base64.b64encode(f"Product:{n}".encode()).decode()
        headers = {"X-Csrf-Token": f"tok{n}x{n}y", "X-Xsrf-Token": f"c={n}z"}
        replies = {
            "core": har.call(f"/api/core/{n}"),
            "seller": har.call(f"/api/seller/{n % 2 + 1}?page=all"),
            "talk": har.call(f"/api/talk/T{n * 3}.json?key=M{n + 40}:{n + 700}", headers=headers),
            "facts": har.call(
                "/api/facts", json={"id": n, "lot": n * 5, "of": str(n % 2 + 1), "gid": gid, "n": 1}
            ),
            "search": har.call("/api/search", data={"q": f"ean 40{n}77 & more", "batch": f"B{n * 11}"}),
            "lot": har.call(f"/api/lot?no={n + 9}"),
        }
        wrapped = {"where": {"reply": where, "no": str(n + 9)}}
        return {name: reply.json() for name, reply in replies.items()} | wrapped

    learn_and_compare(site, visit, [1, 2, 35], 418)


def test_a_value_is_taken_from_the_reply_that_gave_it_and_not_from_one_that_repeats_it(site):
    def visit(har, slug):
        n = 900 + len(slug)
        site[f"/jobs/{slug}"], site[f"/api/posting/{slug}"] = page(), {"job": {"id": n}}
        site[f"/api/salary?of={n}"], site[f"/api/similar?of={n}"] = {"of": n, "ref": n}, {"count": n % 7}
        har.open(f"/jobs/{slug}")
        urls = {"posting": f"/{slug}", "salary": f"?of={n}", "similar": f"?of={n}"}
        return {name: har.call(f"/api/{name}{rest}").json() for name, rest in urls.items()}

    interfaces = learn_and_compare(site, visit, ["chef", "nurse"], "welder")
    assert interfaces["similar"]["url"] == "/api/similar?of=${posting.job.id}"


def test_calls_to_one_url_are_told_apart_and_lists_fan_out(site):
    site.otherwise = echo

    def visit(har, n):
        tags, parts = [n * 10 + k for k in range(2 + n % 3)], [f"w{n}{k}" for k in range(1 + n % 3)]
        site[f"/view?id={n}"] = page(*(f'<p data-widget="{part}"></p>' for part in parts), title=n)
        site[f"/api/tags?of={n}"] = [{"tag": tag} for tag in tags]
        site[f"/api/promo/{n}"] = {"off": n}
        site[f"/api/item/{n}"] = {"hasPromo": n % 2 == 0}
        har.open(f"/view?id={n}")
        rpc = {"jsonrpc": "2.0", "id": 1, "params": [n]}
        found = {
            "item": har.call(f"/api/item/{n}").json(),
            "price": har.call("/rpc", json=rpc | {"method": "getPrice"}).json(),
            "stock": har.call("/rpc", json=rpc | {"method": "getStock"}).json(),
            "tags": har.call(f"/api/tags?of={n}").json(),
            "labels": har.call(f"/api/labels?ids={','.join(map(str, tags))}").json(),
            "tag": [har.call(f"/api/tag/{tag}").json() for tag in tags],
            "widget": [har.call(f"/api/widget?name={part}").json() for part in parts],
            "promo": har.call(f"/api/promo/{n}").json() if n % 2 == 0 else None,
        }
        for tab in random.Random(n).sample(["specs", "manual"], 2):
            found[tab] = har.call(f"/api/block?item={n}&tab={tab}").json()
        return found

    interfaces = learn_and_compare(site, visit, [21, 22, 26], 44)
    assert interfaces["promo"]["when"] == "${item.hasPromo}"


def test_paging_is_learned_from_further_pages_or_from_the_first_alone(site):
    def rows(asked, start):
        return [{"n": f"{asked.query['of']}-{k}"} for k in range(int(asked.query["of"]) % 10)][
            start : start + 2
        ]

    def by_cursor(asked):
        variables = json.loads(asked.query["variables"])
        start = int(variables.get("after", "c0")[1:])
        found = [{"n": f"{variables['of']}-{k}"} for k in range(variables["of"] % 10)]
        return {"list": found[start : start + 2], "next": f"c{start + 2}" if found[start + 2 :] else None}

    def by_link(asked):
        start = int(asked.query.get("from", 0))
        more = rows(asked, start + 2) and f"/api/linked?of={asked.query['of']}&from={start + 2}"
        return {"results": rows(asked, start), "next": more or None}

    site["/api/offset"] = lambda a: {"items": rows(a, int(a.query["skip"])), "total": int(a.query["of"]) % 10}
    site["/api/bare"] = lambda asked: rows(asked, (int(asked.query["page"]) - 1) * 2)
    site["/api/rated"] = lambda a: {
        "stars": 4.5,
        "hasMore": bool(rows(a, int(a.query["p"]) * 2 + 2)),
        "rows": rows(a, int(a.query["p"]) * 2),
    }
    site.routes |= {"/api/cursor": by_cursor, "/api/linked": by_link}

    def visit(har, n):
        site[f"/t/{n}"] = page(title=n)
        har.open(f"/t/{n}")
        har.call(f"/api/offset?of={n}&skip=0&limit=2")
        har.call(f"/api/linked?of={n}")
        for turn in (0, 1):
            har.call(f"/api/bare?of={n}&page={turn + 1}")
            har.call(
                "/api/cursor", params={"variables": json.dumps({"of": n} | ({"after": "c2"} if turn else {}))}
            )
        rated = [har.call(f"/api/rated?of={n}&p={turn}").json() for turn in range(-(-(n % 10) // 2))]
        everything = [{"n": f"{n}-{k}"} for k in range(n % 10)]
        return dict.fromkeys(["offset", "bare", "cursor", "linked"], everything) | {"rated": rated}

    learn_and_compare(site, visit, [104, 213, 305], 409)


def test_links_come_from_bare_ids_and_lead_to_every_page(site):
    site.otherwise = page()
    site["/api/alike"] = lambda a: {"related": [{"id": (int(a.query["id"]) + k) % 12 + 1} for k in (0, 4)]}
    site["/api/talk"] = lambda asked: {"comments": [{"id": 500 + int(asked.query["id"]), "text": "Fine"}]}
    har = Recording(site)
    for n in (3, 8):
        har.open(f"/item/{n}")
        har.call(f"/api/alike?id={n}")
        har.call(f"/api/talk?id={n}")
    har.learn()
    run("crawl", "--recipe", "recipe.yaml")
    assert {each["url"] for each in exported()} == {site.url(f"/item/{n}") for n in range(1, 13)}


def test_one_page_that_a_scripts_parameter_names_leads_to_the_others(site):
    site.otherwise = page()
    site["/api/rent"] = lambda asked: {"of": asked.query["r"]}
    site["/api/more"] = lambda a: {
        "flats": [{"ref": f"AB-{(int(a.query['to'][3:]) + k) % 5 + 100}"} for k in (1, 2)]
    }
    har = Recording(site)
    har.open("/listing.php?ref=AB-100")
    har.call("/api/rent?r=AB-100")
    har.call("/api/more?to=AB-100")
    har.learn()
    assert "No links" not in har.done.stderr
    run("crawl", "--recipe", "recipe.yaml")
    assert {each["data"]["rent"]["of"] for each in exported()} == {f"AB-{n}" for n in range(100, 105)}


def test_writes_and_signed_calls_are_commented_out_with_the_reason(site):
    site.otherwise = echo
    site["/api/frob"] = {"ok": True}
    har = Recording(site)
    for n in (101, 202):
        site[f"/p/{n}"] = page(title=n)
        har.open(f"/p/{n}")
        har.call(f"/api/info?id={n}")
        har.call(f"/api/cart/add?id={n}")
        har.call(f"/api/recent/{n}", "PUT", json={"note": "x\nseeds: [injected]"})
        har.call("/api/frob", json={"id": n})
        har.call(f"/api/price?id={n}&sign={hashlib.md5(str(n).encode()).hexdigest()}")
    text, interfaces = har.learn(status=3)
    assert set(interfaces) == {"info"}
    for reason in (
        '"cart" in its name',
        "it is a PUT",
        "only a receipt",
        'the parameter "sign" could not be traced',
    ):
        assert reason in har.done.stderr
    assert "# price:" in text and hashlib.md5(b"101").hexdigest() not in text


def test_a_signed_url_on_another_host_is_taken_whole_and_a_repeated_secret_stays_hidden(site, make_site):
    files, key = make_site(), "a1b2c3d4e5f6g7h8"
    site.otherwise, files.otherwise = page(), echo
    site["/api/doc"] = lambda a: {
        "file": files.url(f"/blob/{a.query['id']}?sig={int(a.query['id']) * 7919:x}")
    }
    har = Recording(site)
    for n in (101, 202):
        har.open(f"/p/{n}")
        har.call(har.call(f"/api/doc?id={n}&k={key}", headers={"X-Api-Key": key}).json()["file"])
    text, _ = har.learn()
    assert key not in text
    (name,) = re.findall(r"SITE_\w+", har.done.stderr)
    assert har.crawl("/p/303", {name: key})["blob"]["query"] == {"sig": f"{303 * 7919:x}"}


def test_any_text_reads_back_from_the_yaml():
    chance = random.Random(7)
    pieces = [
        *"ab :#-?|'\"\\\n\t{}[],$&*!%@",
        "\r",
        "\x85",
        "\u2028",
        "é",
        "😀",
        "\0",
        "null",
        "1e3",
        " " * 60,
    ]
    for _ in range(300):
        one, other = ("".join(chance.choices(pieces, k=chance.randrange(7))) for _ in range(2))
        data = {
            "a": one,
            "pages": {"b": {other: one, "c": [one, {"d": other}]}},
            "on": Entry({"e": one}, [other]),
        }
        text = "\n".join(yaml_lines(data | {"off": Entry({other: one}, [one], disabled=True)})) + "\n"
        assert YAML(typ="safe", pure=True).load(text) == data, text

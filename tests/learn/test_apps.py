"""Recipes learned from three pages crawl a hundred others."""

import json
import secrets
import subprocess
import time
from pathlib import Path

from ruamel.yaml import YAML

from examples.running import running
from examples.shop import catalog
from tests.browser import node_file
from tests.support.commands import exported, run
from tests.support.site import Reply


def interfaces():
    (kind,) = YAML(typ="safe").load(Path("recipe.yaml"))["pages"].values()
    return kind, kind["interfaces"]


def crawled(*arguments):
    run("crawl", "--recipe", "recipe.yaml", *arguments)
    sets = exported()
    assert {each["status"] for each in sets} == {"complete"}
    return {each["url"]: each["data"] for each in sets}


def test_the_demo_shop_from_one_url(browser):
    with running() as shop:
        run("learn", f"{shop}/item/1.html", "-o", "recipe.yaml", "--wait", 0.3)
        sets = crawled(f"{shop}/item/500.html", "--max-pages", 105)
    assert len(sets) == 105
    for url, data in sets.items():
        sku = int(url.rpartition("/")[2].removesuffix(".html"))
        assert data["page"]["title"] == catalog.title(sku)
        assert float(data["price"][0]["p"]) == catalog.price(sku)
        assert data["stock"]["stock"]["quantity"] == catalog.quantity(sku)
        assert data["seller"] == catalog.seller(catalog.seller_id(sku))
        assert data["reviews"] == catalog.reviews(sku)
        assert catalog.description(sku) in data["description"]
        assert data["variants"]["items"] and data["related"]["data"]


class Records:
    """The server of the app in ./app."""

    COUNT = 110

    def __init__(self, site, built):
        self.tokens, self.writes = [], []
        for file in built.glob("assets/*"):
            site[f"/assets/{file.name}"] = Reply(
                file.read_bytes(), headers={"Content-Type": "text/javascript"}
            )
        site["/config.json"] = self.config
        site["/graphql"] = self.guarded(self.graphql)
        site["/api/menu"] = self.guarded(lambda _: {"genres": ["jazz", "folk"]})
        site["/api/events"] = lambda asked: self.writes.append(asked) or {"ok": True}
        site["/api/price"] = self.guarded(
            lambda asked: {
                "cents": int(asked.query["album"]) * 3,
                "at": time.time(),
                "node": secrets.token_hex(3),
            }
        )
        for number in range(self.COUNT):
            site[f"/albums/{self.slug(number)}"] = (built / "index.html").read_text()
            site[f"/api/artists/{number}"] = self.guarded(lambda _, n=number: {"name": f"Artist {n}"})

    @staticmethod
    def slug(number):
        return f"{('blue', 'long-road', 'echo')[number % 3]}-{chr(97 + number // 10)}{chr(97 + number % 10)}"

    def album(self, number):
        similar = [(number * 2 + step) % self.COUNT for step in (1, 2)]
        return {
            "id": 9000 + number,
            "slug": self.slug(number),
            "title": f"Album {number}",
            "artists": [{"id": (number * 7 + step) % self.COUNT} for step in range(1 + number % 3)],
            "similar": [{"slug": self.slug(other), "title": f"Album {other}"} for other in similar],
        }

    @staticmethod
    def reviews(number):
        return [{"text": f"Review {n} of {number}"} for n in range(number % 7)]

    def config(self, _):
        self.tokens.append(secrets.token_urlsafe(18))
        return {"auth": {"guestToken": self.tokens[-1]}, "region": "eu"}

    def guarded(self, answer):
        def check(asked):
            has_token = asked.headers.get("Authorization", "").removeprefix("Bearer ") in self.tokens
            return answer(asked) if has_token and asked.headers["X-Client"] == "web" else Reply("", 401)

        return check

    def graphql(self, asked):
        query, variables = (json.loads(asked.body)[key] for key in ("query", "variables"))
        if query.startswith("mutation"):
            self.writes.append(asked)
            return {"data": {"seen": True}}
        if "slug" in variables:
            number = [self.slug(n) for n in range(self.COUNT)].index(variables["slug"])
            return {"data": {"album": self.album(number)}}
        rows, start = self.reviews(variables["id"] - 9000), int(variables.get("after", "c0")[1:])
        info = {"hasNextPage": start + 2 < len(rows), "endCursor": f"c{start + 2}"}
        return {"data": {"reviews": {"nodes": rows[start : start + 2], "pageInfo": info}}}


def test_a_minified_vue_app_with_a_token_and_graphql(browser, site, tmp_path):
    source, built = Path(__file__).parent / "app", tmp_path / "dist"
    build = ["node", node_file("vite/bin/vite.js"), "build", source, "--outDir", built]
    subprocess.run(build, check=True, capture_output=True)
    app = Records(site, built)
    urls = [site.url(f"/albums/{app.slug(number)}") for number in range(app.COUNT)]
    run("learn", urls[4], urls[5], urls[9], "-o", "recipe.yaml", "--wait", 0.4)

    text, (kind, learned) = Path("recipe.yaml").read_text(), interfaces()
    assert set(learned) == {"album", "album_reviews", "price", "artists"}
    assert kind["fetch"] is False
    assert set(learned["price"]["headers"]) == {"Authorization", "X-Client"}
    assert "Seen is a GraphQL mutation" in text
    assert not any(token in text for token in app.tokens)

    app.writes.clear()
    sets = crawled(urls[0])
    assert not app.writes
    assert set(sets) == set(urls)
    for number, url in enumerate(urls):
        data, album = sets[url], app.album(number)
        assert data["album"] == {"data": {"album": album}}
        assert data["album_reviews"] == app.reviews(number)
        assert data["artists"] == [{"name": f"Artist {artist['id']}"} for artist in album["artists"]]
        assert data["price"]["cents"] == album["id"] * 3


def test_docsify_with_its_hash_routes(browser, site):
    site["/"] = """<!doctype html><link rel="icon" href="data:,"><div id="app"></div>
    <script>window.$docsify = {loadSidebar: true, alias: {"/.*/_sidebar.md": "/_sidebar.md"}}</script>
    <script src="/docsify.js"></script>"""
    script = node_file("docsify/dist/docsify.min.js").read_bytes()
    site["/docsify.js"] = Reply(script, headers={"Content-Type": "text/javascript; charset=utf-8"})
    paths = [f"{('guide', 'api/core', 'faq')[n % 3]}/topic-{n}" for n in range(104)]
    texts = {path: f"# Topic {n}\n\nAll about ünïcode {n}.\n" for n, path in enumerate(paths)}
    for path, text in (texts | {"_sidebar": "".join(f"- [{path}](/{path}.md)\n" for path in paths)}).items():
        site[f"/{path}.md"] = Reply(text, headers={"Content-Type": "text/markdown; charset=utf-8"})
    urls = [site.url(f"/#/{path}") for path in paths]
    run("learn", *urls[:3], "-o", "recipe.yaml", "--wait", 0.4)
    sets = crawled()
    assert {url: data["content"] for url, data in sets.items()} == dict(
        zip(urls, texts.values(), strict=True)
    )

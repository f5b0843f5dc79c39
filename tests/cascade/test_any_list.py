"""Generated lists: whenever the replies hold evidence of more rows, a set has every row once or is not complete."""

import json
import random
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from tests.support.site import Reply, call, page

ASKED_SIZE = 6
STYLES = ["page", "page0", "offset", "cursor", "next", "header"]
FIRST_QUERY = {"page": "&page=1", "page0": "&page=0", "offset": "&offset=0"}


@dataclass
class Server:
    style: str
    count: int
    size: int
    total: int | None
    has_flag: bool
    has_ids: bool
    #: What a page past the end gives.
    beyond: str
    #: The page that goes wrong, and how.
    fault: tuple[int, str] | None
    #: What the replies that went out have said.
    says_more: dict = field(default_factory=dict)

    @classmethod
    def drawn(cls, chance):
        count = chance.choice([0, 1, 6, 12, chance.randint(2, 30), chance.randint(2, 30)])
        fault = (chance.randint(1, 3), chance.choice(["empty", "500", "404", "html", "error", "same"]))
        return cls(
            chance.choice(STYLES),
            count,
            chance.choice([ASKED_SIZE, ASKED_SIZE, 4, 3]),
            chance.choice([count, count, None, None, count // 2, count + 5]),
            chance.random() < 0.5,
            chance.random() < 0.5,
            chance.choice(["empty", "empty", "404", "last"]),
            fault if chance.random() < 0.4 else None,
        )

    @property
    def rows(self):
        return [{"id" if self.has_ids else "text": n} for n in range(self.count)]

    def __call__(self, asked):
        query, size = asked.query, self.size
        if "page" in query:
            start = (int(query["page"]) - (self.style == "page")) * size
        else:
            start = int(query.get("offset") or query.get("cursor", "c0")[1:])
        how = self.fault[1] if self.fault and start // size == self.fault[0] else None
        how = self.beyond if start >= max(self.count, 1) else how
        if how in ("500", "404"):
            return Reply("", int(how))
        if how in ("html", "error"):
            return "<p>Please wait</p>" if how == "html" else {"error": "busy"}
        at = start
        if how in ("last", "same"):
            start = max(self.count - 1, 0) // size * size if how == "last" else start - size
        more = start + size < self.count
        body = {
            "items": [] if how == "empty" else self.rows[start : start + size],
            "at": at,
            "limit": ASKED_SIZE,
        }
        body |= {} if self.total is None else {"total": self.total}
        body |= {"hasMore": more} if self.has_flag else {}
        own = f"id={query['id']}&" if "id" in query else ""
        following = f"{asked.path}?{own}cursor=c{start + size}" if more else None
        body |= {"nextCursor": following and f"c{start + size}"} if self.style == "cursor" else {}
        body |= {"next": following} if self.style == "next" else {}
        self.says_more[at] = more and (self.has_flag or self.style not in FIRST_QUERY)
        return Reply(
            body, headers={"Link": f'<{following}>; rel="next"'} if self.style == "header" and more else {}
        )

    def paging(self, chance):
        total = {"total": {"json": "total"}} if self.total is not None and chance.random() < 0.7 else {}
        size = {"size": ASKED_SIZE} if chance.random() < 0.5 else {}
        return {
            "page": {"param": "page"} | total | size,
            "page0": {"param": "page", "start": 0} | total | size,
            "offset": {"param": "offset", "step": ASKED_SIZE} | total,
            "cursor": {"param": "cursor", "cursor": {"json": "nextCursor"}},
            "next": {"next": {"json": "next"}},
            "header": {"next": {"header": "link"}},
        }[self.style]

    def check(self, status, got):
        is_true = self.total in (None, self.count) and not self.fault
        if is_true and (self.total is not None or self.has_flag or self.style not in FIRST_QUERY):
            assert (status, got) == ("complete", self.rows), self
        elif status == "complete":
            assert len(got) == len({str(row) for row in got}), self
            has_evidence = (self.total or 0) > len(got) or self.says_more[max(self.says_more)]
            assert got == self.rows or not has_evidence, self


@pytest.mark.parametrize("way", ["detection", "recipe"])
def test_any_list(site, crawl, way):
    chance = random.Random(7)
    servers = [Server.drawn(chance) for _ in range(250)]
    kinds = {}
    for n, server in enumerate(servers):
        url = f"/api/{n}/list?limit={ASKED_SIZE}{FIRST_QUERY.get(server.style, '')}"
        site[f"/p/{n}"], site[f"/api/{n}/list"] = page(call(url)), server
        interface = {"url": url, "rows": {"json": "items"}, "paging": server.paging(chance)}
        kinds[f"k{n}"] = {"match": f"/p/{n}$", "interfaces": {"list": interface}}
    Path("recipe.json").write_text(json.dumps({"pages": kinds}))
    recipe = "recipe.json" if way == "recipe" else None
    sets = crawl(f"/p/{{0-{len(servers) - 1}}}", recipe=recipe, retries=0)
    for n, server in enumerate(servers):
        found = sets[f"/p/{n}"]
        got = next(value for name, value in found.data.items() if name != "page") or []
        server.check(
            found.status, got if recipe else [row for reply in got for row in reply.get("items", ())]
        )


# As a site's own script goes through its list. Detection does not read what a framework has built.
APP = """
(async () => {
  let url = `/api/${location.pathname.split('/')[1]}/list?id=${location.pathname.split('/')[2]}&limit=6FIRST`;
  for (let n = 1, seen = 0; url && n < 9; n++) {
    const reply = await fetch(url), body = await reply.json();
    seen += body.items.length;
    document.querySelector('ul').innerHTML += body.items.map(row => `<li>${JSON.stringify(row)}`).join('');
    const next = body.next || (/<(.*)>/.exec(reply.headers.get('Link')) || [])[1];
    if (!PAGES || !body.items.length || body.hasMore === false) break;
    if (url.includes('page=')) url = url.replace(/page=(\\d+)/, (_, at) => `page=${+at + 1}`);
    else if (url.includes('offset=')) url = url.replace(/offset=\\d+/, `offset=${seen}`);
    else url = body.nextCursor ? url.replace(/(&cursor=.*)?$/, `&cursor=${body.nextCursor}`) : next;
  }
})();
"""


@pytest.mark.parametrize("script_pages", [False, True])
def test_any_list_under_a_plan(site, crawl, script_pages, lightpanda):
    chance, servers = random.Random(11), {}
    for name, style in zip(("pan", "pot", "cup", "jug", "tin", "urn"), STYLES, strict=True):
        first = replace(Server.drawn(chance), style=style)
        for n in range(100, 130):
            # A site has one shape of reply. The first pages, which are the samples, are sound.
            drawn = (
                Server.drawn(chance)
                if n > 105
                else Server(style, n - 90, 6, n - 90, False, False, "empty", None)
            )
            total = None if first.total is None else drawn.count if drawn.total is None else drawn.total
            servers[name, n] = replace(
                drawn, style=style, total=total, has_flag=first.has_flag, has_ids=first.has_ids
            )
            site[f"/{name}/{n}"] = page(f'<ul></ul><script src="/_next/static/{name}.js"></script>')
        site[f"/api/{name}/list"] = lambda asked, name=name: servers[name, int(asked.query["id"])]
        code = APP.replace("FIRST", FIRST_QUERY.get(style, "")).replace("PAGES", json.dumps(script_pages))
        site[f"/_next/static/{name}.js"] = Reply(code, headers={"Content-Type": "text/javascript"})
    sets = crawl(*(f"/{name}/{n}" for name, n in servers), browser=lightpanda, retries=0)
    for (name, n), server in servers.items():
        found = sets[f"/{name}/{n}"]
        replies = next(value for key, value in found.data.items() if key != "page") or []
        server.check(found.status, [row for reply in replies for row in reply.get("items", ())])
    assert sum(not each.rendered for each in sets.values()) > len(sets) // 3

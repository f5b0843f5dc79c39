import asyncio
import json
from contextlib import suppress
from pathlib import Path

import pytest
from redis.asyncio import Redis

from pageset.server.intake import Lease
from tests.server.serving import EXPOSED, RedisServer
from tests.support.commands import exported
from tests.support.programs import wait_until
from tests.support.site import Reply, link, page


@pytest.fixture
def redis(tmp_path):
    server = RedisServer(tmp_path)
    yield server
    server.kill()


def push(redis, *messages):
    texts = [each if isinstance(each, str | bytes) else json.dumps(each) for each in messages]
    redis.client.rpush("pageset:seeds", *texts)


def published(redis, count=0):
    wait_until(lambda: redis.client.xlen("pageset:sets") >= count)
    return [json.loads(fields["set"]) for _, fields in redis.client.xrange("pageset:sets")]


def status_has(redis, **counts):
    wanted = {name: str(count) for name, count in counts.items()}
    return wait_until(lambda: wanted.items() <= redis.client.hgetall("pageset:status").items())


def test_each_message_gets_what_it_asked_for_or_is_rejected(start_server, redis, site):
    site["/p/1"], site["/p/2"], site["/p/3"] = page(link("/p/3")), page(link("/p/3")), page()
    bad = {
        "hello": "must begin with http",
        "": "must begin with http",
        '{"url": ': "not valid JSON",
        '{"depth": 2}': "url: Field required",
        json.dumps({"url": site.url(), "depth": 0}): "depth:",
        json.dumps({"url": site.url(), "contxt": {}}): "contxt: there is no such field",
        site.url("/p/{1-9}"): "not a pattern",
        f"http://me:hunter2@{site.host}/": "never stored",
        site.url("/" + "x" * 70_000): "65,536 bytes",
    }
    good = [
        site.url("/p/1"),
        f"\ufeff {site.url('/p/1')}\r\n",
        json.dumps(site.url("/p/1")),
        {"url": site.url("/p/1"), "depth": 2, "context": {"order": 1}},
        {"url": site.url("/p/2"), "depth": 2, "context": {"order": 2}},
        {"url": site.url("/p/2"), "depth": None, "context": {"order": 2**70}},
    ]
    push(redis, *bad, b"\xff", *good)
    server = start_server("--redis", redis.url)
    found = published(redis, 8)
    assert sorted((each["url"][-1], each["context"].get("order", 0)) for each in found) == [
        *[("1", 0)] * 3,
        *[("1", 1), ("2", 2), ("2", 2**70), ("3", 1), ("3", 2)],
    ]
    assert len(site.hits("/p/1")) == 4
    assert found[0] in exported("--crawl", found[0]["crawlId"])
    status_has(redis, accepted=6, rejected=10, complete=8, failed=0, waiting=0, backlog=0, consumers=1)
    rejected = [json.loads(text) for text in redis.client.lrange("pageset:rejected", 0, -1)]
    assert [each["message"] for each in rejected] == [*bad, "\\xff"]
    for each, cause in zip(rejected, [*bad.values(), "not UTF-8"], strict=True):
        assert cause in each["cause"]

    server.crawl(site.url("/p/3"), name="over HTTP")
    assert published(redis, 9)[-1]["url"] == site.url("/p/3")


def test_no_seed_is_lost_when_consumers_and_redis_are_killed(start_server, redis, site, db):
    site.otherwise = Reply(page(), delay=0.05)
    flags = ("--redis", redis.url, "--db", db, "--max-backlog", 20)
    first, second = start_server(*flags), start_server(*flags)
    # Half of them make a crawl each, so that a kill is likely to meet a consumer as it stores some.
    push(redis, *({"url": site.url(f"/p/{n}"), "depth": 1 + n % 2, "context": {"n": n}} for n in range(120)))
    published(redis, 15)
    first.stop(kill=True)
    published(redis, 30)
    redis.kill()
    wait_until(lambda: second.get("/health")["status"] == "degraded")
    redis.start()
    published(redis, redis.client.xlen("pageset:sets") + 1)
    second.stop(kill=True)
    assert len({each["url"] for each in published(redis)}) < 120
    first.start()
    wait_until(lambda: {each["context"]["n"] for each in published(redis)} == set(range(120)))
    status_has(redis, accepted=120, waiting=0, backlog=0)
    assert {each["status"] for each in published(redis)} == {"complete"}


def test_a_lease_ends_with_its_work_though_a_renewal_is_under_way(redis):
    class Deaf(Redis):
        """It lets a cancellation pass unheard, as the client does if one comes just as it sends."""

        async def eval(self, *arguments):
            if not renewing.is_set():
                renewing.set()
                with suppress(asyncio.CancelledError):
                    await asyncio.sleep(0.05)
            return await super().eval(*arguments)

    async def hold():
        async with Deaf.from_url(redis.url) as client, asyncio.timeout(20):
            await Lease(client).hold(renewing.wait)

    renewing = asyncio.Event()
    asyncio.run(hold())
    assert renewing.is_set()
    assert not redis.client.exists("pageset:lease")


def test_sets_that_finish_while_redis_is_away_go_out_after_a_kill(start_server, redis, site, gate):
    site.otherwise, site["/robots.txt"] = gate.page, ""
    server = start_server("--redis", redis.url, "--max-backlog", 4)
    push(redis, *(site.url(f"/p/{number}") for number in range(10)))
    wait_until(lambda: len(site.targets()) == 4)
    status_has(redis, accepted=4, backlog=4, waiting=6)
    redis.kill()
    gate.set()
    wait_until(lambda: "pageset_sets_unpublished 4" in server.http.get("/metrics").text)
    server.stop(kill=True)
    redis.start()
    server.start()
    assert sorted(each["url"] for each in published(redis, 10)) == [site.url(f"/p/{n}") for n in range(10)]
    assert len(site.targets()) == 10


def test_the_recipe_plugins_and_credentials_apply_to_its_seeds(start_server, redis, site, monkeypatch):
    site["/p/1"], site["/api/price"] = page(title="Kettle"), {"amount": 5}
    monkeypatch.setenv("SHOP_KEY", "key-of-the-shop")
    Path("recipe.yaml").write_text(
        "pages:\n  item:\n    match: /p/\n    fields: {title: {css: 'h1::text'}}\n"
        "    interfaces:\n      price:\n        url: /api/price?key=${env.SHOP_KEY}\n"
    )
    Path("plugin.py").write_text(
        "from pageset import Call, Handler\n"
        "class Double(Handler):\n"
        "    name = 'double'\n"
        "    def discover(self, page): yield Call('/api/price')\n"
        "    def handle(self, reply): return reply.json()['amount'] * 2\n"
    )
    own = ("--recipe", "recipe.yaml", "--handlers", "plugin.py", "-H", "X-Key: 12345678")
    start_server("--redis", redis.url, *own, *EXPOSED, "--allow-private")
    push(redis, site.url("/about"), site.url("/p/1"))
    (found,) = published(redis, 1)
    assert found["data"] == {"page": {"title": "Kettle"}, "price": {"amount": 5}, "double": 10}
    assert site.hits("/api/price?key=key-of-the-shop")[0].headers["X-Key"] == "12345678"
    assert "fits no page kind" in wait_until(lambda: redis.client.lindex("pageset:rejected", 0))


def test_an_exposed_server_keeps_producers_from_private_addresses(start_server, redis, site):
    start_server("--redis", redis.url, *EXPOSED)
    push(redis, site.url())
    assert (published(redis, 1)[0]["status"], site.requests) == ("failed", [])

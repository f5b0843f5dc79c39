import json
import random
import resource
import signal
import time
from pathlib import Path

import pytest

from examples.running import running
from pageset import Call, Handler, PagesetError
from tests.support.commands import comparable, exported, run, start
from tests.support.programs import Postgres, free_port, wait_until
from tests.support.site import Reply, call, link, page

RECIPE = Path(__file__).parent.parent.parent / "examples" / "recipes" / "shop.yaml"


def chain_of_pages(site, length):
    for n in range(1, length + 1):
        site[f"/p/{n}"] = page(call(f"/api/price?id={n}"), call(f"/api/stock?id={n}"), link(f"/p/{n + 1}"))
    site["/api/price"] = site["/api/stock"] = lambda request: request.query


def job_ids(sets):
    return {path: [job.job_id for job in each.jobs] for path, each in sets.items()}


def test_resume_goes_deeper_or_further_and_fetches_nothing_twice(site, crawl, db):
    chain_of_pages(site, 9)
    assert len(crawl("/p/1", depth=2, db=db)) == 2
    assert len(crawl.again("resume", depth=6, max_pages=4)) == 4
    assert len(crawl.again("resume", max_pages=9)) == 6
    assert len(site.targets()) == len(set(site.targets())) == 18
    with pytest.raises(PagesetError, match="can only grow"):
        crawl.again("resume", depth=3)


def test_retry_fetches_only_what_failed_and_ids_survive(site, crawl, db):
    chain_of_pages(site, 3)
    site["/api/stock?id=1"], good, site["/p/2"] = Reply("", 500), site.routes["/p/2"], Reply("", 500)
    before = crawl("/p/1", depth=3, retries=0, db=db)
    assert [each.status for each in before.values()] == ["partial", "failed"]
    site["/p/2"] = good
    del site.routes["/api/stock?id=1"]
    site.requests.clear()
    after = crawl.again("retry")
    assert [each.status for each in after.values()] == ["complete"] * 3
    assert [target for target in site.targets() if target.endswith("1")] == ["/api/stock?id=1"]
    assert job_ids(after)["/p/1"] == job_ids(before)["/p/1"]
    assert job_ids(crawl.again("reparse")) == job_ids(after)


def test_reparse_uses_no_network_and_leaves_new_calls_for_retry(site, crawl):
    class Price(Handler):
        name = "amount"

        def discover(self, page):
            yield Call("/api/price?id=1")

        def handle(self, reply):
            return int(reply.json()["id"])

    class Extra(Handler):
        name = "extra"

        def discover(self, page):
            yield Call("/api/extra")

    chain_of_pages(site, 1)
    site["/api/extra"] = {"x": 1}
    before = crawl("/p/1")
    site.requests.clear()
    found = crawl.again("reparse", handlers=[Price, Extra])["/p/1"]
    assert (found.status, found.data["amount"], found.errors[0]["code"]) == ("partial", 1, "not_stored")
    assert set(job_ids(before)["/p/1"]) < {job.job_id for job in found.jobs}
    assert not site.requests
    with pytest.raises(PagesetError, match="had the handlers amount, extra"):
        crawl.again("retry")
    assert crawl.again("retry", handlers=[Price, Extra])["/p/1"].data["extra"] == {"x": 1}
    assert site.targets() == ["/api/extra"]


def test_a_reparse_that_asks_for_less_loses_no_response(site, crawl):
    chain_of_pages(site, 1)
    before = crawl("/p/1")["/p/1"]
    assert len(crawl.again("reparse", detect=False)["/p/1"].jobs) == 1
    assert crawl.again("reparse", detect=True)["/p/1"].data == before.data


def test_a_stale_token_in_a_replayed_page_runs_the_set_afresh(site, crawl):
    site["/"], site["/api/price"] = page(call("/api/price?token=old")), Reply("", 500)
    crawl("/", retries=0)
    site["/"] = page(call("/api/price?token=new"))
    site["/api/price"] = lambda request: {"p": 1} if request.query["token"] == "new" else Reply("", 419)
    found = crawl.again("retry")["/"]
    assert (found.status, found.data["price"], len(found.jobs)) == ("complete", [{"p": 1}], 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_crawl_keeps_its_work_and_a_bare_resume_goes_on(site, number):
    chain_of_pages(site, 3)
    site["/api/stock?id=2"] = Reply({}, delay=120)
    Path("plugin.py").write_text(
        "import pageset\nclass A(pageset.Handler):\n    name, match = 'amount', 'price'"
    )
    with start("crawl", site.url("/p/1"), "--depth", 3, "--handlers", "plugin.py") as process:
        wait_until(lambda: site.hits("/api/stock?id=3") and len(exported()) == 2)
        process.send_signal(number)
        message = process.communicate(timeout=30)[1]
    if number != signal.SIGKILL:
        assert (process.returncode, "pageset resume" in message) == (130, True)
    del site.routes["/api/stock?id=2"]
    site.requests.clear()
    run("resume")
    assert site.targets() == ["/api/stock?id=2"]
    assert [each["data"]["amount"] for each in exported()] == [{"id": n} for n in "123"]


def without_generated(page_sets):
    for each in page_sets:
        for job in each["jobs"]:
            job["url"] = job["url"].partition("callback=")[0]
    return page_sets


@pytest.mark.parametrize("how", [[], ["--recipe", RECIPE]], ids=["detection", "recipe"])
def test_faults_and_kills_end_in_the_export_of_a_clean_run(db, how):
    port, rng = free_port(), random.Random(len(how) + ("://" in db))
    crawl = ["crawl", f"http://127.0.0.1:{port}/item/1.html", "--depth", 3, *how]
    with running(port=port, products=60):
        run(*crawl, "--db", "clean.db")
    with running(port=port, products=60, faults=0.1, seed=rng.randrange(1000), latency=10):
        command = [*crawl, "--concurrency", 32]
        for _ in range(4):
            with start(*command, "--db", db, "--log", "-") as process:
                for _ in range(rng.randrange(2, 90)):
                    process.stderr.readline()
                time.sleep(rng.random() / 4)
                process.kill()
            command = ["resume"]
        if run("resume", "--db", db, status=None).returncode:
            run("retry", "--db", db)
    clean, shaken = (
        without_generated(exported("--db", each, "--jobs", "--links")) for each in ("clean.db", db)
    )
    assert len(clean) > 40
    assert comparable(shaken) == comparable(clean)


def test_a_full_disk_stops_the_crawl_with_nothing_half_written(site):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    site["/p"] = lambda request: page(call("/api/a"), random.Random(request.target).randbytes(20_000).hex())
    site["/api/a"] = {"a": 1}
    with start("crawl", site.url("/p?n={1-150}"), cold=True, preexec_fn=small_disk) as process:
        message = process.communicate(timeout=120)[1]
    assert (process.returncode, "database pageset.db: " in message, "Traceback" in message) == (
        1,
        True,
        False,
    )
    assert len(exported()) < 150
    run("resume")
    assert [each["data"]["a"] for each in exported()] == [[{"a": 1}]] * 150


def test_a_crawl_waits_out_a_postgres_restart(site):
    server = Postgres()
    try:
        db = server.new_database()
        site["/p"], site["/api/a"] = Reply(page(call("/api/a")), delay=0.05), {"a": 1}
        with start("crawl", site.url("/p?n={1-200}"), "--db", db) as process:
            wait_until(lambda: len(site.requests) > 60)
            server.stop()
            next(line for line in process.stderr if "waiting" in line)
            server.start()
            process.stderr.read()
        assert process.returncode == 0
        assert len(exported("--db", db, "--status", "complete")) == len(site.hits("/p")) == 200
    finally:
        server.close()


def test_log_lines_carry_the_three_ids(site):
    chain_of_pages(site, 2)
    run("crawl", site.url("/p/1"), "--depth", 2, "--log", "log.jsonl")
    events = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]

    def ids(records):
        return {(each["jobId"], each["parentJobId"], each["rootJobId"]) for each in records}

    assert ids(events) == ids(job for each in exported("--jobs") for job in each["jobs"])


def test_retry_fetches_a_200_that_a_later_step_could_not_use(site, crawl):
    class Seller(Handler):
        name, after = "seller", "stock"

        def discover(self, stock):
            yield Call(f"/api/seller/{stock.json()['sellerId']}")

    site["/"], site["/api/stock"], site["/api/seller/7"] = (
        page(call("/api/stock")),
        {"error": "busy"},
        {"id": 7},
    )
    assert crawl("/", handlers=[Seller])["/"].status == "partial"
    site["/api/stock"] = {"sellerId": 7}
    site.requests.clear()
    assert crawl.again("retry", handlers=[Seller])["/"].data["seller"] == {"id": 7}
    assert site.targets() == ["/api/stock", "/api/seller/7"]


SHELVES = """
pages:
  any:
    match: /
    fields: {title: {css: "h1::text"}, shelf: {value: "${context.shelf}"}}
    links: {url: {css: "a::attr(href)", all: true}, context: {shelf: "PREFIX${page.title}"}}
"""


def test_context_comes_from_the_best_link_however_late_and_follows_a_reparse(site, crawl, db):
    site["/quick"], site["/slow"] = (
        page(link("/between"), title="quick"),
        Reply(page(link("/item"), title="slow"), delay=1),
    )
    site["/between"], site["/item"] = page(link("/item"), title="between"), page()
    for prefix in ("", "new "):
        Path("recipe.yaml").write_text(SHELVES.replace("PREFIX", prefix))
        sets = (
            crawl.again("reparse", recipe="recipe.yaml")
            if prefix
            else crawl("/quick", "/slow", recipe="recipe.yaml", db=db)
        )
        item = sets["/item"]
        assert (item.context["shelf"], item.data["page"]["shelf"]) == (f"{prefix}slow",) * 2
        assert [source["context"]["shelf"] for source in item.linked_from] == [
            f"{prefix}between",
            f"{prefix}slow",
        ]
    assert len(site.hits("/item")) == 1

import csv
import io
import json
import subprocess
from contextlib import ExitStack

import pyarrow.parquet
import pytest

from tests.support.commands import COMMAND, exported
from tests.support.programs import wait_until
from tests.support.site import Reply, call, in_turn, link, page


def test_a_crawl_is_started_watched_and_read(server, site):
    site["/item/1"] = page(call("/api/price"), *(link(f"/item/{number}") for number in range(2, 7)))
    site.otherwise, site["/item/6"] = page(), Reply("", 404)
    site["/api/price"] = Reply(b'{"id": 9007199254740993123456, "text": "\\ud800"}')
    seed = {"url": site.url("/item/1"), "context": {"shelf": "top"}}
    path = server.crawl(seed, name="read", options={"depth": 2})

    events = [
        line for line in server.http.get(f"{path}/events").text.splitlines() if line.startswith("data:")
    ]
    crawl = json.loads(events[-1].removeprefix("data:"))
    assert (crawl["status"], crawl["sets"]["complete"], crawl["sets"]["gone"]) == ("finished", 5, 1)
    assert server.get("/api/crawls", name="read", source="api") == {"items": [crawl], "total": 1}
    assert server.get("/api/crawls", name="read", source="redis")["total"] == 0

    (root,) = server.get(f"{path}/tree")["items"]
    below = server.get(f"{path}/tree", parent=root["jobId"], limit=2, offset=1)
    assert (root["children"], below["total"]) == (5, 5)
    assert [each["url"] for each in below["items"]] == [site.url("/item/3"), site.url("/item/4")]
    for query in ({"url": "ITEM/6"}, {"status": "partial,gone"}):
        response = server.http.get(f"{path}/sets", params=query)
        assert [each["url"] for each in response.json()["items"]] == [site.url("/item/6")]

    page_set = server.get(f"/api/sets/{root['jobId']}")
    assert page_set["data"]["price"] == [{"id": 9007199254740993123456, "text": "\ud800"}]
    assert page_set["context"] == {"shelf": "top"}
    jobs = server.get(f"/api/sets/{root['jobId']}/jobs", offset=1)
    (job,) = jobs["items"]
    assert (jobs["total"], job["interface"], job["elapsed"] > 0) == (2, "price", True)
    body = server.http.get(f"/api/sets/{root['jobId']}/jobs/{job['jobId']}/body")
    assert body.content == site.routes["/api/price"].body
    assert body.headers["content-type"] == "application/octet-stream"
    assert body.headers["x-original-content-type"] == "text/html"
    interfaces = {each["interface"]: each for each in server.get(f"{path}/interfaces")}
    assert (interfaces["page"]["codes"], interfaces["price"]["jobs"]) == ({"http_404": 1}, {"succeeded": 1})

    lines = server.http.get(f"{path}/export?jobs=true").text.splitlines()
    by_command = exported("--db", server.folder / "pageset.db", "--crawl", "read", "--jobs")
    assert [json.loads(line) for line in lines] == by_command


def test_exports_come_in_each_format_and_a_reader_may_leave(server, site):
    site.otherwise, site["/api/rows"] = page(call("/api/rows")), [{"text": "x" * 1000}] * 300
    path = server.crawl(site.url("/p/{1-8}"))
    server.wait(path)
    rows = csv.DictReader(io.StringIO(server.http.get(f"{path}/export?format=csv&interface=rows").text))
    assert [row["text"] for row in rows] == ["x" * 1000] * 2400
    table = pyarrow.parquet.read_table(io.BytesIO(server.http.get(f"{path}/export?format=parquet").content))
    assert table.num_rows == 8
    assert 'did you mean "rows"' in server.get(f"{path}/export", 400, interface="row")["error"]
    with server.http.stream("GET", f"{path}/export") as response:
        assert next(response.iter_bytes())
    assert len(server.exported(path)) == 8


def test_pause_resume_and_cancel(server, site, gate):
    site["/p/1"], site["/p/2"] = page(link("/p/2")), gate.page
    path, doomed = (server.crawl(site.url("/p/1"), options={"depth": 2}) for _ in range(2))
    wait_until(lambda: len(site.hits("/p/2")) == 2)
    assert "is running" in server.post(f"{path}/resume", 409)["error"]
    paused = server.post(f"{path}/pause")
    assert (paused["status"], paused["sets"]["complete"], paused["sets"]["queued"]) == ("paused", 1, 1)
    assert "resume it first" in server.post(f"{path}/retry", 409)["error"]
    assert server.post(f"{doomed}/cancel")["status"] == "cancelled"
    assert "cancelled" in server.post(f"{doomed}/resume", 409)["error"]
    gate.set()
    server.post(f"{path}/resume")
    assert server.wait(path)["sets"]["complete"] == 2
    assert len(site.hits("/p/1")) == 2
    assert "finished" in server.post(f"{path}/pause", 409)["error"]


def test_retry_fetches_only_what_failed_and_metrics_count_it(server, site):
    def count(name):
        lines = server.http.get("/metrics").text.splitlines()
        return int(dict(line.split() for line in lines if not line.startswith("#"))[name])

    before = count('pageset_sets_total{status="partial"}')
    site["/"], site["/api/a"] = page(call("/api/a")), in_turn(Reply("", 500), {"a": 1})
    path = server.crawl(site.url(), options={"retries": 0})
    assert server.wait(path)["sets"]["partial"] == 1
    server.post(f"{path}/retry")
    assert server.wait(path)["sets"]["complete"] == 1
    assert site.targets() == ["/", "/api/a", "/api/a"]
    assert count('pageset_sets_total{status="partial"}') == before + 1


def test_crawls_share_the_limit_of_a_host(server, site):
    site.otherwise = Reply(page(), delay=0.05)
    paths = [server.crawl(site.url(f"/{name}/{{1-8}}"), options={"concurrency": 2}) for name in "abc"]
    assert [server.wait(path)["sets"]["complete"] for path in paths] == [8, 8, 8]
    assert site.most_in_flight == 2


def test_a_recipe_may_be_an_object_with_variables(server, site):
    site["/p/7"] = page(title="Seven")
    fields = {"title": {"css": "h1::text"}}
    recipe = {"seeds": [site.url("/p/${vars.id}")], "pages": {"item": {"match": "/p/", "fields": fields}}}
    path = server.crawl(recipe=recipe, variables={"id": "7"})
    server.wait(path)
    assert [each["data"]["page"] for each in server.exported(path)] == [{"title": "Seven"}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{}", "there is no seed"),
        ('{"seeds": ', "not valid JSON"),
        ('{"seeds": "SITE"}', "seeds: Input should be a valid list"),
        ('{"seeds": ["SITE"], "options": {"dept": 2}}', "options.dept: there is no such field"),
        ('{"seeds": ["SITE"], "options": {"rate": NaN}}', "options.rate"),
        ('{"seeds": ["SITE"], "options": {"follow": "("}}', "regular expression"),
        ('{"seeds": ["SITE/{5-1}"]}', "a range counts up"),
        ('{"seeds": ["SITE/\\ud800"]}', "seeds.0.url"),
        ('{"seeds": ["SITE"], "headers": {"A": "b\\r\\nC: d"}}', "HTTP forbids"),
        ('{"seeds": [{"url": "SITE", "context": {"a": ' + "[" * 99 + "]" * 99 + "}}]}", "nested deeper"),
        ('{"seeds": ["SITE"], "recipe": "pages:\\n  item:\\n    mtch: x"}', "recipe:3"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_request_names_its_cause_and_starts_nothing(server, site, body, cause):
    before = server.get("/api/crawls")["total"]
    # Sent as `curl -d` sends it.
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = server.http.post("/api/crawls", content=body.replace("SITE", site.origin), headers=form)
    assert (response.status_code, server.get("/api/crawls")["total"]) == (400, before)
    assert cause in response.json()["error"]


def test_what_is_not_there_is_404(server):
    for path in ("crawls/abc", "crawls/abc/tree", "crawls/abc/export", "sets/abc", "sets/a/jobs/b/body"):
        assert "error" in server.get(f"/api/{path}", 404)


def test_a_name_in_place_of_an_id_is_pointed_to_the_filter(server):
    assert "/api/crawls?name=" in server.get("/api/crawls/nightly", 400)["error"]


def test_many_streams_of_one_crawl_get_its_end_though_others_leave(server, site, gate):
    site["/p"] = gate.page
    path = server.crawl(site.url("/p"))
    with ExitStack() as stack:
        streams = [stack.enter_context(server.http.stream("GET", f"{path}/events")) for _ in range(20)]
        for stream in streams[:10]:
            stream.close()
        gate.set()
        last = [json.loads(stream.read().rpartition(b"data: ")[2]) for stream in streams[10:]]
    assert [event["status"] for event in last] == ["finished"] * 10


def test_a_crawl_of_the_command_line_shows_in_the_throughput(start_server, site, gate):
    site.otherwise, site["/p/0"] = page(), gate.page
    server = start_server()
    with subprocess.Popen([*COMMAND, "crawl", site.url("/p/{0-30}")], cwd=server.folder):
        try:
            wait_until(lambda: any(sample["sets"] for sample in server.get("/api/activity")["samples"]))
        finally:
            gate.set()

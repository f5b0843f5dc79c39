import json

from tests.support.programs import wait_until
from tests.support.site import page

SUCCESS = {"code": "200", "msg": "success"}


def add(server, text):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = server.http.post("/task/addAndRun", content=text, headers=form)
    assert response.status_code == 200
    return response.json()


def test_a_task_is_added_stopped_run_and_ended(server, site, gate):
    def latest():
        return next(task for task in server.get("/tasks")["data"] if task["name"] == name)

    name = "../书 shelf"
    site["/1"], site["/2"] = page(title="One"), gate.page
    process = {"name": "books", "type": "template", "template_rule": {"Rule": {"title": "text|h1"}}}
    request = {"url": site.url("/{1-2}"), "method": "get", "process_name": "books"}
    task = json.dumps({"Name": name, "pipline": "file", "request": [request], "process": [process]})
    assert add(server, "\ufeff" + task) == SUCCESS
    wait_until(lambda: latest()["sets"]["complete"])
    assert "is running" in add(server, task)["msg"]
    assert server.get("/nodes")["data"][0]["doing"] == "running 1 crawl"
    assert (server.get("/task/stop", name=name), latest()["status"]) == (SUCCESS, "paused")
    assert (server.get("/task/run", name=name), latest()["status"]) in [
        (SUCCESS, "running"),
        (SUCCESS, "waiting"),
    ]
    assert (server.get("/task/end", name=name), latest()["status"]) == (SUCCESS, "cancelled")
    assert len(site.hits("/1")) == 1

    gate.set()
    assert server.get("/task/run", name=name) == SUCCESS
    wait_until(lambda: latest()["status"] == "finished")
    assert len(site.hits("/1")) == 2
    (file,) = (server.folder / "pageset-output").iterdir()
    assert file.read_text().splitlines() == ['{"title":"One"}', '{"title":"A page"}']
    assert list(server.folder.glob("*.txt")) == []


def test_a_refusal_is_http_200_with_the_cause(server):
    refusals = {
        "no YiSpider task": add(server, "{}"),
        "not UTF-8": add(server, b"\xff"),
        "no task 'absent'": server.get("/task/stop", name="absent"),
        "?name=": server.get("/task/run"),
    }
    for cause, reply in refusals.items():
        assert reply["code"] == "400"
        assert cause in reply["msg"]

from tests.support.commands import start
from tests.support.programs import wait_until
from tests.support.site import link, page


def test_after_a_kill_only_the_servers_own_running_crawls_go_on(start_server, site, gate, db):
    names = ("paused", "taken", "running", "secret", "waiting", "command")
    for name in names:
        site[f"/{name}/1"], site[f"/{name}/2"] = page(link(f"/{name}/2")), gate.page
    server = start_server("--db", db, "--max-crawls", 3)

    def begin(name, **fields):
        path = server.crawl(site.url(f"/{name}/1"), name=name, options={"depth": 2}, **fields)
        wait_until(lambda: name == "waiting" or site.hits(f"/{name}/2"))
        return path

    paused = begin("paused")
    server.post(f"{paused}/pause")
    taken, running = begin("taken"), begin("running")
    secret = begin("secret", headers={"Authorization": "Bearer hunter2-hunter2"})
    waiting, dropped = begin("waiting"), begin("waiting")
    assert server.get(waiting)["status"] == "waiting"
    assert server.post(f"{dropped}/cancel")["status"] == "cancelled"
    server.stop(kill=True)

    commands = [
        start("resume", "taken", "--db", db),
        start("crawl", site.url("/command/1"), "--depth", 2, "--name", "command", "--db", db),
    ]
    wait_until(lambda: len(site.hits("/taken/2")) == 2 and site.hits("/command/2"))
    for command in commands:
        command.kill()
        command.communicate()
    gate.set()
    server.start()

    assert [server.wait(path)["sets"]["complete"] for path in (running, waiting)] == [2, 2]
    assert len(site.hits("/running/1")) == 1
    left = [server.get(path)["status"] for path in (paused, dropped, taken)]
    assert left == ["paused", "cancelled", "interrupted"]
    assert server.get("/api/crawls", name="command")["items"][0]["status"] == "interrupted"

    stuck = server.wait(secret, "interrupted")
    assert stuck["needs"] == ["header Authorization"]
    assert "never stores" in stuck["problem"]
    assert "never stores" in server.post(f"{secret}/resume", 400)["error"]
    server.post(f"{secret}/resume", headers={"Authorization": "Bearer hunter3-hunter3"})
    assert server.wait(secret)["problem"] is None
    assert site.hits("/secret/2")[-1].headers["Authorization"] == "Bearer hunter3-hunter3"
    assert not any(b"hunter" in file.read_bytes() for file in server.folder.iterdir())


def test_an_orderly_stop_leaves_its_crawls_to_another_server(start_server, site, gate):
    site["/"] = gate.page
    first, second = start_server(), start_server()
    path = first.crawl(site.url())
    wait_until(lambda: site.hits("/"))
    assert "another process" in second.post(f"{path}/pause", 409)["error"]
    first.stop()
    gate.set()
    assert second.wait(path)["sets"]["complete"] == 1

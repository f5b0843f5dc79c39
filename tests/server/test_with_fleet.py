from tests.runners.test_fleet import Fleet
from tests.support.programs import wait_until
from tests.support.site import page


def test_the_fleet_runs_a_servers_crawls_and_shows_among_its_nodes(postgres, start_server, site, gate):
    site["/p"], site["/held"] = page(), gate.page
    with Fleet(postgres.new_database()) as fleet:
        server = start_server("--fleet", "--db", fleet.db)
        path = server.crawl(site.url("/p"), site.url("/held"))
        fleet.add("far-away", flags=["-H", "X-Key: the-workers-own-key"])
        wait_until(lambda: site.hits("/held"))
        doing = {node["name"]: node["doing"] for node in server.get("/nodes")["data"]}
        assert "2 sets of crawl" in doing["far-away"]
        server.post(f"{path}/pause")
        assert fleet.status() == "paused"
        gate.set()
        server.post(f"{path}/resume")
        assert server.wait(path)["sets"]["complete"] == 2

        borrowing = server.crawl(site.url("/p"), headers={"X-Key": "anything"})
        assert "cannot travel" in wait_until(lambda: server.get(borrowing)["problem"])
        assert not any("X-Key" in request.headers for request in site.requests)

from tests.rendering.shop import Shop
from tests.runners.test_fleet import Fleet
from tests.server.serving import EXPOSED
from tests.support.commands import exported


def test_a_server_renders_and_reuses_a_sites_layouts(start_server, site, lightpanda):
    shop, server = Shop(site, 12), start_server("--browser", lightpanda)
    rendered = []
    for _ in range(2):
        server.wait(path := server.crawl(site.url(), options={"depth": 2}))
        records = server.exported(path)
        assert shop.lacking(records) == []
        rendered.append(sum(each["rendered"] for each in records if each["layout"] == "item"))
    assert rendered[1] == 1 < rendered[0] < 12


def test_a_client_names_no_program_and_an_exposed_server_renders_only_if_told(start_server, site, lightpanda):
    Shop(site, 1)
    server = start_server(*EXPOSED, "--browser", lightpanda, "--allow-private")
    server.post("/api/crawls", 400, seeds=[site.url()], options={"browser": lightpanda})
    server.wait(path := server.crawl(site.url("/item/1")))
    [record] = server.exported(path)
    assert (record["rendered"], record["errors"][0]["code"]) == (False, "needs_browser")


def test_a_fleet_worker_without_a_browser_leaves_sets_for_one_that_has_one(postgres, site, lightpanda):
    shop = Shop(site, 12)
    with Fleet(postgres.new_database()) as fleet:
        [plain] = fleet.add("plain")
        fleet.run("crawl", site.url(), "--depth", 2, status=3)
        left = exported("--db", fleet.db, "--layout", "item")
        assert {(each["status"], each["errors"][0]["code"]) for each in left} == {
            ("partial", "needs_browser")
        }
        plain.terminate()
        plain.wait()
        fleet.add("one", "two", flags=["--browser", lightpanda])
        fleet.run("retry")
        records = exported("--db", fleet.db)
        assert shop.lacking(records) == []
        assert sum(each["rendered"] for each in records) < 9

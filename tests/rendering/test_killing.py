"""Whatever is killed, `resume` gives the export of a clean run, and no engine is left."""

from contextlib import suppress

import psutil
import pytest

from tests.rendering.shop import Shop
from tests.support.commands import comparable, exported, run, start
from tests.support.engines import are_gone, engines_under
from tests.support.programs import wait_until
from tests.support.site import Reply


def worker_of(engine_process, crawl):
    return next(each for each in engine_process.parents() if each.ppid() == crawl.pid)


@pytest.mark.parametrize("victim", ["engine", "worker", "crawl"])
def test_after_a_kill_resume_gives_the_clean_export(site, engine, victim):
    shop = Shop(site, 2, signed=True)
    command = ["crawl", site.url(), "--depth", 2, "--browser", engine, "--render", "always", "--workers", 1]
    run(*command, "--db", "clean.db")
    site.requests.clear()
    site["/api/reviews"] = Reply("", 503, delay=2)
    with start(*command, cold=True) as process:
        wait_until(lambda: site.hits("/api/reviews"))
        engines = engines_under(process.pid)
        assert engines
        del site.routes["/api/reviews"]
        killed = {"engine": engines, "worker": [worker_of(engines[0], process)], "crawl": [process]}
        for each in killed[victim]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.communicate(timeout=120)
    wait_until(lambda: are_gone(engines))
    run("resume", "--browser", engine)
    assert shop.lacking(exported()) == []
    assert comparable(exported("--jobs")) == comparable(exported("--db", "clean.db", "--jobs"))


def test_a_worker_that_dies_among_the_samples_holds_up_no_layout(site, lightpanda):
    shop = Shop(site, 10)
    offer = f"/api/{shop.names['release']}/offer"
    site[offer] = Reply("", 503, delay=3)
    with start(
        "crawl", site.url(), "--depth", 2, "--browser", lightpanda, "--workers", 1, cold=True
    ) as process:
        wait_until(lambda: site.hits(offer))
        del site.routes[offer]
        worker_of(engines_under(process.pid)[0], process).kill()
        try:
            process.communicate(timeout=100)  # A lease that nobody ends lasts longer.
        finally:
            process.kill()
    assert shop.lacking(exported()) == []

"""Real worker processes on a real Postgres."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path

import psycopg
import pytest

from examples.running import running
from tests.support.commands import comparable, exported, run, start
from tests.support.programs import Postgres, wait_until
from tests.support.site import Reply, call, link, page


@contextmanager
def started(*arguments, **options):
    with start(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, words):
    return next(line for line in process.stderr if words in line)


def query(db, sql):
    with psycopg.connect(db) as connection:
        return connection.execute(sql).fetchall()


class Fleet(ExitStack):
    def __init__(self, db):
        super().__init__()
        self.db = db

    def add(self, *names, flags=()):
        workers = [self.enter_context(started("worker", "--db", self.db, "--name", n, *flags)) for n in names]
        for worker in workers:
            read_until(worker, "is ready")
        wait_until(lambda: set(names) <= self.doing().keys())
        return workers

    def doing(self):
        return {
            each["name"]: each["doing"]
            for each in json.loads(run("workers", "--json", "--db", self.db).stdout)
        }

    def holders(self):
        return {
            name for (name,) in query(self.db, "SELECT name FROM fleet_nodes JOIN fleet_batches USING (node)")
        }

    def submit(self, *arguments):
        return self.enter_context(started(*arguments, "--fleet", "--db", self.db))

    def run(self, *arguments, status=0):
        return run(*arguments, "--fleet", "--db", self.db, status=status)

    def status(self):
        return query(self.db, "SELECT status FROM crawls ORDER BY created_ns DESC")[0][0]


@pytest.fixture
def fleet(postgres):
    with Fleet(postgres.new_database()) as fleet:
        yield fleet


def test_three_workers_one_killed_and_one_paused_export_what_a_local_run_does(fleet):
    with running(latency=100) as shop:
        crawl = ["crawl", f"{shop}/item/1.html", "--depth", 3, "--concurrency", 24]
        run(*crawl)
        killed, paused, _ = fleet.add("killed", "paused", "steady", flags=["--sets", 16])
        submitter = fleet.submit(*crawl)
        wait_until(lambda: fleet.holders() == {"killed", "paused", "steady"})
        killed.kill()
        paused.send_signal(signal.SIGSTOP)
        assert "111 complete" in submitter.communicate(timeout=120)[1]
        tables = "SELECT (SELECT count(*) FROM responses), (SELECT count(*) FROM jobs), max(updated_at) FROM crawls"
        before = query(fleet.db, tables), exported("--db", fleet.db, "--links")
        paused.send_signal(signal.SIGCONT)
        paused.terminate()
        assert paused.wait(timeout=60) == 0
    assert (query(fleet.db, tables), exported("--db", fleet.db, "--links")) == before
    assert comparable(before[1]) == comparable(exported("--links"))
    left = "SELECT (SELECT count(*) FROM procrastinate_jobs) + count(*) FROM fleet_batches"
    wait_until(lambda: query(fleet.db, left) == [(0,)])


def test_a_hosts_limits_hold_in_total(fleet, site):
    fleet.add("a", "b", "c", flags=["--sets", 8, "-H", "X-Unasked: private-value"])
    site["/robots.txt"] = "User-agent: *\nDisallow: /private"
    site["/p"], site["/api/a"] = (
        Reply(page(call("/api/a"), link("/private")), delay=0.05),
        Reply({}, delay=0.05),
    )
    submitter = fleet.submit("crawl", site.url("/p?n={1-40}"), "--rate", 20, "--depth", 2, "--follow", "all")
    wait_until(lambda: len(fleet.holders()) == 3)
    assert "40 complete, 1 skipped" in submitter.communicate(timeout=120)[1]
    times = [request.at for request in site.requests]
    assert max(sum(at <= other < at + 1 for other in times) for at in times) <= 24
    assert times[-1] - times[0] > 79 / 20 - 0.3
    assert not any(request.path == "/private" or "X-Unasked" in request.headers for request in site.requests)
    site.most_in_flight = 0
    fleet.run("crawl", site.url("/p?n={1-60}"), "--concurrency", 2)
    assert site.most_in_flight == 2


def test_a_crawl_waits_for_a_fit_worker_and_outlives_its_submitter(fleet, site):
    site["/p"], site["/api/price"] = page(call("/api/price")), lambda request: [request.headers["X-Key"][:3]]
    Path("amount.py").write_text(
        "import pageset\nclass A(pageset.Handler):\n    name, match = 'amount', 'price'"
    )
    equipment = ["--handlers", "amount.py", "-H", "X-Key: key-of-the-day"]
    submitter = fleet.submit("crawl", site.url("/p?n={1-20}"), *equipment)
    read_until(submitter, "No worker is running")
    fleet.add("bare")
    assert "needs the handler amount and header X-Key" in read_until(submitter, "bare declines")
    assert "declines crawl" in fleet.doing()["bare"]
    submitter.send_signal(signal.SIGINT)
    assert "goes on in the fleet" in submitter.communicate(timeout=30)[1]
    assert ("running" in run("crawls", "--db", fleet.db).stdout, site.requests) == (True, [])
    fleet.add("fit", flags=equipment)
    wait_until(lambda: fleet.status() == "finished")
    assert [each["data"]["amount"] for each in exported("--db", fleet.db)] == [["key"]] * 20


def test_stop_resume_retry_and_a_page_limit(fleet, site):
    for n in range(1, 31):
        site[f"/p/{n}"] = page(call(f"/api/a?n={n}"), link(f"/p/{2 * n}"), link(f"/p/{2 * n + 1}"))
    site["/"], site["/api/a"], site["/api/a?n=2"] = page(link("/p/1")), {}, Reply({}, delay=120)
    fleet.add("a")
    submitter = fleet.submit("crawl", site.url(), "--depth", 5, "--retries", 0)
    wait_until(lambda: site.hits("/api/a?n=2"))
    run("stop", "--db", fleet.db)
    assert submitter.wait(timeout=30) == 130
    site["/api/a?n=2"] = Reply("", 500)
    assert "16 page sets (15 complete, 1 partial)" in fleet.run("resume", status=3).stderr
    del site.routes["/api/a?n=2"]
    site.requests.clear()
    fleet.run("retry")
    assert site.targets() == ["/api/a?n=2"]
    fleet.run("resume", "--depth", 6, "--max-pages", 20)
    assert len(exported("--db", fleet.db)) == 20


def test_a_host_that_refuses_everything_stops_the_crawl(fleet, site):
    site["/p"] = Reply("", 403)
    fleet.add("a")
    assert "refused 20 sets in a row" in fleet.run("crawl", site.url("/p?n={1-400}"), status=1).stderr
    assert (fleet.status(), len(site.requests) < 100) == ("blocked", True)


def test_a_set_that_keeps_killing_workers_ends_as_failed(fleet, site):
    site["/p"] = page()
    Path("fatal.py").write_text(
        "import os, pageset, psutil\n"
        "class Fatal(pageset.Handler):\n"
        "    name = 'fatal'\n"
        "    def discover(self, page):\n"
        "        if page.url.endswith('n=2'):\n"
        "            # An orphan's parent is no worker of ours.\n"
        "            for parent in psutil.Process().parents():\n"
        "                if 'fatal.py' in parent.cmdline():\n"
        "                    parent.kill()\n"
        "            os._exit(1)\n"
    )
    submitter = fleet.submit("crawl", site.url("/p?n={1-3}"), "--handlers", "fatal.py")
    for _ in range(8):
        worker = fleet.enter_context(started("worker", "--db", fleet.db, "--handlers", "fatal.py", cold=True))
        wait_until(lambda: worker.poll() is not None or submitter.poll() is not None)  # noqa: B023
        if submitter.poll() is not None:
            break
        # Stands in for the quarter minute after which a silent worker counts as dead.
        query(
            fleet.db, "UPDATE procrastinate_workers SET last_heartbeat = now() - interval '20 s' RETURNING id"
        )
    page_sets = exported("--db", fleet.db)
    assert [each["status"] for each in page_sets] == ["complete", "failed", "complete"]
    assert page_sets[1]["errors"][0]["code"] == "worker_died"


def test_a_postgres_restart_is_survived(site):
    server = Postgres()
    try:
        with Fleet(server.new_database()) as fleet:
            site["/p"], site["/api/a"] = Reply(page(call("/api/a")), delay=0.1), {"a": 1}
            worker, _ = fleet.add("a", "b")
            submitter = fleet.submit("crawl", site.url("/p?n={1-200}"))
            wait_until(lambda: len(site.requests) > 60)
            server.stop()
            said = "".join(takewhile(lambda line: "Lost the database" not in line, worker.stderr))
            server.start()
            assert "200 complete" in submitter.communicate(timeout=120)[1]
            worker.terminate()
            said += worker.communicate(timeout=20)[1]
            assert "Traceback" not in said and "Declining" not in said
    finally:
        server.close()


def test_an_idle_worker_waits_out_a_long_outage(site):
    site["/"], server = page(), Postgres()
    try:
        with Fleet(server.new_database()) as fleet:
            staying, leaving = fleet.add("staying", "leaving")
            server.stop()
            read_until(staying, "Lost the database")
            read_until(leaving, "Lost the database")
            leaving.terminate()
            assert "Traceback" not in leaving.communicate(timeout=20)[1]
            # Longer than the half minute for which a connection pool waits.
            time.sleep(35)
            server.start()
            assert next(staying.stderr) == "The database is back\n"
            assert "1 complete" in fleet.run("crawl", site.url()).stderr
    finally:
        server.close()


def test_a_worker_reads_the_database_url_as_every_command_does(postgres, site):
    site["/"], db = page(), postgres.new_database()
    with psycopg.connect(db) as connection:
        connection.execute("CREATE ROLE \"a b\" SUPERUSER LOGIN PASSWORD 'c d+e@f/%'")
    db = db.replace("postgres@", "a%20b:c%20d+e%40f%2F%25@") + "?options=-c%20statement_timeout%3D0"
    with Fleet(db) as fleet:
        fleet.add("a")
        assert "1 complete" in fleet.run("crawl", site.url()).stderr


def test_a_fleet_and_a_local_run_work_behind_pgbouncer(postgres, site):
    site["/p"], site["/api/a"] = page(call("/api/a")), {"a": 1}
    with postgres.behind_pgbouncer(postgres.new_database()) as db, Fleet(db) as fleet:
        workers = fleet.add("a", "b", flags=["--sets", 16])
        assert "100 complete" in fleet.run("crawl", site.url("/p?n={1-100}")).stderr
        assert "100 complete" in run("reparse", "--db", db).stderr
        assert len(exported("--db", db)) == 100
        for worker in workers:
            worker.terminate()
            assert "database" not in worker.communicate(timeout=30)[1]


def test_a_worker_says_where_it_cannot_run():
    as_windows = "import platform, pageset.cli; platform.system = lambda: 'Windows'; pageset.cli.main()"
    done = subprocess.run([sys.executable, "-c", as_windows, "worker"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "does not run on Windows; use WSL" in done.stderr


def test_a_fleet_needs_postgres(site):
    for command in (["worker"], ["crawl", site.url(), "--fleet"]):
        assert "postgresql://" in run(*command, status=2).stderr
    assert not list(Path().iterdir())

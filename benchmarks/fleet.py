"""A fleet against one machine, and what a set costs Postgres: python -m benchmarks.fleet"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg

import pageset
from benchmarks.measuring import PAGESET, ROOT, SHOP_RECIPE, cpu_seconds_of, measure, print_table
from examples.running import running
from tests.support.programs import Postgres, wait_until

SIZE = "SELECT pg_database_size(current_database())"
INDEX_SIZE = "SELECT sum(pg_indexes_size(relid)) FROM pg_stat_user_tables"
WAL_WRITTEN = "SELECT pg_current_wal_lsn() - '0/0'"
CRAWL_IS_LOCKED = "SELECT EXISTS (SELECT FROM crawls JOIN pg_stat_activity ON backend_xid = crawls.xmax)"


def scalar(db: str, query: str) -> float:
    with psycopg.connect(db) as connection:
        return float(connection.execute(query).fetchone()[0])


def crawl(shop: str, db: str, pages: int, *more: object) -> tuple[float, float]:
    """Seconds, and the CPU seconds of the command."""
    seeds = f"{shop}/item/{{1-{pages}}}.html"
    cost = measure(*PAGESET, "crawl", seeds, "--recipe", SHOP_RECIPE, "--depth", 1, "--db", db, *more)
    if pageset.open_crawl(db=db).counts() != {"complete": pages}:
        raise SystemExit("not every set is complete")
    return cost.seconds, cost.cpu_seconds


def in_fleet(
    shop: str, db: str, pages: int, workers: int, sets: int, concurrency: int
) -> tuple[float, float]:
    """The workers are up before the clock starts, as in a standing fleet; their CPU counts from their start."""
    command = [*PAGESET, "worker", "--db", db, "--sets", str(sets)]
    processes = [subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE) for _ in range(workers)]
    try:
        for process in processes:
            process.stderr.readline()
        wait_until(lambda: scalar(db, "SELECT count(*) FROM fleet_nodes") == workers)
        seconds, cpu = crawl(shop, db, pages, "--fleet", "--concurrency", concurrency)
        return seconds, cpu + sum(cpu_seconds_of(process.pid) for process in processes)
    finally:
        for process in processes:
            process.terminate()
            process.communicate()


def scaling(postgres: Postgres, pages: int, latency: int) -> None:
    # The host's limit is above what four workers can ask for, so each is held back by latency alone.
    with running(latency=latency) as shop:
        seconds = {n: in_fleet(shop, postgres.new_database(), pages, n, 16, 512)[0] for n in (1, 4)}
    rows = [
        [str(n), f"{took:.1f} s", f"{pages / took:.1f}", f"{seconds[1] / took:.2f}"]
        for n, took in seconds.items()
    ]
    print_table([f"workers, {latency} ms latency", "time", "sets a second", "speed-up"], rows)


def costs(postgres: Postgres, pages: int) -> None:
    server = int(Path(postgres.folder, "data", "postmaster.pid").read_text().split()[0])
    rows, local_cpu = [], None
    with running() as shop:
        for label in ("local", "fleet of one"):
            db = postgres.new_database()
            wal, before = scalar(db, WAL_WRITTEN), cpu_seconds_of(server)
            size = scalar(db, SIZE)
            _, cpu = (
                in_fleet(shop, db, pages, 1, 256, 64)
                if local_cpu
                else crawl(shop, db, pages, "--concurrency", 64)
            )
            # A backend's time is counted once it has ended.
            time.sleep(1)
            local_cpu = local_cpu or cpu
            per_set = [
                f"{cpu / pages * 1000:.1f} ms ({cpu / local_cpu:.2f}×)",
                f"{(cpu_seconds_of(server) - before) / pages * 1000:.2f} ms",
                f"{(scalar(db, SIZE) - size) / pages / 1000:.0f} kB",
                f"{(scalar(db, WAL_WRITTEN) - wal) / pages / 1000:.0f} kB",
                f"{scalar(db, INDEX_SIZE) / pages / 1000:.1f} kB",
            ]
            rows.append([label, *per_set])
    print_table(["per set", "pageset's CPU", "Postgres's CPU", "stored", "WAL", "indexes"], rows)


def lock_time(postgres: Postgres, pages: int) -> None:
    """Commits of one crawl take turns on its row, so the time that a set holds it caps that crawl's speed."""
    db, held = postgres.new_database(), 0.0
    with running() as shop, ThreadPoolExecutor() as threads, psycopg.connect(db, autocommit=True) as watcher:
        pageset.crawl(f"{shop}/item/1.html", db=db)
        crawling, before = threads.submit(in_fleet, shop, db, pages, 1, 256, 64), time.perf_counter()
        while not crawling.done():
            time.sleep(0.005)
            is_locked, now = watcher.execute(CRAWL_IS_LOCKED).fetchone()[0], time.perf_counter()
            held, before = held + is_locked * (now - before), now
        crawling.result()
    print_table(
        ["crawl's row locked, per set", "sets a second at most"],
        [[f"{held / pages * 1000:.1f} ms", f"{pages / held:.0f}"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=3000, help="half as many for scaling")
    parser.add_argument("--latency", type=int, default=500, metavar="MS", help="for scaling")
    args = parser.parse_args()
    postgres = Postgres()
    try:
        scaling(postgres, args.pages // 2, args.latency)
        costs(postgres, args.pages)
        lock_time(postgres, args.pages)
    finally:
        postgres.close()


if __name__ == "__main__":
    main()

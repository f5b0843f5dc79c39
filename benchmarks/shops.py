"""A whole shop from its home page, beside spiders that were written for it: python -m benchmarks.shops"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PAGESET, measure, print_table
from tests.sites.bigshop import BigShop

SCRAPY = [sys.executable, "-m", "benchmarks.rivals.with_scrapy_shop"]


def row(label: str, products: int, *, spider: str | None = None, sitemap: bool = True) -> list[str]:
    with BigShop(products, sitemap=sitemap) as shop, tempfile.TemporaryDirectory() as folder:
        output, db = Path(folder, "products.csv"), Path(folder, "crawl.db")
        own = [*PAGESET, "crawl", shop.url, "--table", "products", "-o", output, "--db", db]
        cost = measure(*([*SCRAPY, spider, shop.url, output] if spider else own))
        with output.open(encoding="utf-8-sig", newline="") as file:
            got = sorted((each["name"], float(each["price"])) for each in csv.DictReader(file))
        if got != sorted((each["name"], each["price"]) for each in shop.truth()):
            sys.exit(f"{label} got {len(got)} rows, which are not the shop's {products} products")
        size = f"{db.stat().st_size / 2**20:.0f} MB" if db.exists() else ""
        figures = (f"{cost.seconds:.1f} s", f"{cost.cpu_seconds:.1f} s", f"{cost.megabytes:.0f} MB", size)
        return [label, f"{products:,}", f"{shop.requests:,}", *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=2000)
    count = parser.parse_args().products
    rows = [
        row("pageset", count),
        row("pageset, no sitemap", count, sitemap=False),
        row("Scrapy, `SitemapSpider`", count, spider="sitemap"),
        row("Scrapy, `CrawlSpider`", count, spider="crawl", sitemap=False),
        row("pageset, ten times the products", 10 * count),
    ]
    print_table(["", "products", "requests", "time", "CPU", "largest process", "database"], rows)


if __name__ == "__main__":
    main()

"""Two Scrapy spiders written for tests/sites/bigshop.py: python -m … crawl|sitemap SHOP_URL OUTPUT"""

import sys
from collections.abc import Iterator
from typing import Any

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider

WAY, SHOP, OUTPUT = sys.argv[1:]


class Products:
    def product(self, response: Any) -> Iterator[scrapy.Request]:
        row = {"name": response.css("h1::text").get()}
        url = response.urljoin("/api/price?id=" + response.css("#product::attr(data-id)").get())
        yield scrapy.Request(url, self.price, cb_kwargs=row)

    def price(self, response: Any, name: str) -> Iterator[dict[str, Any]]:
        yield {"name": name, "price": response.json()["price"]}


class ByLinks(Products, CrawlSpider):
    """Its author knows that the three top categories list everything, and where a product lives."""

    name, start_urls = "crawl", [SHOP]
    rules = (
        Rule(LinkExtractor(allow=r"\d/c/\w+(\?page=\d+)?$")),
        Rule(
            LinkExtractor(
                allow="/p/",
                restrict_css=".grid",
                process_value=lambda url: f"{SHOP}p/{url.rpartition('/')[2]}",
            ),
            "product",
        ),
    )


class BySitemap(Products, SitemapSpider):
    name, sitemap_urls, sitemap_rules = "sitemap", [f"{SHOP}robots.txt"], [("/p/", "product")]


process = AsyncCrawlerProcess(
    {
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "DOWNLOAD_DELAY": 0,
        "FEEDS": {OUTPUT: {"format": "csv", "overwrite": True}},
        "LOG_LEVEL": "WARNING",
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl({"crawl": ByLinks, "sitemap": BySitemap}[WAY])
process.start()

"""Scrapy on uvloop, breadth first, with a page's calls gathered inline."""

from collections.abc import AsyncIterator

import scrapy
from scrapy.crawler import AsyncCrawlerProcess

from benchmarks.rivals import job


class Shop(scrapy.Spider):
    name = "shop"

    async def start(self) -> AsyncIterator[scrapy.Request]:
        yield scrapy.Request(job.SEED)

    async def get(self, url: str) -> str:
        return (await self.crawler.engine.download_async(scrapy.Request(url))).text

    async def parse(self, response: scrapy.http.Response) -> AsyncIterator[object]:
        product = await job.gather_product(response.url, response.selector, self.get)
        yield product
        for link in job.links(product) if response.meta.get("depth", 0) + 1 < job.DEPTH else ():
            yield scrapy.Request(link)


process = AsyncCrawlerProcess(
    {
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "CONCURRENT_REQUESTS": job.CONCURRENCY,
        "CONCURRENT_REQUESTS_PER_DOMAIN": job.CONCURRENCY,
        "COOKIES_ENABLED": False,
        "DEPTH_PRIORITY": 1,
        "DOWNLOAD_DELAY": 0,
        "FEEDS": {job.OUTPUT: {"format": "jsonlines", "overwrite": True}},
        "LOG_LEVEL": "WARNING",
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Shop)
process.start()

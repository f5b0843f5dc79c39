"""Crawlee's ParselCrawler on uvloop, with memory storage and its own default HTTP client."""

import asyncio
import json

import uvloop
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

from benchmarks.rivals import job


async def main() -> None:
    most = job.CONCURRENCY
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=most, desired_concurrency=most, max_concurrency=most
        ),
        max_crawl_depth=job.DEPTH - 1,
        configure_logging=False,
    )
    # Crawlee limits pages, not the requests that they send, so the limit that all have is kept here.
    in_flight = asyncio.Semaphore(most)

    @crawler.router.default_handler
    async def handle(context: ParselCrawlingContext) -> None:
        async def get(url: str) -> str:
            async with in_flight:
                return (await (await context.send_request(url)).read()).decode()

        product = await job.gather_product(context.request.url, context.selector, get)
        print(json.dumps(product), file=output)
        if context.request.crawl_depth + 1 < job.DEPTH:
            await context.add_requests(job.links(product))

    with open(job.OUTPUT, "w") as output:  # noqa: ASYNC230
        await crawler.run([job.SEED])


uvloop.run(main())

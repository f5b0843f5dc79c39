"""aiohttp and parsel on uvloop, with no retries, robots.txt or store."""

import aiohttp
import uvloop
from parsel import Selector

from benchmarks.rivals import job


async def main() -> None:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=job.CONCURRENCY)) as session:

        async def get(url: str) -> str:
            async with session.get(url, raise_for_status=True) as response:
                return await response.text()

        async def visit(_: int, url: str) -> dict:
            return await job.gather_product(url, Selector(await get(url)), get)

        await job.crawl(visit, job.CONCURRENCY)


uvloop.run(main())

"""Chromium through Playwright: four reused tabs, each done as soon as its page has had all its replies."""

import asyncio
import shutil

from playwright.async_api import Response, async_playwright

from benchmarks.rivals import job

TABS = 4


async def main() -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--disable-gpu", "--disable-quic", "--blink-settings=imagesEnabled=false"],
        )
        context = await browser.new_context()
        tabs = [await context.new_page() for _ in range(TABS)]

        async def visit(number: int, url: str) -> dict:
            tab, replies, done = tabs[number], job.Replies(), asyncio.Event()

            async def keep(response: Response) -> None:
                if job.interface_of(response.url):
                    replies.add(response.url, await response.text())
                if replies.are_whole:
                    done.set()

            tab.on("response", keep)
            await tab.goto(url, wait_until="commit")
            await asyncio.wait_for(done.wait(), 60)
            tab.remove_listener("response", keep)
            return job.record(
                url, await tab.evaluate("document.querySelector('h1').textContent"), replies.texts
            )

        await job.crawl(visit, TABS)
        await browser.close()


asyncio.run(main())

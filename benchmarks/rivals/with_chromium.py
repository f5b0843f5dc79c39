"""Chromium through Playwright: four reused tabs, each done as soon as its page has had all its replies."""

import asyncio
import json
import shutil
from urllib.parse import urlsplit

from playwright.async_api import Response, async_playwright

from benchmarks.rivals import job

TABS = 4
INTERFACES = {"price", "stock", "seller", "description", "reviews", "variants", "related"}


async def main() -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--disable-gpu", "--disable-quic", "--blink-settings=imagesEnabled=false"],
        )
        context = await browser.new_context()
        tabs = [await context.new_page() for _ in range(TABS)]

        async def visit(number: int, url: str) -> dict:
            tab, replies, done = tabs[number], {"reviews": []}, asyncio.Event()

            async def keep(response: Response) -> None:
                for name in INTERFACES.intersection(urlsplit(response.url).path.split("/")):
                    text = await response.text()
                    replies[name] = [*replies[name], text] if name == "reviews" else text
                pages = replies["reviews"]
                if replies.keys() == INTERFACES and pages and len(pages) == json.loads(pages[0])["maxPage"]:
                    done.set()

            tab.on("response", keep)
            await tab.goto(url, wait_until="commit")
            await asyncio.wait_for(done.wait(), 60)
            tab.remove_listener("response", keep)
            replies["reviews"].sort(key=lambda page: json.loads(page)["page"])
            return job.record(url, await tab.evaluate("document.querySelector('h1').textContent"), replies)

        await job.crawl(visit, TABS)
        await browser.close()


asyncio.run(main())

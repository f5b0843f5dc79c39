"""Renders pages: in the first engine that a run has, and in the next where that one falls short."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from pageset.browser.cdp import CommandFailed, EngineGone
from pageset.browser.engines import Engine, engine_for
from pageset.browser.exploring import Explorer
from pageset.browser.programs import Program
from pageset.browser.tab import Tab
from pageset.browser.window import Window
from pageset.model.errors import JobError
from pageset.model.options import Options
from pageset.model.rendering import Network, Rendered, Served, Setting


def _has_crashed(result: Rendered) -> bool:
    return result.problem is not None and result.problem.code in ("browser_crash", "needs_browser")


class Browser:
    def __init__(
        self, programs: Sequence[tuple[str, str]], options: Options, *, headed: bool = False
    ) -> None:
        """No engine starts before its first page."""
        self._engines = [engine_for(Program(*program), headed=headed) for program in programs]
        self._options = options
        self._tabs = asyncio.Semaphore(options.tabs)

    async def render(self, page: Served, network: Network, setting: Setting) -> Rendered:
        engines = [each for each in self._engines if each.name == setting.engine] or self._engines
        async with self._tabs:
            result = await self._render_in(engines[0], page, network, setting)
            if _has_crashed(result):
                # Something else may have ended the engine.
                result = await self._render_in(engines[0], page, network, setting)
            crashed = _has_crashed(result)
            if len(engines) > 1 and (crashed or (result.script_error and setting.is_sample)):
                progress, first = network.progress, result
                result = await self._render_in(engines[1], page, network, setting)
                if result.problem or not (crashed or network.progress > progress):
                    return first
                result.took_over = True
        return result

    async def _render_in(
        self, engine: Engine, document: Served, network: Network, setting: Setting
    ) -> Rendered:
        result = Rendered(engine.name)

        async def play() -> None:
            await tab.open(setting)
            await Explorer(tab, network, self._options, setting, result).run(document.response.url)
            result.dom = await tab.ask("dom")

        try:
            async with engine.open() as page:
                tab = Tab(page, document, network, self._options)
                await tab.within_limits(play())
        except JobError as error:
            result.problem = error
        except (EngineGone, CommandFailed):
            result.problem = JobError("browser_crash", f"{engine.name} ended before it had opened this page")
        return result

    async def show(self, url: str, network: Network, user_agent: str) -> None:
        """Leave a page to a person, until its tab is closed. Raises JobError if there is no window."""
        with suppress(EngineGone):
            async with self._engines[0].open() as page:
                await Window(page, url, network).run(user_agent)

    async def close(self) -> None:
        for engine in self._engines:
            await engine.close()

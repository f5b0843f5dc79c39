"""Learned rules play a page as the browser did, over the same network and with no engine."""

import asyncio
import html
from collections.abc import Iterable

from pageset.cascade.running_job import build_request
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.job import PAGE, Job
from pageset.model.layout import RULES
from pageset.model.plan import PageKind
from pageset.model.received import Received
from pageset.model.rendering import Network, Rendered, Served, Setting
from pageset.model.requests import Found, PlannedCall, PlannedLink
from pageset.model.traffic import Sent


class RulesPlayer:
    def __init__(self, kind: PageKind) -> None:
        self._kind = kind

    async def render(self, page: Served, network: Network, setting: Setting) -> Rendered:
        playing = _Playing(self._kind, page.response, network)
        await playing.run()
        return Rendered(RULES, problem=playing.problem)


class _Playing:
    def __init__(self, kind: PageKind, page: Received, network: Network) -> None:
        self._handlers = kind.handlers
        self._network = network
        # Handlers keep their state on it.
        self._page = page.copy()
        self._links: dict[str, None] = {}
        self._calls = 0
        self.problem: JobError | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            self._expand(next(each for each in self._handlers if each.name == PAGE), self._page)
        while True:
            calls = self._calls
            async with asyncio.TaskGroup() as self._tasks:
                for handler in self._handlers:
                    if self._calls == calls:
                        self._take(handler, self._page, handler.conclude(self._page))
            if self._calls == calls:
                break
        if self._links:
            self._network.take_anchors("".join(f'<a href="{html.escape(url)}"></a>' for url in self._links))

    def _expand(self, owner: SetHandler, reply: Received) -> None:
        try:
            self._take(owner, reply, owner.follow(reply), is_further=True)
            for handler in self._handlers:
                if handler.after == owner.name and "discover" in handler.methods:
                    self._take(handler, reply, handler.discover(reply))
        except JobError as error:
            self.problem = self.problem or JobError(error.code, f"{owner.name}: {error.message}")

    def _take(
        self, handler: SetHandler, parent: Received, found: Iterable[Found], *, is_further: bool = False
    ) -> None:
        for each in found:
            if isinstance(each, PlannedCall) and each.skipped:
                if each.missing:
                    self.problem = self.problem or JobError(each.skipped, f"{handler.name}: {each.detail}")
            elif url := self._page.resolve(each.url):
                if isinstance(each, PlannedLink):
                    self._links[url] = None
                else:
                    self._calls += 1
                    self._tasks.create_task(self._call(handler, parent, each, url, is_further))

    async def _call(
        self, handler: SetHandler, parent: Received, call: PlannedCall, url: str, is_further: bool
    ) -> None:
        request = build_request(call, url)
        headers = {name.lower(): value for name, value in request.headers.items()}
        if cookies := headers.pop("cookie", ""):
            self._network.take_cookies([(url, f"{pair}; Path=/") for pair in cookies.split("; ")])
        sent = Sent(
            "call", request.method, request.url, headers, request.body.decode(errors="surrogateescape")
        )
        # A list goes on as it would after a scroll, which the gate treats like a load.
        served = await self._network.answer(sent, "scroll" if is_further else "load")
        if served and served.response.status < 300:
            got, job = served.response, Job("", None, "", handler.name, sent.method, sent.url, call)
            reply = Received(
                got.url, body=got.body, headers=got.header_pairs, job=job, parent=parent, around=parent.around
            )
            self._expand(handler, reply)

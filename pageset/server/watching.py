"""Event streams. All that follow one crawl share one reading of it."""

import asyncio
from collections.abc import AsyncIterator

from pageset.model.crawl import RUNNING
from pageset.model.errors import PagesetError
from pageset.model.jsontext import dumps
from pageset.server.service import WAITING, Service
from pageset.server.views import crawl_view

_WATCH_SECONDS = 0.5
_QUIET_TURNS = 20


class _Watch:
    def __init__(self, service: Service, crawl_id: str) -> None:
        self.followers = 0
        #: The latest event, and whether it is the last.
        self.event, self.is_over = "", False
        self.news = asyncio.Event()
        self.task = asyncio.create_task(self._read(service, crawl_id))

    def _tell(self, event: str) -> None:
        self.event = event
        self.news.set()
        self.news = asyncio.Event()

    async def _read(self, service: Service, crawl_id: str) -> None:
        quiet = 0
        try:
            while not service.closing:
                view = await crawl_view(service, crawl_id)
                event, quiet = f"data: {dumps(view)}\n\n", quiet + 1
                if event != self.event or quiet % _QUIET_TURNS == 0:
                    self._tell(event)
                if view["status"] not in (RUNNING, WAITING):
                    break
                await asyncio.sleep(_WATCH_SECONDS)
        except PagesetError as error:
            self.event = f"event: error\ndata: {dumps({'error': str(error)})}\n\n"
        finally:
            self.is_over = True
            self._tell(self.event)


class Watches:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._watches: dict[str, _Watch] = {}

    async def events(self, crawl_id: str) -> AsyncIterator[str]:
        watch = self._watches.get(crawl_id)
        if watch is None or watch.is_over:
            watch = self._watches[crawl_id] = _Watch(self._service, crawl_id)
        watch.followers += 1
        sent = ""
        try:
            while True:
                if watch.event == sent and not watch.is_over:
                    await watch.news.wait()
                event, is_over = watch.event, watch.is_over
                if event != sent or not is_over:
                    # A comment keeps a proxy from closing a quiet stream.
                    yield ":\n\n" if event == sent else event
                sent = event
                if is_over:
                    return
        finally:
            watch.followers -= 1
            if not watch.followers:
                watch.task.cancel()
                if self._watches.get(crawl_id) is watch:
                    del self._watches[crawl_id]

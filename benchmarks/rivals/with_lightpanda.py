"""Lightpanda over raw CDP: eight reused tabs, each done as soon as its page has had all its replies."""

import asyncio
import base64
import itertools
import json
import os
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import uvloop
from websockets.asyncio.client import ClientConnection, unix_connect

from benchmarks.rivals import job

TABS = 8


class Tab:
    """Lightpanda holds one page for each connection."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket, self.session, self.ids = socket, {}, itertools.count(1)
        self.events: list[dict[str, Any]] = []

    async def send(self, method: str, **params: Any) -> dict[str, Any]:
        number = next(self.ids)
        await self.socket.send(json.dumps({"id": number, "method": method, "params": params} | self.session))
        while (message := json.loads(await self.socket.recv())).get("id") != number:
            self.events.append(message)
        return message["result"]

    async def open(self) -> "Tab":
        target = await self.send("Target.createTarget", url="about:blank")
        attached = await self.send("Target.attachToTarget", targetId=target["targetId"], flatten=True)
        self.session = {"sessionId": attached["sessionId"]}
        await self.send("Network.enable")
        return self

    async def visit(self, url: str) -> dict[str, Any]:
        self.events.clear()
        await self.send("Page.navigate", url=url)
        replies, urls = job.Replies(), {}
        while not replies.are_whole:
            event = self.events.pop(0) if self.events else json.loads(await self.socket.recv())
            request = event["params"].get("requestId")
            if event["method"] == "Network.requestWillBeSent":
                urls[request] = event["params"]["request"]["url"]
            elif event["method"] == "Network.loadingFinished" and job.interface_of(urls.get(request, "")):
                got = await self.send("Network.getResponseBody", requestId=request)
                text = base64.b64decode(got["body"]).decode() if got["base64Encoded"] else got["body"]
                replies.add(urls[request], text)
        title = await self.send("Runtime.evaluate", expression="document.querySelector('h1').textContent")
        return job.record(url, title["result"]["value"], replies.texts)


async def main(path: str) -> None:
    while not os.path.exists(path):  # noqa: ASYNC110
        await asyncio.sleep(0.005)
    connect = {"uri": "ws://localhost/", "max_size": None, "compression": None, "ping_interval": None}
    tabs = [await Tab(await unix_connect(path, **connect)).open() for _ in range(TABS)]
    await job.crawl(lambda number, url: asyncio.wait_for(tabs[number].visit(url), 60), TABS)


with tempfile.TemporaryDirectory() as folder:
    program = Path(find_spec("lightpanda").origin).with_name("lightpanda")
    command = [program, "serve", "--unix-socket", f"{folder}/cdp", "--log-level", "fatal"]
    with subprocess.Popen(command, env={"LIGHTPANDA_DISABLE_TELEMETRY": "true"}) as engine:
        try:
            uvloop.run(main(f"{folder}/cdp"))
        finally:
            engine.kill()

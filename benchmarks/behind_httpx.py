"""What the native client would cost behind httpx's transport interface: python -m benchmarks.behind_httpx"""

from collections.abc import AsyncIterator

import httpx

from benchmarks.measuring import SHOP_RECIPE
from examples.running import running
from pageset.fetch.transports import Arrival, Outgoing
from pageset.fetch.transports.native import NativeTransport


class _Body(httpx.AsyncByteStream):
    def __init__(self, arrival: Arrival) -> None:
        self._arrival = arrival

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (part := await self._arrival.read()) is not None:
            yield part

    async def aclose(self) -> None:
        await self._arrival.close()


class Native(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._client = NativeTransport(ca_file=None)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        outgoing = Outgoing(request.method, str(request.url), dict(request.headers), request.content)
        arrival = await self._client.send(outgoing)
        return httpx.Response(arrival.status, headers=list(arrival.headers), stream=_Body(arrival))


def main() -> None:
    from benchmarks.rendering import crawl, in_turns, print_costs

    with running() as shop:
        job = (f"{shop}/item/1.html", "--depth", 4, "--recipe", SHOP_RECIPE)
        runs = {
            "called directly": lambda: crawl(*job)[0],
            "behind httpx": lambda: crawl(*job, "--transport", "benchmarks.behind_httpx:Native")[0],
        }
        print_costs("demo shop, recipe", in_turns(3, runs))


if __name__ == "__main__":
    main()

"""The base class of every link in the chain."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pageset.model.job import PAGE
from pageset.model.requests import Call, Link
from pageset.model.response import Response, behind


class Handler:
    """The code that knows one interface. Override what you need; `name` is all that is required."""

    name: str = ""
    #: A regular expression; replies whose URL it finds are this handler's.
    match: str | re.Pattern[str] | None = None
    #: The interface whose responses `discover` sees.
    after: str = PAGE
    #: `handle` returns rows, which are joined across replies in paging order.
    many: bool = False
    #: False keeps a set complete without this interface.
    required: bool = True
    #: Higher comes first in the chain, and in the queue for a busy host.
    priority: int = 0
    #: Whether sets may share a response to this handler's calls; None decides by who named it and by HTTP.
    shared: bool | None = None
    #: Hosts outside the seeds' sites that the crawl may go to.
    hosts: Sequence[str] = ()

    def accepts(self, reply: Response) -> bool:
        """Whether this reply is for this handler: by default its own calls, and URLs that `match` finds."""
        job = reply.job
        return job.made_by == self.name or (
            self.match is not None and re.search(self.match, job.url) is not None
        )

    def discover(self, response: Response) -> Iterable[Call | Link]:
        """Calls and links to be had from a response of the interface `after`."""
        return ()

    def check(self, reply: Response) -> str | None:
        """Name an error inside a 200: "retry", "fail", "gone" or "ignore". None accepts the reply."""
        return None

    def follow(self, reply: Response) -> Iterable[Call | Link]:
        """More calls and links from one of its own replies: by default, detection's paging and links."""
        received = behind(reply)
        return received.around.detected(received)

    def handle(self, reply: Response) -> Any:
        """The reply's data: by default its JSON. `def` runs in a thread, `async def` on the loop."""
        return reply.json()

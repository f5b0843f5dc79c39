"""The page's own data: what its head says, its structured data, and the state that it carries inline."""

from typing import Any

from pageset import Handler, Response
from pageset.heuristics.page_data import page_data


class Page(Handler):
    """Title, description, canonical URL, Open Graph, JSON-LD, microdata and inline state."""

    name = "page"

    async def handle(self, reply: Response) -> dict[str, Any]:
        return page_data(reply)

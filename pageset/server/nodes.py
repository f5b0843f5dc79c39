"""The machines that do the crawling."""

import socket
from typing import Any

from pageset.model.clock import timestamp
from pageset.server.service import Service


async def list_nodes(service: Service) -> list[dict[str, Any]]:
    """The one place where nodes are listed, for `/nodes` and the web page."""
    running = sum(not live.waiting for live in service.live.values())
    doing = f"running {running} crawl{'s' * (running > 1)}" if running else "idle"
    return [{"name": socket.gethostname(), "alive": True, "lastSeen": timestamp(), "doing": doing}]

"""The machines that do the crawling."""

import socket
from typing import Any

from pageset.export.overview import fleet_overview
from pageset.model.clock import timestamp
from pageset.server.service import Service


async def list_nodes(service: Service) -> list[dict[str, Any]]:
    """This server, and then the workers of its database's fleet."""
    running = sum(not live.waiting for live in service.live.values())
    verb = "watching" if service.settings.launch.fleet else "running"
    doing = f"{verb} {running} crawl{'s' * (running > 1)}" if running else "idle"
    own = {"name": socket.gethostname(), "alive": True, "lastSeen": timestamp(), "doing": doing}
    return [own, *await service.read(fleet_overview)]

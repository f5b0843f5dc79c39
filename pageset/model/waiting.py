"""Waiting for an event, but not for ever."""

import asyncio
from contextlib import suppress


async def wait_at_most(seconds: float, event: asyncio.Event) -> None:
    """Python 3.11's `asyncio.wait_for` swallows a cancellation that comes just as the event is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()

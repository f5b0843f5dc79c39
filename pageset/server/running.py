"""The server's life: open everything, serve until told to stop, and close in order."""

import asyncio
import contextlib
import dataclasses
import gc
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from typing import Any

import uvicorn
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.errors import PagesetError, UsageError
from pageset.model.options import Options
from pageset.runners.supervisor.pool import Pool
from pageset.server.app import make_app
from pageset.server.intake import Intake
from pageset.server.publishing import Publisher, StatusBoard
from pageset.server.service import Service
from pageset.server.settings import Settings
from pageset.store.serialised import SerialisedDatabase

_CLOSING_SECONDS = 3
_log = logging.getLogger("pageset.server")


class _Http(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would end the process by the signal, before the crawls have stored their work."""
        yield


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise PagesetError(f"cannot listen on {settings.host} port {settings.port}: {cause}") from None


def _connect(url: str) -> Redis:
    try:
        # No retry of its own: a script that ran twice would remove a message that was never stored.
        redis: Redis = Redis.from_url(
            url, socket_timeout=10, socket_connect_timeout=3, retry=Retry(NoBackoff(), 0)
        )
    except ValueError:
        raise UsageError(
            "--redis is not like redis://:password@host:6379/0, rediss://… or unix://…"
        ) from None
    return redis


def _checked(settings: Settings) -> tuple[Settings, CompiledCrawl]:
    """Finds mistakes in the flags at the start, and reads the recipe once for the server's whole life."""
    launch = settings.launch
    options = launch.options(Options())
    compiled, _ = launch.prepare(options)
    recipe = {"recipe_text": options.recipe_text, "recipe_origin": options.recipe_origin}
    launch = dataclasses.replace(launch, recipe=None, settings=launch.settings | recipe)
    return dataclasses.replace(settings, launch=launch), compiled


async def _keep_at(service: Service, name: str, step: Callable[[], Awaitable[None]]) -> None:
    while not service.closing:
        try:
            await step()
            service.report(name, None)
        except Exception as error:
            known = isinstance(error, RedisError | OSError | PagesetError)
            if not known and name not in service.troubles:
                _log.exception("pageset itself failed")
            service.report(name, str(error) if known else repr(error))
            await asyncio.sleep(0.5)


@contextlib.asynccontextmanager
async def _meanwhile(work: Coroutine[Any, Any, None], *, patience: float = 0) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        await asyncio.wait([task], timeout=patience)
        task.cancel()
        await asyncio.wait([task])


async def serve(settings: Settings, db: str, stop: asyncio.Event, ready: Callable[[str], None]) -> None:
    """`ready` gets the server's URL once it takes requests."""
    async with contextlib.AsyncExitStack() as stack:
        redis = _connect(settings.redis) if settings.redis else None
        settings, compiled = _checked(settings)
        listener = stack.enter_context(_listen(settings))
        if settings.launch.fleet:
            from pageset.runners.fleet.tasks import require_postgres

            require_postgres(db)
        idle = settings.launch.fleet
        pool = await stack.enter_async_context(Pool(expected=0) if idle else Pool(compiled.options.workers))
        service = Service(settings, stack.enter_context(SerialisedDatabase(db, create=True)), pool)
        # What is entered last ends first: the intake, then the crawls, and then their last sets go out.
        if redis:
            stack.push_async_callback(redis.aclose)
            publisher = Publisher(service, redis)
            stack.push_async_callback(_last_sets, publisher)
        stack.push_async_callback(service.close)
        await stack.enter_async_context(_meanwhile(service.activity.sample(service.read)))
        await stack.enter_async_context(_meanwhile(service.sweep()))
        if redis:
            chores = {
                "Redis status": StatusBoard(service, redis).step,
                "Redis output": publisher.step,
                "Redis intake": Intake(service, redis, compiled).step,
            }
            for name, step in chores.items():
                # A step that ends by itself leaves nothing to be done twice.
                await stack.enter_async_context(_meanwhile(_keep_at(service, name, step), patience=1.5))
        config = uvicorn.Config(
            make_app(service),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        http = _Http(config)
        host, port = listener.getsockname()[:2]
        await stack.enter_async_context(_meanwhile(http.serve([listener]), patience=_CLOSING_SECONDS + 1))
        # What the imports made lives for ever, and would slow every full collection.
        gc.freeze()
        ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        await stop.wait()
        service.closing = http.should_exit = True


async def _last_sets(publisher: Publisher) -> None:
    # Whatever is left waits in the outbox for the next start.
    with contextlib.suppress(RedisError, OSError, PagesetError):
        await asyncio.wait_for(publisher.drain(), _CLOSING_SECONDS)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pageset.cli import flags
from pageset.model.errors import PagesetError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch

_EXTRA = ("fastapi", "redis", "starlette", "uvicorn")


@flags.with_flags(
    flags.reaching,
    flags.following,
    flags.rendering,
    flags.browsing,
    flags.handling,
    flags.fetching,
    flags.saving,
    flags.working,
)
def serve(
    launch: "Launch",
    host: Annotated[
        str, Option("--host", metavar="ADDRESS", help="Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free port.")] = 7774,
    token: Annotated[
        str | None, Option("--token", metavar="TOKEN", envvar="PAGESET_TOKEN", help="What clients must send.")
    ] = None,
    server_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that clients reach it by. Repeatable.")
    ] = None,
    allow_private: Annotated[
        bool, Option("--allow-private", help="Let other machines have private addresses crawled.")
    ] = False,
    output_folder: Annotated[
        Path, Option(metavar="FOLDER", file_okay=False, help="For the files of YiSpider tasks.")
    ] = Path("pageset-output"),
    max_crawls: Annotated[int, Option(min=1, metavar="N", help="Crawls at once; the rest wait.")] = 16,
    max_seeds: Annotated[
        int, Option(min=1, metavar="N", help="URLs that a client's seeds may expand to.")
    ] = 1_000_000,
    redis: Annotated[
        str | None,
        Option(
            metavar="URL", envvar="PAGESET_REDIS", help="Take seeds from this Redis, and publish sets to it."
        ),
    ] = None,
    max_backlog: Annotated[
        int, Option(min=1, metavar="N", help="Unfinished sets from Redis at which intake pauses.")
    ] = 1000,
    db: flags.Db = flags.DEFAULT_DB,
    log: flags.Log = None,
) -> None:
    """Run crawls as a service, with an HTTP API, a web page, and Redis in and out.

    The flags of `crawl` apply to the seeds from Redis. Crawls started over HTTP get the limits and proxies.

    Example: pageset serve --redis redis://127.0.0.1:6379
    """
    import asyncio
    import logging

    from pageset.cli.running import on_signals, start_log
    from pageset.cli.terminal import say, warn
    from pageset.runners import loop

    try:
        from pageset.server import running
        from pageset.server.settings import Settings
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA:
            raise
        raise PagesetError("serve needs the server extra: pip install '.[server]'") from None

    # A client's crawl gets none of the environment.
    launch.browser = launch.named_browser
    settings = Settings(
        launch=launch,
        host=host,
        port=port,
        token=token,
        server_names=server_name or (),
        allow_private=allow_private,
        output_folder=output_folder.absolute(),
        max_crawls=max_crawls,
        max_seeds=max_seeds,
        redis=redis,
        max_backlog=max_backlog,
    )

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            for line in self.format(record).splitlines():
                warn(line)

    logging.getLogger().addHandler(Warnings(logging.WARNING))
    if log:
        start_log(log)

    async def main() -> None:
        stop = asyncio.Event()
        with on_signals(stop.set):
            await running.serve(settings, db, stop, lambda url: say(f"Serving on {url}"))

    loop.run(main())

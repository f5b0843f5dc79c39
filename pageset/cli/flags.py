"""Flags that several commands share, in groups. A group is a function that adds its flags to a Launch."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pageset.model.errors import UsageError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch

DEFAULT_DB = "pageset.db"

Db = Annotated[
    str, Option("--db", envvar="PAGESET_DB", metavar="PATH|URL", help="A SQLite file or a postgresql:// URL.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
CrawlArgument = Annotated[
    str | None, Argument(metavar="[CRAWL]", help="An id or a name; by default the latest.")
]
CrawlOption = Annotated[
    str | None, Option("--crawl", metavar="CRAWL", help="An id or a name; by default the latest.")
]
Output = Annotated[
    str | None,
    Option(
        "-o",
        "--output",
        metavar="FILE",
        help="Export to this file or s3:// URL; its extension picks the format.",
    ),
]
Table = Annotated[
    str | None,
    Option("--table", metavar="NAME", help="Export products, variants, reviews, items, comments or pages."),
]
Currency = Annotated[
    str | None, Option(metavar="CODE", help="The currency of prices that show only a sign, such as $.")
]
Examples = Annotated[
    list[str] | None,
    Option(
        "--example",
        metavar="URL NAME=TEXT",
        help="That page shows this text: make it a column of items or products. Repeatable.",
    ),
]
Changed = Annotated[
    bool, Option("--changed", help="Export only what is new or differs from the crawl before.")
]
Log = Annotated[
    str | None, Option("--log", metavar="FILE", help="Append a JSON line for each job and set; - is stderr.")
]
Plugins = Annotated[
    list[Path] | None,
    Option("--handlers", metavar="PATH", help="A plugin file, or a folder of them. Repeatable."),
]
Variables = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="A variable or a token. Repeatable.")
]
Headers = Annotated[
    list[str] | None,
    Option("-H", "--header", metavar="'NAME: VALUE'", help="For the seeds' sites. Repeatable."),
]
Cookies = Annotated[Path | None, Option(metavar="FILE", help="Cookies in Netscape format or as JSON.")]
Curl = Annotated[
    str | None, Option(metavar="FILE", help='Headers and cookies from "Copy as cURL"; - is stdin.')
]
Files = Annotated[
    str | None, Option(metavar="DIR", help="Save pages' pictures and documents in this folder or s3:// URL.")
]
Auth = Annotated[str | None, Option(metavar="USER:PASSWORD", envvar="PAGESET_AUTH", help="Basic auth.")]
Bearer = Annotated[str | None, Option(metavar="TOKEN", envvar="PAGESET_BEARER", help="Bearer auth.")]
Proxies = Annotated[list[str] | None, Option(metavar="URL", help="An HTTP or SOCKS proxy. Repeatable.")]
ProxyFile = Annotated[Path | None, Option(metavar="FILE", help="Proxies, one a line.")]
Transport = Annotated[
    str | None, Option(metavar="MODULE:NAME", help="An httpx transport to send requests through.")
]
CaFile = Annotated[Path | None, Option(metavar="FILE", help="Also trust this CA (PEM).")]
Browser = Annotated[
    str | None,
    Option(metavar="lightpanda|chromium|PATH", help="The browser to use. [env var: PAGESET_BROWSER]"),
]


def _pairs(flag: str, given: list[str] | None, separator: str, shape: str) -> dict[str, str]:
    parts = [text.partition(separator) for text in given or ()]
    if not all(name.strip() and found for name, found, _ in parts):
        # Without the text itself, which may be a secret.
        raise UsageError(f"{flag} takes {shape}")
    return {name.strip(): value.strip() for name, _, value in parts}


def parse_headers(given: list[str] | None) -> dict[str, str]:
    return _pairs("-H", given, ":", "'Name: value'")


def parse_variables(given: list[str] | None) -> dict[str, str]:
    return _pairs("--var", given, "=", "NAME=VALUE")


def _number(meta: str, text: str) -> Any:
    return Option(metavar=meta, help=text, show_default=False)


def handling(
    launch: "Launch",
    recipe: Annotated[Path | None, Option(metavar="FILE", help="A recipe, or a YiSpider task.")] = None,
    handlers: Plugins = None,
    var: Variables = None,
    no_detect: Annotated[
        bool, Option("--no-detect", help="Make only the calls that handlers ask for.")
    ] = False,
    handler_timeout: Annotated[
        float | None, _number("S", "Seconds that a handler may take. [default: 5]")
    ] = None,
    max_paging: Annotated[int | None, _number("N", "Pages of one detected interface. [default: 200]")] = None,
    max_calls: Annotated[int | None, _number("N", "Calls in one set. [default: 20000]")] = None,
    max_nesting: Annotated[
        int | None, _number("N", "Levels in JSON, and in a chain of calls. [default: 200]")
    ] = None,
) -> None:
    launch.recipe, launch.handlers = recipe, handlers or []
    launch.variables = parse_variables(var)
    launch.settings |= {"detect": False if no_detect else None, "handler_timeout": handler_timeout}
    launch.settings |= {"max_paging": max_paging, "max_calls": max_calls, "max_nesting": max_nesting}


def working(
    launch: "Launch",
    workers: Annotated[int | None, _number("N", "Worker processes. [default: as many as help]")] = None,
    fleet: Annotated[bool, Option("--fleet", help="Have the workers of a Postgres database run it.")] = False,
    rate_per_worker: Annotated[
        bool, Option("--rate-per-worker", help="In a fleet, rates hold for each machine.")
    ] = False,
    strict: Annotated[
        bool | None,
        Option("--strict/--no-strict", help="Exit with 3 on a warning about the data.", show_default=False),
    ] = None,
) -> None:
    launch.fleet = fleet
    launch.settings |= {"workers": workers, "rate_per_worker": rate_per_worker or None, "strict": strict}


def reaching(
    launch: "Launch",
    depth: Annotated[
        int | None, _number("N", "Page levels; a seed is level 1. [default: 1; no limit for a site's table]")
    ] = None,
    max_pages: Annotated[int | None, _number("N", "Stop after this many page sets.")] = None,
) -> None:
    launch.settings |= {"depth": depth, "max_pages": max_pages}


def saving(launch: "Launch", files: Files = None) -> None:
    launch.settings["files"] = files


def rendering(
    launch: "Launch",
    render: Annotated[
        str | None,
        Option(
            metavar="auto|always|never", help="Which pages a browser runs. [default: auto, or the recipe's]"
        ),
    ] = None,
    tabs: Annotated[int | None, _number("N", "Pages that each worker renders at once. [default: 4]")] = None,
) -> None:
    launch.settings |= {"render": render, "tabs": tabs}


def browsing(
    launch: "Launch",
    browser: Browser = None,
    click: Annotated[
        list[str] | None,
        Option(
            metavar="auto|never|CSS", help="What the browser clicks; a selector adds controls. Repeatable."
        ),
    ] = None,
    allow_call: Annotated[
        list[str] | None, Option(metavar="REGEX", help="A request that the browser may send. Repeatable.")
    ] = None,
    render_timeout: Annotated[
        float | None, _number("S", "Seconds that a page's scripts may run. [default: 30]")
    ] = None,
    render_memory: Annotated[
        int | None, _number("MB", "A page's memory in the browser. [default: 1024]")
    ] = None,
    max_clicks: Annotated[int | None, _number("N", "Clicks on one page. [default: 500]")] = None,
) -> None:
    launch.browser = browser
    launch.settings |= {"click": click, "allow_calls": allow_call}
    launch.settings |= {
        "render_timeout": render_timeout,
        "render_memory": render_memory,
        "max_clicks": max_clicks,
    }


def following(
    launch: "Launch",
    follow: Annotated[
        str | None,
        Option(metavar="auto|similar|all|REGEX", help="Which detected links to follow. [default: auto]"),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="REGEX", help="Pages that are never opened. Repeatable.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Which of a site's languages to take. [default: the seed's]")
    ] = None,
) -> None:
    launch.settings |= {"follow": follow, "exclude": exclude, "language": language}


def fetching(
    launch: "Launch",
    concurrency: Annotated[int | None, _number("N", "Requests in flight per host. [default: 8]")] = None,
    rate: Annotated[float | None, _number("PER_SECOND", "Requests a second per host and proxy.")] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="HOST", help="A further host to go to. Repeatable.")
    ] = None,
    header: Headers = None,
    cookies: Cookies = None,
    curl: Curl = None,
    auth: Auth = None,
    bearer: Bearer = None,
    proxy: Proxies = None,
    proxy_file: ProxyFile = None,
    transport: Transport = None,
    ca_file: CaFile = None,
    no_robots: Annotated[bool, Option("--no-robots", help="Ignore robots.txt.")] = False,
    timeout: Annotated[float | None, _number("S", "Seconds for one whole request. [default: 30]")] = None,
    retries: Annotated[
        int | None, _number("N", "Further attempts after a passing failure. [default: 3]")
    ] = None,
    max_body: Annotated[
        int | None, _number("BYTES", "A body's size, decompressed. [default: 50000000]")
    ] = None,
    max_redirects: Annotated[int | None, _number("N", "Redirects of one request. [default: 20]")] = None,
    max_url_length: Annotated[int | None, _number("N", "Characters in a URL. [default: 16384]")] = None,
) -> None:
    launch.headers = parse_headers(header)
    launch.cookies, launch.auth, launch.bearer = cookies, auth, bearer
    launch.proxies, launch.proxy_file, launch.transport = proxy or [], proxy_file, transport
    launch.curl = curl
    launch.settings |= {
        "concurrency": concurrency,
        "rate": rate,
        "allow_hosts": allow_host,
        "ca_file": ca_file,
    }
    launch.settings |= {"robots": False if no_robots else None, "timeout": timeout, "retries": retries}
    launch.settings |= {
        "max_body": max_body,
        "max_redirects": max_redirects,
        "max_url_length": max_url_length,
    }


def with_flags(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the groups' flags in place of its first parameter, which gets the Launch they make."""

    def after_launch(function: Callable[..., None]) -> list[inspect.Parameter]:
        return list(inspect.signature(function).parameters.values())[1:]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            from pageset.runners.launch import Launch

            launch = Launch()
            for group in groups:
                group(launch, **{flag.name: given.pop(flag.name) for flag in after_launch(group)})
            command(launch, **given)

        flags = [flag for function in (command, *groups) for flag in after_launch(function)]
        run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        run.__annotations__ = {flag.name: flag.annotation for flag in flags}
        return run

    return decorate

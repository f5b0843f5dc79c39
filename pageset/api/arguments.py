"""The keyword arguments of the Python API, and their checks."""

import os
from collections.abc import (
    Iterable,
    Mapping,
    Sequence,
    Set,
)
from typing import TYPE_CHECKING, Any, TypedDict

from pageset.export.selection import Selection
from pageset.model.handler import Handler
from pageset.runners.launch import Launch

if TYPE_CHECKING:
    import httpx


Location = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """The keyword arguments of `crawl`. Each means what the flag of its name does."""

    depth: int | None
    recipe: Location | None
    handlers: Iterable[Handler | type[Handler] | Location]
    variables: Mapping[str, object]
    detect: bool
    follow: str
    exclude: Sequence[str]
    language: str | None
    currency: str | None
    examples: Sequence[Sequence[str]]
    table: str | None
    max_pages: int | None
    max_paging: int | None
    concurrency: int
    rate: float | None
    workers: int | None
    allow_hosts: Sequence[str]
    headers: Mapping[str, str]
    cookies: Location | None
    curl: Location | None
    sitemap: bool
    since: str | None
    files: Location | None
    proxies: Sequence[str]
    transport: "httpx.AsyncBaseTransport | str | None"
    ca_file: Location | None
    robots: bool
    timeout: float
    retries: int
    handler_timeout: float
    max_body: int
    max_redirects: int
    max_nesting: int
    max_calls: int
    max_url_length: int
    render: str
    browser: Location | None
    click: Sequence[str]
    allow_calls: Sequence[str]
    render_timeout: float
    render_memory: int
    max_clicks: int
    tabs: int
    strict: bool


class Choice(TypedDict, total=False):
    """What to export. Each means what the flag of `pageset export` with its name does."""

    table: str | None
    status: str | None
    kind: str | None
    layout: str | None
    interface: str | None
    rows: str | None
    columns: str | Sequence[str]
    changed: bool
    jobs: bool
    links: bool
    partial_rows: bool
    bom: bool
    currency: str | None
    examples: Sequence[Sequence[str]]


_PATH = ((str, os.PathLike), "a path")
_TEXTS = ((str, Sequence, Set), "a list of strings")
# Other HTTP libraries take some of these in other forms. Numbers are checked with the options.
_FORMS: dict[str, tuple[tuple[type, ...], str]] = {
    "recipe": _PATH,
    "cookies": _PATH,
    "ca_file": _PATH,
    "curl": _PATH,
    "files": _PATH,
    "since": ((str,), "a string"),
    "proxies": _TEXTS,
    "allow_hosts": _TEXTS,
    "browser": _PATH,
    "click": _TEXTS,
    "allow_calls": _TEXTS,
    "headers": ((Mapping,), "a mapping"),
    "variables": ((Mapping,), "a mapping"),
    "follow": ((str,), "a string"),
    "exclude": _TEXTS,
    "language": ((str,), "a string"),
    "currency": ((str,), "a string"),
    "examples": ((list, tuple), "a list of (url, name, text)"),
}


def require_text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {type(value).__name__}")
    return value


def require_known(given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; known are {', '.join(known)}")


def launch_of(given: Settings) -> Launch:
    require_known(given, Settings.__annotations__)
    settings: dict[str, Any] = dict(given)
    for name, (types, form) in _FORMS.items():
        if (value := settings.get(name)) is not None and not isinstance(value, types):
            raise TypeError(f"{name} must be {form}, not {type(value).__name__}")
    for name, value in (settings.get("headers") or {}).items():
        require_text(f"the header {name}", value)
    for name in ("handlers", "proxies", "allow_hosts", "click", "allow_calls", "exclude"):
        value = settings.get(name) or []
        settings[name] = [value] if isinstance(value, str | os.PathLike | type | Handler) else list(value)
    Selection(table=settings.get("table")).check()
    apart: tuple[str, ...] = (
        "recipe",
        "handlers",
        "variables",
        "headers",
        "cookies",
        "proxies",
        "browser",
        "transport",
    )
    apart += ("curl", "since")
    own = {name: value for name in apart if (value := settings.pop(name, None))}
    return Launch(settings, **own)


def location_of(db: Location | None) -> str:
    location = os.fspath(db or os.environ.get("PAGESET_DB") or "pageset.db")
    # Absolute, so that a Crawl still finds its database after the program changes folder.
    return location if "://" in location else os.path.abspath(os.path.expanduser(location))

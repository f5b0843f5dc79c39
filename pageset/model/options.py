"""A crawl's options. They are stored with it, so nothing secret belongs here: see access.py."""

import dataclasses
import math
import re
from dataclasses import dataclass, field
from typing import Any

from pageset.model.errors import UsageError
from pageset.model.jsontext import MAX_NESTING
from pageset.model.urls import readable

DEFAULT_MAX_PAGING = 200
_AT_LEAST = {
    "depth": 1,
    "max_pages": 1,
    "max_paging": 1,
    "concurrency": 1,
    "workers": 1,
    "retries": 0,
    "max_body": 1,
    "max_redirects": 0,
    "max_nesting": 1,
    "max_calls": 1,
    "max_url_length": 1,
    "render_memory": 1,
    "max_clicks": 1,
    "tabs": 1,
}
_SECONDS_AND_RATES = ("rate", "timeout", "handler_timeout", "render_timeout")
AUTO, ALWAYS, NEVER = "auto", "always", "never"
FOLLOW_WORDS = (AUTO, "similar", "all")
PRODUCT_TABLES = ("products", "variants", "reviews")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def selector_problem(selector: str) -> str | None:
    """Why a browser would refuse a CSS selector."""
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        return f"{selector!r} cannot be parsed"
    return None


@dataclass(frozen=True, slots=True)
class Options:
    depth: int | None = None  # None is no limit
    follow: str = "auto"
    exclude: list[str] = field(default_factory=list)
    language: str | None = None
    currency: str | None = None  # of prices that show only a sign
    examples: list[list[str]] = field(default_factory=list)  # see examples.py
    table: str | None = None  # what the crawl is for
    may_deepen: bool = False  # no depth was given for a table, so the limit goes unless a seed is an item
    detect: bool = True
    max_pages: int | None = None
    pages_per_shape: int | None = None  # for `learn`, which needs only a few pages of each URL shape
    max_paging: int | None = None  # None is DEFAULT_MAX_PAGING, which leaves a set that it cuts partial
    concurrency: int = 8
    rate: float | None = None
    rate_per_worker: bool = False  # in a fleet, the rate holds for each machine and not in total
    workers: int | None = None  # None is as many as help
    allow_hosts: list[str] = field(default_factory=list)
    allow_private: bool = True  # False closes private addresses even where the user names them
    robots: bool = True
    timeout: float = 30
    retries: int = 3
    handler_timeout: float = 5
    max_body: int = 50_000_000
    max_redirects: int = 20
    max_nesting: int = MAX_NESTING
    max_calls: int = 20_000
    max_url_length: int = 16_384
    ca_file: str | None = None
    since: str | None = None  # the id of the crawl whose responses are asked for conditionally
    sitemap: bool = False
    files: str | None = None  # the folder of the machine that began it
    open_headers: dict[str, str] = field(default_factory=dict)  # User-Agent and Accept*
    recipe_text: str | None = None
    recipe_origin: str = "recipe"
    variables: dict[str, str] = field(default_factory=dict)
    plugin_paths: list[str] = field(default_factory=list)
    render: str | None = None  # None, as under a recipe, renders only the kinds that ask for it
    click: list[str] = field(default_factory=list)
    allow_calls: list[str] = field(default_factory=list)
    render_timeout: float = 30
    render_memory: int = 1024  # MB
    max_clicks: int = 500
    tabs: int = 4  # in each worker
    strict: bool | None = None  # None is as the recipe says

    def __post_init__(self) -> None:
        for name, least in _AT_LEAST.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and least <= value < 2**31):
                raise UsageError(
                    f"{flag(name)} must be a whole number from {least} to {2**31 - 1}, not {value!r}"
                )
        for name in _SECONDS_AND_RATES:
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and 1e-6 <= value <= 1e6):
                raise UsageError(f"{flag(name)} must be above 0 and at most a million, not {value}")
        try:
            re.compile(self.follow)
        except re.error as error:
            raise UsageError(f"--follow takes auto, similar, all or a regular expression: {error}") from None
        if self.language is not None and not re.fullmatch(
            r"(?i)[a-z]{2,3}(?:[-_][a-z0-9]{2,8})*", self.language
        ):
            raise UsageError(f"--language takes a code such as de or pt-BR, not {self.language!r}")
        for name, patterns in (("--exclude", self.exclude), ("--allow-call", self.allow_calls)):
            for pattern in patterns:
                try:
                    re.compile(pattern)
                except re.error as error:
                    raise UsageError(f"{name} {pattern!r} is no regular expression: {error}") from None
        self._check_rendering()

    def _check_rendering(self) -> None:
        if self.render not in (None, AUTO, ALWAYS, NEVER):
            raise UsageError(f"--render takes auto, always or never, not {self.render!r}")
        if AUTO in self.click and NEVER in self.click:
            raise UsageError("--click takes auto or never, not both")
        for selector in set(self.click) - {AUTO, NEVER}:
            if problem := selector_problem(selector):
                raise UsageError(f"--click takes auto, never or a CSS selector: {problem}")

    def leaves_out(self, url: str) -> bool:
        """Whether --exclude, or an expression in --follow, keeps a link that the site names from being opened."""
        is_followed = self.follow in FOLLOW_WORDS or re.search(self.follow, url)
        return not is_followed or self.excludes(url)

    def excludes(self, url: str) -> bool:
        return any(re.search(pattern, form) for pattern in self.exclude for form in (url, readable(url)))

    def changed(self, **changes: Any) -> "Options":
        """A copy with the changes that are not None."""
        return dataclasses.replace(
            self, **{name: value for name, value in changes.items() if value is not None}
        )

"""What the operator chose, and how much of it each source of crawls gets."""

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pageset.model.errors import UsageError
from pageset.model.options import AUTO, NEVER
from pageset.runners.launch import Launch

#: Where a served crawl came from.
API, TASK, REDIS = "api", "task", "redis"

_SHORTEST_TOKEN = 16
# These belong to the operator's own seeds and recipe.
_ONLY_FOR_REDIS = (
    "depth",
    "max_pages",
    "follow",
    "exclude",
    "language",
    "detect",
    "allow_hosts",
    "recipe_text",
    "recipe_origin",
    "files",
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True, slots=True)
class Settings:
    #: The crawling flags of the command line.
    launch: Launch
    host: str
    port: int
    token: str | None
    server_names: Sequence[str]
    allow_private: bool
    output_folder: Path
    max_crawls: int
    max_seeds: int
    redis: str | None
    max_backlog: int

    def __post_init__(self) -> None:
        if self.token is None and self.exposed:
            how = "--server-name" if is_loopback(self.host) else f"--host {self.host}"
            raise UsageError(f"{how} lets other machines in, so it needs a token: set PAGESET_TOKEN")
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", self.token):
            raise UsageError(f"the token must have {_SHORTEST_TOKEN} or more ASCII characters, and no space")
        if self.launch.recipe and not self.redis:
            raise UsageError("--recipe is for the seeds from --redis; over HTTP each crawl brings its own")
        for name in self.server_names:
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                raise UsageError(f"--server-name takes a bare name such as crawler.example.com, not {name!r}")

    @property
    def exposed(self) -> bool:
        """Whether other machines can reach it, directly or through a proxy."""
        return not is_loopback(self.host) or bool(self.server_names)

    @property
    def trusts_clients(self) -> bool:
        return self.allow_private or not self.exposed

    @property
    def _trusts_producers(self) -> bool:
        near = is_loopback(urlsplit(self.redis or "").hostname or "localhost")
        return self.allow_private or (near and not self.exposed)

    @property
    def _may_render(self) -> bool:
        """A browser runs the scripts of whatever site a client names."""
        return not self.exposed or self.launch.settings.get("render") not in (None, NEVER)

    def for_redis(self) -> Launch:
        settings = self.launch.settings | {"allow_private": self._trusts_producers}
        return replace(self.launch, settings=settings, may_render=self._may_render)

    def for_client(self, chosen: Mapping[str, Any], headers: Mapping[str, str]) -> Launch:
        """The operator's limits and proxies, with none of the operator's credentials or environment."""
        own = self.launch
        settings = {name: value for name, value in own.settings.items() if name not in _ONLY_FOR_REDIS}
        if settings.get("render") == AUTO:
            # It is the default wherever it applies, and a client's recipe says for itself what to render.
            del settings["render"]
        settings |= {name: value for name, value in chosen.items() if value is not None}
        settings["allow_private"] = self.trusts_clients
        if settings.pop("files", False):
            if not own.settings.get("files"):
                raise UsageError("this server saves no files, since it was not started with --files")
            settings["files"] = own.settings["files"]
        since = settings.pop("since", None)
        agent = {name: value for name, value in own.headers.items() if name.lower() == "user-agent"}
        return Launch(
            settings,
            handlers=() if "recipe_text" in settings else own.handlers,
            headers=agent | dict(headers),
            since=since,
            max_seeds=self.max_seeds,
            proxies=own.proxies,
            proxy_file=own.proxy_file,
            transport=own.transport,
            browser=own.browser,
            may_render=self._may_render,
            fleet=own.fleet,
            env={},
        )

    def for_next_run(self, source: str, headers: Mapping[str, str]) -> Launch:
        """A stored crawl keeps its options, recipe and plugins. It is given only what is never stored."""
        trusted = self._trusts_producers if source == REDIS else self.trusts_clients
        # Being on loopback does not open private addresses to a crawl that an exposed server began.
        settings = {} if trusted and not self.allow_private else {"allow_private": trusted}
        if source == REDIS:
            return replace(self.for_redis(), settings=settings, recipe=None, handlers=(), variables={})
        return Launch(
            settings,
            headers=headers,
            proxies=self.launch.proxies,
            proxy_file=self.launch.proxy_file,
            transport=self.launch.transport,
            browser=self.launch.browser,
            may_render=self._may_render,
            fleet=self.launch.fleet,
            env={},
        )

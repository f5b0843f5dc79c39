"""What the user asked for, checked, and turned into options and access."""

import base64
import difflib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageset.fetch.proxies import clean_proxy, parse_proxy_file
from pageset.heuristics.money import checked_currency
from pageset.model.access import Access, Copied
from pageset.model.errors import UsageError
from pageset.model.examples import examples_of, merged
from pageset.model.options import ALWAYS, AUTO, FOLLOW_WORDS, NEVER, Options
from pageset.model.secrets import is_given, stand_in

if TYPE_CHECKING:
    from pageset.cascade.compiled_crawl import CompiledCrawl

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_OPEN = ("user-agent", "accept")


def _decoded(content: bytes) -> str:
    from w3lib.encoding import html_to_unicode

    return html_to_unicode("text/plain; charset=utf-8", content)[1]


def read_text(path: str | os.PathLike[str], flag: str) -> str:
    try:
        return _decoded(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"{flag} {path}: {error.strerror}") from None


@dataclass(slots=True)
class Launch:
    """Whatever is None or empty takes its default, or for a stored crawl the value that it had."""

    #: Fields of Options, by name.
    settings: dict[str, Any] = field(default_factory=dict)
    recipe: str | os.PathLike[str] | None = None
    #: Paths of plugins, and handlers as classes or objects.
    handlers: Sequence[object] = ()
    variables: Mapping[str, object] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: str | os.PathLike[str] | None = None
    #: The file of --curl, or the request that it holds.
    curl: str | os.PathLike[str] | Copied | None = None
    #: An earlier crawl's id or name.
    since: str | None = None
    #: How many URLs sitemaps may give.
    max_seeds: int | None = None
    proxies: Sequence[str] = ()
    proxy_file: str | os.PathLike[str] | None = None
    #: An httpx transport, or its MODULE:NAME.
    transport: object = None
    auth: str | None = None
    bearer: str | None = None
    #: An engine's name or path. It belongs to this machine, and is never stored.
    browser: str | os.PathLike[str] | None = None
    #: False is for a server that others can reach, whose operator has not asked for a browser.
    may_render: bool = True
    #: Its seeds are stored as they are, since nobody could give their tokens again after a restart.
    stores_tokens: bool = False
    #: Hand the crawl to the fleet.
    fleet: bool = False
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)

    @property
    def handler_objects(self) -> list[object]:
        return [handler for handler in self.handlers if not isinstance(handler, str | os.PathLike)]

    @property
    def named_browser(self) -> str | None:
        return os.fspath(self.browser or self.env.get("PAGESET_BROWSER") or "") or None

    def copied(self) -> Copied | None:
        from pageset.fetch.curl import LONGEST, parse_curl

        if self.curl == "-":
            self.curl = parse_curl("stdin", _decoded(sys.stdin.buffer.read(4 * LONGEST)))
        elif isinstance(self.curl, str | os.PathLike):
            self.curl = parse_curl(os.fspath(self.curl), read_text(self.curl, "--curl"))
        return self.curl

    def _all_headers(self) -> tuple[dict[str, str], dict[str, str]]:
        """Those that may go anywhere and be stored, and the rest."""
        headers = dict(self.headers)
        if self.auth:
            if ":" not in self.auth:
                raise UsageError("--auth takes USER:PASSWORD")
            headers["Authorization"] = f"Basic {base64.b64encode(self.auth.encode()).decode()}"
        if self.bearer:
            headers["Authorization"] = f"Bearer {self.bearer.strip()}"
        copied = self.copied()
        from_curl = copied.lasting_headers if copied else {}
        for name, value in [*headers.items(), *(copied.headers.items() if copied else ())]:
            if not _HEADER_NAME.fullmatch(name) or re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
                raise UsageError(
                    f"the header {name!r} has a character that HTTP forbids in its name or value"
                )
        headers = {
            name: value for name, value in from_curl.items() if name.lower().startswith(_OPEN)
        } | headers
        is_open = {name: name.lower().startswith(_OPEN) for name in headers}
        return tuple(
            {n.title(): v for n, v in headers.items() if is_open[n] == side} for side in (True, False)
        )  # type: ignore[return-value]

    def options(self, base: Options) -> Options:
        changes = dict(self.settings)
        changes["open_headers"] = base.open_headers | self._all_headers()[0]
        changes["allow_hosts"] = list(dict.fromkeys([*base.allow_hosts, *(changes.get("allow_hosts") or ())]))
        changes["allow_calls"] = list(dict.fromkeys([*base.allow_calls, *(changes.get("allow_calls") or ())]))
        changes["exclude"] = list(dict.fromkeys([*base.exclude, *(changes.get("exclude") or ())]))
        if language := changes.get("language"):
            changes["language"] = language.strip().lower().replace("_", "-")
        changes["currency"] = checked_currency(changes.get("currency"))
        changes["examples"] = merged(base.examples, examples_of(changes.get("examples") or ()))
        if changes.get("table") == "pages":
            del changes["table"]
        changes["click"] = list(changes.get("click") or base.click)
        changes["variables"] = base.variables | {
            name: stand_in(f"var.{name}") if is_given(name, str(value)) else str(value)
            for name, value in self.variables.items()
        }
        if paths := [os.path.abspath(path) for path in self.handlers if isinstance(path, str | os.PathLike)]:
            changes["plugin_paths"] = paths
        if self.recipe is not None:
            from pageset.recipes.compiler import read_recipe

            changes |= {
                "recipe_text": read_recipe(os.fspath(self.recipe)),
                "recipe_origin": os.fspath(self.recipe),
            }
        if changes.get("ca_file"):
            from pageset.fetch.trust import certificates_in

            changes["ca_file"] = os.path.abspath(changes["ca_file"])
            certificates_in(changes["ca_file"], "--ca-file")
        if changes.get("files") and "://" not in (folder := os.fspath(changes["files"])):
            changes["files"] = os.path.abspath(os.path.expanduser(folder))
        return base.changed(**changes)

    def first_options(self) -> Options:
        """For a crawl that starts now."""
        options = self.options(Options())
        if options.follow not in FOLLOW_WORDS and options.follow.isalpha():
            for word in difflib.get_close_matches(options.follow.lower(), [AUTO, "similar"], cutoff=0.8):
                raise UsageError(
                    f'--follow "{options.follow}" would be taken for a pattern; did you mean {word}?'
                )
        is_plain = options.detect and options.recipe_text is None
        if self.fleet and not self.may_render and options.render != ALWAYS:
            # Its workers would use their own browsers.
            return options.changed(render=NEVER)
        return options.changed(render=options.render or (AUTO if is_plain else None))

    def _browsers(self, compiled: "CompiledCrawl") -> Sequence[tuple[str, str]]:
        from pageset.browser.programs import find_programs

        if not self.may_render:
            return ()
        return find_programs(
            self.named_browser if compiled.renders or self.browser else None, insist=compiled.must_render
        )

    def prepare(
        self, options: Options, *, offline: bool = False, only: Sequence[str] | None = None
    ) -> tuple["CompiledCrawl", Access]:
        from pageset.runners.loading import compile_crawl

        hidden = {
            f"var.{name}": str(self.variables[name])
            for name, value in options.variables.items()
            if value == stand_in(f"var.{name}") and self.variables.get(name, value) != value
        }
        compiled = compile_crawl(options, {**self.env, **hidden}, self.handler_objects, only)
        compiled.scope(())
        needed = compiled.plan.env_names
        if (missing := [name for name in needed if name not in self.env]) and not offline:
            raise UsageError(f"{options.recipe_origin} needs {', '.join(missing)} in the environment")
        env = {name: self.env.get(name, stand_in(f"env.{name}")) for name in needed} | hidden
        if missing:
            compiled = compile_crawl(options, env, self.handler_objects, only)
        proxies = [clean_proxy(proxy) for proxy in self.proxies]
        if self.proxy_file is not None:
            proxies += parse_proxy_file(self.proxy_file, read_text(self.proxy_file, "--proxy-file"))
        access = Access(self._all_headers()[1], proxies=list(dict.fromkeys(proxies)), env=env)
        if self.transport is not None and not offline:
            from pageset.fetch.transports.any_httpx import find_transport

            if proxies:
                raise UsageError("--transport does not go with --proxy; give the transport its proxy itself")
            find_transport(self.transport)
            access.transport = self.transport
        access.browsers = () if offline else self._browsers(compiled)
        access.copied = self.copied()
        if self.cookies is not None:
            from pageset.fetch.cookies import parse_cookie_file
            from pageset.fetch.saved_state import parse_saved_state

            text = read_text(self.cookies, "--cookies")
            if text.lstrip().startswith(("{", "[")):
                access.cookies, access.storage = parse_saved_state(os.fspath(self.cookies), text)
            else:
                access.cookies = parse_cookie_file(Path(self.cookies), text)
        if options.files and not (offline or self.fleet):
            access.files_folder = _ready_folder(options.files)
        return compiled, access


def _ready_folder(folder: str) -> str:
    from pageset.store import remote

    if remote.is_remote(folder):
        remote.check(folder)
        return folder
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"--files {folder}: {cause}") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"--files {folder}: it cannot be written")
    return folder

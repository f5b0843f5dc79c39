"""The headers of each request: who we are, where we came from, and credentials only where they belong."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version

from pageset.fetch.cookies import Jar, SessionJar
from pageset.fetch.exchange import Request, Visit
from pageset.fetch.reading import ACCEPT_ENCODING
from pageset.fetch.scope import Scope
from pageset.model.access import Access
from pageset.model.plan import HostRule
from pageset.model.secrets import Secrets
from pageset.model.urls import hostname, origin_of, site_of, site_of_host

_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_JSON_TEXTS = re.compile(r'"(\w*(?:token|key|secret|jwt)\w*)"\s*:\s*"([^"\\]+)"', re.IGNORECASE)
# They describe the browser that a header list was copied from, and their values turn up in ordinary content.
_PLAIN = (
    "user-agent",
    "accept",
    "referer",
    "origin",
    "content-type",
    "x-requested-with",
    "sec-",
    "cache-control",
)
_CARRIERS = ("Authorization", "Cookie")


def _titled(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.title(): value for name, value in headers.items()}


def _overlaid(older: list[tuple[str, str]], newer: list[tuple[str, str]]) -> list[tuple[str, str]]:
    names = {name for name, _ in newer} if older else ()
    return [*(pair for pair in older if pair[0] not in names), *newer]


class Headers:
    def __init__(
        self, open_headers: Mapping[str, str], access: Access, scope: Scope, secrets: Secrets
    ) -> None:
        self._open = {"User-Agent": f"pageset/{version('pageset')}"} | _titled(open_headers)
        self._private = _titled(access.headers)
        self._logins = access.logins
        self._scope = scope
        self._secrets = secrets
        self._host_rules: Mapping[str, HostRule] = {}
        self.session = SessionJar(secrets)
        cookies = [*(access.copied.cookies if access.copied else ()), *access.cookies]
        self.session.store(cookies)
        self._users_cookies = Jar()
        self._users_cookies.store(cookies)
        self._hide(self._private)
        self._copied_site = access.copied and site_of(access.copied.url)
        copied = access.copied.lasting_headers if access.copied else {}
        self._copied = {name: value for name, value in copied.items() if name not in self._open}
        self._hide(self._copied)
        for stored in access.storage.values():
            for name, value in stored.items():
                secrets.add(f"storage.{name}", value)
                # An app's token mostly lies within JSON, and goes out alone.
                for key, text in _JSON_TEXTS.findall(value):
                    secrets.add(f"storage.{name}.{key}", text)
        for login in access.logins.values():
            self._hide({"Authorization": login})
        for name, value in access.given():
            secrets.add(name, value)

    @property
    def user_agent(self) -> str:
        return self._open["User-Agent"]

    @property
    def languages(self) -> list[str]:
        """Those of Accept-Language, without their weights."""
        return re.findall(r"(?:^|,)\s*([A-Za-z][\w-]*)", self._open.get("Accept-Language", ""))

    @property
    def has_session(self) -> bool:
        """Whether the credentials are of a kind that opening a page could end."""
        return bool(self.session.names)

    def _hide(self, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            if name.lower() == "cookie":
                for pair in value.split(";"):
                    cookie, _, secret = pair.strip().partition("=")
                    self.session.names.add(cookie)
                    self._secrets.add(f"cookie.{cookie}", secret)
            elif not name.lower().startswith(_PLAIN):
                # Without its scheme, so that a bare token is known too.
                scheme, _, token = (
                    value.partition(" ") if name.lower().endswith("authorization") else ("", "", "")
                )
                self._secrets.add(f"header.{name.title()}", token.strip() or value)
                if scheme.lower() == "basic":
                    with suppress(ValueError):
                        login = base64.b64decode(token).decode(errors="replace")
                        # Some APIs take their key as the user's name, with no password.
                        self._secrets.add("auth.password", login.partition(":")[2] or login.rstrip(":"))

    def use_host_rules(self, rules: Mapping[str, HostRule]) -> None:
        self._host_rules = rules
        for rule in rules.values():
            self._hide(rule.headers)

    def rule_for(self, host: str) -> HostRule | None:
        return (
            self._host_rules.get(host) or self._host_rules.get(hostname(host)) if self._host_rules else None
        )

    def _cookies(self, url: str, visit: Visit) -> list[tuple[str, str]]:
        """The set's own take the place of the session's of the same name."""
        session = (self._users_cookies if visit.logging_in else self.session).pairs_for(url)
        return _overlaid(session, visit.jar.pairs_for(url))

    def cookies_for(self, url: str, visit: Visit) -> dict[str, str]:
        return dict(reversed(self._cookies(url, visit)))

    def build(self, request: Request, url: str, host: str, visit: Visit, *, as_guest: bool) -> dict[str, str]:
        """The headers for one hop, at `url`, of a request."""
        headers = {"Accept": _ACCEPT_PAGE if request.is_page else "*/*"} | self._open
        origin = origin_of(url)
        if visit.loaded:
            # A browser's default policy, strict-origin-when-cross-origin.
            page_origin = origin_of(visit.page_url)
            if origin == page_origin:
                headers["Referer"] = visit.page_url.partition("#")[0]
            elif origin.startswith("https") or not page_origin.startswith("https"):
                headers["Referer"] = f"{page_origin}/"
            if request.method != "GET":
                headers["Origin"] = page_origin
        if request.is_anonymous:
            return headers | _titled(request.headers) | {"Accept-Encoding": "identity"}
        # What was meant for https does not go out in clear, wherever a redirect or a page leads.
        is_clear = url.startswith("http:")
        is_downgraded = is_clear and request.url.startswith("https")
        if not (
            as_guest or is_downgraded or (is_clear and visit.loaded and visit.page_url.startswith("https"))
        ):
            if self._copied and site_of_host(host) == self._copied_site:
                headers |= self._copied
            if self._private and self._scope.on_seed_site(host):
                headers |= self._private
            if host in self._logins:
                headers["Authorization"] = self._logins[host]
        if not (visit.logging_in or as_guest) and (rule := self.rule_for(host)) and not is_downgraded:
            headers |= _titled(rule.headers)
        if request.headers:
            own = _titled(request.headers)
            if origin != origin_of(request.url):
                own = {name: value for name, value in own.items() if name.lower().startswith(_PLAIN)}
            if as_guest:
                # A script can read some of the user's credentials, and send them on.
                own = {n: v for n, v in own.items() if n not in _CARRIERS and self._secrets.mask(v) == v}
            headers |= own
        cookies = visit.guest_jar.pairs_for(url) if as_guest else self._cookies(url, visit)
        if cookies and self._scope.admits(host):
            typed = (pair.strip().partition("=") for pair in headers.get("Cookie", "").split(";") if pair)
            merged = _overlaid([(name, value) for name, _, value in typed], cookies)
            headers["Cookie"] = "; ".join(f"{name}={value}" if name else value for name, value in merged)
        # Whatever was asked for, offer only what the transport can inflate within a limit.
        headers["Accept-Encoding"] = "identity" if request.sink else ACCEPT_ENCODING
        return headers

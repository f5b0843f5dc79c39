"""A request as it goes out, and what came of it."""

import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import IO, NamedTuple

from pageset.fetch.cookies import Jar, SetCookie
from pageset.heuristics.gate import Verdict
from pageset.model.errors import JobError
from pageset.model.rendering import Cause
from pageset.model.requests import Call, headers_and_body
from pageset.model.traffic import Role, Sent
from pageset.model.urls import with_params

_MAX_AGE = re.compile(r"\bmax-age=\"?(\d+)")


class Sink(NamedTuple):
    """A file that takes a successful response's body as it arrives."""

    file: IO[bytes]
    limit: int
    #: What a message calls the limit.
    limit_name: str


@dataclass(slots=True)
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    is_page: bool = False
    #: The user wrote it, as a seed or in a recipe or a plugin. The gate judges every other request.
    is_users: bool = False
    #: What it is to its page, and what made the page send it.
    role: Role = "call"
    cause: Cause = "load"
    #: A script or robots.txt may lie outside the crawl's scope, and then gets no credentials.
    is_resource: bool = False
    #: Likewise the host of a service that holds a site's reviews, search or products.
    service: str | None = None
    #: It gets no credentials and no cookies, whatever its host.
    is_anonymous: bool = False
    sink: Sink | None = None
    obeys_robots: bool = True
    #: False leaves a redirect to the caller.
    follows: bool = True
    priority: float = 0
    #: Only this many bytes of the body are wanted, however large it is.
    start_only: int | None = None
    #: A name and the seconds between requests under it, for a page kind or interface with its own rate.
    rate: tuple[str, float] | None = None
    #: What the gate has said of it, where whoever named it has asked already.
    verdict: Verdict | None = None

    @classmethod
    def of(cls, call: Call, url: str) -> "Request":
        """`url` is the call's, resolved."""
        return cls(with_params(url, call.params).partition("#")[0], call.method, *headers_and_body(call))

    def sent(self) -> Sent:
        return Sent.of(self.method, self.url, self.headers, self.body, self.role)


@dataclass(slots=True)
class Visit:
    """What the requests of one page set have in common."""

    page_url: str
    proxy: str | None = None
    jar: Jar = field(default_factory=Jar)
    #: Set once the page is in: from then on it is the Referer, and the set stays on its proxy.
    loaded: bool = False
    #: A login starts without the session that it replaces, or the site might skip its form.
    logging_in: bool = False
    #: The page is visited without the user's credentials.
    is_guest: bool = False
    #: The cookies of what goes out without them.
    guest_jar: Jar = field(default_factory=Jar)


@dataclass(slots=True)
class Exchange:
    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    cookies: list[SetCookie] = field(default_factory=list)
    #: The request's headers, which are not stored.
    sent: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    #: Set when it is stored.
    response_id: str | None = None
    fetched_at: str | None = None

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.headers if key == name)

    def first(self, name: str) -> str:
        """Of a header that holds one value, though a server and its proxy may each have sent it."""
        return next((value for key, value in self.headers if key == name), "")

    def _seconds_until(self, name: str) -> float:
        try:
            moment = parsedate_to_datetime(self.first(name))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0

    @property
    def retry_after(self) -> float:
        """Seconds that the server asks us to wait; 0 if it does not say, or talks nonsense."""
        value = self.first("retry-after").strip()
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
            return float(value)
        return max(self._seconds_until("retry-after"), 0)

    def fresh_for(self, unless_told: float) -> float:
        """The seconds for which HTTP lets this response serve any page that asks."""
        control = self.header("cache-control").lower()
        if not (control or unless_told or self.header("expires")):
            return 0
        is_personal = self.cookies or re.search(r"cookie|referer|\*", self.header("vary").lower())
        if is_personal or re.search("no-store|no-cache|private", control or self.header("pragma").lower()):
            return 0
        if age := _MAX_AGE.search(control):
            had = self.header("age")
            return float(age[1]) - (float(had) if had.isdecimal() else 0)
        if self.header("expires"):
            return self._seconds_until("expires")
        return math.inf if "public" in control else unless_told


@dataclass(slots=True)
class Outcome:
    """After all attempts: the last response if there was one, and the error if the job failed."""

    exchange: Exchange | None = None
    error: JobError | None = None
    attempts: int = 0
    started: float | None = None
    elapsed: float | None = None


#: Raises JobError for a 2xx that is no success.
Judge = Callable[[Exchange], None]

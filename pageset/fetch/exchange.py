"""A request as it goes out, and what came of it."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

from pageset.fetch.cookies import Jar, SetCookie
from pageset.model.errors import JobError

ACCEPT_ENCODING = "gzip, deflate"
_MAX_AGE = re.compile(r"\bmax-age=\"?(\d+)")


@dataclass(slots=True)
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    is_page: bool = False
    #: A script or robots.txt may lie outside the crawl's scope, and then gets no credentials.
    is_resource: bool = False
    #: Likewise the host of a service that holds a site's reviews, search or products.
    service: str | None = None
    obeys_robots: bool = True
    #: False leaves a redirect to the caller.
    follows: bool = True
    priority: float = 0
    #: A name and the seconds between requests under it, for a page kind or interface with its own rate.
    gate: tuple[str, float] | None = None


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


@dataclass(slots=True)
class Exchange:
    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    cookies: list[SetCookie] = field(default_factory=list)
    #: Set when it is stored.
    response_id: str | None = None
    fetched_at: str | None = None

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.headers if key == name)

    def _seconds_until(self, name: str) -> float:
        try:
            return parsedate_to_datetime(self.header(name)).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0

    @property
    def retry_after(self) -> float:
        """Seconds that the server asks us to wait; 0 if it does not say, or talks nonsense."""
        value = self.header("retry-after").strip()
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
            return float(value)
        return max(self._seconds_until("retry-after"), 0)

    @property
    def cacheable(self) -> bool:
        """Whether HTTP says that this response serves any page that asks."""
        control = self.header("cache-control").lower()
        if not control and not self.header("expires"):
            return False
        vary = self.header("vary").lower()
        if re.search("no-store|no-cache|private", control) or re.search(r"cookie|referer|\*", vary):
            return False
        if age := _MAX_AGE.search(control):
            return bool(age[1].strip("0"))
        return "public" in control or self._seconds_until("expires") > 0


@dataclass(slots=True)
class Outcome:
    """After all attempts: the last response if there was one, and the error if the job failed."""

    exchange: Exchange | None = None
    error: JobError | None = None
    attempts: int = 0
    started: float | None = None
    elapsed: float | None = None

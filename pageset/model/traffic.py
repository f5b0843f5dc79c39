"""What a browser asked for and got, whether watched live or read from a HAR."""

import html
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pageset.model.identity import canonical
from pageset.model.jsontext import JsonPath, flatten
from pageset.model.received import Received, Surroundings
from pageset.model.requests import Call, headers_and_body
from pageset.model.urls import with_params, without_anchor

Role = Literal["page", "frame", "call", "script", "style"]


def anchors_to(urls: Iterable[str]) -> str:
    return "".join(f'<a href="{html.escape(url)}"></a>' for url in urls)


def hrefs_in(anchors: str) -> list[str]:
    """The URLs of the anchors that a played page hands over, which are absolute."""
    return list(dict.fromkeys(html.unescape(url) for url in re.findall(' href="([^"]*)"', anchors)))


@dataclass(eq=False)
class Sent:
    """One request of a page."""

    role: Role
    method: str
    url: str
    #: By lower-case name.
    headers: dict[str, str]
    #: Bytes that are no UTF-8 stand in it as surrogates.
    body: str
    #: Unix seconds.
    started: float = field(default_factory=time.time, kw_only=True)
    #: Its values by their place, once `heuristics.parts` has taken it apart.
    parts: dict[JsonPath, Any] | None = field(default=None, init=False, repr=False)

    @staticmethod
    def of(method: str, url: str, headers: Mapping[str, str], body: bytes, role: Role = "call") -> "Sent":
        lowered = {name.lower(): text for name, text in headers.items()}
        return Sent(role, method, url, lowered, body.decode(errors="surrogateescape"))


def sent_of(call: Call) -> Sent:
    """For a call whose URL is absolute."""
    return Sent.of(call.method, with_params(call.url, call.params).partition("#")[0], *headers_and_body(call))


@dataclass(eq=False)
class Seen(Sent):
    """One request with its reply."""

    reply: Received
    #: The address in the browser's bar, where known.
    page_url: str = ""
    #: The user had clicked or typed on the page by then.
    after_click: bool = False
    #: False where the recording lacks the reply's body, or part of it.
    has_body: bool = True
    #: The cookies that it sent which a script had written.
    written: Sequence[str] = ()
    #: Why the gate kept it from going out.
    refusal: str = ""
    #: Its job in a set, and what a crawl or a recipe has named it.
    job_id: str = ""
    interface: str = ""
    #: A plan has to make it: it brought data, and no pager would have asked for it.
    is_needed: bool = True

    @staticmethod
    def of_sent(sent: Sent, reply: Received, *, refusal: str = "", has_body: bool = True) -> "Seen":
        request = (sent.role, sent.method, sent.url, sent.headers, sent.body)
        return Seen(*request, reply, has_body=has_body, refusal=refusal, started=sent.started)

    @property
    def data(self) -> Any:
        return self.reply.data

    @cached_property
    def leaves(self) -> dict[JsonPath, Any]:
        return {} if self.data is None else dict(flatten(self.data))

    @property
    def succeeded(self) -> bool:
        return 200 <= self.reply.status < 300

    @property
    def cookies_sent(self) -> dict[str, str]:
        pairs = (pair.strip().partition("=") for pair in self.headers.get("cookie", "").split(";"))
        return {name: value for name, _, value in pairs if name}

    @property
    def cookies_set(self) -> set[str]:
        lines = (value for name, value in self.reply.header_pairs if name.lower() == "set-cookie")
        return {line.partition("=")[0].strip() for value in lines for line in value.splitlines()}


@dataclass(eq=False)
class Load:
    """One page as the browser loaded it."""

    url: str
    document: Seen
    calls: list[Seen] = field(default_factory=list)
    #: The further pages of its lists that only the pager asked for.
    paged: list[Seen] = field(default_factory=list)
    #: What the same session did earlier, such as logging in.
    before: list[Seen] = field(default_factory=list)
    #: The links that the page showed in the end. A HAR has none.
    links: list[str] = field(default_factory=list)
    #: Those of them that detection does not find.
    own_links: list[str] = field(default_factory=list)
    #: A limit ended it while it still grew.
    is_cut: bool = False
    #: It comes from a set, so each of its calls has passed the gate and is needed.
    is_vetted: bool = False
    #: The app went here from another page, whose HTML `document` is.
    routed: bool = False

    @cached_property
    def page(self) -> Received:
        reply = self.document.reply
        cookies = {name: text for seen in reversed(self.calls) for name, text in seen.cookies_sent.items()}
        for name in (name for seen in self.calls for name in seen.written):
            cookies.pop(name, None)
        around = Surroundings(cookies=lambda _: cookies)
        return Received(self.url, body=reply.body, headers=reply.header_pairs, around=around)

    def earlier_than(self, seen: Seen) -> list[Seen]:
        """The latest first."""
        session = [*self.before, self.document, *self.calls]
        return session[: session.index(seen)][::-1]


def place_of(url: str) -> str:
    """What must change for an app to be on another page. It may note a tab or a filter in the query."""
    head, _, route = canonical(url).partition("#")
    return head.partition("?")[0] + route.partition("?")[0].rstrip("/")


def split_loads(session: Iterable[Seen], *, follow_routes: bool) -> list[Load]:
    """A load for each document and, with `follow_routes`, for each address that an app moved to by itself."""
    loads: list[Load] = []
    past: list[Seen] = []
    for seen in session:
        if seen.role == "page":
            if seen.reply.status not in range(300, 400):
                loads.append(Load(without_anchor(seen.page_url or seen.url), seen, before=list(past)))
        elif loads:
            last = loads[-1]
            if follow_routes and seen.page_url and place_of(seen.page_url) != place_of(last.url):
                before = [earlier for earlier in past if earlier is not last.document]
                loads.append(Load(without_anchor(seen.page_url), last.document, before=before, routed=True))
            loads[-1].calls.append(seen)
        past.append(seen)
    return loads

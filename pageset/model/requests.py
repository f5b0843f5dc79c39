"""What a handler or detection asks for: a call in this page set, or a link to another page."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pageset.model.jsontext import dumps
from pageset.model.paging_state import PagingState
from pageset.model.urls import Params, encode_params


@dataclass(slots=True)
class Call:
    """A request for an interface. `url` resolves against the response that named it.

    `params` add to the URL's own query. `json`, `form` or a raw `body` makes it a POST unless `method` says
    otherwise.
    """

    url: str
    _: KW_ONLY
    method: str = ""
    params: Params | None = None
    headers: Mapping[str, str] | None = None
    json: Any = None
    form: Params | None = None
    body: bytes | str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.url, str):
            raise TypeError(f"a Call's URL must be text, not {self.url!r}")
        if self.json is not None and self.form is not None:
            raise ValueError("a Call takes json or form, not both")
        is_empty = self.json is None and self.form is None
        if self.body is not None and not (is_empty and isinstance(self.body, bytes | str)):
            raise ValueError("a Call's body is bytes or text, and goes with neither json nor form")
        self.method = self.method.upper() or ("GET" if is_empty and self.body is None else "POST")


def headers_and_body(call: Call) -> tuple[dict[str, str], bytes]:
    headers = {str(name): str(value) for name, value in call.headers.items()} if call.headers else {}
    body = call.body.encode() if isinstance(call.body, str) else call.body or b""
    if call.json is not None or call.form is not None:
        is_json = call.json is not None
        body = (dumps(call.json) if is_json else encode_params(call.form or ())).encode()
        if not any(name.lower() == "content-type" for name in headers):
            headers["Content-Type"] = "application/json" if is_json else "application/x-www-form-urlencoded"
    return headers, body


@dataclass(slots=True)
class Link:
    """Another page to crawl. `url` resolves against the set's page; `context` is handed down to it."""

    url: str
    _: KW_ONLY
    context: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.url, str):
            raise TypeError(f"a Link's URL must be text, not {self.url!r}")


@dataclass(slots=True, kw_only=True)
class PlannedCall(Call):
    """A call as the cascade takes it, whoever named it."""

    # The reason code when the call is only reported, not made, and the same in words.
    # `paging_cap` leaves a set partial unless the user chose the cap; so does any skip marked `missing`.
    skipped: str | None = None
    detail: str = ""
    missing: bool = False
    # A further page that no reply promised: a 404 or 410 for it just ends the list.
    tentative: bool = False
    # Clock and random values in the URL, which do not count when requests are compared.
    generated: tuple[str, ...] = ()
    # Its place in its list, which comes back as `reply.job.call.state`. It is never stored.
    state: PagingState | None = None
    # For detection's, whose URL is absolute, or a template with `{holes}` when skipped: the tag, or the script
    # and line; whether its reply is certainly read as JSON; and whether the page makes it by itself.
    source: str = ""
    expects_json: bool = False
    at_load: bool = False
    # For one that the page made in a browser, or that a plan made for it. It is equal for calls that ask the
    # same, whatever their clocks and signatures.
    stable_key: str = ""
    is_signed: bool = False

    @property
    def is_detected(self) -> bool:
        return bool(self.source)

    @property
    def is_played(self) -> bool:
        return bool(self.stable_key)


@dataclass(frozen=True, slots=True)
class PageRequest:
    """How to ask for a page that is not a plain GET, or whose kind its URL does not tell."""

    kind: str | None = None
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    json: Any = None


@dataclass(slots=True, kw_only=True)
class PlannedLink(Link):
    """A link as the cascade takes it, whoever named it."""

    request: PageRequest | None = None
    #: It is followed only if detection would open it too, and is otherwise just left.
    safe: bool = False
    #: Detection found it, so its URL is absolute and --follow governs it.
    detected: bool = False
    similar: bool = False
    #: A further page of this one, which stays at its depth.
    further: bool = False
    #: For an anchor: why it is not opened, and the number in its label.
    refusal: str = ""
    label_count: int | None = None


Found = PlannedCall | PlannedLink


@dataclass(frozen=True, slots=True)
class Seed:
    url: str
    context: Mapping[str, Any] = field(default_factory=dict)
    request: PageRequest | None = None

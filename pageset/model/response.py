"""A page or a reply as a plugin sees it: a thin view of what its job received."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from selectolax.lexbor import LexborHTMLParser

from pageset.model.job import Job
from pageset.model.received import Received

if TYPE_CHECKING:
    import httpx
    import parsel

T = TypeVar("T")


class _Same(Generic[T]):
    """The attribute of the same name on what was received."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, response: "Response", owner: type) -> T:
        return self if response is None else getattr(response._received, self._name)  # type: ignore[no-any-return]

    def __set__(self, response: "Response", value: T) -> None:
        setattr(behind(response), self._name, value)


class Response:
    """What a job got. In a test, `Response(url, body=b"…")` is enough to try a handler."""

    url = _Same[str]()
    status = _Same[int]()
    body = _Same[bytes]()
    headers: "_Same[httpx.Headers]" = _Same()
    context = _Same[Mapping[str, Any]]()
    #: The header of that name, in lower case.
    content_type = _Same[str]()
    #: Whether the body is a picture, a PDF or anything else that is not text.
    is_binary = _Same[bool]()
    #: The body as a browser would decode it.
    text = _Same[str]()
    #: The selectolax document: quicker than `css()`, and shared, so do not change it.
    tree = _Same[LexborHTMLParser]()

    def __init__(
        self,
        url: str,
        *,
        body: bytes = b"",
        status: int = 200,
        headers: Mapping[str, str] | Sequence[tuple[str, str]] = (),
        job: Job | None = None,
        context: Mapping[str, Any] | None = None,
        parent: "Response | None" = None,
    ) -> None:
        self._received = Received(
            url,
            body=body,
            status=status,
            headers=headers,
            job=job,
            context=context,
            parent=behind(parent) if parent else None,
        )
        self._received.view = self

    @property
    def job(self) -> Job:
        return Job(*(getattr(self._received.job, field.name) for field in fields(Job)))

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"

    @property
    def parent(self) -> "Response | None":
        """The response that named this one."""
        return view_of(self._received.parent) if self._received.parent else None

    @parent.setter
    def parent(self, parent: "Response | None") -> None:
        self._received.parent = behind(parent) if parent else None

    @property
    def page(self) -> "Response":
        """The response of the set's page."""
        return view_of(self._received.page)

    def json(self) -> Any:
        """The JSON or JSONP value, whatever the content type says. Raises ValueError for anything else."""
        return self._received.json()

    def jmespath(self, expression: str) -> Any:
        """The plain value that a JMESPath expression picks from `json()`."""
        return self._received.jmespath(expression)

    def css(self, query: str) -> "parsel.SelectorList[parsel.Selector]":
        return self._received.css(query)

    def xpath(self, query: str, **variables: Any) -> "parsel.SelectorList[parsel.Selector]":
        return self._received.xpath(query, **variables)

    def js(self, path: str | None = None) -> Any:
        """A value that inline scripts assign, such as `pageConfig.product.skuid`; with no path, all of them.

        The scripts are read, never run. An absent value is None.
        """
        return self._received.js(path)


def view_of(received: Received) -> Response:
    """Always the same object, as a plugin may compare responses or keep notes on them."""
    if received.view is None:
        received.view = Response.__new__(Response)
        received.view._received = received
    return received.view


def behind(response: Response) -> Received:
    return response._received

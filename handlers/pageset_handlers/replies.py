"""Decoders for replies that no plugin or recipe claims. The body decides, since content types often lie."""

import re
from typing import Any

from pageset import Handler, Response
from pageset.model.devalue import unflattened
from pageset.model.flight import decoded

_PADDING = re.compile(r"\s*(?:/\*\*/\s*)?(?!while\b|for\b)[A-Za-z_$]")


def _content_type(reply: Response) -> str:
    return reply.content_type


def _parses(reply: Response) -> bool:
    try:
        reply.json()
    except ValueError:
        return False
    return True


class Binary(Handler):
    """A picture, a PDF or the like, as its type and size. The body itself is in the store."""

    name = "binary"

    def accepts(self, reply: Response) -> bool:
        return reply.is_binary

    async def handle(self, reply: Response) -> Any:
        return {"contentType": _content_type(reply), "bytes": len(reply.body)}


class Jsonp(Handler):
    """The value inside a JSONP callback."""

    name = "jsonp"

    def accepts(self, reply: Response) -> bool:
        return _PADDING.match(reply.text) is not None and _parses(reply)

    async def handle(self, reply: Response) -> Any:
        return reply.json()


class Json(Jsonp):
    """JSON, whatever its content type. A reply that says or seems to be JSON and is not, fails."""

    name = "json"

    def accepts(self, reply: Response) -> bool:
        if _parses(reply) or reply.text.lstrip().startswith(('{"', "[{", "[[")):
            return True
        return reply.status not in (204, 205) and re.search(r"[/+]json\b", _content_type(reply)) is not None

    async def handle(self, reply: Response) -> Any:
        is_flattened = reply.url.partition("?")[0].endswith(("/_payload.json", "/__data.json"))
        return unflattened(reply.json()) if is_flattened else reply.json()


class Flight(Handler):
    """The reply of a React server component or server action, as its rows."""

    name = "flight"

    def accepts(self, reply: Response) -> bool:
        return _content_type(reply).startswith("text/x-component")

    async def handle(self, reply: Response) -> Any:
        return decoded(reply.body) or reply.text


class Xml(Handler):
    """XML as nested objects: `@name` for an attribute, `#text` for text beside them, a list for repeats."""

    name = "xml"

    def accepts(self, reply: Response) -> bool:
        content_type = _content_type(reply)
        return "xml" in content_type and "html" not in content_type and reply.text.lstrip().startswith("<")

    async def handle(self, reply: Response) -> Any:
        root = reply.xpath("/*")[0].root
        return {_local_name(root.tag): _as_data(root)}


def _local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _as_data(element: Any) -> Any:
    children: dict[str, list[Any]] = {}
    for child in element.iterchildren("*"):
        children.setdefault(_local_name(child.tag), []).append(_as_data(child))
    data = {f"@{_local_name(name)}": value for name, value in element.attrib.items()}
    data |= {name: values if len(values) > 1 else values[0] for name, values in children.items()}
    text = "".join(element.xpath("text()")).strip()
    return data | {"#text": text} if data and text else data or text


class Fragment(Handler):
    """A piece of HTML, as its markup."""

    name = "html"

    def accepts(self, reply: Response) -> bool:
        return reply.text.lstrip().startswith("<") or "html" in _content_type(reply)

    async def handle(self, reply: Response) -> Any:
        return reply.text


class Text(Handler):
    """Anything else, as its text."""

    name = "text"

    def accepts(self, reply: Response) -> bool:
        return True

    async def handle(self, reply: Response) -> Any:
        return reply.text

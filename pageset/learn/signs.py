"""What a page or a reply may have only if the page makes some call: a flag, an element, or the call's name."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pageset.heuristics.json_walk import last_key
from pageset.heuristics.parts import operation_of, request_of, segments
from pageset.learn.model import Interface, Source
from pageset.learn.origins import json_blocks
from pageset.learn.sources import Values
from pageset.model.received import Received
from pageset.model.traffic import Seen

Sign = tuple[str, dict[str, Any]]

_FLAG = r"""\\?["']?\s?[:=]\s?(true|false|![01])"""
_PLAIN_SELECTOR = re.compile(r"""[#.][A-Za-z][A-Za-z_-]*|\[[a-z-]+(?:="[a-z_-]+")?\]""")


def _flags(markup: Received) -> Iterator[Sign]:
    for path, value, selector in json_blocks(markup):
        if value is True:
            yield last_key(path), selector
    # Other items on the page may have the same flag, so its place among them counts.
    flags = re.findall(rf"\b([A-Za-z_]{{3,40}}+){_FLAG}", markup.text)
    first, last = dict(flags[::-1]), dict(flags)
    for name in last:
        for lead, value in (("", first[name]), ("(?s).*", last[name])):
            if value in ("true", "!0"):
                yield name, {"regex": rf"{lead}\b{name}{_FLAG}", "then": {"regex": "true|!0"}}


def _elements(markup: Received) -> Iterator[Sign]:
    for node in markup.tree.css("body *"):
        names = node.attributes
        own = [f"#{names.get('id') or ''}", *(f".{name}" for name in (names.get("class") or "").split())]
        data = [(name, text) for name, text in names.items() if name.startswith("data-")]
        for css in (*own, *(f'[{name}="{text}"]' for name, text in data), *(f"[{name}]" for name, _ in data)):
            if _PLAIN_SELECTOR.fullmatch(css):
                yield re.findall(r"[\w-]+", css)[-1], {"css": css}


def _mentions(markup: Received, call: Seen) -> Iterator[Sign]:
    for word in (*segments(call.url), operation_of(call), *request_of(call).values()):
        pattern = rf"""["'/]{word}\b"""
        if (
            isinstance(word, str)
            and re.fullmatch(r"[A-Za-z_-]{4,}", word)
            and re.search(pattern, markup.text)
        ):
            yield word, {"regex": pattern}


def sign_values(owner: Interface | None, markup: Received, call: Seen) -> Values:
    signs = markup.once(lambda _: [*_flags(markup), *_elements(markup)], Sign) if markup.data is None else []
    return {
        Source(owner, name, json.dumps(selector), is_sign=True): True
        for name, selector in (*signs, *_mentions(markup, call))
    }

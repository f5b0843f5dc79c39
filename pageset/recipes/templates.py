"""Text with `${…}` in it. A value is escaped for the place it lands in."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any
from urllib.parse import quote, unquote

from pageset.model.jsontext import as_text, dig
from pageset.recipes.source import Place, Reference, suggestion

Names = Mapping[str, Any]

#: The name under which paging gives the value for a `{page}` in a URL.
SLOT = "{}"

_MARK = re.compile(r"\$\$\{|\$\{([^{}]*)(\}?)")
_REFERENCE = re.compile(r"\s*([\w-]+(?:\.[\w$@-]+(?: [\w-]+)*|\[\d+\])*)\s*((?:\|\s*\w+\s*)*)")
_IN_AUTHORITY = re.compile(r"(?:\w+:)?//[^/?#]*")
_HEADER_SAFE = "".join(map(chr, range(0x20, 0x7F)))


class Missing(Exception):
    """A template names something that has no usable value."""


def _number(value: Any) -> Any:
    text = as_text(value)
    if not re.fullmatch(r"-?[0-9]{1,100}(?:\.[0-9]+)?", text):
        return None
    return float(text) if "." in text else int(text)


#: What may follow a `|`. `path` changes only how a value is escaped, `optional` what happens without one, and
#: `unique` and `sort` only a list.
FILTERS: dict[str, Callable[[Any], Any]] = {
    "optional": lambda value: value or None,
    "path": lambda value: value,
    "unique": lambda value: value,
    "sort": lambda value: value,
    "string": as_text,
    "number": _number,
    "lower": lambda value: as_text(value).lower(),
    "upper": lambda value: as_text(value).upper(),
    "unquote": lambda value: unquote(as_text(value)),
    "base64": lambda value: base64.b64encode(as_text(value).encode(errors="replace")).decode(),
}


def filtered(value: Any, names: Sequence[str]) -> Any:
    if isinstance(value, list) and names:
        items = [item for item in (filtered(one, names) for one in value) if item is not None]
        if "unique" in names:
            items = list({as_text(item): item for item in items}.values())
        if "sort" in names:
            items.sort(key=lambda item: (_number(item) or 0, as_text(item)))
        return items
    for name in names:
        value = None if value is None else FILTERS[name](value)
    return value


def _escape(text: str, safe: str) -> str:
    return quote(text, safe=safe, errors="replace")


class Template:
    def __init__(self, text: str, at: Place, slot: str | None = None) -> None:
        self.text = text
        # There is one literal more than there are references; they alternate.
        self.literals = [""]
        self.references: list[Reference] = []
        self._filters: list[Sequence[str]] = []
        for index, piece in enumerate(re.split(rf"(?<!\$)\{{{re.escape(slot)}\}}", text) if slot else [text]):
            if index:
                self._add(Reference(SLOT, (), at))
            self._parse(piece, at)
        self._whole = self.literals == ["", ""]

    def _add(self, reference: Reference, filters: Sequence[str] = ()) -> None:
        self.references.append(reference)
        self._filters.append(filters)
        self.literals.append("")

    def _parse(self, text: str, at: Place) -> None:
        position = 0
        for mark in _MARK.finditer(text):
            self.literals[-1] += text[position : mark.start()]
            position = mark.end()
            if mark[0] == "$${":
                self.literals[-1] += "${"
                continue
            if not mark[2] or not (named := _REFERENCE.fullmatch(mark[1])):
                raise at.error(
                    f"cannot read {mark[0]}; write a name such as ${{page.sku}}, or $${{ for the text"
                )
            root, *path = re.findall(r"[^.\[\]]+", named[1])
            filters = re.findall(r"\w+", named[2])
            for name in filters:
                if name not in FILTERS:
                    raise at.error(f'no filter "{name}" in {mark[0]}{suggestion(name, FILTERS)}')
            self._add(Reference(root, tuple(path), at), filters)
            at.references.append(self.references[-1])
        self.literals[-1] += text[position:]

    def _values(self, names: Names) -> list[Any]:
        values = []
        for reference, filters in zip(self.references, self._filters, strict=True):
            value = dig(names.get(reference.root), reference.path)
            value = filtered(value, filters) if filters else value
            if value is None or value == []:
                raise Missing(f"{reference} has no value")
            values.append(value)
        return values

    def _join(self, texts: Iterator[str]) -> str:
        return self.literals[0] + "".join(map(str.__add__, texts, self.literals[1:]))

    def value(self, names: Names) -> Any:
        """Text, or the value itself, with its type, where the template is one `${…}`."""
        try:
            values = self._values(names)
        except Missing:
            if any("optional" in filters for filters in self._filters):
                return None
            raise
        return values[0] if self._whole else self._join(map(as_text, values))

    def header(self, names: Names, *, cookie: bool = False) -> str:
        safe = _HEADER_SAFE.replace(";", "") if cookie and not self._whole else _HEADER_SAFE
        return self._join(_escape(as_text(value), safe) for value in self._values(names)).strip()

    def url(self, names: Names) -> str:
        return self._url(self._values(names))

    def urls(self, names: Names) -> Iterator[str]:
        """A URL for each item of the lists that it names."""
        choices = [value if isinstance(value, list) else [value] for value in self._values(names)]
        for values in product(*choices):
            try:
                if None not in values:
                    yield self._url(values)
            except Missing:
                continue

    def _url(self, values: Sequence[Any]) -> str:
        url = self.literals[0]
        for index, value in enumerate(values):
            literal = self.literals[index + 1]
            safe = ":" if _IN_AUTHORITY.fullmatch(url) else "/" if "path" in self._filters[index] else ""
            items = value if isinstance(value, list) else [value]
            if url:
                text = ",".join(_escape(as_text(item), safe) for item in items if item is not None)
            else:
                text = as_text(value).removesuffix("/") if literal.startswith("/") else as_text(value)
            # No escape keeps these from changing which path is asked for.
            if "?" not in url and (value == "" or (url and {".", ".."} & set(text.split("/")))):
                raise Missing(f"{self.references[index]} is {as_text(value)!r}, which cannot go in a path")
            url += text + literal
        return url


def compile_tree(data: Any, at: Place) -> Callable[[Names], Any]:
    """A function that fills every template in a JSON value. It returns fresh containers each time."""
    if isinstance(data, str):
        return Template(data, at).value
    if isinstance(data, list):
        items = [compile_tree(item, at / index) for index, item in enumerate(data)]
        return lambda names: [item(names) for item in items]
    if isinstance(data, dict):
        entries = {key: compile_tree(item, at / key) for key, item in data.items()}
        return lambda names: {key: entry(names) for key, entry in entries.items()}
    return lambda names: data

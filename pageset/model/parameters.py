"""One value of a call, wherever it lies: in the query, a form, a JSON body, or JSON inside a parameter."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote_plus

from pageset.model.jsontext import as_text, dig, storable
from pageset.model.requests import Call
from pageset.model.urls import encode_params

C = TypeVar("C", bound=Call)

#: The name of the number in a path such as /page/2.
IN_PATH = "/page/"
_PAGE_IN_PATH = re.compile(r"(?<=/page/)\d{1,9}(?=$|[/?])")
_QUERY = re.compile(r"(?:\w+=[^&\s]*&)*\w+=[^&\s=][^&\s]*(?:&\w+=)*")
_MAX_DEPTH = 5


def flat(params: Mapping[str, Any]) -> dict[str, Any]:
    """Values for a query or form: a list repeats, and an object goes as JSON."""
    return {
        name: [as_text(item) for item in value if item is not None]
        if isinstance(value, list)
        else as_text(value)
        for name, value in params.items()
        if value is not None
    }


def _is_query(value: Any) -> bool:
    """Whether a value in a JSON body is a query string, as Algolia's `params` is."""
    return isinstance(value, str) and _QUERY.fullmatch(value) is not None


def _with_value(data: Any, path: list[str], value: Any) -> Any:
    if len(path) > 1 and _is_query(text := dig(data, path[:-1])):
        inner = Parameter(path[-1]).set(Call(f"?{text}"), value)
        return _with_value(data, path[:-1], inner.url[1:])
    changed = target = copy.deepcopy(data)
    for step in path[:-1]:
        if not isinstance(target, list) and target.get(step) is None:
            target[step] = {}
        target = target[int(step) if isinstance(target, list) else step]
    target[int(path[-1]) if isinstance(target, list) else path[-1]] = value
    return changed


def _object(text: Any) -> dict[str, Any] | None:
    if isinstance(text, str) and text.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(text))
    return None


def _query(call: Call) -> tuple[str, list[str]]:
    head, _, query = call.url.partition("#")[0].partition("?")
    return head, query.split("&") if query else []


def _form(call: Call) -> list[tuple[str, Any]]:
    return list(call.form.items() if isinstance(call.form, Mapping) else call.form or ())


def _leaves(value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        # Of several queries in one body, the first is the page's own.
        yield from _leaves(value[0], f"{name}.0", depth + 1)
    elif depth > 1 and _is_query(value):
        yield from ((f"{name}.{key}", text) for key, text in parse_qsl(value, keep_blank_values=True))
    elif not isinstance(value, dict):
        yield name, value
    elif depth < _MAX_DEPTH:
        for key, item in value.items():
            yield from _leaves(item, f"{name}.{key}" if name else str(key), depth + 1)


def parameters_of(call: Call) -> dict[str, Any]:
    """Every value of a call, by the name that `Parameter` takes."""
    pairs = (pair.partition("=") for pair in _query(call)[1])
    named = [*((unquote_plus(name), unquote_plus(text)) for name, _, text in pairs), *_form(call)]
    found = {IN_PATH: number[0]} if (number := _PAGE_IN_PATH.search(call.url)) else {}
    for name, text in named:
        found |= _leaves(_object(text) or text, name)
    return dict(_leaves(call.json, "")) | found if isinstance(call.json, dict) else found


class Parameter:
    """It is in the query if it is there or there is no body, else in the body. Dots lead into JSON."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._path = name.split(".")

    def _place(self, pairs: list[str]) -> int | None:
        names = [unquote_plus(pair.partition("=")[0]) for pair in pairs]
        return names.index(self.name) if self.name in names else None

    def in_json(self, call: Call) -> bool:
        return call.json is not None and self._place(_query(call)[1]) is None

    def _holder(self, call: Call) -> "tuple[Parameter, Any] | None":
        """The query parameter or form field whose value is the JSON object that a dotted name leads into."""
        if len(self._path) > 1 and call.json is None:
            outer = Parameter(self._path[0])
            if (value := _object(outer.get(call))) is not None:
                return outer, value
        return None

    def get(self, call: Call) -> Any:
        if self.name == IN_PATH:
            return parameters_of(call).get(IN_PATH)
        if holder := self._holder(call):
            return dig(holder[1], self._path[1:])
        pairs = _query(call)[1]
        if (place := self._place(pairs)) is not None:
            return unquote_plus(pairs[place].partition("=")[2])
        if call.json is None:
            return dict(_form(call)).get(self.name)
        return parameters_of(call).get(self.name) if (found := dig(call.json, self._path)) is None else found

    def set(self, call: C, value: Any) -> C:
        """The call with this value changed, and the rest as written."""
        if self.name == IN_PATH:
            return replace(call, url=_PAGE_IN_PATH.sub(str(value), call.url, count=1))
        if holder := self._holder(call):
            return holder[0].set(call, _with_value(holder[1], self._path[1:], value))
        head, pairs = _query(call)
        place = self._place(pairs)
        if place is None and call.json is not None:
            is_quoted = type(value) is int and isinstance(self.get(call), str)
            return replace(call, json=_with_value(call.json, self._path, str(value) if is_quoted else value))
        own = flat({self.name: storable(value) if isinstance(value, str) else value})
        if place is None and call.form is not None:
            fields = [(name, own.get(name, text)) for name, text in _form(call)]
            fields += [] if self.name in dict(fields) else own.items()
            return replace(call, form=dict(fields) if isinstance(call.form, Mapping) else fields)
        if place is None:
            pairs.append(encode_params(own))
        else:
            written = f"{pairs[place].partition('=')[0]}="
            pairs[place] = "&".join(written + p.partition("=")[2] for p in encode_params(own).split("&"))
        return replace(call, url=f"{head}?{'&'.join(pairs)}")

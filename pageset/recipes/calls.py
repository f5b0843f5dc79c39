"""Builds calls from a recipe's templates, and changes one parameter of a call."""

import copy
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote_plus

from pageset.model.requests import Call, PlannedCall
from pageset.model.urls import encode_params, with_params
from pageset.recipes.schema import RequestSpec
from pageset.recipes.source import Place
from pageset.recipes.templates import Missing, Names, Template, as_text, compile_tree, dig

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


def compile_headers(headers: Mapping[str, Any], at: Place) -> dict[str, Callable[[Names], str]]:
    def compile_one(name: str, value: Any) -> Callable[[Names], str]:
        template = Template(as_text(value).strip(), at / name)
        if not _HEADER_NAME.fullmatch(name):
            raise (at / name).error(f"{name!r} is not a header's name")
        if not all(text.isascii() and text.isprintable() for text in template.literals):
            raise (at / name).error(f"the header {name} must be one line of ASCII; percent-encode the rest")
        return lambda names: template.header(names, cookie=name.lower() == "cookie")

    return {name: compile_one(name, value) for name, value in headers.items() if value is not None}


def _flat(params: Mapping[str, Any]) -> dict[str, Any]:
    """Values for a query or form: a list repeats, and an object goes as JSON."""
    return {
        name: [as_text(item) for item in value if item is not None]
        if isinstance(value, list)
        else as_text(value)
        for name, value in params.items()
        if value is not None
    }


class CallTemplate:
    def __init__(self, spec: RequestSpec, at: Place, slot: str | None = None) -> None:
        self.url = Template(spec.url.strip(), at / "url", slot)
        self.method = spec.method or ("GET" if spec.json_ is None and spec.form is None else "POST")
        self._params = compile_tree(spec.params, at / "params")
        self._headers = compile_headers(spec.headers, at / "headers")
        self._json = compile_tree(spec.json_, at / "json")
        self._form = compile_tree(spec.form, at / "form")

    def fill(self, names: Names, resolve: Callable[[str], str | None]) -> PlannedCall:
        """The call, with an absolute URL that holds its params. Raises Missing."""
        if (url := resolve(self.url.url(names))) is None:
            raise Missing(f"{self.url.text} does not give an http or https URL")
        form = self._form(names)
        return PlannedCall(
            with_params(url, _flat(self._params(names))),
            method=self.method,
            headers={name: fill(names) for name, fill in self._headers.items()} or None,
            json=self._json(names),
            form=None if form is None else _flat(form),
        )


def _with_value(data: Any, path: list[str], value: Any) -> Any:
    changed = target = copy.deepcopy(data)
    for step in path[:-1]:
        target = target[int(step)] if isinstance(target, list) else target.setdefault(step, {})
    target[int(path[-1]) if isinstance(target, list) else path[-1]] = value
    return changed


class Parameter:
    """One value of a call: in its query if it is there or there is no body, else in the body."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._path = name.split(".")

    def _query(self, call: Call) -> tuple[str, list[str], int | None]:
        head, _, query = call.url.partition("#")[0].partition("?")
        pairs = query.split("&") if query else []
        names = [unquote_plus(pair.partition("=")[0]) for pair in pairs]
        return head, pairs, names.index(self.name) if self.name in names else None

    def in_json(self, call: Call) -> bool:
        return call.json is not None and self._query(call)[2] is None

    def _holder(self, call: Call) -> "tuple[Parameter, Any] | None":
        """The query parameter or form field whose value is the JSON object that a dotted name leads into."""
        if len(self._path) > 1 and call.json is None:
            outer = Parameter(self._path[0])
            with suppress(TypeError, ValueError):
                if isinstance(value := json.loads(outer.get(call)), dict):
                    return outer, value
        return None

    def get(self, call: Call) -> Any:
        if holder := self._holder(call):
            return dig(holder[1], self._path[1:])
        _, pairs, place = self._query(call)
        if place is not None:
            return unquote_plus(pairs[place].partition("=")[2])
        return dig(call.json, self._path) if call.json is not None else dict(call.form or {}).get(self.name)

    def set(self, call: PlannedCall, value: Any) -> PlannedCall:
        if holder := self._holder(call):
            return holder[0].set(call, _with_value(holder[1], self._path[1:], value))
        head, pairs, place = self._query(call)
        if place is None and call.json is not None:
            return replace(call, json=_with_value(call.json, self._path, value))
        flat = _flat({self.name: value})
        if place is None and call.form is not None:
            return replace(call, form=dict(call.form) | flat)
        place = len(pairs) if place is None else place
        pairs[place : place + 1] = [encode_params(flat)]
        return replace(call, url=f"{head}?{'&'.join(pairs)}")

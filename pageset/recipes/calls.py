"""Builds calls from a recipe's templates."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pageset.model.jsontext import as_text
from pageset.model.parameters import flat
from pageset.model.requests import PlannedCall
from pageset.model.urls import with_params
from pageset.recipes.schema import RequestSpec
from pageset.recipes.source import Place
from pageset.recipes.templates import Missing, Names, Template, compile_tree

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


class CallTemplate:
    def __init__(self, spec: RequestSpec, at: Place, slot: str | None = None) -> None:
        self.url = Template(spec.url.strip(), at / "url", slot)
        self.method = spec.method or (
            "GET" if spec.json_ is None and spec.form is None and spec.body is None else "POST"
        )
        self._body = compile_tree(spec.body, at / "body")
        self._params = compile_tree(spec.params, at / "params")
        self._headers = compile_headers(spec.headers, at / "headers")
        self._json = compile_tree(spec.json_, at / "json")
        self._form = compile_tree(spec.form, at / "form")

    def fill(self, names: Names, resolve: Callable[[str], str | None]) -> PlannedCall:
        """The call, with an absolute URL that holds its params. Raises Missing."""
        if (url := resolve(self.url.url(names))) is None:
            raise Missing(f"{self.url.text} does not give an http or https URL")
        form, body = self._form(names), self._body(names)
        return PlannedCall(
            with_params(url, flat(self._params(names))),
            method=self.method,
            headers={name: fill(names) for name, fill in self._headers.items()} or None,
            json=self._json(names),
            form=None if form is None else flat(form),
            body=None if body is None else as_text(body),
        )

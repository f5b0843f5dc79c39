"""Reads one response as a recipe says: its records, its links, and whether it is an error in disguise."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pageset.model.errors import BadReply
from pageset.model.flight import decoded
from pageset.model.job import PAGE
from pageset.model.jsontext import as_text
from pageset.model.received import Received
from pageset.model.requests import PageRequest, PlannedLink
from pageset.recipes.conditions import compile_condition
from pageset.recipes.fields import Field, Record, needs_parsel
from pageset.recipes.schema import LinkSpec, ReadingSpec
from pageset.recipes.selectors import Scope, compile_regex, plain, with_variables
from pageset.recipes.source import Place
from pageset.recipes.templates import Missing, Names, Template

#: In the order in which their conditions are tried.
VERDICTS = ("retry", "fail", "gone", "ignore")

WHOLE_DOCUMENT = re.compile(r"\s*(?:<!doctype html|<html)", re.IGNORECASE)


@dataclass(slots=True)
class Reading:
    #: The whole response. In its names, the interface's own stands for what this response gave.
    scope: Scope
    #: One for each row; with no `rows`, one for the response.
    records: list[Any]
    #: The scope of each record, in which `row` is the raw row with its fields on top.
    rows: list[Scope]


class LinkRule:
    def __init__(self, spec: LinkSpec, at: Place) -> None:
        known = len(at.references)
        is_template = spec.url.model_fields_set == {"value"} and isinstance(spec.url.value, str)
        self.template = Template(spec.url.value, at / "url") if is_template else None
        self._selector = None if is_template else Field(spec.url, at / "url")
        self._context = Record(spec.context, at / "context")
        self._when = compile_condition(spec.when, at / "when") if spec.when else None
        self._request = PageRequest(kind=spec.kind) if spec.kind else None
        self._safe = spec.safe
        self._names_row = any(reference.root == "row" for reference in at.references[known:])

    def links(self, reading: Reading, first_page: Names) -> list[PlannedLink]:
        """From each row; or, where no row gives one and none is named, from the whole response."""
        found = [link for scope in reading.rows for link in self._from(scope, first_page)]
        if found or self._names_row or (reading.rows and reading.rows[0] is reading.scope):
            return found
        return list(self._from(reading.scope, first_page))

    def _from(self, scope: Scope, first_page: Names) -> Iterator[PlannedLink]:
        if self._when and not self._when(scope):
            return
        if self.template:
            try:
                urls: Any = list(self.template.urls(scope.names))
            except Missing:
                return
        else:
            urls = self._selector and self._selector.read(scope)
        context = None
        for url in urls if isinstance(urls, list) else [urls]:
            if url and isinstance(url, str | int):
                context = context or self._context.read(
                    scope.within(scope.node, {**scope.names, **first_page})
                )
                yield PlannedLink(
                    as_text(url), context=context or None, request=self._request, safe=self._safe
                )


class Reader:
    def __init__(self, name: str, spec: ReadingSpec, at: Place) -> None:
        self.name = name
        self._record = Record(spec.fields, at / "fields")
        self._pattern = None
        if spec.pattern is not None:
            self._pattern = compile_regex(with_variables(spec.pattern, at / "pattern"), at / "pattern")
            if not self._pattern.groupindex:
                raise (at / "pattern").error("a pattern needs named groups, such as (?P<price>[0-9.]+)")
        groups = self._pattern.groupindex if self._pattern else {}
        self.fields = list(dict.fromkeys([*sorted(groups, key=groups.__getitem__), *spec.fields]))
        on_rows = [*spec.fields.values()]
        for link in spec.links:
            on_rows += [link.url, *link.context.values()]
        self.rows = Field(spec.rows, at / "rows", for_parsel=needs_parsel(on_rows)) if spec.rows else None
        self.link_rules = [LinkRule(link, at / "links" / index) for index, link in enumerate(spec.links)]
        self._verdicts = [
            (verdict, compile_condition(condition, at / f"{verdict}_if"))
            for verdict in VERDICTS
            if (condition := getattr(spec, f"{verdict}_if"))
        ]

    def verdict(self, response: Received, names: Names, among: Sequence[str]) -> str | None:
        verdicts = [(verdict, holds) for verdict, holds in self._verdicts if verdict in among]
        if not verdicts:
            return None
        try:
            scope = self.read(response, names).scope
        except BadReply:
            scope = Scope(response, response, names, [])
        scope = Scope(response, response, scope.names, [])
        return next((verdict for verdict, holds in verdicts if holds(scope)), None)

    def read(self, response: Received, names: Names) -> Reading:
        return response.once(lambda _: self._read(response, dict(names)), self)

    def _read(self, response: Received, names: dict[str, Any]) -> Reading:
        scope = Scope(response, response, names, [])
        if self.rows is None:
            first_page = names.get(PAGE) if self.name == PAGE else None
            record = self._fields(scope, names) if self.fields else self._whole(response)
            names[self.name] = record
            if isinstance(first_page, dict) and isinstance(record, dict):
                names[PAGE] = first_page | {key: value for key, value in record.items() if value is not None}
            return Reading(scope, [record], [scope])
        records, rows = [], []
        for node in self.rows.nodes(scope):
            own = dict(names)
            row = scope.within(node, own)
            own["row"] = node if isinstance(node, dict | list | str | int | float) else None
            record = self._fields(row, own) if self.fields else self.rows.shape(node, row)
            both = isinstance(node, dict) and isinstance(record, dict)
            own["row"] = node | record if both else record
            own[self.name] = record
            records.append(record)
            rows.append(row)
        names[self.name] = records
        return Reading(scope, records, rows)

    def _fields(self, scope: Scope, names: dict[str, Any]) -> dict[str, Any]:
        record: dict[str, Any] = dict.fromkeys(self.fields)
        if self._pattern and (match := self._pattern.search(as_text(plain(scope.node)))):
            record |= {name: text and text.strip() for name, text in match.groupdict().items()}
        names[self.name] = record
        return self._record.read(scope, record)

    def _whole(self, response: Received) -> Any:
        """With no fields: JSON, RSC rows or a fragment's text. A whole document in a call's place is a notice."""
        try:
            return response.json()
        except BadReply as error:
            if self.name == PAGE:
                return {}
            if response.is_binary:
                return {"contentType": response.header("content-type").lower(), "bytes": len(response.body)}
            if response.content_type.startswith("text/x-component"):
                return decoded(response.body) or response.text
            claims_json = re.search("json|script", response.header("content-type"))
            if claims_json or error.code != "bad_reply" or WHOLE_DOCUMENT.match(response.text):
                raise
            return response.text

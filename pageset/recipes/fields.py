"""A field: a selector with its type, default and nested fields."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pageset.model.errors import JobError
from pageset.model.jsontext import as_text
from pageset.recipes import convert, selectors
from pageset.recipes.css import PlainCss
from pageset.recipes.schema import SELECTORS, SelectorSpec
from pageset.recipes.selectors import Find, Scope, is_element, plain
from pageset.recipes.source import Place
from pageset.recipes.templates import Missing, compile_tree

# These give one value, which may be a list; the others give a run of matches.
_WHOLE_VALUES = ("json", "js", "value")


def needs_parsel(specs: Iterable[SelectorSpec | None]) -> bool:
    """Whether any of these, applied to an element, needs it to be parsel's."""
    return any(
        spec.xpath is not None
        or (spec.css is not None and PlainCss.compile(spec.css) is None)
        or needs_parsel([spec.then, *(spec.fields or {}).values()])
        for spec in specs
        if spec
    )


def _constant(data: Any, at: Place) -> Find:
    fill = compile_tree(data, at)

    def find(scope: Scope) -> list[Any]:
        try:
            return [fill(scope.names)]
        except Missing:
            return []

    return find


def _converter(spec: SelectorSpec, at: Place) -> Callable[[Any, Scope], Any] | None:
    if spec.decimal and spec.type not in ("number", "integer"):
        raise (at / "decimal").error('"decimal" needs type: number or type: integer')
    if spec.divide and spec.type != "number":
        raise (at / "divide").error('"divide" needs type: number')
    if spec.format and spec.type != "date":
        raise (at / "format").error('"format" needs type: date')
    if spec.type and spec.fields:
        raise (at / "type").error('a record has no "type"; give one to each of its fields')
    converters: dict[str | None, Callable[[Any, Scope], Any]] = {
        "number": lambda value, _: (
            (number := convert.to_number(value, spec.decimal)) and number / (spec.divide or 1)
        ),
        "integer": lambda value, _: convert.to_integer(value, spec.decimal),
        "boolean": lambda value, _: convert.to_boolean(value),
        "date": lambda value, _: convert.to_date(value, spec.format),
        "url": lambda value, scope: scope.response.page.resolve(as_text(value)) if value else None,
        "text": lambda value, _: convert.to_text(value),
        "string": lambda value, _: as_text(value),
    }
    return converters.get(spec.type)


class Field:
    def __init__(self, spec: SelectorSpec, at: Place, *, for_parsel: bool = False) -> None:
        given = {key: getattr(spec, "json_" if key == "json" else key) for key in SELECTORS}
        kinds = [key for key, value in given.items() if value is not None]
        if len(kinds) > 1:
            raise at.error(f"give one selector; to read a match further, write then: {{{kinds[1]}: …}}")
        if not kinds and not spec.fields:
            raise at.error(f"a selector needs one of {', '.join(SELECTORS)}")
        self.spec = spec
        self.name = next(str(step) for step in reversed(at.path) if step != "then")
        kind = kinds[0] if kinds else None
        self._whole = kind in _WHOLE_VALUES
        self._find: Find = lambda scope: [scope.node]
        if kind == "value":
            self._find = _constant(spec.value, at / kind)
        elif kind:
            expression = selectors.with_variables(given[kind], at / kind)
            if kind == "css":
                deeper = needs_parsel([spec.then, *(spec.fields or {}).values()])
                self._find = selectors.css(expression, at / kind, for_parsel=for_parsel or deeper)
            else:
                self._find = selectors.FINDERS[kind](expression, at / kind)
        self._then = Field(spec.then, at / "then", for_parsel=for_parsel) if spec.then else None
        self._record = Record(spec.fields, at / "fields") if spec.fields else None
        self._convert = _converter(spec, at)

    def _matches(self, scope: Scope) -> Iterator[Any]:
        for match in self._find(scope):
            if isinstance(match, str) and self.spec.strip and not self._whole:
                match = match.strip() or None
            if match is not None:
                yield match

    def nodes(self, scope: Scope) -> list[Any]:
        """Every match as a row, for other selectors to read."""
        found = list(self._matches(scope))
        if self._whole and found and isinstance(found[0], list):
            found = [row for row in found[0] if row is not None]
        if self._then:
            found = [row for match in found for row in self._then.nodes(scope.within(match))]
        if not found and self.spec.required:
            self._report_missing(scope)
        return found

    def is_absent(self, scope: Scope) -> bool:
        """Whether a path into data leads nowhere, which an empty list does not."""
        found = list(self._matches(scope))
        if self._then and found:
            return all(self._then.is_absent(scope.within(match)) for match in found)
        return self._whole and not found

    def read(self, scope: Scope) -> Any:
        value: Any
        if self._whole or not self.spec.all:
            value = self.finish(next(self._matches(scope), None), scope)
            if self.spec.all and not isinstance(value, list):
                value = [] if value is None else [value]
        else:
            value = [self.finish(match, scope) for match in self._matches(scope)]
        if value is None or value == []:
            if self.spec.default is not None:
                return self.spec.default
            if self.spec.required:
                self._report_missing(scope)
        return value

    def finish(self, match: Any, scope: Scope) -> Any:
        """A match as the field's value."""
        if self._then and match is not None:
            if isinstance(match, list):
                return [self.finish(item, scope) for item in match]
            match = self._then.read(scope.within(match))
        return self.shape(match, scope)

    def shape(self, match: Any, scope: Scope) -> Any:
        if match is None:
            return None
        if isinstance(match, list) and (self._record or self._convert):
            return [self.shape(item, scope) for item in match]
        if self._record:
            return self._record.read(scope.within(match))
        if not self._convert:
            return plain(match)
        if is_element(match):
            match = plain(match) if self.spec.type == "text" else convert.to_text(plain(match))
        try:
            return self._convert(match, scope)
        except JobError as error:
            scope.problems.append(JobError(error.code, f'field "{self.name}": {error.message}'))
            return None

    def _report_missing(self, scope: Scope) -> None:
        scope.problems.append(JobError("missing_field", f'the required field "{self.name}" has no value'))


class Record:
    def __init__(self, specs: Mapping[str, SelectorSpec], at: Place) -> None:
        self.fields = {name: Field(spec, at / name) for name, spec in specs.items()}

    def read(self, scope: Scope, record: dict[str, Any] | None = None) -> dict[str, Any]:
        """The fields in order, added to `record`, through which a later one can name an earlier."""
        record = {} if record is None else record
        for name, field in self.fields.items():
            record[name] = field.read(scope)
        return record

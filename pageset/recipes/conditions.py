"""Conditions: `when`, `until`, `retry_if` and their kin."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pageset.model.errors import BadReply, JobError
from pageset.model.jsontext import as_text
from pageset.recipes.convert import to_date
from pageset.recipes.fields import Field
from pageset.recipes.schema import ConditionSpec
from pageset.recipes.selectors import Scope, compile_regex, with_variables
from pageset.recipes.source import Place
from pageset.recipes.templates import Missing, compile_tree

Condition = Callable[[Scope], bool]

_COMPARISONS = {
    "equals": operator.eq,
    "not_equals": operator.ne,
    "less_than": operator.lt,
    "greater_than": operator.gt,
}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def _compare(compare: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    """As numbers if both read as numbers, since a site's "7" and a --var's 7 are the same; else as text."""
    one, other = as_text(left), as_text(right)
    if _NUMBER.fullmatch(one) and _NUMBER.fullmatch(other):
        return compare(Decimal(one), Decimal(other))
    return compare(one, other)


def _comparison(key: str, spec: ConditionSpec, at: Place) -> Callable[[Any, Scope], bool]:
    operand = compile_tree(getattr(spec, key), at / key)

    def test(value: Any, scope: Scope) -> bool:
        try:
            wanted = operand(scope.names)
        except Missing:
            return False
        if spec.type == "date":
            if (date := to_date(wanted)) is None:
                raise JobError("bad_condition", f"{key}: {wanted!r} is not a date; write it as 2026-01-31")
            wanted = date
        choices = wanted if isinstance(wanted, list) else [wanted]
        combine = all if key == "not_equals" else any
        return combine(_compare(_COMPARISONS[key], value, choice) for choice in choices)

    return test


def compile_condition(spec: ConditionSpec, at: Place) -> Condition:
    joins = spec.model_fields_set & {"not_", "any_of", "all_of"}
    if joins and len(spec.model_fields_set) > 1:
        raise at.error("not, any_of and all_of each stand alone; put the other keys inside")
    if spec.not_:
        inner = compile_condition(spec.not_, at / "not")
        return lambda scope: not inner(scope)
    if joins:
        (key,) = joins
        parts = [compile_condition(part, at / key / index) for index, part in enumerate(getattr(spec, key))]
        combine = any if key == "any_of" else all
        return lambda scope: combine(part(scope) for part in parts)

    field = Field(spec, at)
    tests = [_comparison(key, spec, at) for key in _COMPARISONS if getattr(spec, key) is not None]
    if spec.matches is not None:
        pattern = compile_regex(with_variables(spec.matches, at / "matches"), at / "matches")
        tests.append(lambda value, _: pattern.search(as_text(value)) is not None)

    def holds(scope: Scope) -> bool:
        try:
            found = field.read(scope)
        except BadReply:
            # A JSON condition says nothing of an HTML notice, which another condition may be there for.
            return False
        values = [value for value in (found if isinstance(found, list) else [found]) if value is not None]
        if not tests:
            return any(values)
        return any(all(test(value, scope) for test in tests) for value in values)

    return holds

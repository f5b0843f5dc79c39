"""Lets many sets' calls to one interface go out as one request."""

from collections.abc import Hashable, Sequence
from typing import Any

from pageset.model.errors import JobError
from pageset.model.jsontext import as_text, dumps
from pageset.model.parameters import Parameter
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.urls import with_params
from pageset.recipes.fields import Field
from pageset.recipes.paging import ReplyState
from pageset.recipes.schema import BatchSpec
from pageset.recipes.selectors import Scope, plain
from pageset.recipes.source import Place


def _planned(call: PlannedCall) -> PlannedCall:
    url = with_params(call.url, call.params)
    return PlannedCall(url, method=call.method, headers=call.headers, json=call.json, form=call.form)


class RecipeBatch:
    def __init__(self, spec: BatchSpec, at: Place) -> None:
        self.size = spec.size
        self._join = spec.join
        self._parameter = Parameter(spec.param)
        self._rows = Field(spec.rows, at / "rows") if spec.rows else None
        self._key = Field(spec.key, at / "key") if spec.key else None

    def _value(self, call: PlannedCall) -> Any:
        value = self._parameter.get(_planned(call))
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    def group(self, call: PlannedCall) -> Hashable:
        rest = self._parameter.set(_planned(call), "")
        # A value that holds the separator would be read as two, so it travels alone.
        value = as_text(self._value(call))
        alone = value if self._join is not False and (self._join or ",") in value else None
        return dumps([rest.method, rest.url, rest.headers, rest.json, rest.form, alone])

    def merge(self, calls: Sequence[PlannedCall]) -> PlannedCall:
        first = _planned(calls[0])
        values = {as_text(value): value for value in map(self._value, calls)}
        if self._join is False or (self._join is None and self._parameter.in_json(first)):
            return self._parameter.set(first, list(values.values()))
        return self._parameter.set(first, (self._join or ",").join(values))

    def split(self, call: PlannedCall, reply: Received) -> bytes:
        rows, wanted = reply.once(self._by_key), as_text(self._value(call))
        if wanted not in rows:
            raise JobError("missing_row", f"the batch's reply has no row for {wanted!r}")
        if isinstance(call.state, ReplyState):
            call.state.has_row = True
        return dumps(plain(rows[wanted])).encode()

    def _by_key(self, reply: Received) -> dict[str, Any]:
        scope = Scope(reply, reply, {}, [])
        rows = self._rows.nodes(scope) if self._rows else reply.json()
        rows = rows if isinstance(rows, list) else [rows]
        if self._key is None:
            return {key: row for table in rows if isinstance(table, dict) for key, row in table.items()}
        return {as_text(self._key.read(scope.within(row))): row for row in reversed(rows)}

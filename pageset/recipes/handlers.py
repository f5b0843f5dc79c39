"""The handler that a recipe's page kind or interface compiles to."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.job import PAGE
from pageset.model.jsontext import dig
from pageset.model.received import Received
from pageset.model.requests import Found, PlannedCall, PlannedLink
from pageset.recipes.batching import RecipeBatch
from pageset.recipes.calls import CallTemplate
from pageset.recipes.conditions import compile_condition
from pageset.recipes.paging import Paging, ReplyState, detected_pages, note_unpaged
from pageset.recipes.reading import VERDICTS, Reader, Reading
from pageset.recipes.schema import InterfaceSpec, PagingSpec, ReadingSpec
from pageset.recipes.selectors import Scope, plain
from pageset.recipes.source import Place
from pageset.recipes.templates import SLOT, Missing, Names


@dataclass(slots=True)
class Progress:
    """What the handlers of one set know so far."""

    #: The value of every `${root}`; an interface with rows is here once it has all of them.
    names: dict[str, Any]
    replies: dict[str, list[tuple[ReplyState, Reading]]] = field(default_factory=dict)
    #: Interfaces that have made their calls, or said why not.
    started: set[str] = field(default_factory=set)
    #: Interfaces that have no reply for a good reason: a condition, or no rows to make calls for.
    excused: set[str] = field(default_factory=set)

    def in_order(self, name: str) -> list[tuple[ReplyState, Reading]]:
        return sorted(self.replies.get(name, []), key=lambda reply: (reply[0].order, reply[0].index))

    def gather(self, name: str) -> None:
        if name in self.replies:
            self.names[name] = [record for _, reading in self.in_order(name) for record in reading.records]


@dataclass(slots=True)
class _Taken:
    state: ReplyState
    reading: Reading
    links: list[PlannedLink]
    repeated: bool


class RecipeHandler(SetHandler):
    """Reads replies. This is the handler of a kind's page; `Interface` also makes a first call."""

    def __init__(self, name: str, spec: ReadingSpec, at: Place, shared_names: Names) -> None:
        self.name = name
        self.priority = spec.priority
        self._shared_names = shared_names
        self._reader = Reader(name, spec, at)
        self._paging: Paging | None = None
        self._auto_paging: PagingSpec | None = None
        self.fields = self._reader.fields
        self.many = spec.rows is not None
        self.references = at.references
        #: The URLs written out in it, whose hosts are in scope.
        self.urls = [rule.template for rule in self._reader.link_rules if rule.template]
        if spec.paging and name == PAGE:
            self._paging = Paging(spec.paging, spec, at / "paging", None)

    def progress(self, page: Received) -> Progress:
        return page.once(lambda _: Progress({**self._shared_names, "context": page.context}), Progress)

    def _state(self, reply: Received) -> ReplyState:
        state = reply.job.call and reply.job.call.state
        if state and self._auto_paging and reply.parent and not isinstance(state, ReplyState):
            return replace(self._state(reply.parent), index=state.index)
        is_further = reply is not reply.page
        return state if isinstance(state, ReplyState) else ReplyState(foreseen=is_further, before_last=True)

    def _names(self, reply: Received) -> Names:
        return {**self.progress(reply.page).names, **self._state(reply).bound}

    def take(self, reply: Received) -> _Taken:
        """Read a reply, once, and let the rest of the set know of it."""
        return reply.once(self._take)

    def _take(self, reply: Received) -> _Taken:
        progress, state = self.progress(reply.page), self._state(reply)
        reading = self._reader.read(reply, self._names(reply))
        if not self.many:
            progress.names.setdefault(self.name, reading.records[0])
        first_page = {PAGE: progress.names[PAGE]} if self.name == PAGE and not self.many else {}
        links = [link for rule in self._reader.link_rules for link in rule.links(reading, first_page)]
        repeated = False
        if self._paging and (reply is reply.page or state.first is not None or not state.foreseen):
            if reply is reply.page:
                self._paging.begin(PlannedCall(reply.url), state, as_given=True)
            self._paging.check_rows(state, reading, links, self._reader.rows)
            page = reply.list_page = self._paging.read(state, reading, links)
            repeated = page.repeats and not state.foreseen
        if not repeated:
            progress.replies.setdefault(self.name, []).append((state, reading))
        return _Taken(state, reading, links, repeated)

    def check(self, reply: Received) -> str | None:
        among: Sequence[str] = VERDICTS
        if self.name != PAGE and not (self.batch or self._paging or self._auto_paging):
            note_unpaged(reply, self._state(reply))
        if self.batch:
            among = ("gone", "ignore") if self._state(reply).has_row else ("retry", "fail")
        verdict = self._reader.verdict(reply, self._names(reply), among)
        if verdict in ("ignore", "gone"):
            self.progress(reply.page).excused.add(self.name)
        return verdict

    def follow(self, reply: Received) -> Iterator[Found]:
        taken = self.take(reply)
        if taken.repeated:
            detail = "a page repeated an earlier one, so the list ends there"
            yield PlannedCall(reply.url, method=reply.job.method, skipped="paging_repeat", detail=detail)
            return
        yield from taken.links
        if self._auto_paging:
            yield from detected_pages(self._auto_paging, reply)
        call = PlannedCall(reply.url) if reply is reply.page else reply.job.call
        if self._paging and call and (page := reply.list_page):
            yield from self._paging.further(call, page, taken.reading)

    def lighten(self, reply: Received) -> bool:
        taken = reply.known(self._take)
        for row in taken.reading.rows if taken else ():
            if not isinstance(row.node, Received):
                row.node = plain(row.node)
        return taken is not None

    async def handle(self, reply: Received) -> Any:
        taken = self.take(reply)
        if self.name == PAGE and not self.many and reply is not reply.page:
            return None
        if problems := taken.reading.scope.problems:
            raise problems[0]
        if not self.many:
            return taken.reading.records[0]
        return [] if taken.repeated else taken.reading.records


class Interface(RecipeHandler):
    def __init__(self, name: str, spec: InterfaceSpec, at: Place, shared_names: Names) -> None:
        super().__init__(name, spec, at.collecting(), shared_names)
        asking = at.collecting()
        #: The interface whose rows it is called for, and the path to a list inside each of those.
        self.each, *self.each_path = spec.each.split(".") if spec.each else [""]
        self.required, self.shared, self.rate = spec.required, spec.shared, spec.rate
        self.many = self.many or spec.each is not None or spec.paging is not None
        self._call = CallTemplate(spec, asking, spec.paging.param if spec.paging else None)
        self._when = compile_condition(spec.when, asking / "when") if spec.when else None
        self.asking_references = asking.references
        self.urls.append(self._call.url)
        if spec.paging and spec.paging.auto and spec.paging.model_fields_set <= {"auto", "limit"}:
            self._auto_paging = spec.paging
        elif spec.paging:
            reading = replace(at, references=self.references)
            self._paging = Paging(spec.paging, spec, reading / "paging", self._call.url)
        if spec.batch:
            if spec.paging:
                raise (at / "batch").error("an interface cannot have both batch and paging")
            self.batch = RecipeBatch(spec.batch, at / "batch")
        # Set once the whole kind is known: the handlers that it names, and the one whose reply starts it.
        # With no trigger it starts when nothing is in flight, since it needs all rows of something.
        self.needs: list[RecipeHandler] = []
        self.trigger: RecipeHandler | None = None

    def discover(self, response: Received) -> Iterable[Found]:
        if self.trigger is None or (not self.each and self.after == PAGE and response is not response.page):
            return ()
        progress = self.progress(response.page)
        taken = None
        # The fault is the other interface's; `conclude` reports what it costs this one.
        with suppress(JobError):
            taken = self.trigger.take(response)
        if (taken is None and self.needs) or (taken and taken.repeated):
            return ()
        progress.started.add(self.name)
        if self.each and taken:
            return self._for_rows(response.page, [(taken.state, taken.reading)])
        return [self._first_call(Scope(response.page, response.page, progress.names, []), ReplyState())]

    def conclude(self, page: Received) -> Iterable[Found]:
        progress = self.progress(page)
        if self.name in progress.started:
            return ()
        progress.started.add(self.name)
        for need in self.needs:
            if need.name in progress.replies:
                if need.many:
                    progress.gather(need.name)
            elif need.name not in progress.excused:
                return [
                    self._skip("missing_value", f"it needs {need.name}, which gave nothing", missing=True)
                ]
            elif need.name == self.each or any(name.root == need.name for name in self.asking_references):
                progress.excused.add(self.name)
                return [self._skip("condition", f"it needs {need.name}, which was not called for")]
        if self.each:
            return self._for_rows(page, progress.in_order(self.each))
        return [self._first_call(Scope(page, page, progress.names, []), ReplyState())]

    def combine(self, page: Received, values: list[Any]) -> Any:
        if self.each and values:
            # The job tree puts the calls of a list's later pages before those of its first.
            values = [reading.records for _, reading in self.progress(page).in_order(self.name)]
        return super().combine(page, values)

    def _for_rows(self, page: Received, replies: list[tuple[ReplyState, Reading]]) -> list[PlannedCall]:
        progress = self.progress(page)
        calls: list[PlannedCall] = []
        for state, reading in replies:
            for place, (record, row) in enumerate(zip(reading.records, reading.rows, strict=True)):
                raw = record if row is reading.scope else row.names["row"]
                for inner, (node, item) in enumerate(self._items(row.node, raw)):
                    bound = {**state.bound, self.each: record, "row": item}
                    scope = Scope(row.response, node, {**progress.names, **bound}, [])
                    calls.append(
                        self._first_call(scope, ReplyState(bound, (*state.order, state.index, place, inner)))
                    )
        if not calls:
            progress.excused.add(self.name)
        return calls

    def _items(self, node: Any, raw: Any) -> list[tuple[Any, Any]]:
        """What a selector reads and what `row` names, for each call that one record leads to."""
        if not self.each_path:
            return [(node, raw)]
        found = dig(raw, [step for step in self.each_path if step != "*"])
        return [(item, item) for item in (found if isinstance(found, list) else [found]) if item is not None]

    def _first_call(self, scope: Scope, state: ReplyState) -> PlannedCall:
        page = scope.response.page
        if self._when and not self._when(scope):
            self.progress(page).excused.add(self.name)
            return self._skip("condition", 'its "when" does not hold')
        names = {**scope.names, SLOT: self._paging.start} if self._paging else scope.names
        try:
            call = self._call.fill(names, page.resolve)
        except Missing as missing:
            return self._skip("missing_value", str(missing), missing=True)
        call.state = state
        return self._paging.begin(call, state) if self._paging else call

    def _skip(self, code: str, detail: str, *, missing: bool = False) -> PlannedCall:
        return PlannedCall(
            self._call.url.text, method=self._call.method, skipped=code, detail=detail, missing=missing
        )

"""Goes through a layout's plan for one page. It names calls and links, and whoever uses it gets the replies."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.job import PAGE, Job
from pageset.model.plan import PageKind
from pageset.model.received import Received
from pageset.model.requests import Found, PlannedCall, PlannedLink


class LayoutPlan(NamedTuple):
    """A recipe's page kind, and what watches a page for signs that its samples agreed only by chance."""

    kind: PageKind
    #: Gets the page and each interface's first reply, by name, and gives features.
    watch: Callable[[Mapping[str, Received]], set[str]] = lambda responses: set()


class Step(NamedTuple):
    """A call of the plan's, with an absolute URL."""

    handler: SetHandler
    call: PlannedCall
    #: The page or the reply that led to it.
    parent: Received
    is_further: bool


class Planner:
    """`start()` gives the page's calls, and `take(step, reply)` those that wait for a reply.

    When none is under way, `conclude()` gives those that need whole lists. The plan is done once that gives none.
    """

    def __init__(self, plan: LayoutPlan, page: Received) -> None:
        self._plan, self._handlers = plan, plan.kind.handlers
        self.page = page.seen_by(page.job, None)
        self._replies = {PAGE: self.page}
        self._taken = [self.page]
        self.links: dict[str, None] = {}
        #: Why the plan does not fit this page.
        self.problem: JobError | None = None

    def start(self) -> list[Step]:
        steps = self._after(next(each for each in self._handlers if each.name == PAGE), self.page)
        # The watch keeps what it reads, so the page's tree need not stay while the calls are under way.
        self.features()
        self.page.forget_tree()
        return steps

    def take(self, step: Step, reply: Received) -> list[Step]:
        call, name = step.call, step.handler.name
        own = reply.seen_by(Job("", None, "", name, call.method, call.url, call), step.parent)
        self._taken.append(own)
        if not step.is_further:
            self._replies.setdefault(name, own)
        return self._after(step.handler, own)

    def conclude(self) -> list[Step]:
        for handler in self._handlers:
            if steps := self._steps(handler, self.page, handler.conclude(self.page)):
                return steps
        return []

    def features(self) -> set[str]:
        return self._plan.watch(self._replies)

    def release(self) -> None:
        """Its handlers' state refers back to the replies, which would otherwise wait for the collector."""
        for reply in self._taken:
            reply.release()

    def _after(self, owner: SetHandler, reply: Received) -> list[Step]:
        steps: list[Step] = []
        try:
            steps += self._steps(owner, reply, owner.follow(reply), is_further=True)
            for handler in self._handlers:
                if handler.after == owner.name and "discover" in handler.methods:
                    steps += self._steps(handler, reply, handler.discover(reply))
        except JobError as error:
            self.problem = self.problem or JobError(error.code, f"{owner.name}: {error.message}")
        return steps

    def _steps(
        self, handler: SetHandler, parent: Received, found: Iterable[Found], *, is_further: bool = False
    ) -> list[Step]:
        steps = []
        for each in found:
            if isinstance(each, PlannedCall) and each.skipped:
                if each.missing:
                    self.problem = self.problem or JobError(each.skipped, f"{handler.name}: {each.detail}")
            elif url := self.page.resolve(each.url):
                if isinstance(each, PlannedLink):
                    self.links[url] = None
                else:
                    each.url = url
                    steps.append(Step(handler, each, parent, is_further))
        return steps

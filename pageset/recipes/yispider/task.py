"""Runs a YiSpider task as a plan. A `template` request is a page; a `json` request is a call in its set."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from pageset.model.contract import SetHandler
from pageset.model.errors import PagesetError, UsageError
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.page_set import PageSet
from pageset.model.paging_state import PagingState
from pageset.model.plan import HostRule, PageKind, Plan
from pageset.model.received import Received
from pageset.model.requests import Found, PageRequest, PlannedCall, PlannedLink, Seed
from pageset.model.urls import host_of, resolve
from pageset.recipes.calls import compile_headers
from pageset.recipes.selectors import compile_regex
from pageset.recipes.source import Place, suggestion
from pageset.recipes.yispider.rules import Keys, Request, Rule, json_rule, sample_pattern, template_rule
from pageset.seeds import patterns
from pageset.seeds.reading import seed_url

_PIPELINES = ("console", "file", "mysql")
_SECRET_HEADERS = ("cookie", "authorization")


def is_task(data: Any) -> bool:
    keys = {key.lower() for key in data} if isinstance(data, dict) else set()
    return "pages" not in keys and bool(keys & {"process", "request"})


@dataclass(slots=True)
class Process:
    """All processes of one name: each runs on every response to a request that names it."""

    name: str
    is_page: bool = False
    steps: list[tuple[Rule, list[Request]]] = field(default_factory=list)
    link_patterns: list[Any] = field(default_factory=list)

    @property
    def interface(self) -> str:
        return f"{PAGE}_records" if self.name == PAGE else self.name


def _page_request(request: Request) -> PageRequest:
    return PageRequest(request.process, request.method, request.headers, request.data)


def _level(response: Received) -> int:
    """How many calls lie between the page and this response."""
    state = response.job.call and response.job.call.state
    return state.index if state else 0


def _queue_of(page: Received) -> list[tuple[Process, Received, PlannedCall]]:
    """The calls that wait for their process, each with the response that asked for it."""
    return []


class _PageHandler(SetHandler):
    name = PAGE

    def follow(self, reply: Received) -> Iterable[Found]:
        return ()

    async def handle(self, reply: Received) -> Any:
        return {}


class _ProcessHandler(SetHandler):
    """A handler may make only its own calls, so those for another process wait in the set's queue for it."""

    many = True

    def __init__(
        self, process: Process, processes: Mapping[str, Process], after: str, reads_page: bool
    ) -> None:
        self.name, self.after = process.interface, after
        self.fields = [name for rule, _ in process.steps for name in rule.fields]
        self._process, self._processes, self._reads_page = process, processes, reads_page

    def _records(self, response: Received) -> list[Any]:
        return []

    def _run(self, response: Received) -> Iterator[PlannedLink]:
        records, queue = response.once(self._records), response.page.once(_queue_of)
        records.clear()
        for rule, requests in self._process.steps:
            found = rule.records(response)
            records += [] if rule.silent else found
            wanted = ((request, url) for row in found for request in requests for url in request.urls(row))
            for request, url in wanted:
                if self._processes[request.process].is_page:
                    yield PlannedLink(url, request=_page_request(request))
                elif absolute := response.page.resolve(url):
                    call = PlannedCall(
                        absolute, method=request.method, headers=request.headers, json=request.data
                    )
                    call.state = PagingState(index=_level(response) + 1)
                    queue.append((self._processes[request.process], response, call))
        if self._process.link_patterns:
            for anchor in response.tree.css("a[href]"):
                target = response.resolve(anchor.attrs.get("href") or "")
                if target and any(pattern.search(target) for pattern in self._process.link_patterns):
                    yield PlannedLink(target, request=PageRequest(self._process.name))

    def _queued(self, page: Received, source: Received | None) -> list[PlannedCall]:
        """Takes its calls from the queue: those that `source` asked for, or all."""
        queue, mine, others = page.once(_queue_of), [], []
        for entry in queue:
            if entry[0] is self._process and source in (None, entry[1]):
                mine.append(entry)
            else:
                others.append(entry)
        queue[:] = others
        return [call for _, _, call in sorted(mine, key=lambda entry: entry[1].job.url)]

    def discover(self, response: Received) -> Iterator[Found]:
        if self._reads_page:
            yield from self._run(response)
        yield from self._queued(response.page, response)

    def follow(self, reply: Received) -> Iterator[Found]:
        yield from self._run(reply)
        yield from self._queued(reply.page, reply)

    def conclude(self, page: Received) -> Iterable[Found]:
        return self._queued(page, None)

    async def handle(self, reply: Received) -> Any:
        return [(_level(reply), reply.once(self._records))]

    def combine(self, page: Received, values: list[Any]) -> Any:
        # Nearer replies first: the job tree puts what a cursor's last page queued before its first's.
        replies = sorted((entry for (entry,) in values), key=lambda entry: entry[0])
        return super().combine(page, [page.once(self._records), *(records for _, records in replies)])


def _kind(root: Process, processes: Mapping[str, Process]) -> PageKind:
    reached = {root.name: PAGE}
    pending = [root]
    for process in pending:
        for request in (request for _, requests in process.steps for request in requests):
            target = processes[request.process]
            if not target.is_page and target.name not in reached:
                reached[target.name] = PAGE if process is root else process.interface
                pending.append(target)
    handlers = [_ProcessHandler(one, processes, reached[one.name], one is root) for one in pending]
    return PageKind(root.name, lambda url: True, [_PageHandler(), *handlers])


class _Requests:
    """Reads a task's requests, and gathers the hosts that they name and the cookies for each."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.hosts: dict[str, dict[str, str]] = {}

    def read(self, keys: Keys) -> Request:
        url, process = keys.get("url", "").strip(), keys.get("process_name", "")
        method = (keys.get("method", "") or "get").upper()
        if not url:
            raise keys.at.error('a request needs "url"')
        if process not in self._names:
            raise keys.place("process_name").error(
                f'no process "{process}"{suggestion(process, self._names)}'
            )
        if method not in ("GET", "POST"):
            raise keys.place("method").error(f'no method "{method.lower()}"; choose from get, post')
        try:
            samples = list(patterns.hosts(sample_pattern(url)))
        except UsageError as error:
            raise keys.place("url").error(str(error)) from None
        # In `https://a.example{$path}` the host ends where the field begins.
        hosts = self._hosts(sample.partition("{")[0] for sample in samples)
        headers = self._headers(keys.get("header", {}), keys.place("header"))
        for name in [name for name in headers if name.lower() in _SECRET_HEADERS and hosts]:
            value = headers.pop(name)
            for host in hosts:
                self.hosts[host][name.title()] = value
        cookies = keys.within("cookies")
        if data := cookies.get("data", ""):
            for host in self._hosts([cookies.get("url", "")]) or hosts:
                self.hosts[host] |= self._headers({"Cookie": data}, cookies.at)
        return Request(url, method, keys.raw("data") if method == "POST" else None, headers, process, keys.at)

    def _hosts(self, urls: Iterable[str]) -> list[str]:
        hosts = [host_of(absolute) for url in urls if (absolute := resolve(None, url))]
        for host in hosts:
            self.hosts.setdefault(host, {})
        return hosts

    @staticmethod
    def _headers(given: Mapping[str, Any], at: Place) -> dict[str, str]:
        # A task has no `${…}`.
        literal = {
            name: str(value).replace("${", "$${") for name, value in given.items() if value is not None
        }
        return {name: fill({}) for name, fill in compile_headers(literal, at).items()}


def compile_task(data: Any, at: Place) -> Plan:
    task = Keys(data, at)
    listed = task.each("process")
    if not listed:
        raise task.place("process").error('a YiSpider task needs a "process"')
    processes = {(name := keys.get("name", "")): Process(name or "records") for keys in listed}
    reader = _Requests(list(processes))
    requests = [reader.read(keys) for keys in task.each("request")]
    for keys in listed:
        process, kind = processes[keys.get("name", "")], keys.get("type", "")
        if kind not in ("template", "json"):
            raise keys.place("type").error(
                f'no process type "{kind}"{suggestion(kind, ["template", "json"])}'
            )
        process.is_page |= kind == "template"
        rule = (
            template_rule(keys.within("template_rule"))
            if kind == "template"
            else json_rule(keys.within("json_rule"))
        )
        process.steps.append((rule, [reader.read(entry) for entry in keys.each("add_queue")]))
        process.link_patterns += [
            compile_regex(str(text), keys.place("reg_url")) for text in keys.get("reg_url", [])
        ]
    for request in [*requests, *(one for p in processes.values() for _, queued in p.steps for one in queued)]:
        request.process = request.process or "records"
    processes = {process.name: process for process in processes.values()}
    for request in requests:
        try:
            seed_url(next(patterns.expand(request.url)))
        except UsageError as error:
            raise request.at.error(str(error)) from None

    name = task.get("name", "") or task.get("id", "") or "task"
    key = "pipline" if task.raw("pipline") else "pipeline"
    pipeline = task.get(key, "") or "mysql"
    if pipeline not in _PIPELINES:
        raise task.place(key).error(f'no {key} "{pipeline}"{suggestion(pipeline, _PIPELINES)}')
    # A seed from the command line takes the first kind.
    roots = dict.fromkeys(
        [*(request.process for request in requests), *(n for n in processes if processes[n].is_page)]
    )
    hosts = {host: HostRule(headers) for host, headers in reader.hosts.items()}
    return Plan(
        name=name,
        seeds=[Seed(request.url, request=_page_request(request)) for request in requests],
        kinds=[_kind(processes[root], processes) for root in roots or processes],
        depth=max(task.get("depth", 0), 0) or None,
        max_pages=max(task.get("end_count", 0), 0) or None,
        detect=False,
        hosts=lambda: hosts,
        on_finish=None if pipeline == "mysql" else _pipeline(name if pipeline == "file" else None, processes),
    )


def _pipeline(
    task: str | None, processes: Mapping[str, Process]
) -> Callable[[Iterable[PageSet], Path], None]:
    """Writes records as JSON Lines: to a file for each process, or with no `task` to standard output."""

    def write(page_sets: Iterable[PageSet], folder: Path) -> None:
        files: dict[str, TextIO] = {}
        with ExitStack() as stack:

            def output(process: Process) -> TextIO:
                # The task chooses this name, so it gets nothing that could lead out of the folder.
                name = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", f"{task}-{process.name}.txt")
                if name not in files:
                    try:
                        (folder / name).unlink(missing_ok=True)
                        files[name] = stack.enter_context((folder / name).open("x", encoding="utf-8"))
                    except OSError as error:
                        raise PagesetError(f"cannot write {folder / name}: {error.strerror}") from None
                return files[name]

            for page_set in page_sets:
                for process in processes.values():
                    for record in page_set.data.get(process.interface) or []:
                        print(dumps(record), file=sys.stdout if task is None else output(process))

    return write

"""A recipe's `setup` steps and `hosts`: what a crawl needs to be let in."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from pageset.model.errors import JobError
from pageset.model.jsontext import as_text, dig
from pageset.model.plan import HostRule
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.urls import host_of, resolve
from pageset.recipes.calls import CallTemplate, compile_headers
from pageset.recipes.conditions import compile_condition
from pageset.recipes.fields import Record
from pageset.recipes.schema import HostSpec, StepSpec
from pageset.recipes.selectors import Scope
from pageset.recipes.source import Place
from pageset.recipes.templates import Missing, Names, Template

_USERS_OWN = ("vars", "env")


def written_host(url: Template, names: Names) -> str | None:
    """The host of a URL, if the user spelled it out, in the recipe or through vars and env."""
    text = url.literals[0]
    for reference, literal in zip(url.references, url.literals[1:], strict=True):
        value = dig(names[reference.root], reference.path) if reference.root in _USERS_OWN else None
        if value is None:
            # The host counts only if it ends before the first value that a site can set.
            if not set("/?#") & set(text.partition("//")[2]):
                return None
            break
        text += as_text(value) + literal
    absolute = resolve(None, f"https:{text}" if text.startswith("//") else text)
    return host_of(absolute) if absolute else None


class Hosts:
    def __init__(self, specs: Mapping[str, HostSpec], at: Place, names: Names) -> None:
        self._names = names
        self._written: dict[str, HostRule] = {}
        self._rules = []
        for name, spec in specs.items():
            template = Template(name, at / name)
            if "*" in name or (not template.references and self._host(name) is None):
                raise (at / name).error(f"{name!r} is not a host; write one such as api.example.com")
            self._rules.append((template, compile_headers(spec.headers, at / name / "headers"), spec))

    @staticmethod
    def _host(text: str) -> str | None:
        url = resolve(None, text if "://" in text else f"https://{text}")
        return host_of(url) if url else None

    def add(self, urls: Iterable[Template]) -> None:
        self._written |= {host: HostRule() for url in urls if (host := written_host(url, self._names))}

    def rules(self, names: Names | None = None) -> dict[str, HostRule]:
        """What waits on a setup step that has not run is left out."""
        names = names or self._names
        rules = dict(self._written)
        for name, fillers, spec in self._rules:
            headers = {}
            for header, fill in fillers.items():
                with suppress(Missing):
                    headers[header] = fill(names)
            with suppress(Missing):
                if host := self._host(as_text(name.value(names))):
                    rules[host] = HostRule(headers, spec.rate, spec.concurrency)
        return rules


class Step:
    def __init__(self, name: str, spec: StepSpec, at: Place) -> None:
        self.name = name
        self.call = CallTemplate(spec, at)
        self.record = Record(spec.fields, at / "fields")
        self.fails = compile_condition(spec.fail_if, at / "fail_if") if spec.fail_if else None


class RecipeSetup:
    def __init__(self, steps: list[Step], hosts: Hosts, names: dict[str, Any], base: str | None) -> None:
        self._steps, self._hosts, self._names, self._base = steps, hosts, names, base

    async def run(self, send: Callable[[PlannedCall], Awaitable[Received]]) -> dict[str, Any]:
        done: dict[str, dict[str, Any]] = {}
        names = {**self._names, "setup": done}
        base = self._base
        for step in self._steps:
            try:
                call = step.call.fill(names, partial(resolve, base))
                # A later step may need the header that an earlier one made possible.
                rule = self._hosts.rules(names).get(host_of(call.url), HostRule())
                call.headers = {**rule.headers, **(call.headers or {})}
                reply = await send(call)
                done[step.name] = self._read(step, Scope(reply, reply, names, []))
            except Missing as missing:
                raise JobError("setup_failed", f'setup step "{step.name}": {missing}') from None
            except JobError as error:
                raise JobError(error.code, f'setup step "{step.name}": {error.message}') from None
            base = reply.url
        return {f"{step}.{name}": value for step, record in done.items() for name, value in record.items()}

    def _read(self, step: Step, scope: Scope) -> dict[str, Any]:
        if step.fails and step.fails(scope):
            raise JobError("setup_failed", "its fail_if holds; check the credentials")
        record = step.record.read(scope)
        for name, value in record.items():
            if value is None:
                raise JobError(
                    "setup_failed", f'the field "{name}" has no value; check the credentials and selector'
                )
        return record

    def adopt(self, values: Mapping[str, Any]) -> None:
        # In place, so that sets already running see a renewed token too.
        steps = self._names["setup"]
        for key, value in values.items():
            step, _, name = key.partition(".")
            steps.setdefault(step, {})[name] = value

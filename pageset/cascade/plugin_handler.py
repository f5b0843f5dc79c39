"""Fits a plugin's `Handler` to the cascade's contract. It is the only code that hands out a `Response`."""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.handler import Handler
from pageset.model.received import Received
from pageset.model.requests import Call, Found, Link, PlannedCall, PlannedLink
from pageset.model.response import view_of

_SETTINGS = ("name", "match", "after", "many", "required", "priority", "shared", "hosts")
_METHODS = ("accepts", "discover", "check", "follow")


def _planned(given: object) -> Found:
    if isinstance(given, Found):
        return given  # Detection's, by way of `Handler.follow`.
    if isinstance(given, Link):
        return PlannedLink(given.url, context=given.context)
    if isinstance(given, Call):
        return PlannedCall(**{field.name: getattr(given, field.name) for field in fields(Call)})
    raise JobError("handler_error", f"it yielded {given!r:.80}, which is neither a Call nor a Link")


def _found(given: Any) -> Iterator[Found]:
    return map(_planned, [given] if isinstance(given, Call | Link | str) else given or ())


class PluginHandler(SetHandler):
    is_declared = False

    def __init__(self, plugin: Handler, *, is_built_in: bool) -> None:
        self.plugin, self.is_built_in = plugin, is_built_in
        for name in _SETTINGS:
            setattr(self, name, getattr(plugin, name))
        self.methods = {
            name for name in _METHODS if getattr(type(plugin), name) is not getattr(Handler, name)
        }
        if not is_built_in:
            is_async = inspect.iscoroutinefunction(plugin.handle) or inspect.isasyncgenfunction(plugin.handle)
            self.runs = "loop" if is_async else "thread"
            self.judges_replies = "check" in self.methods
            self.judges_lists = not plugin.many or "follow" in self.methods

    def accepts(self, reply: Received) -> bool:
        return self.plugin.accepts(view_of(reply))

    def discover(self, response: Received) -> Iterator[Found]:
        return _found(self.plugin.discover(view_of(response)))

    def check(self, reply: Received) -> str | None:
        return self.plugin.check(view_of(reply))

    def follow(self, reply: Received) -> Iterator[Found]:
        return _found(self.plugin.follow(view_of(reply)))

    def handle(self, reply: Received) -> Any:
        return self.plugin.handle(view_of(reply))

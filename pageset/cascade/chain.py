"""The handlers of one page kind, in the order in which a reply is offered to them."""

import re
from collections.abc import Sequence

from pageset.cascade.plugins import BUILT_IN, Plugin
from pageset.model.errors import PluginError
from pageset.model.handler import Handler
from pageset.model.job import PAGE
from pageset.model.plan import PageKind, SetHandler


def overrides(handler: Handler, method: str) -> bool:
    return getattr(type(handler), method) is not getattr(Handler, method)


class Chain:
    def __init__(self, kind: PageKind, plugins: Sequence[Plugin]) -> None:
        self.kind = kind
        built_in = [plugin.handler for plugin in plugins if plugin.origin == BUILT_IN]
        added = [plugin for plugin in plugins if plugin.origin != BUILT_IN]
        in_recipe = {handler.name: handler for handler in kind.handlers}
        for plugin in added:
            if plugin.handler.name in in_recipe:
                raise PluginError(
                    f'{plugin.place}: the name "{plugin.handler.name}" is taken by an interface of the '
                    f'recipe\'s page kind "{kind.name}"; rename one of them'
                )
        if not built_in:
            raise PluginError("the built-in handlers are not registered; install pageset with pip")
        self.page: Handler = in_recipe.get(PAGE) or next(each for each in built_in if each.name == PAGE)
        self.decoders = [handler for handler in built_in if handler.name != PAGE]
        #: Each has an interface of its own name. This is the order of a set's data.
        self.named: list[Handler] = [*kind.handlers, *(plugin.handler for plugin in added)]
        self.has_plugins = bool(added)
        self.concluders = [h for h in kind.handlers if type(h).conclude is not SetHandler.conclude]
        self._by_priority = sorted(self.named, key=lambda handler: -handler.priority)
        self._claimants = [h for h in self._by_priority if h.match is not None or overrides(h, "accepts")]
        self._listeners: dict[str, list[Handler]] = {}
        for handler in self._by_priority:
            if overrides(handler, "discover"):
                self._listeners.setdefault(handler.after, []).append(handler)

    def candidates(self, maker: Handler | None) -> Sequence[Handler]:
        """The plugins and recipe handlers that might accept a reply to a call that `maker` made."""
        if maker is None or not self._claimants:
            return [maker] if maker else self._claimants
        return [handler for handler in self._by_priority if handler is maker or handler in self._claimants]

    def claimant_of(self, url: str) -> Handler | None:
        """The handler that a URL is meant for, as far as one can tell without a reply."""
        return next((h for h in self._claimants if h.match is not None and re.search(h.match, url)), None)

    def listeners(self, interface: str) -> Sequence[Handler]:
        return self._listeners.get(interface, ())

    def is_built_in(self, handler: Handler | None) -> bool:
        return handler in self.decoders or (handler is self.page and not isinstance(handler, SetHandler))

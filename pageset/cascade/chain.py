"""The handlers of one page kind, in the order in which a reply is offered to them."""

import re
from collections.abc import Sequence

from pageset.cascade.plugins import BUILT_IN, Plugin
from pageset.model.contract import SetHandler
from pageset.model.errors import PluginError
from pageset.model.job import PAGE
from pageset.model.plan import PageKind
from pageset.model.received import Received


class Chain:
    def __init__(self, kind: PageKind, plugins: Sequence[Plugin]) -> None:
        self.kind = kind
        built_in: list[SetHandler] = [plugin.handler for plugin in plugins if plugin.origin == BUILT_IN]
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
        self.page: SetHandler = in_recipe.get(PAGE) or next(each for each in built_in if each.name == PAGE)
        self._decoders = [handler for handler in built_in if handler.name != PAGE]
        #: Each has an interface of its own name. This is the order of a set's data.
        self.named: list[SetHandler] = [*kind.handlers, *(plugin.handler for plugin in added)]
        self.has_plugins = bool(added)
        self.concluders = [h for h in kind.handlers if "conclude" in h.methods]
        self._by_priority = sorted(self.named, key=lambda handler: -handler.priority)
        self._claimants = [h for h in self._by_priority if h.match is not None or "accepts" in h.methods]
        self._listeners: dict[str, list[SetHandler]] = {}
        for handler in self._by_priority:
            if "discover" in handler.methods:
                self._listeners.setdefault(handler.after, []).append(handler)

    def candidates(self, maker: SetHandler | None) -> Sequence[SetHandler]:
        """The plugins and recipe handlers that might accept a reply to a call that `maker` made."""
        if maker is None or not self._claimants:
            return [maker] if maker else self._claimants
        return [handler for handler in self._by_priority if handler is maker or handler in self._claimants]

    def claimant_of(self, url: str) -> SetHandler | None:
        """The handler that a URL is meant for, as far as one can tell without a reply."""
        return next((h for h in self._claimants if h.match is not None and re.search(h.match, url)), None)

    def decoder(self, response: Received) -> SetHandler:
        return next(handler for handler in self._decoders if handler.accepts(response))

    def listeners(self, interface: str) -> Sequence[SetHandler]:
        return self._listeners.get(interface, ())

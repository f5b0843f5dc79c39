"""The handlers that close the chain. They use pageset's public API alone, like any plugin."""

from pageset_handlers.page import Page
from pageset_handlers.replies import Binary, Flight, Fragment, Json, Jsonp, Text, Xml

# Their order in the chain.
__all__ = ["Page", "Binary", "Flight", "Jsonp", "Json", "Xml", "Fragment", "Text"]  # noqa: RUF022

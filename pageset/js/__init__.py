"""Read values and requests out of JavaScript, without running it."""

from pageset.js.document import Document, Reply, Source
from pageset.js.forms import form_fields
from pageset.js.machine import LOAD, UNKNOWN_TRIGGER
from pageset.js.network import callback_name
from pageset.js.requests import Reading, Request, RequestReader
from pageset.js.source import imports, read_literal
from pageset.js.state import Globals
from pageset.js.values import RequestKey

__all__ = [
    "LOAD",
    "UNKNOWN_TRIGGER",
    "Document",
    "Globals",
    "Reading",
    "Reply",
    "Request",
    "RequestKey",
    "RequestReader",
    "Source",
    "callback_name",
    "form_fields",
    "imports",
    "read_literal",
]

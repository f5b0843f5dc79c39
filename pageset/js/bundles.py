"""Libraries that a site has bundled into its own script, known by text that minifiers leave alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from pageset.js.syntax import FUNCTIONS

_JQUERY = b"ajaxSettings:"
_JQUERY_BYTES = 40_000
_CORE_JS = b"__core-js_shared__"
# The options with which a module of core-js installs its polyfill.
_POLYFILL = re.compile(
    rb"""\(\{\s*(?:target:\s*["']?[\w$]+["']?,\s*(?:proto|stat)|global):\s*(?:!0|true)\b"""
)
_FRAMEWORKS = {
    b"__reactFiber$": "React",
    b"__reactInternalInstance$": "React",
    b"__vue_app__": "Vue",
    b"__patch__": "Vue",
    b"ng-version": "Angular",
    b"__svelte": "Svelte",
    b"_$litType$": "Lit",
}


IN_COMPONENTS = "it bundles {}, whose components may make calls that only a browser finds"


@dataclass(frozen=True, slots=True)
class Bundled:
    #: The start of the function that is jQuery itself.
    jquery_at: int | None = None
    #: The starts of modules that only add what a browser has anyway, at a great cost in steps.
    polyfills_at: frozenset[int] = frozenset()
    #: A framework that decides for itself when the site's components run.
    framework: str | None = None


def _functions_around(root: Node, at: int) -> Iterator[Node]:
    node = root.descendant_for_byte_range(at, at + 1) if at >= 0 else None
    for _ in range(30):
        if node is None:
            return
        if node.type in FUNCTIONS:
            yield node
        node = node.parent


def _polyfills(root: Node, source: bytes) -> Iterator[int]:
    core = source.find(_CORE_JS)
    for found in _POLYFILL.finditer(source) if core >= 0 else ():
        module = next(_functions_around(root, found.start()), None)
        # Some bundlers put all modules into one function, the site's own with them.
        if module and not module.start_byte < core < module.end_byte:
            yield module.start_byte


def _framework(source: bytes) -> str | None:
    return next((name for mark, name in _FRAMEWORKS.items() if mark in source), None)


def unread_framework(source: bytes) -> str | None:
    """Why a bundle is not worth reading. One that also has jQuery is of a site with a widget or two, and is."""
    return None if _JQUERY in source else _framework(source)


def bundled_in(root: Node, source: bytes) -> Bundled:
    around = _functions_around(root, source.find(_JQUERY))
    return Bundled(
        next((node.start_byte for node in around if node.end_byte - node.start_byte > _JQUERY_BYTES), None),
        frozenset(_polyfills(root, source)),
        _framework(source),
    )

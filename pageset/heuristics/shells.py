"""Tells a page that shows next to nothing, before its scripts have run or after."""

import re

from selectolax.lexbor import LexborHTMLParser

_LARGEST_SHELL = 20_000
_MARKUP = re.compile(r"<(script|style|noscript)\b.*?</\1>|<[^>]*>", re.DOTALL | re.IGNORECASE)
_MOUNT_POINTS = (
    "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,#q-app,app-root,[data-reactroot],[ng-view],[ui-view]"
)
_INLINE_DATA = "script[type='application/ld+json'],script#__NEXT_DATA__,script[data-sveltekit-fetched]"


def shown_length(html: str) -> int:
    """The characters of some markup's text, without its scripts, styles and spaces."""
    return len("".join(_MARKUP.sub("", html).split()))


def is_shell(html: str) -> bool:
    """Whether a served page shows next to nothing until its scripts have run. It needs no parse."""
    return (
        len(html) <= _LARGEST_SHELL and "<h1" not in html and "<script" in html and shown_length(html) < 150
    )


def is_app_shell(tree: LexborHTMLParser, *, has_code: bool) -> bool:
    """Whether a served page is an empty frame for an application, with no data inline either."""
    body = tree.body
    if body is None or any(len(node.text()) > 300 for node in tree.css(_INLINE_DATA)):
        return False
    if any(len(node.text().strip()) < 40 and not node.css_first("h1") for node in body.css(_MOUNT_POINTS)):
        return shown_length(body.html or "") < 1500
    is_bare = body.css_first("h1,a[href],img,table") is None and (has_code or tree.css_first("script[src]"))
    return bool(is_bare) and shown_length(body.html or "") < 40


def shows_nothing(dom: str) -> bool:
    """Whether a rendered page has next to no text but for what stands on every page."""
    tree = LexborHTMLParser(dom)
    tree.strip_tags(["nav", "header", "footer"])
    return tree.body is None or shown_length(tree.body.html or "") < 60

"""What shows, with no browser at hand, that a page loads data which detection did not get."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pageset.discover.controls import Control, purpose_of
from pageset.discover.markup import boxes_around, markup_of
from pageset.discover.scripts import runs_a_framework
from pageset.heuristics.gate import judge
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent

_CONTROLS = "button:not([disabled]), [role=tab], a[href='#'], a[href^='javascript:'], a:not([href])"
_HIDDEN = re.compile(r"display:\s*none")
_PACKED = re.compile(rb"eval\((?:function\(p,|atob\(|unescape\(|decodeURI)")
_MOST_CONTROLS = 200


class Evidence(NamedTuple):
    what: str
    #: Data is missing, where otherwise there is only no telling.
    is_firm: bool


def _control_to_click(page: Received) -> Control | None:
    markup = markup_of(page)
    for node in markup.tree.css(_CONTROLS)[:_MOST_CONTROLS] if markup else ():
        line = [node, *boxes_around(node)]
        if any("hidden" in each.attrs or _HIDDEN.search(each.attrs.get("style") or "") for each in line):
            continue
        around = (
            " ".join([each.tag or "", *(each.attrs.get(n) or "" for n in ("role", "id", "class"))])
            for each in line[1:]
        )
        label = " ".join(node.text().split())[:120] or node.attrs.get("aria-label") or ""
        submits = node.attrs.get("type") != "button" and any(each.tag == "form" for each in line)
        control = Control(node.tag or "", label, node.attributes, "", tuple(around), submits)
        if purpose_of(control) in ("more", "panel"):
            return control
    return None


def _is_packed(page: Received) -> bool:
    return _PACKED.search(page.body) is not None


def evidence_of(
    page: Received, left: Iterable[PlannedCall], matters: Callable[[str], bool]
) -> Evidence | None:
    """`left` are the calls that detection saw and did not make. `matters` tells a URL that would be asked for."""
    is_framework = page.once(runs_a_framework)
    waiting = None
    for call in left:
        if call.skipped == "script_limit" and not is_framework:
            return Evidence(f"{call.source}: {call.detail}", True)
        if call.skipped not in ("unresolved", "not_get", "user_action", "unknown_trigger"):
            continue
        url = call.url if call.url.startswith("http") else page.resolve("/unknown") or ""
        method = "GET" if "{" in call.method else call.method
        if judge(Sent("call", method, url, {}, ""), page.url).nature in ("read", "unknown") and matters(url):
            if call.at_load:
                return Evidence(f"it asks for {call.method} {call.url} as it loads", True)
            waiting = call
    is_packed = page.once(_is_packed)
    if (waiting or is_framework or is_packed) and (control := page.once(_control_to_click)):
        return Evidence(f"{control} may show more", True)
    if is_packed:
        return Evidence("it runs packed code, whose requests cannot be read", False)
    return Evidence("a framework builds it, whose requests cannot be read", False) if is_framework else None

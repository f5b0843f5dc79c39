"""Makes a call of a reference that detection has found, and marks it if it is not to be made."""

import re
from collections.abc import Mapping

from pageset.heuristics.actions import OVERRIDES
from pageset.heuristics.gate import judge
from pageset.heuristics.resources import is_asset as is_asset
from pageset.heuristics.words import split_url
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent

#: Text that a template engine was meant to fill in.
UNFILLED = re.compile(
    r"\{\{|\$\{|<%|\{%|#\{|\{[\w.]*\}|%7B(?:%7B|[\w.]*%7D)|\[\[|--\w+--|/:[a-z]|__[A-Za-z_]+__|%[sd](?![0-9a-fA-F])"
)
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
# A browser does not let a script set these.
_FORBIDDEN_HEADERS = re.compile(
    r"accept-(charset|encoding)|connection|content-length|cookie2?|expect|host|keep-alive|origin|referer|te"
    r"|trailer|transfer-encoding|upgrade|user-agent|via|(proxy|sec)-.*",
    re.IGNORECASE,
)


def skip(call: PlannedCall, reason: str, detail: str) -> PlannedCall:
    """Mark a call as not made. The first reason stands."""
    if call.skipped is None:
        call.skipped, call.detail = reason, detail
    return call


def judged(
    page: Received,
    reference: str,
    source: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    template: bool = False,
) -> PlannedCall | None:
    """A call for a reference on the page, skipped if it may change something. None if it is no interface."""
    url = reference if template and reference.startswith("{") else page.resolve(reference)
    if url is None or is_asset(url) or not reference.strip() or reference.startswith("#"):
        return None
    url = url.partition("#")[0]
    if template:
        url = url.replace("%7B", "{").replace("%7D", "}")
    sendable = {
        name: value.strip()
        for name, value in (headers or {}).items()
        if _HEADER_NAME.fullmatch(name)
        and _HEADER_VALUE.fullmatch(value)
        and not _FORBIDDEN_HEADERS.fullmatch(name)
    }
    overriding = [*sendable.items(), *split_url(url)[2]] if sendable or "_method" in url else []
    method = next((value.upper() for name, value in overriding if OVERRIDES.fullmatch(name)), method)
    call = PlannedCall(url, method=method, headers=sendable or None, source=source)
    if "{" in method:
        return skip(call, "unresolved", "its method could not be worked out")
    if method != "GET":
        return skip(call, "not_get", f"it is a {method}, and detection sends only GET")
    nature, why, goes, _ = judge(Sent("call", method, url, {}, ""), page.url)
    return call if goes and nature != "visitor" else skip(call, "action", why)

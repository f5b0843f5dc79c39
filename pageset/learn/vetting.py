"""For recordings that come from no crawl: which of their calls are data, and which may change something."""

import re

from pageset.heuristics.actions import has_password
from pageset.heuristics.gate import judge
from pageset.heuristics.hosts import is_service
from pageset.heuristics.parts import graphql_of, operation_of, request_of, segments
from pageset.heuristics.resources import holds_data, is_file
from pageset.heuristics.volatile import is_noise, is_receipt
from pageset.heuristics.words import split_url
from pageset.model.traffic import Load, Seen
from pageset.model.urls import host_of, site_of

_SIGN_IN = re.compile(r"log_?[io]n|sign_?in|auth|token|session|csrf|xsrf|guest|anonymous", re.IGNORECASE)


def _is_receipt(seen: Seen) -> bool:
    return seen.has_body and is_receipt(seen.reply, seen.data)


def _has_rows(seen: Seen) -> bool:
    return any(isinstance(step, int) for path in seen.leaves for step in path)


def _is_data(seen: Seen, load: Load) -> bool:
    nature = judge(seen, load.url).nature
    is_foreign = site_of(seen.url) != site_of(load.url)
    if nature == "prefetch" or (nature == "file" and seen.role == "call") or b"\0" in seen.reply.body[:1000]:
        return False
    if is_foreign and (seen.role == "frame" or nature == "beacon"):
        return False
    if host_of(seen.url) != host_of(load.url) and not (seen.refusal or is_service(seen.url)):
        # No list knows every advertiser, so another host's reply must show itself to be data.
        is_own_json = not is_foreign and "json" in seen.reply.header("content-type")
        if not is_own_json and (not seen.has_body or _is_receipt(seen) or (is_foreign and not seen.leaves)):
            return False
        is_about_page = any(step in seen.url + seen.body for step in segments(load.url)[-1:] if step)
        if is_foreign and seen.role == "script" and not (is_about_page or _has_rows(seen)):
            return False
    if seen.role == "script" and not seen.has_body:
        return not is_file(seen)
    if seen.reply.status != 204 and not holds_data(seen.reply, seen.role, "read"):
        return False
    return nature != "beacon" or not (seen.refusal or _is_receipt(seen) or not seen.succeeded)


def data_calls(load: Load) -> list[Seen]:
    """A load's calls without assets and trackers. A call that was redirected has its last hop's reply."""
    if load.is_vetted:
        return load.calls
    calls: list[Seen] = []
    hops: dict[str, Seen] = {}
    for seen in load.calls:
        first = hops.pop(seen.url, None)
        if first:
            first.reply, first.has_body, first.leaves = seen.reply, seen.has_body, seen.leaves
        else:
            calls.append(seen)
        if seen.reply.status in range(300, 400):
            hops[seen.reply.resolve(seen.reply.header("location")) or ""] = first or seen
    load.calls = calls
    return [seen for seen in calls if _is_data(seen, load)]


def why_unsafe(seen: Seen, load: Load) -> str | None:
    """Why a call may change something, if it may: by the gate's word, or by what its reply shows."""
    if load.is_vetted or seen.refusal:
        return seen.refusal or None
    nature, why, *_ = judge(seen, load.url)
    if nature in ("write", "beacon", "visitor") or (nature == "token" and graphql_of(seen)):
        return why
    if graphql_of(seen) or not (seen.succeeded and (seen.method == "POST" or seen.after_click)):
        return None
    if seen.reply.status != 200 or _is_receipt(seen):
        what = "a POST" if seen.method == "POST" else "sent after a click"
        return f"it is {what} whose reply is only a receipt, so it may change something"
    if nature == "unknown" and seen.after_click and not _has_rows(seen):
        return "it is a POST sent after a click, and nothing shows that it only reads"
    return None


def names_no_page(seen: Seen, load: Load) -> bool:
    """Whether a request holds nothing that could be an id, nor a part of its page's URL."""
    sent = [value for slot, value in request_of(seen).items() if not is_noise(slot, value, seen)]
    texts = {str(value) for value in (*segments(seen.url), *sent) if not re.fullmatch(r"v\d+", str(value))}
    _, steps, pairs = split_url(load.url)
    own = [*steps[-1:], *(value for _, value in pairs if value)]
    return not any(re.search(r"\d", text) or any(value in text for value in own) for text in texts)


def signs_in(seen: Seen) -> bool:
    name = "/".join([*segments(seen.url), operation_of(seen)])
    is_other = re.search(
        r"(?:log|sign)_?(?:out|off|up)|regist|reset|change|revoke|delete", name, re.IGNORECASE
    )
    return (
        seen.method in ("GET", "POST") and not is_other and bool(_SIGN_IN.search(name) or has_password(seen))
    )

"""Reads a browser's HAR export."""

import base64
import json
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from pageset.heuristics.resources import is_asset
from pageset.model.errors import UsageError
from pageset.model.received import Received
from pageset.model.traffic import Load, Role, Seen, split_loads
from pageset.model.urls import encode_params, origin_of, resolve, site_of

MAX_BYTES = 500_000_000

# By Chrome's and Safari's `_resourceType`, else by the Sec-Fetch-Dest header.
_ROLES: dict[str, Role] = {
    "document": "page",
    "iframe": "frame",
    "frame": "frame",
    "xhr": "call",
    "fetch": "call",
    "empty": "call",
    "script": "script",
}
_PURPOSES = ("sec-purpose", "purpose", "x-moz")
_NO_DATA = re.compile(r"(?:image|font|audio|video)/|text/css|application/(?:x-)?(?:font|shockwave)")
_CHARSET = re.compile(r";\s*charset=[^;]*", re.IGNORECASE)


def _pairs(headers: Any) -> list[tuple[str, str]]:
    return [
        (pair["name"].lower(), str(pair.get("value", "")))
        for pair in headers or ()
        if pair["name"][:1] != ":"
    ]


def _role(entry: dict[str, Any], headers: dict[str, str], content_type: str) -> Role | None:
    stated = headers.get("sec-fetch-dest") or str(entry.get("_resourceType") or "").lower()
    # A document that the browser fetched ahead was not visited.
    if re.search("prefetch|prerender", " ".join(headers.get(name, "") for name in _PURPOSES)):
        return None
    if stated and stated != "other":
        return _ROLES.get(stated)
    # Over plain HTTP, Firefox says neither.
    # Older browsers also accept HTML first for fonts and beacons, so the reply has to agree.
    if _NO_DATA.match(content_type) or is_asset(entry["request"]["url"]):
        return None
    if "upgrade-insecure-requests" in headers or headers.get("accept", "").startswith(
        "text/html,application/xh"
    ):
        is_document = "html" in content_type or entry["response"].get("status") in range(300, 400)
        return "page" if is_document else "call"
    return "script" if "script" in content_type else "call"


def _request_body(posted: dict[str, Any]) -> str:
    if posted.get("text"):
        return str(posted["text"])
    return encode_params([(pair["name"], pair.get("value", "")) for pair in posted.get("params") or ()])


def _from_base64(text: str) -> bytes | None:
    """None for plain text, which some tools label base64 all the same. Others wrap the lines, or cut the end."""
    packed = re.sub(r"[\r\n]\s*", "", text.strip()).rstrip("=")
    packed = packed[:-1] if len(packed) % 4 == 1 else packed
    try:
        return base64.b64decode(packed + "=" * (-len(packed) % 4), altchars=b"-_", validate=True)
    except ValueError:
        return None


def _seen(entry: dict[str, Any]) -> Seen | None:
    request, response = entry["request"], entry.get("response") or {}
    url, status = resolve(None, request["url"]), int(response.get("status") or 0)
    content, posted = response.get("content") or {}, request.get("postData") or {}
    pairs, reply_headers = _pairs(request.get("headers")), _pairs(response.get("headers"))
    headers = dict(pairs)
    if cookies := [value for name, value in pairs if name == "cookie"]:
        headers["cookie"] = "; ".join(cookies)
    if posted.get("mimeType"):
        headers.setdefault("content-type", posted["mimeType"])
    content_type = dict(reply_headers).get("content-type") or content.get("mimeType") or ""
    role = _role(entry, headers, content_type)
    if url is None or role is None or status < 200 or request["method"].upper() == "OPTIONS":
        return None
    text = content.get("text") or ""
    body = _from_base64(text) if content.get("encoding") == "base64" else None
    if body is None:
        # The browser has decoded it already.
        body, content_type = text.encode(errors="replace"), _CHARSET.sub("", content_type) + "; charset=utf-8"
    reply = Received(
        url,
        body=body,
        status=200 if status == 304 else status,
        headers=[("content-type", content_type), *reply_headers],
    )
    started = datetime.fromisoformat(entry["startedDateTime"]).timestamp()
    seen = Seen(role, request["method"].upper(), url, headers, _request_body(posted), reply, started=started)
    is_cut = "json" in content_type and seen.data is None
    seen.has_body = not is_cut if body else status == 204 or (status != 304 and content.get("size") == 0)
    return seen


def _fill_from_cache(session: list[Seen]) -> None:
    """A 304 or a cache hit often has no body, but an earlier entry for its URL has."""
    known: dict[str, Seen] = {}
    for seen in session:
        if seen.method == "GET" and seen.has_body:
            known[seen.url] = seen
        elif seen.method == "GET" and (earlier := known.get(seen.url)):
            seen.reply, seen.has_body = earlier.reply, True


def _place_on_pages(session: list[tuple[Seen, Any]], titles: dict[Any, str]) -> list[Seen]:
    """Tell each call's page from its Referer, which also shows where an app changed its address."""
    placed: list[Seen] = []
    sites: dict[Any, str] = {}
    document: tuple[Seen, Any] | None = None
    for seen, page_id in session:
        referer, title = seen.headers.get("referer", ""), titles.get(page_id, "")
        if seen.role == "page" and document and "sec-fetch-dest" not in seen.headers:
            is_inside = page_id is not None and page_id == document[1] and document[0].succeeded
            # An advertiser's frame has frames of its own, and may load after the next page has begun.
            is_foreign = page_id is not None and sites.get(page_id) not in (None, site_of(seen.url))
            if is_foreign or (is_inside and referer == document[0].url and seen.method == "GET"):
                seen.role = "frame"
        if seen.role == "page":
            # Only Chrome's and Safari's title of a page keeps its #/route.
            seen.page_url = title if title.partition("#")[0] == seen.url else seen.url
            document = (seen, page_id)
            if seen.succeeded:
                sites.setdefault(page_id, site_of(seen.url))
        elif referer and document is None and seen.role == "call" and (url := resolve(None, referer)):
            # The recording began after the page had loaded.
            shell = Seen("page", "GET", url, {}, "", Received(url), url, has_body=False, started=seen.started)
            placed.append(shell)
            document = (shell, page_id)
        elif document and seen.role == "call" and origin_of(referer) == origin_of(document[0].url):
            frames = (earlier.url for earlier in placed if earlier.role in ("frame", "script"))
            if referer == document[0].url.partition("#")[0]:
                seen.page_url = document[0].page_url
            elif referer != origin_of(referer) + "/" and referer not in frames:
                seen.page_url = referer
        placed.append(seen)
    return placed


def read_har(path: Path, say: Callable[[str], None]) -> list[Load]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES:,} bytes; record fewer pages")
        log = json.loads(path.read_bytes(), strict=False)["log"]
        titles = {page.get("id"): str(page.get("title") or "") for page in log.get("pages") or ()}
        entries = list(log["entries"])
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not whole JSON ({error}); export the HAR again") from None
    except (KeyError, TypeError, AttributeError):
        raise UsageError(f"{path} is not a HAR: it has no log.entries") from None
    session, faults = [], []
    for number, entry in enumerate(entries, 1):
        try:
            if seen := _seen(entry):
                session.append((seen, entry.get("pageref")))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            faults.append(f"entry {number} is not as HAR defines it: {cause}")
    if faults and not session:
        raise UsageError(f"{path}: {faults[0]}")
    if faults:
        say(f"Leaving out {len(faults)} of the {len(entries)} entries of {path}; {faults[0]}")
    session.sort(key=lambda pair: pair[0].started)
    placed = _place_on_pages(session, titles)
    _fill_from_cache(placed)
    return split_loads(placed, follow_routes=True)

"""A browser's saved state as JSON: Playwright's storage state, or the list that a cookie extension exports."""

import json
import time
from typing import Any

from pageset.fetch.cookies import SetCookie
from pageset.model.errors import UsageError
from pageset.model.urls import origin_of, resolve

#: For each origin, the names and values in its localStorage.
Storage = dict[str, dict[str, str]]


def _cookie(entry: dict[str, Any]) -> SetCookie | None:
    """None if it has expired."""
    expiry = entry.get("expirationDate", entry.get("expires", entry.get("expiry")))
    if isinstance(expiry, int | float) and 0 < expiry < time.time():
        return None
    domain = entry["domain"].lower()
    header = f"{entry['name']}={entry['value']}; Path={entry.get('path') or '/'}"
    if not entry.get("hostOnly", not domain.startswith(".")):
        header += f"; Domain={domain}"
    return f"https://{domain.lstrip('.')}/", header + "; Secure" * bool(entry.get("secure"))


def parse_saved_state(name: str, text: str) -> tuple[list[SetCookie], Storage]:
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not valid JSON: {error}") from None
    state = {"cookies": saved} if isinstance(saved, list) else saved
    try:
        cookies = [_cookie(entry) for entry in state.get("cookies", ())]
        storage = {
            origin_of(resolve(None, each["origin"]) or ""): {
                item["name"]: str(item["value"]) for item in items
            }
            for each in state.get("origins", ())
            if (items := each.get("localStorage"))
        }
    except (KeyError, TypeError, AttributeError):
        raise UsageError(
            f'{name}: each cookie needs a "name", a "value" and a "domain", and each origin an "origin"'
        ) from None
    if not (any(cookies) or storage):
        cause = "all its cookies have expired; export them again" if cookies else "it holds no cookies"
        raise UsageError(f"{name}: {cause}")
    return [cookie for cookie in cookies if cookie], storage

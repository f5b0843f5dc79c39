"""Replies that come with a 2xx and say that the request failed."""

import re
from typing import Any

from pageset.model.received import Received

_MAY_REFUSE = re.compile(rb'false|err|fail|"(?:code|status|ret)"', re.IGNORECASE)
_LONGEST_REFUSAL = 4000
_FLAGS = ("success", "ok", "succeeded", "issuccess")
_NUMBERED = ("code", "status", "statuscode", "errno", "errcode", "errorcode", "ret")
_WORDED = ("message", "msg", "errmsg", "error", "errors", "errormessage", "reason", "detail")
_GOOD_NUMBERS = (0, 1, 200)


def _messages(result: Any) -> list[str]:
    """The errors of a GraphQL or JSON-RPC result."""
    if not isinstance(result, dict):
        return []
    is_graphql = result.keys() <= {"errors", "data", "extensions"}
    errors = [result.get("error")] if "jsonrpc" in result else result.get("errors") if is_graphql else None
    listed = errors if isinstance(errors, list) else ()
    return [str(error["message"])[:300] for error in listed if isinstance(error, dict) and "message" in error]


def _has_data(result: Any) -> bool:
    data = result.get("data", result.get("result")) if isinstance(result, dict) else result
    return any(value is not None for value in data.values()) if isinstance(data, dict) else data is not None


def errors_in(reply: Received) -> tuple[str, bool] | None:
    """What a GraphQL or JSON-RPC reply, or a batch of them, says went wrong, and whether any data came with it."""
    if b'"error' not in reply.body:
        return None
    data = reply.data
    results = data if isinstance(data, list) else [data]
    messages = dict.fromkeys(message for result in results for message in _messages(result))
    return ("; ".join(list(messages)[:3]), any(map(_has_data, results))) if messages else None


def says_no(reply: Received) -> bool:
    """Whether it is such as `{"success": false}`. That may be the answer, as to "is there a coupon?"."""
    if len(reply.body) > _LONGEST_REFUSAL or not _MAY_REFUSE.search(reply.body):
        return False
    if not isinstance(data := reply.data, dict):
        return False
    fields = {key.lower().replace("_", ""): value for key, value in data.items()}
    if any(fields.get(flag) is False for flag in _FLAGS):
        return True
    if str(fields.get("status", fields.get("result"))).lower() in ("error", "fail", "failed", "failure"):
        return True
    if any(value for key, value in fields.items() if key not in (*_NUMBERED, *_WORDED)):
        return False
    is_bad_number = any(
        type(fields.get(key)) is int and fields[key] not in _GOOD_NUMBERS for key in _NUMBERED
    )
    return bool(fields.get("error") or fields.get("errors") or (is_bad_number and fields.keys() & _WORDED))

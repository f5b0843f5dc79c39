"""Takes large JSON values out of a script, which spares parsing them as JavaScript and interpreting them."""

import json
import re
from typing import Any

from pageset.js.syntax import unescape

MARK = "__pageset_data_"
_START = re.compile(r'[=(:]\s*(?=\{\s*"|\[\s*[\["{\d])')
_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_SPELLING = re.compile(
    rf"JSON\.parse\(\s*(?P<parsed>{_STRING})\s*\)|(?P<string>{_STRING})|(?P<before>[{{,])\s*+(?P<key>[\w$]++)(?=\s*:)"
    r"|![01]\b|\bundefined\b|\bvoid 0\b|,(?=\s*[]}])"
)
_AS_JSON = {"!0": "true", "!1": "false", "undefined": "null", "void 0": "null"}
_LEAST = 2000
# Each error counts the lines before it.
_MOST_FAILURES = 50
_decode = json.JSONDecoder().raw_decode


def as_json(text: str) -> str:
    """A script with its literals spelled as JSON, and `JSON.parse("…")` replaced by what it parses.

    It is for a script too large to parse, and takes a regular expression or a comment with a quote for a string.
    """

    def spelled(found: re.Match[str]) -> str:
        if found["parsed"]:
            return unescape(found["parsed"][1:-1])
        if found["string"]:
            return json.dumps(unescape(found["string"][1:-1]))
        return f'{found["before"]}"{found["key"]}"' if found["key"] else _AS_JSON.get(found[0], "")

    return _SPELLING.sub(spelled, text)


def without_data(text: str) -> tuple[str, dict[str, Any]]:
    """The script with a marked string in the place of each value, and the values by those strings."""
    kept, values, done, at, failures = [], dict[str, Any](), 0, 0, 0
    while len(text) - at > _LEAST and failures < _MOST_FAILURES and (found := _START.search(text, at)):
        start = at = found.end()
        try:
            value, at = _decode(text, start)
        except (ValueError, RecursionError):
            failures += 1
        if at - start >= _LEAST:
            values[name := f"{MARK}{len(values)}"] = value
            kept += [text[done:start], f'"{name}"']
            done = at
    return "".join([*kept, text[done:]]), values


def with_data(value: Any, unplaced: dict[str, Any]) -> Any:
    """A literal's value with its marked strings replaced, which are taken from `unplaced`."""
    if isinstance(value, dict):
        return {key: with_data(item, unplaced) for key, item in value.items()}
    if isinstance(value, list):
        return [with_data(item, unplaced) for item in value]
    return unplaced.pop(value, value) if isinstance(value, str) else value

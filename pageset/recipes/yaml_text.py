"""Writes a recipe as YAML in the style of the docs: blocks for structure, one line for a selector."""

import json
import re
from collections.abc import Iterator
from typing import Any


def _flow(value: Any, *, bare: bool = False) -> str:
    """A value on one line of YAML. `bare` is for one that stands outside braces."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        shape = r"[/$A-Za-z][\w/$.{}?=&%+\\-]*" if bare else r"[A-Za-z][\w.-]*"
        if re.fullmatch(shape, value) and value.lower() not in ("true", "false", "null"):
            return value
        if ("\\" in value or '"' in value) and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())


def yaml_lines(mapping: dict[str, Any], indent: str = "", levels: int = 0) -> Iterator[str]:
    for key, value in mapping.items():
        opens = key in ("pages", "fields", "interfaces")
        if isinstance(value, dict) and (levels or opens):
            yield f"{indent}{_flow(key)}:"
            yield from yaml_lines(value, indent + "  ", int(not levels and key != "fields"))
        else:
            yield f"{indent}{_flow(key)}: {_flow(value, bare=True)}"

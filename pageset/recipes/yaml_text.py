"""Writes a recipe as YAML in the style of the docs: blocks for structure, one line for a selector."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

_WIDTH = 110
_BREAK = "\n"
_BLOCKS = ("pages", "fields", "interfaces", "setup")


class Entry(dict[str, Any]):
    """A block with comments above it. A disabled one is commented out, and works once the `# ` are gone."""

    def __init__(self, keys: dict[str, Any], notes: Iterable[str] = (), *, disabled: bool = False) -> None:
        super().__init__(keys)
        self.notes = list(notes)
        self.disabled = disabled


def _flow(value: Any, *, bare: bool = False) -> str:
    """A value on one line of YAML. `bare` is for one that stands outside braces."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        shape = r"[/$A-Za-z](?:[\w/$.{}?=&%+|\\-]|:(?=[\w/]))*" if bare else r"[A-Za-z][\w.-]*"
        if re.fullmatch(shape, value) and value.lower() not in ("true", "false", "null"):
            return value
        if ("\\" in value or '"' in value) and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        return '"' + "".join(map(_escaped, value)) + '"'
    return json.dumps(value)


def _escaped(character: str) -> str:
    """JSON's pairs of surrogates would stay two characters in YAML."""
    if character.isprintable() or character in "\n\t":
        return json.dumps(character, ensure_ascii=False)[1:-1]
    return f"\\U{ord(character):08x}"


def comment(text: str, indent: str = "") -> Iterator[str]:
    """Text from a site cannot end the comment, since every line break and control character goes."""
    plain = "".join(character if character.isprintable() else " " for character in text)
    return (
        f"{indent}# {line}" for line in textwrap.wrap(plain, _WIDTH - len(indent), break_on_hyphens=False)
    )


def yaml_lines(mapping: dict[str, Any], indent: str = "", levels: int = 0) -> Iterator[str]:
    for key, value in mapping.items():
        head, line = f"{indent}{_flow(key)}:", _flow(value, bare=True)
        is_long = len(head) + len(line) > _WIDTH
        if isinstance(value, Entry):
            for note in value.notes:
                yield from comment(note, indent)
            lines = [f"{_flow(key)}:", *yaml_lines(value, "  ")]
            yield from (f"{indent}{'# ' * value.disabled}{text}" for text in lines)
        elif value and isinstance(value, dict) and (levels or is_long or key in _BLOCKS):
            yield head
            yield from yaml_lines(value, indent + "  ", int(not levels and key in ("pages", "interfaces")))
        elif is_long and isinstance(value, list):
            yield head
            yield from (f"{indent}  - {_flow(item, bare=True)}" for item in value)
        elif isinstance(value, str) and _fits_block(value):
            yield f"{head} |{'' if value.endswith(_BREAK) else '-'}"
            yield from (f"{indent}  {text}" if text else "" for text in value.splitlines())
        else:
            yield f"{head} {line}"


def _fits_block(text: str) -> bool:
    """Whether a text of several lines, such as a GraphQL query, reads back the same from a `|` block."""
    body = text.removesuffix(_BREAK)
    return _BREAK in body and body == body.strip() and body.replace(_BREAK, "").isprintable()

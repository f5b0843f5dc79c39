"""Takes a message that was written for a terminal apart: what happened, and as data what can be done about it."""

import re
from typing import Any

from pydantic.alias_generators import to_camel

from pageset.server.schemas import CrawlOptions

_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]+)(?: '([^']*)'| (\S+[.:]\S+|auto|never|always|all)(?= |$))?")
_COMMAND = re.compile(r"`pageset (\w+)")
_LEADING_FLAG = re.compile(r"--([a-z-]+):? (.*)", re.DOTALL)
_LIMIT = re.compile(r" \(--[a-z-]+(?: \w+)?\)")


def _option(flag: str) -> str | None:
    """The API's name for a flag, if a client can set it."""
    name = flag.removeprefix("no-").replace("-", "_")
    return next((to_camel(each) for each in (name, f"{name}s") if each in CrawlOptions.model_fields), None)


def told(message: str | None) -> dict[str, Any]:
    """`it is on x.example, outside the crawl; --allow-host x.example lets it in` gives the first clause as `fact`,
    and `{"action": "set", "option": "allowHosts", "value": "x.example"}` among the `remedies`.
    """
    facts: list[str] = []
    remedies: list[dict[str, Any]] = []
    for clause in (message or "").split("; "):
        remedies += [
            {"action": name} for name in _COMMAND.findall(clause) if name in ("retry", "resume", "tree")
        ]
        for flag, quoted, bare in _FLAG.findall(clause):
            if option := _option(flag):
                remedies.append({"action": "set", "option": option, "value": quoted or bare or None})
        fact = _LIMIT.sub("", clause)
        if not facts or not (_FLAG.search(fact) or _COMMAND.search(fact)):
            facts.append(fact)
    return {"fact": "; ".join(facts), "remedies": remedies}


def refusal(message: str) -> dict[str, Any]:
    """An error's body. Where one option is at fault, `field` names it and `fact` is what is wrong with it."""
    if (found := _LEADING_FLAG.fullmatch(message)) and (field := _option(found[1])):
        return {"error": message, "field": field, "fact": found[2], "remedies": []}
    if found := re.fullmatch(r"(?:options\.)?(\w+)(?:\.\S+)?: (.*)", message, re.DOTALL):
        return {"error": message, "field": found[1], "fact": found[2], "remedies": []}
    return {"error": message, **told(message)}

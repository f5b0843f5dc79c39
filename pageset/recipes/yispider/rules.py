"""The parts of a YiSpider task: its requests, and the rules by which a process makes records."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import Any

from pageset.model.errors import JobError, UsageError
from pageset.model.jsontext import as_text, dig
from pageset.model.received import Received
from pageset.recipes import selectors
from pageset.recipes.css import PlainCss
from pageset.recipes.selectors import Scope, inner_text, plain
from pageset.recipes.source import Place, suggestion
from pageset.seeds import patterns

#: Requests that one `add_queue` entry may make of one record.
MOST_PER_RECORD = 100_000

_FIELD = re.compile(r"\{\$?([^\W\d][\w-]*)\}")
_BOUND = r"(\d+|\$[^\W\d]\w*)"
_RANGE = re.compile(rf"\{{{_BOUND}-{_BOUND}(?:,{_BOUND})?\}}")
_INNER_HTML = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>(.*)</[^<>]+>""", re.DOTALL)
_OPERATIONS = ("text", "texts", "html", "htmls", "attr", "attrs")


class Keys:
    """An object of a task. Its keys match in any letter case, and null is the same as absent."""

    def __init__(self, data: Any, at: Place) -> None:
        if not isinstance(data, dict | None):
            raise at.error(f"expected an object, not {str(data)[:60]!r}")
        self.at = at
        self._entries = {key.lower(): (key, value) for key, value in (data or {}).items()}

    def place(self, name: str) -> Place:
        return self.at / self._entries.get(name, (name,))[0]

    def get(self, name: str, default: Any) -> Any:
        """The value, which must be of the default's type."""
        value = self._entries.get(name, (name, None))[1]
        if value is not None and not isinstance(value, type(default)):
            wanted = {str: "text", int: "a whole number", list: "a list", dict: "an object"}[type(default)]
            raise self.place(name).error(f'"{name}" must be {wanted}, not {str(value)[:60]!r}')
        return default if value is None else value

    def raw(self, name: str) -> Any:
        return self._entries.get(name, (name, None))[1]

    def within(self, name: str) -> "Keys":
        return Keys(self.raw(name), self.place(name))

    def each(self, name: str) -> list["Keys"]:
        return [
            Keys(item, self.place(name) / i) for i, item in enumerate(self.get(name, [])) if item is not None
        ]


@dataclass(slots=True)
class Request:
    url: str
    method: str
    data: Any
    headers: dict[str, str]
    process: str
    at: Place

    def urls(self, record: Mapping[str, Any]) -> Iterator[str]:
        """Its URLs for one record. A field's text goes in as it is, and is never read as a pattern."""
        try:
            pattern = _with_bounds(self.url, lambda name, _: int(as_text(record[name])))
            size = patterns.count(pattern)
        except (KeyError, ValueError, UsageError):
            return iter(())
        names = list(dict.fromkeys(_FIELD.findall(pattern)))
        choices = [value if isinstance(value := record.get(name), list) else [value] for name in names]
        rows = [
            dict(zip(names, map(as_text, values), strict=True))
            for values in islice(product(*choices), MOST_PER_RECORD + 1)
            if None not in values and "" not in values
        ]
        if size * len(rows) > MOST_PER_RECORD:
            raise JobError(
                "too_many_calls", f"{self.url} gives over {MOST_PER_RECORD:,} requests for one record"
            )
        return chain.from_iterable(_filled(pattern, row) for row in rows)


def _filled(pattern: str, values: Mapping[str, str]) -> Iterator[str]:
    return (_FIELD.sub(lambda name: values.get(name[1], name[0]), url) for url in patterns.expand(pattern))


def _with_bounds(url: str, bound: Callable[[str, int], int]) -> str:
    """`url` with the fields in its ranges filled in. `bound` gets a field's name and its place."""

    def filled(found: re.Match[str]) -> str:
        texts = found.groups("1")
        numbers = [bound(text[1:], place) if text[0] == "$" else text for place, text in enumerate(texts)]
        return "{{{}-{},{}}}".format(*numbers)

    return _RANGE.sub(filled, url)


def sample_pattern(url: str) -> str:
    """A pattern like those that `url` will give, to be checked before the crawl."""
    return _with_bounds(url, lambda _, place: (0, 10**9, 10**9)[place])


@dataclass(slots=True)
class Rule:
    records: Callable[[Received], list[dict[str, Any]]]
    fields: list[str]
    #: Its records only feed `add_queue`.
    silent: bool = False


def _entries(rule: Keys) -> tuple[dict[str, str], Place]:
    at, entries = rule.place("rule"), rule.get("rule", {})
    for name, text in entries.items():
        if not isinstance(text, str | None):
            raise (at / name).error(f'the rule for "{name}" must be text')
    return {name: text for name, text in entries.items() if text is not None}, at


def _html_field(text: str, at: Place) -> Callable[[Scope], Any]:
    head, _, query = text.partition("|")
    operation, _, attribute = head.strip().partition(".")
    if operation not in _OPERATIONS or operation.startswith("attr") != bool(attribute):
        choices = [f"{name}.NAME" if name.startswith("attr") else name for name in _OPERATIONS]
        raise at.error(
            f'a rule is operation|selector, and "{head}" is no operation{suggestion(head, choices)}'
        )
    find = selectors.css(query, at) if query.strip() else lambda scope: [scope.node]

    def one(node: Any) -> str:
        if operation.startswith("text"):
            return str(inner_text(node))
        if operation.startswith("html"):
            return inner[1] if (inner := _INNER_HTML.fullmatch(plain(node))) else ""
        return (node.attrib if hasattr(node, "attrib") else node.attributes).get(attribute.lower()) or ""

    def read(scope: Scope) -> Any:
        # As in jQuery, a selector looks below the record's element, not at it.
        nodes = [node for node in find(scope) if not (query.strip() and _same(node, scope.node))]
        nodes = [node.tree.root if isinstance(node, Received) else node for node in nodes]
        if operation.endswith("s"):
            return [one(node) for node in nodes]
        return "".join(map(one, nodes if operation == "text" else nodes[:1]))

    return read


def _same(one: Any, other: Any) -> bool:
    if hasattr(one, "mem_id"):
        return bool(one.mem_id == getattr(other, "mem_id", None))
    return one.root is getattr(other, "root", None)


def template_rule(rule: Keys) -> Rule:
    entries, at = _entries(rule)
    mode, _, query = entries.pop("node", "").partition("|")
    fields = {name: _html_field(text, at / name) for name, text in entries.items()}
    rows = None
    if mode == "array":
        deeper = any(PlainCss.compile(text.partition("|")[2]) is None for text in entries.values())
        rows = selectors.css(query, at / "node", for_parsel=deeper)

    def records(response: Received) -> list[dict[str, Any]]:
        whole = Scope(response, response, {}, [])
        scopes = [whole.within(node) for node in rows(whole)] if rows else [whole]
        return [{name: read(scope) for name, read in fields.items()} for scope in scopes]

    return Rule(records, list(fields), silent=not fields)


def json_rule(rule: Keys) -> Rule:
    entries, at = _entries(rule)
    mode, _, path = entries.pop("node", "map").partition("|")
    if mode not in ("array", "map", "nil", ""):
        raise (at / "node").error(f'no node type "{mode}"{suggestion(mode, ["array", "map", "nil"])}')

    def steps(dotted: str) -> list[str]:
        return [step for step in dotted.strip().split(".") if step]

    def records(response: Received) -> list[dict[str, Any]]:
        node = dig(response.json(), steps(path))
        if mode == "array" or (mode == "nil" and isinstance(node, list)):
            rows = node if isinstance(node, list) else []
        else:
            rows = [node]
        return [
            {
                name: row[key] if isinstance(row, dict) and key in row else dig(row, steps(key))
                for name, key in entries.items()
            }
            for row in rows
        ]

    silent = mode == "nil" or not entries
    return Rule(records, [] if silent else list(entries), silent)

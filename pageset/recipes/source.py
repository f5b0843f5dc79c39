"""A recipe's text as plain data, and places in it that errors can name."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pageset.model.errors import RecipeError

MAX_VALUES = 100_000
MAX_CHARACTERS = 2_000_000

Path = tuple[str | int, ...]

# What a line of bad YAML may hold, and how to mend it.
_HINTS = [
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^ *[\xa0\u3000]|:\xa0", "it holds a no-break or wide space; use plain spaces"),
    (r"^\s*```", "remove the ``` lines"),
    (r"^\s*/[/*]", "a comment begins with #"),
    (r"[“”‘’]", "use straight quotes"),
    (r'"[^"]*\\[dswDSW.(\[?]', "put a regular expression in 'single quotes'"),
    (r"[{,] *\w+: +(?:[@*]|[^\"'{\[,}]*[{\[])|: +[@*]", 'put "quotes" round a value that holds { } [ ] or @'),
]


def suggestion(word: str, known: Iterable[str]) -> str:
    """The tail of a message about an unknown name."""
    names = list(known)
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f'; did you mean "{close[0]}"?'
    return f"; choose from {', '.join(names)}" if names else ""


class Source:
    def __init__(self, text: str, origin: str) -> None:
        self.text = text.removeprefix("\ufeff")
        self.origin = origin
        self._lines: dict[Path, int] = {}
        if len(text) > MAX_CHARACTERS:
            raise RecipeError(f"{origin}:1: a recipe may hold {MAX_CHARACTERS:,} characters at most")
        try:
            # JSON may be indented with tabs, which YAML loaders refuse.
            self.data = json.loads(self.text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError):
            self.data = self._load_yaml()

    def line(self, path: Path) -> int:
        """The line of the deepest part of `path` that is written out."""
        if not self._lines:
            try:
                self._load_yaml()
            except RecipeError:
                return 1
        found: Path = ()
        for step in path:
            if (*found, step) in self._lines:
                found = (*found, step)
        return self._lines.get(found, 1)

    def _load_yaml(self) -> Any:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        text = self.text.replace("\t", " ") if self.text.lstrip().startswith("{") else self.text
        # Loaders trip over tabs at the end of a line, which nobody can see.
        text = re.sub(r"(?m)(?<![ \t])[ \t]+(?=\r?$)", "", text)
        try:
            root = YAML(typ="safe", pure=True).compose(text)
            return None if root is None else self._value(root, ())
        except RecursionError:
            raise RecipeError(f"{self.origin}:1: the recipe is nested too deeply, or holds itself") from None
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            lines = text.split("\n")
            number = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
            number = min(number, len(lines) - 1)
            # The loader often trips a line or two after the fault.
            nearby = "\n".join(lines[max(0, number - 2) : number + 1])
            hints = (advice for shape, advice in _HINTS if re.search(shape, nearby, re.MULTILINE))
            hint = f"; {advice}" if (advice := next(hints, None)) else ""
            cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
            language = "JSON" if text.lstrip().startswith("{") else "YAML"
            raise RecipeError(f"{self.origin}:{number + 1}: not valid {language}: {cause}{hint}") from None

    def _value(self, node: Any, path: Path) -> Any:
        self._lines.setdefault(path, node.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES:
            raise RecipeError(f"{self.origin}:1: a recipe may hold {MAX_VALUES:,} values at most")
        if node.id == "scalar":
            return _scalar(str(node.tag).rpartition(":")[2], node.value)
        if node.id == "sequence":
            return [self._value(item, (*path, index)) for index, item in enumerate(node.value)]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            where = f"{self.origin}:{key.start_mark.line + 1}"
            if key.id != "scalar":
                raise RecipeError(f'{where}: a key must be text; put "quotes" round a value that holds {{ }}')
            if key.value in own:
                raise RecipeError(f'{where}: "{key.value}" is given twice; remove or rename one')
            self._lines[(*path, key.value)] = key.start_mark.line + 1
            value = self._value(item, (*path, key.value))
            bases = value if isinstance(value, list) else [value]
            if key.value == "<<" and all(isinstance(base, dict) for base in bases):
                merged = {name: entry for base in reversed(bases) for name, entry in base.items()}
            else:
                own[key.value] = value
        return merged | own


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _scalar(tag: str, text: str) -> Any:
    """Dates and numbers such as 007 stay as typed: in a request they are codes."""
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() == "true"
    if tag in ("int", "float") and re.fullmatch(r"-?(?:0|[1-9]\d{0,99})(?:\.\d+)?", text):
        return float(text) if "." in text else int(text)
    return text


@dataclass(frozen=True, slots=True)
class Reference:
    """One `${root.path}`."""

    root: str
    path: tuple[str, ...]
    place: "Place"

    def __str__(self) -> str:
        return "${" + ".".join((self.root, *self.path)) + "}"


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a recipe something is written. It collects the references met there, to be checked later."""

    source: Source
    path: Path = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)

    def __truediv__(self, step: str | int) -> "Place":
        return replace(self, path=(*self.path, step))

    def collecting(self) -> "Place":
        """The same place, with a list of references of its own."""
        return replace(self, references=[])

    def error(self, message: str) -> RecipeError:
        return RecipeError(f"{self.source.origin}:{self.source.line(self.path)}: {message}")

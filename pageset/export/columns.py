"""Works out the columns of a table from nested records, and reads a record's value for each."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

Path = tuple[str, ...]

# An object with more keys than this is a map by id, not a record, and stays one cell.
_MOST_KEYS = 200
_DEEPEST = 8
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _exists(day: str) -> bool:
    try:
        date.fromisoformat(day)
    except ValueError:
        return False
    return True


def kind_of(value: Any) -> str:
    if isinstance(value, str):
        return "date" if len(value) == 10 and _DATE.fullmatch(value) and _exists(value) else "str"
    if type(value) is int and abs(value) > 2**53:
        return "long" if -(2**63) <= value < 2**63 else "huge"
    return type(value).__name__


@dataclass(slots=True)
class Shape:
    """All that was seen at one place in the records."""

    kinds: set[str] = field(default_factory=set)
    keys: dict[str, "Shape"] = field(default_factory=dict)
    items: "Shape | None" = None
    longest: int = 0
    opaque: bool = False

    def see(self, value: Any, depth: int = 0) -> None:
        if value is None:
            return
        self.kinds.add(kind_of(value))
        if isinstance(value, dict | list) and (self.opaque or depth >= _DEEPEST):
            self.opaque = True
        elif isinstance(value, dict):
            for key, item in value.items():
                (self.keys.get(key) or self.keys.setdefault(key, Shape())).see(item, depth + 1)
            if len(self.keys) > _MOST_KEYS and depth > 1:
                self.opaque, self.keys = True, {}
        elif isinstance(value, list):
            self.items = self.items or Shape()
            self.longest = max(self.longest, len(value))
            for item in value:
                self.items.see(item, depth + 1)

    def columns(self, unwrapped: Collection[Path], path: Path = ()) -> Iterator[tuple[Path, "Shape"]]:
        """Objects spread into columns. Below an `unwrapped` path, so do lists that never hold more than one."""
        if self.kinds == {"dict"} and not self.opaque and (self.keys or len(path) < 2):
            for key, shape in self.keys.items():
                yield from shape.columns(unwrapped, (*path, key))
        elif self.kinds == {"list"} and self.items and self.longest == 1 and path[:2] in unwrapped:
            yield from self.items.columns(unwrapped, path)
        else:
            yield path, self

    def find(self, path: Path) -> "Shape | None":
        shape: Shape | None = self
        for key in path:
            while shape and shape.items and not shape.keys and not key.isdigit():
                shape = shape.items
            if shape and not shape.opaque:
                shape = shape.items if shape.items and key.isdigit() else shape.keys.get(key)
        return shape


def value_at(value: Any, path: Path, *, unwrap: bool = False) -> Any:
    """A number picks from a list; a name goes through it and picks from each item."""
    for index, key in enumerate(path):
        while unwrap and isinstance(value, list) and len(value) <= 1 and not key.isdigit():
            value = value[0] if value else None
        if isinstance(value, list):
            if not key.isdigit():
                return [value_at(item, path[index:], unwrap=unwrap) for item in value]
            value = value[int(key)] if int(key) < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value

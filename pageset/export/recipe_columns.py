"""Writes what the layouts' readers know into a crawl's recipe, as fields that a user can read and edit."""

import io
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML

from pageset.export.deriving import Deriving
from pageset.export.readers import Readers
from pageset.model.errors import UsageError
from pageset.store import crawls
from pageset.store.database import Database
from pageset.tables.fields import field_of, places_to_write
from pageset.tables.places import Place


def _holder(kind: dict[str, Any], recipe: str, place: Place) -> dict[str, Any] | None:
    """The page kind or the interface that can have a field for this place."""
    interface = place.origin.removeprefix("data.")
    holder = kind if interface == place.origin else (kind.get("interfaces") or {}).get(interface)
    if field_of("", place) is None or holder is None or "rows" in holder or "paging" in holder:
        return None
    # With fields an interface's data is no longer its whole reply, which other calls may name.
    return None if holder is not kind and "fields" not in holder and f"${{{interface}." in recipe else holder


def _add(kind: dict[str, Any], recipe: str, column: str, place: Place) -> None:
    field, holder = field_of(column, place), _holder(kind, recipe, place)
    if field is None or holder is None:
        return
    whole = {} if holder is kind else {"reply": {"json": "@"} if "json" in field else {"css": "body"}}
    fields = holder.setdefault("fields", whole)
    if column not in fields or f"${{page.{column}" not in recipe:
        fields[column] = field if column in ("name", "price") else field | {"required": False}


def _add_columns(readers: Readers, layout: str, kind: dict[str, Any], recipe: str) -> Iterator[str]:
    """Gives a comment for each example that no field can stand for."""
    found = readers.of_layout(layout)
    if found and (currency := found[0].currency) and currency.place.startswith("layout dom"):
        kind.setdefault("fields", {}).setdefault("currency", {"value": currency.value})
    for column, place in (places_to_write(*found) if found else {}).items():
        if column in readers.examples and _holder(kind, recipe, place) is None:
            try:
                place = readers.learn_example(column, lambda each: bool(_holder(kind, recipe, each)))[0][0]
            except UsageError:
                yield f"# No field can read {column!r}, which an example found at {str(place)!r}.\n"
        _add(kind, recipe, column, place)


def with_columns(recipe: str, database: Database, reference: str | None) -> str:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    written = yaml.load(recipe)
    with database.reading() as connection:
        crawl = crawls.find(connection, reference)
        if crawl.options.recipe_text is not None:
            return recipe
        with Deriving(database, connection, crawl, lambda _: None, lambda _: None) as deriving:
            deriving.read_cards()
            kinds = written["pages"].items()
            comments = [
                each for name, kind in kinds for each in _add_columns(deriving.readers, name, kind, recipe)
            ]
    yaml.dump(written, text := io.StringIO())
    return text.getvalue() + "".join(comments)

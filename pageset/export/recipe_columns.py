"""Writes what the layouts' readers know into a crawl's recipe, as fields that a user can read and edit."""

import io
from typing import Any

from ruamel.yaml import YAML

from pageset.export.deriving import Deriving
from pageset.store import crawls
from pageset.store.database import Database
from pageset.tables.fields import field_of, places_to_write
from pageset.tables.places import Place


def _add(kind: dict[str, Any], column: str, place: Place, recipe: str) -> None:
    field, interface = field_of(column, place), place.origin.removeprefix("data.")
    holder = kind if interface == place.origin else (kind.get("interfaces") or {}).get(interface)
    if field is None or holder is None or "rows" in holder or "paging" in holder:
        return
    if holder is not kind and "fields" not in holder:
        # With fields an interface's data is no longer its whole reply, which other calls may name.
        if f"${{{interface}." in recipe:
            return
        holder["fields"] = {"reply": {"json": "@"} if "json" in field else {"css": "body"}}
    fields = holder.setdefault("fields", {})
    if column not in fields or f"${{page.{column}" not in recipe:
        fields[column] = field if column in ("name", "price") else field | {"required": False}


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
            for name, kind in written["pages"].items():
                found = deriving.readers.of_layout(name)
                for column, place in (places_to_write(*found) if found else {}).items():
                    _add(kind, column, place, recipe)
    yaml.dump(written, text := io.StringIO())
    return text.getvalue()

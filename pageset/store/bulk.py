"""Statements over many rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from pageset.model.jsontext import dumps

T = TypeVar("T")

# Well within the 32,766 variables that most SQLite builds allow.
CHUNK = 2000
_VALUE_BYTES = 4_000_000

_KEYS_AS_JSON = sa.select(
    sa.func.json_each(sa.bindparam("keys", type_=sa.Text)).table_valued("value").c.value
)
_KEYS_AS_ARRAY = sa.any_(sa.bindparam("keys", type_=sa.ARRAY(sa.Text)))


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def select_in(
    connection: sa.Connection, query: Any, column: sa.ColumnElement[Any], keys: Iterable[str]
) -> list[Any]:
    """The rows of `query` whose `column` is one of `keys`.

    The keys go as one value, so the statement is the same for any number of them and is compiled once.
    """
    wanted = list(keys)
    if not wanted:
        return []
    if connection.dialect.name == "sqlite":
        return list(connection.execute(query.where(column.in_(_KEYS_AS_JSON)), {"keys": dumps(wanted)}).all())
    return list(connection.execute(query.where(column == _KEYS_AS_ARRAY), {"keys": wanted}).all())


@cache
def _insert_sql(dialect: str, table: sa.Table, columns: tuple[str, ...], replace: bool) -> str:
    module = import_module(f"sqlalchemy.dialects.{dialect}")
    if dialect == "sqlite":
        assert [name for name in table.c.keys() if name in columns] == list(columns), "fields out of order"  # noqa: SIM118
        statement = module.insert(table).values({name: sa.bindparam(name) for name in columns})
    else:
        rows = sa.text(f"json_populate_recordset(NULL::{table.name}, CAST(:rows AS json))")
        statement = module.insert(table).from_select(
            columns, sa.select(*map(sa.column, columns)).select_from(rows)
        )
    if replace:
        changed = {name: statement.excluded[name] for name in columns if not table.c[name].primary_key}
        statement = statement.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changed)
    else:
        statement = statement.on_conflict_do_nothing()
    return str(
        statement.compile(dialect=module.dialect(paramstyle="qmark" if dialect == "sqlite" else "format"))
    )


def insert(connection: sa.Connection, table: sa.Table, rows: Sequence[Any], *, replace: bool = False) -> None:
    """Insert named tuples. Running it twice does no harm: a row that exists stays, or is replaced.

    SQLite takes the tuples as they are, and Postgres many rows as one JSON value: a fraction of the cost
    of binding each row.
    """
    if not rows:
        return
    fields = rows[0]._fields
    sql = _insert_sql(connection.dialect.name, table, fields, replace)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(sql, list(rows))
        return
    binary = [name for name in fields if isinstance(table.c[name].type, sa.LargeBinary)]
    largest = max((len(getattr(row, name)) for name in binary for row in rows), default=0)
    for chunk in chunks(rows, min(CHUNK, _VALUE_BYTES // (largest + 1) + 1)):
        objects = [dict(zip(fields, row, strict=True)) for row in chunk]
        for name in binary:
            for row in objects:
                row[name] = f"\\x{row[name].hex()}"
        connection.exec_driver_sql(sql, (dumps(objects),))


def update_sets(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Give each row's columns to the set that its "id" names."""
    if rows:
        connection.execute(table.update().where(table.c.set_id == sa.bindparam("id")), rows)

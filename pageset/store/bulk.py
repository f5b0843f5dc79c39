"""Statements over many rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from pageset.model.jsontext import dumps

T = TypeVar("T")

# Well within the 32,766 variables that most SQLite builds allow.
CHUNK = 2000

_KEYS_AS_JSON = sa.select(
    sa.func.json_each(sa.bindparam("keys", type_=sa.Text)).table_valued("value").c.value
)
_KEYS_AS_ARRAY = sa.any_(sa.bindparam("keys", type_=postgresql.ARRAY(sa.Text)))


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
    module: Any = sqlite if dialect == "sqlite" else postgresql
    statement = module.insert(table).values({name: sa.bindparam(name) for name in columns})
    if replace:
        changed = {name: statement.excluded[name] for name in columns if not table.c[name].primary_key}
        statement = statement.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changed)
    else:
        statement = statement.on_conflict_do_nothing()
    compiled = statement.compile(
        dialect=module.dialect(paramstyle="qmark" if dialect == "sqlite" else "format")
    )
    assert tuple(compiled.positiontup) == columns, "a record's fields must be in its table's order"
    return str(compiled)


def insert(connection: sa.Connection, table: sa.Table, rows: Sequence[Any], *, replace: bool = False) -> None:
    """Insert named tuples. Running it twice does no harm: a row that exists stays, or is replaced.

    The tuples go to the driver as they are, which halves the cost of a row.
    """
    if rows:
        sql = _insert_sql(connection.dialect.name, table, rows[0]._fields, replace)
        connection.exec_driver_sql(sql, list(rows))


def update_sets(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Give each row's columns to the set that its "id" names."""
    if rows:
        connection.execute(table.update().where(table.c.set_id == sa.bindparam("id")), rows)

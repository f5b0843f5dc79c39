"""Parquet, with a real type for each column whose values agree on one, and JSON text for the rest."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Any, BinaryIO

from pageset.export.columns import Shape
from pageset.export.table import Table
from pageset.model.errors import PagesetError
from pageset.model.jsontext import dumps
from pageset.store.bulk import chunks

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise PagesetError("Parquet and data frames need the parquet extra: pip install '.[parquet]'") from None

_ROWS_AT_A_TIME = 2000

Convert = Callable[[Any], Any]


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else dumps(value)).encode(errors="replace").decode()


def _typed(shape: Shape) -> tuple[Any, Convert]:
    """The Arrow type of a column, and what turns a value that is not null into it."""
    kinds = shape.kinds
    if kinds == {"bool"}:
        return pa.bool_(), bool
    if kinds == {"date"}:
        return pa.date32(), date.fromisoformat
    if kinds and kinds <= {"int", "long"}:
        return pa.int64(), int
    if kinds and kinds <= {"int", "float"}:
        return pa.float64(), float
    if kinds == {"list"} and shape.items and not shape.opaque:
        item_type, item = _nullable(shape.items)
        return pa.list_(item_type), lambda values: [item(value) for value in values]
    if kinds == {"dict"} and shape.keys and not shape.opaque:
        fields = {key: _nullable(inner) for key, inner in shape.keys.items()}
        struct = pa.struct([(_text(key), field[0]) for key, field in fields.items()])
        return struct, lambda record: {_text(key): field[1](record.get(key)) for key, field in fields.items()}
    return pa.string(), _text


def _nullable(shape: Shape, name: str = "") -> tuple[Any, Convert]:
    arrow_type, convert = (
        (pa.timestamp("s", "UTC"), datetime.fromisoformat) if name == "fetchedAt" else _typed(shape)
    )
    return arrow_type, lambda value: None if value is None else convert(value)


def batches(table: Table, *, own_times: bool) -> tuple[Any, Iterator[Any]]:
    """The Arrow schema and the record batches. `own_times` says that `fetchedAt` is pageset's, not a site's."""
    typed = [_nullable(column.shape, column.name if own_times else "") for column in table.columns]
    schema = pa.schema(
        [(_text(column.name), kind) for column, (kind, _) in zip(table.columns, typed, strict=True)]
    )

    def made() -> Iterator[Any]:
        for some in chunks(table.rows(), _ROWS_AT_A_TIME):
            arrays = [
                pa.array([convert(row[i]) for row in some], kind) for i, (kind, convert) in enumerate(typed)
            ]
            yield pa.record_batch(arrays, schema=schema)

    return schema, made()


def as_arrow(table: Table, *, own_times: bool) -> Any:
    schema, made = batches(table, own_times=own_times)
    return pa.Table.from_batches(made, schema)


def write_parquet(table: Table, out: BinaryIO, *, own_times: bool) -> int:
    schema, made = batches(table, own_times=own_times)
    count = 0
    with pq.ParquetWriter(out, schema, compression="zstd") as writer:
        for batch in made:
            writer.write_batch(batch)
            count += batch.num_rows
    return count

"""A database for a process with many writing threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike

import sqlalchemy as sa

from pageset.store.database import Database


class SerialisedDatabase(Database):
    """SQLite has a blocked writer sleep and try again, which idles the store and starves the unlucky."""

    def __init__(self, location: str | PathLike[str], *, create: bool = False) -> None:
        super().__init__(location, create=create)
        self._turn = threading.Lock() if self.path else nullcontext()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._turn, super().writing() as connection:
            yield connection

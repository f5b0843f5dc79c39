"""Locks that end with their process, so that nothing needs cleaning up after `kill -9`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from pageset.model.errors import StoreError
from pageset.model.identity import digest


class Busy(StoreError):
    """Another process holds the lock."""


def advisory_key(name: str) -> int:
    return int(digest(14, "pageset", name), 16)


@contextmanager
def file_lock(database: Path, name: str, wait: float = 600) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(f"{database}.{name}.lock", timeout=wait, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Busy(f"another process holds {lock.lock_file}") from None
    except OSError as error:
        raise StoreError(f"cannot write beside {database}: {error.strerror}") from None
    try:
        yield
    finally:
        # Should two processes ever slip through here, a crawl's run number still lets only one write.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def is_being_run(connection: sa.Connection, path: Path | None, crawl_id: str) -> bool:
    if path is None:
        key = advisory_key(crawl_id)
        query = (
            "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = %s AND objid = %s"
        )
        return connection.exec_driver_sql(query, (key >> 32, key & 0xFFFFFFFF)).first() is not None
    try:
        with file_lock(path, crawl_id, wait=0):
            return False
    except StoreError:
        return True


class CrawlLock:
    """Held by whoever runs or deletes a crawl."""

    def __init__(self, engine: sa.Engine, path: Path | None, crawl_id: str) -> None:
        self._engine = engine
        self._crawl_id = crawl_id
        self._path = path
        self._held = ExitStack()

    def acquire(self) -> None:
        """Raises Busy. After a Postgres restart, call it again."""
        busy = Busy(f"crawl {self._crawl_id} is being run by another process; stop that one first")
        self.release()
        if self._path:
            try:
                self._held.enter_context(file_lock(self._path, self._crawl_id, wait=0.5))
            except Busy:
                raise busy from None
            return
        # A transaction's lock, since only that kind survives PgBouncer. The open transaction reads nothing
        # and so holds no vacuum back. The wait lets the server notice that a killed holder is gone.
        connection = self._held.enter_context(self._engine.connect())
        self._held.callback(connection.invalidate)
        connection.exec_driver_sql(
            "SET LOCAL lock_timeout = 1000; SET LOCAL idle_in_transaction_session_timeout = 0"
        )
        try:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({advisory_key(self._crawl_id)})")
        except sa.exc.OperationalError as error:
            self.release()
            raise error if error.connection_invalidated else busy from None

    def release(self) -> None:
        self._held.close()

"""Object storage, such as s3://bucket/key, through fsspec."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pageset.model.errors import PagesetError, UsageError


def is_remote(place: object) -> bool:
    return isinstance(place, str) and "://" in place


@contextmanager
def _reaching(url: str) -> Iterator[tuple[Any, str]]:
    if not url.startswith("s3://"):
        raise UsageError(f"cannot write {url}: give a path, or a URL that starts with s3://")
    try:
        import fsspec

        fsspec.get_filesystem_class("s3")
    except ImportError:
        raise PagesetError(f"{url} needs the s3 extra: pip install '.[s3]'") from None
    try:
        yield fsspec.url_to_fs(url)
    # botocore's errors, such as for missing credentials, share no class with the system's.
    except Exception as error:
        cause = "there is no such bucket" if isinstance(error, FileNotFoundError) else error
        raise PagesetError(f"cannot write {url}: {cause}") from None


def check(url: str) -> None:
    """Fail now if the library, the credentials or the bucket are missing."""
    # Leave to write need not come with leave to list.
    with _reaching(url) as (system, path):
        try:
            system.call_s3("list_objects_v2", Bucket=path.partition("/")[0], MaxKeys=1)
        except PermissionError as error:
            if "AccessDenied" not in str(error.__cause__):
                raise


def exists(url: str) -> bool:
    with _reaching(url) as (system, path), suppress(PermissionError):
        return bool(system.exists(path))
    return False


def upload(file: str, url: str) -> None:
    with _reaching(url) as (system, path):
        system.put_file(file, path)

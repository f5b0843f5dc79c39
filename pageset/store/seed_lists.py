"""The URLs of sitemaps that are not yet sets. They wait in blocks, so that a million are stored in a moment."""

from collections.abc import Sequence

import sqlalchemy as sa

from pageset.model.compression import compress, decompress
from pageset.store.schema import seed_lists

_lists = seed_lists.c


def add(connection: sa.Connection, crawl_id: str, first_order: int, urls: Sequence[str]) -> None:
    packed = compress("\n".join(urls).encode())
    connection.execute(seed_lists.insert().values(crawl_id=crawl_id, first_order=first_order, urls=packed))


def take(connection: sa.Connection, crawl_id: str, first_order: int) -> list[str]:
    block = seed_lists.delete().where(_lists.crawl_id == crawl_id, _lists.first_order == first_order)
    return decompress(connection.execute(block.returning(_lists.urls)).scalar_one()).decode().split("\n")

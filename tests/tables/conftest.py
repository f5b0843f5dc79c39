import json
from pathlib import Path

import pytest


@pytest.fixture
def rows(crawl):
    """The rows of the last crawl, as `export` writes them."""

    def read(table=None, **choice):
        crawl.last.export("rows.jsonl", table=table, **choice)
        return [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]

    return read

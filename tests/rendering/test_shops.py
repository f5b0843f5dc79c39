"""The shops that build in seconds, crawled by default. `make sites` runs all six, in every way."""

import pytest

from tests.sites import missing_tools, serve
from tests.support.commands import exported, run
from tests.support.programs import lacking


@pytest.mark.parametrize("name", ["htmx", "spa"])
def test_one_url_gives_the_whole_shop(name, lightpanda):
    if missing := missing_tools(name):
        lacking(f"the {name} shop needs {', '.join(missing)}")
    with serve(name, 30) as shop:
        summary = run("crawl", shop.url, "--depth", 4, "--browser", lightpanda, *shop.flags).stderr
    assert (shop.problems(exported()), shop.writes) == ([], [])
    assert "Warning" not in summary

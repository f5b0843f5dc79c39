"""The shops on real tool chains, by default. `make sites` runs them in every other way."""

import pytest

from tests.sites import NAMES, missing_tools, serve
from tests.support.commands import exported, run
from tests.support.programs import lacking


@pytest.mark.parametrize("name", [name for name in NAMES if name != "wordpress"])
def test_one_url_gives_the_whole_shop(name, lightpanda):
    if missing := missing_tools(name):
        lacking(f"the {name} shop needs {', '.join(missing)}")
    with serve(name, 30) as shop:
        summary = run("crawl", shop.url, "--depth", 4, "--browser", lightpanda, *shop.flags).stderr
    assert (shop.problems(exported()), shop.writes) == ([], [])
    assert "Warning" not in summary

import pytest


@pytest.fixture
def render(crawl, engine):
    """As `crawl`, with every page in each browser in turn."""

    def run(*seeds, **settings):
        return crawl(*seeds, **{"render": "always", "browser": engine, "depth": 1} | settings)

    return run

from functools import partial

import pytest


@pytest.fixture(params=[None, "httpx:AsyncHTTPTransport"], ids=["own", "stock"])
def crawl_on_each(request, crawl):
    """On pageset's own transport, and on the one that httpx comes with."""
    return partial(crawl, transport=request.param)

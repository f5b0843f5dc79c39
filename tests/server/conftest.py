import os
import threading
from pathlib import Path

import pytest

from tests.browser import chromium
from tests.server.serving import EXPOSED, TOKEN, Server
from tests.support.site import page


def _shared(tmp_path_factory, *flags):
    # No proxy or setting of the developer's may steer it.
    env = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("PAGESET_") or name.lower().endswith("_proxy"))
    }
    # As in every test that names no browser.
    env["PYTHONPATH"] = str(Path(__file__).parents[1] / "support" / "no_browser")
    server = Server(tmp_path_factory.mktemp("server"), *flags, env=env | {"SHOP_KEY": "the-operators-key"})
    yield server
    server.stop()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    yield from _shared(tmp_path_factory, "-H", "X-Operator: the-operators-header")


@pytest.fixture(scope="session")
def exposed(tmp_path_factory):
    yield from _shared(tmp_path_factory, *EXPOSED, "--max-seeds", 1000)


@pytest.fixture
def start_server(tmp_path):
    started = []

    def start(*flags):
        started.append(Server(tmp_path, *flags))
        return started[-1]

    yield start
    for each in started:
        each.process.terminate()
    for each in started:
        each.process.wait(60)
        each.stop()


@pytest.fixture
def gate(site):
    """`site[path] = gate.page` holds its requests until `gate.set()`."""
    event = threading.Event()
    event.page = lambda _: event.wait(60) and page()
    yield event
    event.set()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a server's page, which may load nothing from elsewhere and throw nothing."""
    faults = []
    with browser.new_context(http_credentials={"username": "me", "password": TOKEN}) as context:

        def visit(server, path=""):
            tab = context.new_page()
            tab.on("pageerror", lambda error: faults.append(error.stack))
            tab.on("request", lambda request: server.url in request.url[:30] or faults.append(request.url))
            tab.goto(f"{server.url}/#{path.removeprefix('/api/crawls/')}")
            return tab

        yield visit
    assert faults == []

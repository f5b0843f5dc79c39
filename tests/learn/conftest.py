import pytest

from tests.browser import chromium_program


@pytest.fixture
def browser(monkeypatch):
    """Has `learn` and `verify` use Chromium."""
    monkeypatch.setenv("PAGESET_BROWSER", chromium_program())

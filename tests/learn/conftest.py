import shlex

import pytest

from tests.browser import chromium_program


@pytest.fixture
def browser(tmp_path, monkeypatch):
    """Has `learn` and `verify` use a Chromium that can reach nothing but loopback."""
    script = tmp_path / "chromium"
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([chromium_program(), rules])} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PAGESET_BROWSER", str(script))
    return str(script)

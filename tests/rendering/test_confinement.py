"""An engine that a page has taken over reaches neither the user's files nor the network."""

import sys
from pathlib import Path

import pytest

from pageset.browser import confinement
from pageset.browser.programs import unconfined
from tests.support.commands import run
from tests.support.site import page

STAND_IN = """#!{python}
import os, socket, sys

def tried(act):
    try:
        act()
    except PermissionError:
        return "refused"
    return "done"

def connect(family, address):
    socket.socket(family).connect(address)

acts = {{
    "own": lambda: open("note", "w").write("x"),
    "read": lambda: open({private!r}).read(),
    "write": lambda: open({private!r} + ".new", "w"),
    "list": lambda: os.listdir(os.path.dirname({private!r})),
    "tcp": lambda: connect(socket.AF_INET, ("127.0.0.1", {port})),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", {port})),
    "unix": lambda: connect(socket.AF_UNIX, {private!r}),
}}
sys.exit(",".join(f"{{name}}={{tried(act)}}" for name, act in acts.items()))
"""


@pytest.mark.skipif(not confinement.landlock_version(), reason="this system has no Landlock")
def test_a_stand_in_engine_has_only_its_folder(site, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("mine")
    engine = Path("lightpanda").absolute()
    engine.write_text(
        STAND_IN.format(python=sys.executable, private=str(private), port=site.host.split(":")[1])
    )
    engine.chmod(0o755)
    site["/"] = page()
    said = run("crawl", site.url(), "--browser", engine, "--render", "always", status=3).stderr
    refused = ",".join(f"{name}=refused" for name in ("read", "write", "list", "tcp", "udp", "unix"))
    assert f"own=done,{refused}" in "".join(said.split())


def test_a_system_that_cannot_confine_is_named(monkeypatch):
    monkeypatch.setattr(confinement, "landlock_version", lambda: 0)
    assert "unconfined" in unconfined([("lightpanda", "/bin/lightpanda")])
    assert unconfined([]) is None

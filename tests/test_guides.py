"""Each guide's commands give the output that it shows, and every link in the docs leads somewhere.

A guide's `console` blocks are run in order, and a block with a `title` is saved as that file. In the output shown,
… stands for anything, and ids and times may differ.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.sites.shop import free_port, stop
from tests.support.commands import start

ROOT = Path(__file__).parent.parent
GUIDES = ["tutorial", "login", "nightly", "first-handler", "team"]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
VARYING = re.compile(r"\b[0-9a-f]{10,}\b|\b\d+\.\d+ ?s\b|\d{4}-\d\d-\d\dT[\d:]+Z")


def plain(text):
    return "\n".join(" ".join(line.split()) for line in VARYING.sub("#", text).splitlines() if line.strip())


def wait_for(port):
    deadline = time.monotonic() + 60
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert time.monotonic() < deadline
        time.sleep(0.05)


def output_of(command):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    if re.fullmatch(r"pageset [^|>$]*", command):
        return start(*shlex.split(command)[1:], **streams).communicate()[0]
    return subprocess.run(command, shell=True, **streams).stdout


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_shows_what_its_commands_print(guide, lightpanda, monkeypatch):
    text = (ROOT / "docs" / f"{guide}.md").read_text()
    for port in set(re.findall(r"--port (\d+)", text)):
        text = re.sub(rf"(?<=:){port}\b|(?<=--port ){port}\b", str(free_port()), text)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # As with the browser extra.
    monkeypatch.delenv("PYTHONPATH")
    Path("examples").symlink_to(ROOT / "examples")
    compared = 0
    with ExitStack() as servers:
        for language, title, content in BLOCK.findall(text):
            if title:
                Path(title).write_text(content)
            for step in re.split(r"^\$ ", content, flags=re.M)[1:] if language == "console" else ():
                command, shown = re.split(r"(?<!\\)\n", step, maxsplit=1)
                if command.endswith("&"):
                    servers.callback(stop, subprocess.Popen(command[:-1], shell=True, start_new_session=True))
                    wait_for(int(re.search(r"--port (\d+)", command)[1]))
                    continue
                output = output_of(command)
                # A slow machine has time for lines of progress.
                printed = plain(re.sub(r".* sets? done, .*\n", "", output))
                pattern = ".*".join(re.escape(part.strip()) for part in plain(shown).split("…"))
                assert re.fullmatch(pattern, printed, re.S), f"$ {command}\n{output}"
                compared += 1
    assert compared >= 3


def anchors_in(path):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", path.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", ROOT / "examples" / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
        ):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_architecture_page_names_files_that_exist():
    paths = re.findall(r"`((?:\w+/)+\w+\.py)`", (ROOT / "docs" / "architecture.md").read_text())
    assert len(paths) > 20
    assert [
        path for path in paths if not ((ROOT / "pageset" / path).exists() or (ROOT / path).exists())
    ] == []

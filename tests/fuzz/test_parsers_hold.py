import subprocess
import sys
from pathlib import Path

import pytest

from pageset import PagesetError
from pageset.js import source, syntax
from pageset.model.errors import BadReply
from pageset.model.flight import decoded
from pageset.model.jsontext import parse_payload
from pageset.seeds import patterns
from tests.fuzz.targets import TARGETS

CASES = {"script": 150, "recipe": 150, "markup": 300}


@pytest.mark.parametrize("cases", sorted({*CASES.values(), 1000}))
def test_a_short_seeded_run(cases):
    names = [name for name in TARGETS if CASES.get(name, 1000) == cases]
    command = [sys.executable, "-m", "tests.fuzz", *names, "--cases", str(cases)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_flight_row_may_claim_any_length():
    assert decoded(b'0:{"a":"$1"}\n1:T' + b"9" * 30 + b",text") == {"0": {"a": "text"}}


def test_a_list_of_unknown_length_is_read():
    TARGETS["script"].read("$.get('/api/stock', {zone: $('#zone').filter()})")


def test_broken_code_that_the_grammar_would_chew_on_for_hours_is_given_up(monkeypatch):
    monkeypatch.setattr(syntax, "PARSE_SECONDS", 0.1)
    text = "cb({on: " + "!: " * 20_000 + "!0})"
    with pytest.raises(BadReply):
        parse_payload(text)
    assert "parsing it took" in source.parsed(text).problem


def test_a_pattern_of_endless_groups_is_refused():
    with pytest.raises(PagesetError, match="more than 100 ranges"):
        patterns.count("https://" + "{a|b}" * 3000)

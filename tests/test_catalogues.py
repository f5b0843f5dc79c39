"""The docs, the source and the catalogues of codes agree."""

import ast
import re
from pathlib import Path
from typing import get_args

from pageset.model.codes import CODES, Trait
from pageset.model.endings import How
from pageset.model.warnings import KINDS

ROOT = Path(__file__).parent.parent
WORDS = {
    "retried": Trait.RETRIED,
    "blocks": Trait.REFUSAL,
    "gone": Trait.GONE,
    "absent": Trait.ABSENT,
    "rows kept": Trait.CUT,
    "set aside": Trait.ASIDE,
}
# The place of the code among the arguments.
TAKE_A_CODE = {"JobError": 0, "BadReply": 0, "Closed": 0, "_skip": 0, "skip": 1}


def rows_of(page):
    """Each code in the first column of a table, with its row's last cell."""
    lines = (ROOT / "docs" / page).read_text().splitlines()
    rows = [line[1:-1].split("|") for line in lines if line.startswith("| `")]
    return [(code, row[-1].strip()) for row in rows for code in re.findall(r"`(\w+)`", row[0])]


def nodes():
    for path in [*(ROOT / "pageset").rglob("*.py"), *(ROOT / "handlers").rglob("*.py")]:
        if path.name != "codes.py":
            yield from ast.walk(ast.parse(path.read_text()))


def test_the_docs_have_each_error_code_once_with_what_follows_from_it():
    expected = [
        (code, ", ".join(word for word, trait in WORDS.items() if trait in traits))
        for code, traits in CODES.items()
    ]
    assert sorted(rows_of("errors.md")) == sorted(expected)


def test_the_source_uses_the_declared_codes_and_no_others():
    used, texts = set(), set()
    for node in nodes():
        if isinstance(node, ast.Constant):
            texts.add(node.value)
        elif isinstance(node, ast.Call):
            place = TAKE_A_CODE.get(ast.unparse(node.func).rpartition(".")[2])
            given = [] if place is None else node.args[place : place + 1]
            given += [keyword.value for keyword in node.keywords if keyword.arg == "skipped"]
            used |= {each.value for each in given if isinstance(each, ast.Constant) and each.value}
    assert len(used) > 50
    assert used - CODES.keys() == set()
    assert {code for code in CODES if not code.startswith("http_")} - texts == set()


def test_the_docs_have_each_warning_and_each_ending():
    assert sorted(code for code, _ in rows_of("warnings.md")) == sorted([*KINDS, *get_args(How)])

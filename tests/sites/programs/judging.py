"""Compares a crawl's tables with what a program's database holds."""

import re
from collections import Counter, defaultdict
from urllib.parse import unquote


def _agrees(found, true):
    if isinstance(true, int | float):
        return isinstance(found, int | float) and abs(found - true) < 0.006
    if isinstance(true, str) and isinstance(found, str):
        # A date may come with its time.
        return found.split() == true.split() or bool(
            re.fullmatch(r"[\d-]{10}", true) and found.startswith(true)
        )
    return found == true


def _pattern(item):
    paths = [each["path"] for each in (item, *(item.get("variants") or ())) if each.get("path")]
    return re.compile(item.get("match") or "|".join(re.escape(unquote(path)) + r"(\?|$)" for path in paths))


def compared(truth, tables):
    """For each cell that the truth knows: its column, what was found, what is true, and the item's path.

    `tables` has the rows of each table by name. The first has a row for each item.
    """
    patterns = [_pattern(item) for item in truth]
    rows = defaultdict(list)
    for name, table in tables.items():
        for row in table:
            owner = next((n for n, each in enumerate(patterns) if each.search(unquote(row["url"]))), None)
            rows[name, owner].append(row)
        yield f"{name} of no item", [row["url"] for row in rows[name, None]], [], ""
    main, *parts = tables
    for number, item in enumerate(truth):
        yield main, len(rows[main, number]), 1, item["path"]
        for row in rows[main, number][:1]:
            yield from ((key, row[key], item[key], item["path"]) for key in item if key in row)
        for name in parts:
            found, listed = rows[name, number], item.get(name, [])
            if listed is None:
                continue
            yield name, len(found), len(listed), item["path"]
            for true in listed if found else ():
                row = max(found, key=lambda row, true=true: sum(_agrees(row.get(k), true[k]) for k in true))
                yield from (
                    (f"{name}.{key}", row[key], true[key], item["path"]) for key in true if key in row
                )


def faults(truth, tables):
    """A line for each column that has a wrong or a missing value, with one example."""
    counts, examples = defaultdict(Counter), {}
    for column, found, true, path in compared(truth, tables):
        verdict = "right" if _agrees(found, true) else "missing" if found is None else "wrong"
        counts[column][verdict] += 1
        if verdict == "wrong" or (verdict == "missing" and column not in examples):
            examples[column] = f"{path} has {str(found)[:120]!r}, not {str(true)[:120]!r}"
    return [f"{column}: {dict(counts[column])}; {example}" for column, example in examples.items()]

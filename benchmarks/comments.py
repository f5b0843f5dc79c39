"""How right the table `comments` is on real forum pages.

python -m benchmarks.comments FOLDER [0|1]

FOLDER is a checkout of github.com/fhgr/harvest, whose pages its authors labelled. 0 and 1 are its halves, by forum.
"""

import json
import re
import sys
import zlib
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.measuring import print_table
from pageset.tables.page import Page
from pageset.tables.reviews import posts_of

#: A row is a labelled post if their words overlap this much, as an F1.
SAME = 0.8


def words(text: str | None) -> Counter[str]:
    return Counter(re.findall(r"\w+", (text or "").lower()))


def overlap(one: Counter[str], other: Counter[str]) -> float:
    return 2 * (one & other).total() / max(one.total() + other.total(), 1)


def scored(labelled: dict) -> Counter[str]:
    # Some pages were saved as XML, and to an HTML parser all that follows `<iframe/>` is inside it.
    html = re.sub(r"<(iframe|script|textarea|style|title)\b([^<>]*)/>", r"<\1\2></\1>", labelled["html"])
    rows = posts_of(Page(labelled["url"], {}, html), only_reviews=False)
    posts = [words(each["post_text"]["surface_form"]) for each in labelled["gold_standard_annotation"]]
    found = [words(row["text"]) for row in rows]
    counts = Counter(rows=len(rows), posts=len(posts))
    counts["words"] = sum(each.total() for each in (*posts, *found))
    counts["shared"] = (sum(posts, Counter()) & sum(found, Counter())).total()
    for post in posts:
        best = max(found, key=lambda each, post=post: overlap(each, post), default=None)
        if best is not None and overlap(best, post) >= SAME:
            found.remove(best)
            counts["right"] += 1
    return counts


def pages_in(folder: str, halves: str) -> list[dict]:
    pages = (
        json.loads(path.read_text()) for path in sorted(Path(folder, "corpus/goldDocuments").glob("*.json"))
    )
    return [page for page in pages if str(zlib.crc32(urlsplit(page["url"]).netloc.encode()) % 2) in halves]


def main(folder: str, halves: str = "01") -> None:
    pages = pages_in(folder, halves)
    total = sum(map(scored, pages), Counter())
    scores = 2 * total["right"] / (total["rows"] + total["posts"]), 2 * total["shared"] / total["words"]
    print_table(
        ["pages", "posts", "F1 of posts", "F1 of words"],
        [[str(len(pages)), str(total["posts"]), *(f"{s:.2f}" for s in scores)]],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

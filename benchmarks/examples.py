"""How right a column is that two examples taught, on saved pages of real sites.

python -m benchmarks.examples FOLDER [0|1]

FOLDER holds `debian`, into which `dpkg -x` has unpacked Debian 12's packages of these manuals; `fake-jobs`, a
checkout of github.com/realpython/fake-jobs; and `rustsec`, the branch gh-pages of github.com/rustsec/advisory-db.
0 and 1 are the halves. A model wrote each column's XPath and pattern, which give its true values.
"""

import json
import re
import sys
import tempfile
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import parsel

import pageset
from benchmarks.measuring import print_table
from tests.support.site import Reply, Site

MOST_PAGES = 120
DOC = "debian/usr/share/doc"


def after(label: str, tag: str = "dt") -> str:
    return f"//{tag}[normalize-space(translate(., ':\u00a0', ''))='{label}']/following-sibling::*[1]"


#: For each half, each site's pages and its columns.
HALVES = [
    {
        "fake-jobs/jobs/*.html": {
            "job": ("(//h1)[2]", ".+"),
            "employer": ("//h2", ".+"),
            "town": ("//p[@id='location']", "Location: (.+),"),
            "text": ("//div[@class='content']/p[1]", ".+"),
        },
        f"{DOC}/apache2-doc/manual/en/mod/mod_*.html": {
            "module": ("//h1", "Module (.+)"),
            "purpose": ("//div[@id='preamble']" + after("Description", "th"), ".+"),
            "source": ("//div[@id='preamble']" + after("SourceFile", "th"), ".+"),
            "needs": ("//div[@id='preamble']" + after("Compatibility", "th"), ".+"),
        },
        f"{DOC}/postgresql-doc-15/html/sql-[a-z]*.html": {
            "command": ("//div[@class='refnamediv']/h2", ".+"),
            "purpose": ("//div[@class='refnamediv']/p", "— (.+)"),
            "standard": ("//div[h2='Compatibility']/p[1]", ".+"),
        },
        f"{DOC}/sqlite3/releaselog/3_*.html": {
            "version": ("//h2", r"Release (\S+)"),
            "day": ("//h2", r"On (\S+)"),
            "hash": ("//li[starts-with(normalize-space(), 'SHA')]", r"sqlite3.c: (\w+)"),
        },
        f"{DOC}/cmake-data/html/policy/*.html": {
            "policy": ("//h1", r"\w+"),
            "since": ("//section/div[@class='versionadded'][1]", r"New in version ([\d.]*\d)"),
            "summary": ("//section/p[1]", ".+"),
        },
    },
    {
        "rustsec/advisories/RUSTSEC-*.html": {
            "headline": ("//span[@class='subtitle']/p | //header/p", ".+"),
            "reported": (after("Reported"), ".+"),
            "crate": (after("Package") + "/a[1]", ".+"),
            "kind": (after("Type"), ".+"),
            "score": (after("CVSS Score"), r"^[\d.]+"),
            "vector": (after("Attack Vector"), ".+"),
            "fixed": (after("Patched"), ".+"),
        },
        f"{DOC}/git-doc/git-*.html": {
            "page": ("//h1", r"^(\S+)\(\d\)"),
            "purpose": ("//div[@id='header']//p", " - (.+)"),
            "opening": ("(//div[h2='DESCRIPTION']/div/div[@class='paragraph'])[1]", ".+"),
        },
        f"{DOC}/python3.11/html/library/*.html": {
            "module": ("//h1", r"^([\w.]+) — "),
            "purpose": ("//h1", r"^[\w.]+ — (.+)¶"),
            "source": ("(//p[strong='Source code:']/a)[1]", ".+"),
            "next": ("(//div[h4='Next topic']/p)[1]", ".+"),
        },
        "debian/usr/share/gtk-doc/html/gio/G*.html": {
            "type": ("//div[@class='refnamediv']//h2", ".+"),
            "purpose": ("//div[@class='refnamediv']//p", "— (.+)"),
            "header": ("//div[h2='Includes']/pre", ".+"),
        },
    },
]


def true_value(page: parsel.Selector, xpath: str, pattern: str) -> str | None:
    text = " ".join((page.xpath(xpath)[:1].xpath("string()").get() or "").split())
    found = re.search(pattern, text)
    return found and found[found.lastindex or 0]


def is_right(found: object, true: str) -> bool:
    """White space does not count, and a number is right if the text is that number."""
    if isinstance(found, int | float):
        return bool(re.fullmatch(r"[\d.]+", true)) and float(true) == found
    return "".join(str(found).split()) == "".join(true.split())


def scored(paths: list[Path], columns: dict[str, tuple[str, str]]) -> dict[str, Counter[str]]:
    """The examples are the first two pages, in the order of a hash, that have different values."""
    paths = sorted(paths, key=lambda path: zlib.crc32(path.name.encode()))[:MOST_PAGES]
    site, counts = Site(), {}
    pages = {
        site.url(f"/page/{number}"): path.read_text(errors="replace") for number, path in enumerate(paths)
    }
    headers = {"Content-Type": "text/html; charset=utf-8"}
    site.otherwise = lambda request: Reply(pages[site.url(request.path)], headers=headers)
    parsed = {url: parsel.Selector(text, type="html") for url, text in pages.items()}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "items.jsonl")
        crawl = pageset.crawl(list(pages), db=Path(scratch, "pages.db"), detect=False, robots=False, depth=1)
        truths = {
            name: {url: true_value(page, *how) for url, page in parsed.items()}
            for name, how in columns.items()
        }
        for name, truth in truths.items():
            by_value = {value: url for url, value in reversed(truth.items()) if value}
            shown = sorted(by_value.values(), key=list(pages).index)[:2]
            found = {}
            with suppress(pageset.PagesetError):
                crawl.export(out, table="items", examples=[(url, name, truth[url]) for url in shown])
                found = {row["url"]: row[name] for row in map(json.loads, out.read_text().splitlines())}
            pairs = [(found.get(url), true) for url, true in truth.items() if url not in shown]
            counts[name] = Counter(
                right=sum(
                    value is not None and true is not None and is_right(value, true) for value, true in pairs
                ),
                found=sum(value is not None for value, _ in pairs),
                true=sum(true is not None for _, true in pairs),
            )
    site.close()
    return counts


def main(folder: str, halves: str = "01") -> None:
    rows, scores = [], []
    for files, columns in (each for half in halves for each in HALVES[int(half)].items()):
        for name, count in scored(list(Path(folder).glob(files)), columns).items():
            scores.append(2 * count["right"] / (count["found"] + count["true"]))
            rows.append(
                [files.removeprefix(DOC), name, *(str(count[key]) for key in count), f"{scores[-1]:.2f}"]
            )
    rows.append(["mean", "", "", "", "", f"{sum(scores) / len(scores):.3f}"])
    print_table(["pages", "column", "right", "found", "true", "F1"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])

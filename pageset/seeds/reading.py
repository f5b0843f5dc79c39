"""Seeds as people type them, and files of seeds as editors and spreadsheets save them."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from urllib.parse import quote

from pageset.model.errors import UsageError
from pageset.model.requests import Seed
from pageset.model.urls import resolve
from pageset.seeds import patterns
from pageset.seeds.sitemaps import SitemapFile, is_xml_or_packed
from pageset.seeds.table import Layout, Line, column_name, find_layout, is_url, records

_SAMPLE_LINES = 100
_LOCAL = re.compile(r"(?:localhost|[\d.]+|\[[^]]*\])(?:[:/?#]|$)", re.IGNORECASE)
_SLOT = re.compile(r"""\{(?!\s*\d+\s*[-–])([^{}|"]*)\}""")
_INVISIBLE = " \t\r\n\xa0\u3000\u200b\ufeff"
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
# What a spreadsheet or a chat window makes of an id, and what to say of it.
_NOT_IDS = [
    (re.compile(r"\d(?:[.,]\d+)?E\+\d+"), "was rounded by a spreadsheet; format its column as text"),
    (
        re.compile(r"\d{1,3}(?:[,\xa0\u202f]\d{3})+|\d{3,}\.0"),
        "is an id formatted as a number; write its digits alone",
    ),
    (re.compile(r"[０-９]+"), "is in full-width digits; write plain ones"),
    (re.compile(r"[\W_]+|```\w*|#?n/a|#[A-Z/0]+[!?]", re.IGNORECASE), "is not an id"),
]


def _absolute(text: str) -> str:
    typed = text.strip(_INVISIBLE)
    if typed[:1] + typed[-1:] in ('""', "''", "<>", "“”"):
        typed = typed[1:-1]
    if re.search(r"\shttps?://", typed):
        raise UsageError(f"{text!r} holds more than one URL; give each its own line")
    url = None
    if is_url(typed):
        has_scheme = re.match(r"https?://", typed, re.IGNORECASE)
        url = resolve(
            None, typed if has_scheme else f"{'http' if _LOCAL.match(typed) else 'https'}://{typed}"
        )
    if url is None:
        hint = "; for bare ids, add --seed-template" if re.fullmatch(r"[\w-]*\d[\w-]*", typed) else ""
        raise UsageError(f"{text[:200]!r} is not an http or https URL{hint}")
    return url


def seed_url(text: str) -> str:
    """The URL for a typed seed. With no scheme it gets https, or http for an address or localhost."""
    if "://" not in text and os.path.isfile(text):
        raise UsageError(f"{text} is a file, not a URL; to crawl the URLs in it, use --seeds {text}")
    return _absolute(text)


def read_seeds(
    path: str, *, template: str | None, complain: Callable[[str], None]
) -> Iterator[Seed | SitemapFile]:
    """The seeds of a list or CSV file, or of standard input for `-`, read as they are needed; or its sitemap.

    Each bad line goes to `complain` and the rest go on. A file that cannot be understood is a UsageError.
    """
    name = "stdin" if path == "-" else path
    slots = None if template is None else [column_name(slot) for slot in _SLOT.findall(template)]
    if slots == []:
        raise UsageError(f"--seed-template {template} has no {{}} or {{column}} for the file's values")
    if template is not None and not template.startswith("{"):
        _absolute(next(patterns.expand(_SLOT.sub("1", template))))
    try:
        source = sys.stdin.fileno() if path == "-" else path
        with (
            open(source, "rb", closefd=path != "-") as content,
            io.TextIOWrapper(content, encoding="utf-8-sig", errors="surrogateescape") as file,
        ):
            if template is None and is_xml_or_packed(content.peek(1000)):
                yield SitemapFile(name, content)
                return
            lines: Iterator[Line] = enumerate(file, 1)
            sample = list(islice(lines, _SAMPLE_LINES))
            if any("\0" in text for _, text in sample):
                raise UsageError(f"{name} is not UTF-8 text; save it as CSV UTF-8")
            layout = find_layout(name, sample, slots)
            for number, text in layout.passed_over:
                complain(f"{name}:{number}: {text.strip()[:200]!r} is taken for a heading, not a seed")
            body = (line for line in chain(sample, lines) if line[0] >= layout.first_line)
            yield from _seeds(body, layout, template, lambda number, why: complain(f"{name}:{number}: {why}"))
    except OSError as error:
        raise UsageError(f"cannot read seeds from {name}: {error.strerror}") from None


def _seeds(
    lines: Iterable[Line], layout: Layout, template: str | None, complain: Callable[[int, str], None]
) -> Iterator[Seed]:
    for number, cells in records(lines, layout.delimiter, complain):
        if cells == layout.header[: len(cells)]:
            continue
        try:
            if _NOT_UTF8.search("".join(cells)):
                raise UsageError("this line is not UTF-8; save the file as CSV UTF-8")
            if len(cells) > len(layout.header) > 0:
                raise UsageError(
                    f"{len(cells)} cells under {len(layout.header)} headings; "
                    f"put quotes round a cell that holds {layout.delimiter!r}"
                )
            cells += [""] * (max(len(layout.header), max(layout.columns) + 1) - len(cells))
            values = [cells[column] for column in layout.columns]
            if not all(values):
                raise UsageError("the cell for the URL is empty")
            context = {
                layout.name_of(column): cell
                for column, cell in enumerate(cells)
                if column not in layout.columns and (cell or (layout.header and layout.header[column]))
            }
            text = values[0] if template is None else _fill(template, values)
            for url in patterns.expand(text) if patterns.is_pattern(text) else [text]:
                yield Seed(_absolute(url), context)
        except UsageError as error:
            complain(number, str(error))


def _fill(template: str, values: list[str]) -> str:
    remaining = iter(values)

    def value(slot: re.Match[str]) -> str:
        text = next(remaining)
        for shape, cause in _NOT_IDS:
            if shape.fullmatch(text):
                raise UsageError(f"{text!r} {cause}")
        if slot.start() == 0:
            return text
        if is_url(text) and "://" in text and "?" not in template[: slot.start()]:
            raise UsageError(f"{text!r} is a URL, but --seed-template expects an id")
        return quote(text, safe="")

    return _SLOT.sub(value, template)

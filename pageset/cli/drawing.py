"""Trees of sets and jobs, drawn a line at a time so that no depth is too great."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from pageset.cli.terminal import SHORT_ID, counted, out, plain, status_text
from pageset.model.endings import MEANINGS
from pageset.model.urls import origin_of

Entry = dict[str, Any]
Branch = tuple[Text, list["Branch"]]

_MARKS = {"complete": "✓", "succeeded": "✓", "partial": "◐", "failed": "✗", "queued": "…"}
_DEEPEST_INDENT = 40


def _status(status: str) -> Text:
    return status_text(status, f"{_MARKS.get(status, '–')} {status}")


def _job_line(job: Entry, origin: str) -> Text:
    url = job["url"].removeprefix(origin) if job["url"].startswith(f"{origin}/") else job["url"]
    line = Text(" ").join(
        [_status(job["status"]), plain(job["interface"], "bold"), plain(f"{job['method']} {url}")]
    )
    if job["httpStatus"]:
        line.append(f" {job['httpStatus']}", "dim")
    if job["attempts"] > 1:
        line.append(f" after {job['attempts']} attempts", "dim")
    line.append(f" {job['jobId']}", "dim")
    if ending := job.get("ending"):
        rows, total = ending["rows"], ending["total"]
        count = "a list" if rows is None else counted(rows, "row")
        if rows is not None and total is not None:
            count = f"{rows:,} of {counted(total, 'row')}"
        line += plain(f" {count}: {MEANINGS[ending['how']]}", "cyan")
    return line + plain(f" {job['code']}: {job['message']}", "yellow") if job.get("code") else line


def job_branches(jobs: Sequence[Entry], page_url: str) -> list[Branch]:
    """Jobs come parents first."""
    top: list[Branch] = []
    below: dict[str, list[Branch]] = {}
    for job in jobs:
        branch: Branch = (_job_line(job, origin_of(page_url)), [])
        below.get(job["parentJobId"], top).append(branch)
        below[job["jobId"]] = branch[1]
    return top


def _set_line(entry: Entry) -> Text:
    line = Text(" ").join(
        [_status(entry["status"]), plain(entry["jobId"][:SHORT_ID], "dim"), plain(entry["url"])]
    )
    if entry["kind"] != "page":
        line += plain(f" {entry['kind']}", "cyan")
    if codes := dict.fromkeys(f"{error['interface']}: {error['code']}" for error in entry["errors"]):
        line += plain(f" {', '.join(codes)}", "yellow")
    if entry["more"] and not entry["children"]:
        line.append(f" +{entry['more']:,} below", "dim")
    return line


def _lines(branches: list[Branch]) -> Iterator[Text]:
    stack = [(branch, "", index == 0) for index, branch in enumerate(reversed(branches))]
    while stack:
        (label, below), indent, last = stack.pop()
        yield Text.assemble((indent[-4 * _DEEPEST_INDENT :] + ("└── " if last else "├── "), "dim"), label)
        indent += "    " if last else "│   "
        stack += [(branch, indent, index == 0) for index, branch in enumerate(reversed(below))]


def draw(branches: list[Branch]) -> None:
    out.print(Text("\n").join(_lines(branches)), soft_wrap=True)


def draw_sets(crawl: Entry, root: Entry) -> None:
    counts = Text(", ").join(
        status_text(status, f"{n:,} {status}") for status, n in crawl["sets"].items() if n
    )
    name = f" ({crawl['name']})" if crawl["name"] else ""
    out.print(plain(f"Crawl {crawl['crawlId']}{name}, {crawl['status']}: ", "bold") + counts, soft_wrap=True)
    top: list[Branch] = []
    waiting = [(root, top)]
    for entry, below in waiting:
        below += job_branches(entry.get("jobs", ()), entry.get("url", ""))
        for child in entry["children"]:
            below.append((_set_line(child), []))
            waiting.append((child, below[-1][1]))
        if entry["more"] and entry["children"]:
            below.append((Text(f"{counted(entry['more'], 'more set')}; --limit shows them", "dim"), []))
    draw(top)

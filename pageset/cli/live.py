"""Progress while a crawl runs: a live view on a terminal, plain lines elsewhere."""

import asyncio
import sys
import time
from collections import deque

from rich.console import Group
from rich.live import Live
from rich.text import Text

from pageset.cli.layouts import layout_table
from pageset.cli.terminal import err, plain, say, status_text, table, warn
from pageset.model.layout import BROWSER
from pageset.model.page_set import FAILED, FINISHED, SKIPPED, SUCCEEDED
from pageset.runners.supervisor.progress import Progress

_REFRESH_SECONDS = 0.25
_LINE_SECONDS = 5
_INTERFACES_SHOWN = 12


def _headline(progress: Progress, rate: float) -> Text:
    done = sum(progress.sets[status] for status in FINISHED)
    errors = sum(counts[FAILED] for counts in progress.jobs.values())
    items = min(progress.items, progress.expected)
    return Text.assemble(
        (f"{items:,} of {progress.expected:,} items, " if progress.expected else "", "bold"),
        (f"{done:,} sets done", "bold"),
        f", {max(progress.queued, 0):,} queued, {rate:,.0f} requests/s, ",
        (f"{errors:,} errors", "red" if errors else ""),
    )


def _view(progress: Progress, rate: float) -> Group:
    statuses = (SUCCEEDED, FAILED, SKIPPED)
    rows = table("interface", *statuses, numbers=statuses)
    busiest = sorted(progress.jobs.items(), key=lambda item: -item[1][SUCCEEDED] - item[1][FAILED])
    for name, counts in busiest[:_INTERFACES_SHOWN]:
        rows.add_row(plain(name), *(status_text(s, f"{counts[s]:,}") if counts[s] else "" for s in statuses))
    layouts = [
        (name, ways.total(), ways[BROWSER], ways.most_common(1)[0][0], progress.reasons.get(name, ""))
        for name, ways in sorted(progress.layouts.items(), key=lambda item: -item[1].total())
    ]
    return Group(_headline(progress, rate), rows, Group("", layout_table(layouts)) if layouts else "")


async def show_progress(progress: Progress) -> None:
    """Runs until it is cancelled."""
    samples = deque([(time.monotonic(), 0)], maxlen=20)
    last_line = time.monotonic()
    live = (
        Live(console=err, auto_refresh=False, transient=True, redirect_stdout=False)
        if sys.stderr.isatty()
        else None
    )
    try:
        if live:
            live.start()
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            now = time.monotonic()
            rate = (progress.requests - samples[0][1]) / (now - samples[0][0])
            samples.append((now, progress.requests))
            while progress.notices:
                warn(progress.notices.pop(0))
            if live:
                live.update(_view(progress, rate), refresh=True)
            elif now - last_line >= _LINE_SECONDS:
                last_line = now
                say(_headline(progress, rate))
    finally:
        if live:
            live.stop()
        for notice in progress.notices:
            warn(notice)

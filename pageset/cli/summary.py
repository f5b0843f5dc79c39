"""What a crawl got, what it left and why, and what to type next."""

import time
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from pageset.cli.coverage import coverage_lines
from pageset.cli.layouts import layout_table
from pageset.cli.terminal import command_line, counted, err, plain, print_table, say, status_text, table, warn
from pageset.model import codes
from pageset.model.crawl import BLOCKED, INTERRUPTED, RUNNING
from pageset.model.options import PRODUCT_TABLES
from pageset.model.outline import TOO_DEEP
from pageset.model.page_set import FAILED, FINISHED, PARTIAL, QUEUED, SET_STATUSES, SKIPPED, SUCCEEDED
from pageset.runners.seeding import seeds_to_come
from pageset.runners.supervisor.local_run import CrawlRun
from pageset.store import layouts, tallies
from pageset.store.database import Database
from pageset.store.tallies import JobTally

_LINES = 10
_URL_WIDTH = 120


def summarise(database: Database, run: CrawlRun, *, table_name: str | None, is_exporting: bool) -> int:
    """Print the summary and give the exit status. `table_name` is what the user asked for, if anything."""
    crawl, coverage = run.crawl, run.crawl.state.coverage
    if crawl.status == RUNNING:
        say(f"Crawl {crawl.crawl_id} goes on in the fleet. To watch or stop it:")
        for words in (f"resume {crawl.crawl_id} --fleet", f"stop {crawl.crawl_id}"):
            say(f"  {command_line(words, database)}")
        return 130
    with database.reading() as connection:
        sets = Counter(tallies.sets_by_status(connection, crawl.crawl_id))
        # Whoever pressed Ctrl-C does not want to wait for millions of jobs to be counted.
        jobs = [] if crawl.status == INTERRUPTED else tallies.jobs_by_outcome(connection, crawl.crawl_id)
        posted = tallies.posted(connection, crawl.crawl_id) if jobs else []
        made_by = [] if crawl.status == INTERRUPTED else layouts.tallies(connection, crawl.crawl_id)
    sets[QUEUED] += seeds_to_come(crawl.state)
    done = sum(sets[status] for status in FINISHED)
    seconds = time.monotonic() - run.progress.began
    if coverage and (coverage["witnesses"] or (table_name and coverage["items"])):
        noun = "products" if table_name in PRODUCT_TABLES else "items"
        for line, style in coverage_lines(coverage, noun):
            say(line, style)
        err.print()
    parts = Text(", ").join(
        status_text(status, f"{sets[status]:,} {status}") for status in SET_STATUSES if sets[status]
    )
    head = f"Crawl {crawl.crawl_id} {crawl.status}: {counted(done + sets[SKIPPED], 'page set')}"
    say(Text.assemble((head, "bold"), " (", parts, ")"))
    say(f"{counted(run.progress.requests, 'request')} in {seconds:,.1f} s, stored in {database.label}")
    for line in _following(run):
        say(line)
    if any(tally.layout or tally.rendered for tally in made_by):
        err.print()
        print_table(err, layout_table([(*tally[:3], *tally.account) for tally in made_by]))
    _print_interfaces(jobs)
    if posted:
        err.print()
        say("Sent by another method than GET:", "bold")
    for method, count, url in posted[: _LINES * 3]:
        say(f"  {count:,} × {method} {url[:_URL_WIDTH]}")
    _print_reasons("Failed", [tally for tally in jobs if tally.status == FAILED])
    is_lacking = bool(sets[PARTIAL] or sets[FAILED])
    if table_name and coverage:
        is_lacking = bool(coverage["lacking"] or coverage["missing"] > coverage["missingByLimit"])
    _print_reasons("Skipped", [tally for tally in jobs if tally.status == SKIPPED])
    warnings = crawl.state.warnings
    if warnings:
        err.print()
    for each in warnings[:_LINES]:
        warn(f"Warning: {each['message']} ({each['code']})")
        say(f"  {each['advice']}", "dim")
    if warnings[_LINES:]:
        warn(f"and {len(warnings) - _LINES:,} more warnings, which `pageset crawls --json` lists")
    err.print()
    say("Next:", "bold")
    steps = table("", "")
    steps.show_header = False
    # What failed beside a whole table is not worth a step.
    is_whole = bool(table_name and coverage and coverage["verdict"] == "whole" and not is_lacking)
    for words, purpose in _next_steps(run, sets, None if is_whole else jobs, is_exporting):
        steps.add_row(plain(f"  {command_line(words, database)}"), plain(purpose, "dim"))
    print_table(err, steps)
    if crawl.status == INTERRUPTED:
        return 130
    if crawl.status == BLOCKED or (sets[FAILED] and sets[FAILED] == done):
        return 1
    is_strict = run.compiled.plan.strict if crawl.options.strict is None else crawl.options.strict
    return 3 if is_lacking or (warnings and is_strict) else 0


def _following(run: CrawlRun) -> Iterator[str]:
    state = run.crawl.state
    chosen = Counter(state.follow_choices.values())
    if run.crawl.depth == 1:
        return
    if chosen["similar"]:
        shapes = ", ".join(state.page_shapes[:3]) + (", …" if len(state.page_shapes) > 3 else "")
        yield f"Followed similar pages, shaped like {shapes}; --follow all takes every page"
    if chosen["all"]:
        sites = [site for site, choice in state.follow_choices.items() if choice == "all"]
        where = sites[0] if len(sites) == 1 else counted(len(sites), "site")
        yield f"Followed all pages of {where}, since no seed there names a similar page"


def _print_interfaces(jobs: list[JobTally]) -> None:
    made: dict[str, Counter[str]] = {}
    for tally in jobs:
        if tally.status in (SUCCEEDED, FAILED):
            made.setdefault(tally.interface, Counter()).update(
                {
                    tally.status: tally.jobs,
                    "rows": tally.rows,
                    "got": tally.rows_of_declared,
                    "of": tally.declared,
                }
            )
    if not made:
        return
    has_lists = any(counts["rows"] or counts["of"] for counts in made.values())
    numbers = (SUCCEEDED, FAILED, *(("rows", "of those declared") if has_lists else ()))
    rows = table("interface", *numbers, numbers=numbers)
    for name, counts in list(made.items())[: _LINES * 3]:
        rows.add_row(
            plain(name),
            f"{counts[SUCCEEDED]:,}",
            status_text(FAILED, f"{counts[FAILED]:,}") if counts[FAILED] else "",
            *(_list_cells(counts) if has_lists else ()),
        )
    err.print()
    print_table(err, rows)


def _list_cells(counts: Counter[str]) -> tuple[str, Text]:
    share = f"{counts['got']:,} of {counts['of']:,}" if counts["of"] else ""
    rows = f"{counts['rows']:,}" if counts["rows"] or share else ""
    return rows, plain(share, "yellow" if counts["got"] < counts["of"] else "")


def _print_reasons(title: str, jobs: list[JobTally]) -> None:
    if not jobs:
        return
    err.print()
    say(f"{title}:", "bold")
    for tally in jobs[:_LINES]:
        url = tally.example_url or ""
        say(f"  {tally.jobs:,} × {tally.interface} ({tally.code}): {tally.example_message}")
        say(
            f"      {'such as ' if tally.jobs > 1 else ''}{url[:_URL_WIDTH]}{'…' * (len(url) > _URL_WIDTH)}",
            "dim",
        )
    if rest := jobs[_LINES:]:
        say(f"  and {sum(tally.jobs for tally in rest):,} more, which `pageset export --jobs` lists")


def _next_steps(
    run: CrawlRun, sets: Counter[str], jobs: list[JobTally] | None, is_exporting: bool
) -> Iterator[tuple[str, str]]:
    crawl, options = run.crawl, run.crawl.options
    again = f" (give {' and '.join(crawl.state.needs)} again)" if crawl.state.needs else ""
    coverage = crawl.state.coverage or {}
    beyond = coverage.get("notOpened", {}).get(TOO_DEEP) if crawl.status != BLOCKED else 0
    at_limit = options.max_pages and sum(sets[status] for status in FINISHED) >= options.max_pages
    if crawl.status == BLOCKED:
        yield f"resume {crawl.crawl_id} --rate 1", f"go on later, more slowly or with a new session{again}"
    elif sets[QUEUED] and at_limit and options.max_pages:
        yield (
            f"resume {crawl.crawl_id} --max-pages {options.max_pages + sets[QUEUED]}",
            f"take the queued pages{again}",
        )
    elif sets[QUEUED] or crawl.status == INTERRUPTED:
        yield f"resume {crawl.crawl_id}", f"go on{again}"
    elif beyond and crawl.depth and coverage["verdict"] != "whole":
        yield (
            f"resume {crawl.crawl_id} --depth {crawl.depth + 1}",
            f"add {counted(beyond, 'linked page')}{again}",
        )
    if coverage.get("missing") or coverage.get("doubts"):
        yield "coverage --list missing", "see which items are missing"
    if jobs is not None and (sets[PARTIAL] or sets[FAILED]):
        yield "tree --status partial,failed", "see what is missing"
    mendable = {*codes.PASSING, *codes.MOVING, *(codes.EXPIRIES if crawl.state.needs else ())}
    if any(tally.status == FAILED and tally.code in mendable for tally in jobs or ()):
        yield f"retry {crawl.crawl_id}", f"fetch what failed{again}"
    yield "tree", "see the page sets"
    if not is_exporting:
        yield "export -o sets.jsonl", "or .json, .csv, .parquet, .xlsx"

"""Help for commands with many flags: in sections, those that a newcomer needs first."""

from typing import Any

from typer.core import TyperCommand

_SECTIONS = {
    "To begin with": "--depth --output --table --max-pages --rate",
    "Which pages": "--seeds --seed-template --sitemap --follow --allow-host --since",
    "What to take from them": "--recipe --var --handlers --no-detect --files",
    "Where it goes": "--db --name --changed --log --strict",
    "The browser": "--render --browser --click --allow-call --tabs --render-timeout --render-memory --max-clicks",
    "Logins": "--header --cookies --curl --auth --bearer",
    "The network": "--concurrency --timeout --retries --no-robots --proxy --proxy-file --transport --ca-file",
    "Workers": "--workers --fleet --rate-per-worker",
    "Limits": "--max-paging --max-calls --max-nesting --max-body --max-redirects --max-url-length --handler-timeout",
}


class SectionedCommand(TyperCommand):
    # Typer's own panels need rich, whose import would double the time that --help takes.
    def format_options(self, ctx: Any, formatter: Any) -> None:
        left = {each: row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))}
        sections = {
            "Arguments": [left.pop(each) for each in list(left) if each.param_type_name == "argument"]
        }
        by_flag = {flag: each for each in left for flag in each.opts}
        for title, flags in _SECTIONS.items():
            sections[title] = [left.pop(by_flag[flag]) for flag in flags.split() if flag in by_flag]
        for title, rows in (sections | {"Other options": list(left.values())}).items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

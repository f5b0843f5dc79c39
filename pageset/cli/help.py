"""Help for commands. Where there are many flags it is in sections, those that a newcomer needs first."""

from typing import Any

from typer.core import TyperCommand

_SECTIONS = {
    "To begin with": "--depth --output --table --max-pages --rate",
    "Which pages": "--seeds --seed-template --sitemap --follow --exclude --language --allow-host --since",
    "What to take from them": "--example --currency --recipe --var --handlers --no-detect --files",
    "Where it goes": "--db --name --changed --log --strict",
    "The browser": "--render --browser --click --allow-call --tabs --render-timeout --render-memory --max-clicks",
    "Logins": "--header --cookies --curl --auth --bearer",
    "The network": "--concurrency --timeout --retries --no-robots --proxy --proxy-file --transport --ca-file",
    "Workers": "--workers --fleet --rate-per-worker",
    "Limits": "--max-paging --max-calls --max-nesting --max-body --max-redirects --max-url-length --handler-timeout",
}


class Command(TyperCommand):
    """Shows an argument as its metavar is written. Newer Typers would add brackets and a Python type."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer cannot declare a flag that takes two values and may be repeated, so the two become one."""
        for at in reversed([index for index, each in enumerate(args[:-2]) if each == "--example"]):
            args[at + 1 : at + 3] = [" ".join(args[at + 1 : at + 3])]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(each.metavar) for each in self.params if _is_argument(each))]

    def sections(self, options: dict[Any, tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
        return {"Options": list(options.values())}

    # Typer's own panels need rich, whose import would double the time that --help takes.
    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = {each: row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))}
        arguments = [(str(each.metavar), row[1]) for each, row in records.items() if _is_argument(each)]
        options = {each: row for each, row in records.items() if not _is_argument(each)}
        for title, rows in ({"Arguments": arguments} | self.sections(options)).items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class SectionedCommand(Command):
    def sections(self, options: dict[Any, tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
        by_flag = {flag: each for each in options for flag in each.opts}
        named = {
            title: [options.pop(by_flag[flag]) for flag in flags.split() if flag in by_flag]
            for title, flags in _SECTIONS.items()
        }
        return named | {"Other options": list(options.values())}


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")

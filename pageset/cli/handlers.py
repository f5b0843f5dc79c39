"""`pageset handlers list`, `new` and `test`."""

import keyword
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Exit, Option

from pageset.cli import flags
from pageset.cli.help import Command
from pageset.model.errors import PagesetError, UsageError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch

app = typer.Typer(help="List, write and try handler plugins.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_handlers(plugins: flags.Plugins = None, as_json: flags.Json = False) -> None:
    """Show the chain in order, and where each handler came from.

    Example: pageset handlers list --handlers plugins/
    """
    from pageset.cascade.plugins import load_plugins
    from pageset.cli.terminal import out, plain, plugins_to_stderr, print_json, print_table, table

    with plugins_to_stderr():
        loaded = load_plugins([str(path) for path in plugins or ()])
    chain = [
        {
            "name": plugin.handler.name,
            "priority": plugin.handler.priority,
            "match": getattr(plugin.handler.match, "pattern", plugin.handler.match),
            "after": plugin.handler.after if "discover" in plugin.handler.methods else None,
            "origin": plugin.origin,
            "source": plugin.place,
        }
        for plugin in loaded
    ]
    if as_json:
        print_json(chain)
        return
    rows = table("name", "priority", "match", "after", "from", numbers=("priority",))
    for entry in chain:
        origin = entry["source"] if entry["origin"] == "file" else entry["origin"]
        cells = (entry["name"], entry["priority"], entry["match"] or "", entry["after"] or "", origin)
        rows.add_row(*map(plain, cells))
    print_table(out, rows)


@app.command(cls=Command)
def new(
    name: Annotated[str, Argument(metavar="NAME", help="The interface's name, such as price.")],
    folder: Annotated[Path, Option("--dir", metavar="FOLDER", help="Where to write.")] = Path(),
) -> None:
    """Write a working plugin, NAME.py, with its test.

    Example: pageset handlers new price
    """
    from pageset.cascade.plugins import BUILT_IN, load_plugins
    from pageset.cli.scaffold import plugin_files
    from pageset.cli.terminal import say

    name = name.replace("-", "_")
    if not (name.isascii() and name.isidentifier() and name[0].isalpha()) or keyword.iskeyword(name):
        raise UsageError(f"{name!r} cannot name a handler; use letters, digits and _, such as seller_items")
    if name.startswith("test_") or any(
        p.handler.name == name and p.origin == BUILT_IN for p in load_plugins()
    ):
        raise UsageError(f'"{name}" is the name of a test file or a built-in handler; choose another')
    files = {folder / file: text for file, text in plugin_files(name).items()}
    if existing := [path for path in files if path.exists()]:
        raise PagesetError(f"{existing[0]} exists already; nothing was written")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise PagesetError(f"cannot write in {folder}: {error.strerror}") from None
    plugin, test = files
    say(f"Wrote {plugin} and {test}. Next:")
    for step in (f"pytest {test}", f"pageset handlers test {plugin}", f"pageset reparse --handlers {plugin}"):
        say(f"  {step}")


@app.command(cls=Command)
@flags.with_flags(flags.handling)
def test(
    launch: "Launch",
    name: Annotated[
        str | None,
        Argument(metavar="[NAME|FILE]", help="A handler, or a plugin file for all of its handlers."),
    ] = None,
    crawl: flags.CrawlOption = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many sets to show.")] = 5,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """Run a handler on a crawl's stored responses, offline.

    The database stays as it is. Exit status 3 says that the handler failed on some set.

    Example: pageset handlers test price.py
    """
    from pageset.cli.terminal import counted, out, plain, plugins_to_stderr, pretty, print_json, say
    from pageset.runners import loop
    from pageset.runners.unstored.trying_handlers import try_handlers
    from pageset.store.database import Database

    if name and (name.endswith(".py") or Path(name).is_dir()):
        launch.handlers, name = [*launch.handlers, name], None
    with Database(db) as database, plugins_to_stderr():
        results: list[dict[str, Any]] = loop.run(try_handlers(database, launch, crawl, name, limit))
    if as_json:
        print_json(results)
    for result in () if as_json else results:
        out.print(plain(result["url"], "bold"), soft_wrap=True)
        out.print(pretty(result["data"]), soft_wrap=True)
        for error in result["errors"]:
            out.print(
                plain(f"{error['interface']} ({error['code']}): {error['message']}", "red"), soft_wrap=True
            )
    failed = sum(bool(result["errors"]) for result in results)
    say(f"Ran on {counted(len(results), 'set')}; {failed} with errors")
    raise Exit(3 if failed else 0)

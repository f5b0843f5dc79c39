"""Tries handlers on a stored crawl, offline, and changes nothing."""

import json
from pathlib import Path
from typing import Any

from pageset.cascade.plugins import BUILT_IN
from pageset.model.errors import NotFound, UsageError
from pageset.runners.launch import Launch
from pageset.runners.unstored.dry_run import dry_run
from pageset.store import crawls, frontier
from pageset.store.database import Database

_SETS_SEARCHED = 500


async def try_handlers(
    database: Database, launch: Launch, reference: str | None, name: str | None, limit: int
) -> list[dict[str, Any]]:
    """The data and errors of one handler, or of all plugins, on the first sets where they have any."""
    with database.reading() as connection:
        crawl = crawls.with_seed_scope(connection, crawls.find(connection, reference))
        if (
            name
            and not launch.handlers
            and name not in crawl.state.handler_names
            and Path(f"{name}.py").is_file()
        ):
            launch.handlers = [f"{name}.py"]
        compiled, access = launch.prepare(launch.options(crawl.options), offline=True)
        if name is None:
            origins = [each for each in compiled.plugins if each.origin == "file"] or compiled.plugins
            names = [
                each.handler.name for each in origins if each.origin != BUILT_IN
            ] or compiled.handler_names
        else:
            names = [name] if name in (*compiled.handler_names, "page") else []
        if not names:
            raise UsageError(f"there is no handler {name or 'to try'}; give its file with --handlers")
        results = []
        stored = frontier.visited(connection, crawl.crawl_id, max(limit, _SETS_SEARCHED))
        async with dry_run(
            crawl,
            compiled,
            access,
            offline=True,
            load_stored=lambda key: frontier.load_resource(connection, key),
        ) as dry:
            for assignment in stored:
                frontier.load_replay(connection, [assignment])
                result = (await dry.run_stored(assignment)).result
                assignment.responses.clear()
                data = {key: value for key, value in json.loads(result.data).items() if key in names}
                errors = [error for error in json.loads(result.errors) if error["interface"] in names]
                if data or errors:
                    results.append(
                        {"jobId": result.set_id, "url": assignment.url, "data": data, "errors": errors}
                    )
                if len(results) == limit:
                    break
    if not results:
        raise NotFound(
            f"{', '.join(names)} took no reply in the first {len(stored):,} sets of crawl {crawl.crawl_id}; "
            "compare its match with the URLs in `pageset tree --jobs`"
        )
    return results

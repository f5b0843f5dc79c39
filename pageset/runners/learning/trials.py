"""Runs a recipe on one live page as a crawl would, and gives the calls that it made."""

import dataclasses
import json
from collections.abc import Mapping

from pageset.cascade.recording import as_seen
from pageset.cascade.session import SetupFailed
from pageset.learn.verifying import Trial
from pageset.model.access import Access
from pageset.model.options import Options
from pageset.model.page_set import COMPLETE
from pageset.model.requests import Seed
from pageset.model.traffic import Load
from pageset.runners.loading import compile_crawl
from pageset.runners.unstored.dry_run import dry_run, unstored_crawl

_SPARE_PAGES = 8


async def try_live(
    options: Options, access: Access, seeds: list[str], load: Load, env: Mapping[str, str]
) -> Trial:
    """`options` hold the recipe, and `env` the secrets that were seen while it was learned."""
    access = dataclasses.replace(access, env={**access.env, **env})
    compiled = compile_crawl(options, access.env)
    async with dry_run(unstored_crawl(compiled, seeds), compiled, access) as dry:
        dry.context.trial_pages = len(load.calls) + _SPARE_PAGES
        try:
            run = await dry.run(Seed(load.url))
        except SetupFailed as error:
            return Trial(errors={"setup": error.message})
    for seen in dry.context.session.calls:
        seen.interface = "setup"
    made = filter(None, map(as_seen, run.cascade.jobs.calls() if run.cascade else ()))
    errors = json.loads(run.result.errors) if run.result.status != COMPLETE else []
    return Trial(
        [*dry.context.session.calls, *made], {each["interface"]: each["message"] for each in errors[::-1]}
    )

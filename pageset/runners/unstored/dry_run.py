"""Runs a few sets in this process and stores nothing: for `probe`, `verify` and `handlers test`."""

import dataclasses
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pageset.cascade.cascade import Cascade
from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.cascade.context import CrawlContext
from pageset.cascade.run import run_set
from pageset.cascade.runner_port import LocalPort
from pageset.fetch.slots import Slots
from pageset.model.access import Access
from pageset.model.compression import compress
from pageset.model.crawl import RUNNING, CrawlRecord, CrawlState
from pageset.model.identity import canonical, set_id
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.outline import Lead
from pageset.model.page_set import SUCCEEDED
from pageset.model.records import Assignment, JobRecord, LinkRecord, ResponseRecord, SetResult
from pageset.model.requests import Seed
from pageset.model.urls import host_of
from pageset.runners.loading import load_detectors


@dataclass(slots=True)
class DrySet:
    result: SetResult
    #: None if the page fits no kind.
    cascade: Cascade | None
    #: The pages that a crawl would go on to.
    links: list[str]


class DryRun:
    def __init__(self, context: CrawlContext, runner: LocalPort) -> None:
        self.context = context
        self._runner = runner

    async def run_stored(self, assignment: Assignment) -> DrySet:
        result, cascade = await run_set(self.context, assignment)
        if result is None:
            # It would move to another id, which a seed's set never does.
            return await self.run_stored(dataclasses.replace(assignment, depth=1, parent_job_id=None))
        found = [
            r
            for r in self._runner.records
            if isinstance(r, LinkRecord) and r.from_set_id == assignment.set_id
        ]
        self._runner.records.clear()
        urls = [
            link.url
            for link in sorted(found, key=lambda link: link.via)
            if link.to_set_id != assignment.set_id
        ]
        leads = (Lead(*each) for each in json.loads(result.leads.links if result.leads else "[]"))
        urls += [
            lead.url
            for lead in leads
            if not lead.refusal and canonical(lead.url) != canonical(assignment.url)
        ]
        return DrySet(result, cascade, list(dict.fromkeys(urls)))

    async def run(self, seed: Seed, saved_page: bytes | None = None) -> DrySet:
        own_id = set_id(self.context.crawl_id, seed.url)
        request = dumps(seed.request) if seed.request else None
        assignment = Assignment(own_id, seed.url, request=request, context=dumps(seed.context))
        if saved_page is not None:
            headers = dumps([["content-type", "text/html"]])
            assignment.responses[PAGE] = ResponseRecord(
                PAGE, seed.url, 200, headers, compress(saved_page), None, ""
            )
            page = (own_id, own_id, None, 0, PAGE, "GET", seed.url, SUCCEEDED, 200, 1)
            assignment.jobs.append(JobRecord(*page, None, None, None, "", PAGE, None, None))
        return await self.run_stored(assignment)


def unstored_crawl(compiled: CompiledCrawl, urls: list[str]) -> CrawlRecord:
    hosts = [host_of(url) for url in urls]
    return CrawlRecord("0" * 12, None, RUNNING, "", "", urls[0], compiled.options, CrawlState(), 0, hosts)


@asynccontextmanager
async def dry_run(
    crawl: CrawlRecord,
    compiled: CompiledCrawl,
    access: Access,
    *,
    offline: bool = False,
    headed: bool = False,
    load_stored: Callable[[str], ResponseRecord | None] = lambda _: None,
) -> AsyncIterator[DryRun]:
    runner = LocalPort(compiled.handler_names, crawl.state.interface_names, load_stored)
    detectors = load_detectors(compiled, access, offline=offline, headed=headed)
    context = CrawlContext(crawl, compiled, access, runner, Slots(), detectors, offline=offline)
    try:
        yield DryRun(context, runner)
    finally:
        await context.close()

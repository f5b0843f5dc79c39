"""One page, live or saved, run as a crawl would run it, and the account of that run."""

import dataclasses
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageset.cascade.cascade import Cascade
from pageset.cascade.plugins import load_plugins
from pageset.cascade.runner_port import RESERVED_NAMES
from pageset.cascade.running_job import RunningJob
from pageset.model.access import Copied
from pageset.model.errors import PagesetError, UsageError
from pageset.model.handler import Handler
from pageset.model.job import PAGE
from pageset.model.layout import BROWSER
from pageset.model.page_set import FAILED, SKIPPED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.requests import Call, Seed
from pageset.model.response import Response
from pageset.model.urls import host_of, origin_of, resolve
from pageset.runners.launch import Launch
from pageset.runners.unstored.dry_run import DrySet, dry_run, unstored_crawl
from pageset.seeds.reading import seed_url

_UNKNOWN_URL = "https://saved.invalid/"
_OF_A_CALL = ("Accept", "Content-Type", "X-Requested-With")


@dataclass(slots=True)
class Probed:
    run: DrySet
    cascade: Cascade
    saved: bool
    #: The API call of --curl was made for it; if `is_blank`, with no page to go by.
    copied: bool = False
    is_blank: bool = False

    def _is_note(self, job: RunningJob) -> bool:
        return job.interface != PAGE and job.interface in RESERVED_NAMES and job.source in (None, "browser")

    def _call(self, job: RunningJob) -> dict[str, Any]:
        record = self.cascade.jobs.record_of(job)
        problem = f"{record.code}: {record.message}" if record.code and record.code != "not_stored" else None
        refused = job.status == SKIPPED or record.code in ("robots", "out_of_scope", "private_address")
        return {
            "method": record.method,
            "url": record.url,
            "interface": record.interface,
            "source": record.source or f"handler {job.made_by or record.interface}",
            "skipped": problem if refused else None,
            "httpStatus": record.http_status,
            "error": problem if job.status == FAILED and not refused else None,
        }

    def report(self, *, with_data: bool) -> dict[str, Any]:
        jobs, crawl = self.cascade.jobs.settled[1:], self.cascade.crawl
        notes = [self.cascade.jobs.record_of(job) for job in jobs if self._is_note(job)]
        is_open = crawl.compiled.chooses_links and not self.cascade.links.is_surveyed
        follow = ("similar" if crawl.follow_choices else "all") if is_open else crawl.options.follow
        report = {
            "url": self.run.result.final_url,
            "calls": [self._call(job) for job in jobs if not self._is_note(job)],
            "links": self.run.links,
            "rendered": bool(self.run.result.ran and self.run.result.ran.mode == BROWSER),
            "browserLinks": self.cascade.links.only_shown(),
            "follow": follow,
            "notes": [{"url": note.url, "code": note.code, "message": note.message} for note in notes],
        }
        if with_data:
            result = self.run.result
            report |= {
                "status": result.status,
                "data": json.loads(result.data),
                "errors": json.loads(result.errors),
            }
        return report

    def responses(self) -> list[Received]:
        """The page's first."""
        return [job.response for job in self.cascade.jobs.settled if job.response and job.status == SUCCEEDED]


def _read_saved(path: Path, url: str | None, limit: int, warn: Callable[[str], None]) -> tuple[bytes, str]:
    try:
        if path.stat().st_size > limit:
            raise UsageError(f"{path} is larger than {limit:,} bytes (--max-body)")
        body = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if url is None:
        tag = Received(_UNKNOWN_URL, body=body).tree.css_first('link[rel=canonical], meta[property="og:url"]')
        url = (tag and resolve(None, tag.attrs.get("href") or tag.attrs.get("content") or "")) or _UNKNOWN_URL
        warn(f"Taking the page's URL to be {url}; --url says otherwise")
    return body, url


class _CopiedCall(Handler):
    def __init__(self, copied: Copied) -> None:
        self._copied = copied
        words = re.findall(
            r"[a-z][a-z_]{2,}", re.sub(r"^\w+://[^/]*|\.\w+$", "", copied.url.partition("?")[0].lower())
        )
        taken = {*RESERVED_NAMES, *(plugin.handler.name for plugin in load_plugins((), ()))}
        self.name = next((word for word in reversed(words) if word not in taken), "api")
        self.hosts = [host_of(copied.url)]

    def discover(self, response: Response) -> list[Call]:
        copied = self._copied
        own = {name: copied.headers[name] for name in _OF_A_CALL if name in copied.headers}
        return [Call(copied.url, method=copied.method, headers=own, body=copied.body)]

    def handle(self, reply: Response) -> Any:
        return reply.json() if reply.text.lstrip()[:1] in ("{", "[") else reply.text


def _is_call(copied: Copied) -> bool:
    """A browser asks for HTML first only when it opens a page."""
    accept = copied.headers.get("Accept")
    is_page = (
        accept.startswith("text/html") if accept else not re.search(r"/api\b|graphql|\.json\b", copied.url)
    )
    return copied.method != "GET" or not is_page or "X-Requested-With" in copied.headers


async def _probe_call(launch: Launch, copied: Copied, page: str | None) -> Probed:
    """The call is made on behalf of its page, so that the draft can tell which of its values come from there."""
    handler = _CopiedCall(copied)
    launch = dataclasses.replace(launch, handlers=[handler], settings=launch.settings | {"detect": False})
    compiled, access = launch.prepare(launch.first_options())
    page = page or resolve(None, copied.headers.get("Referer", ""))
    seed = Seed(access.take_login(seed_url(page or origin_of(copied.url))))
    async with dry_run(unstored_crawl(compiled, [seed.url]), compiled, access) as dry:
        run = await dry.run(seed) if page else None
        if is_blank := not (run and run.cascade and run.cascade.page.status == SUCCEEDED):
            run = await dry.run(seed, b"<html></html>")
    assert run and run.cascade
    if not any(job.made_by == handler.name and job.status == SUCCEEDED for job in run.cascade.jobs.settled):
        raise PagesetError(f"the request of --curl failed: {json.loads(run.result.errors)[0]['message']}")
    return Probed(run, run.cascade, saved=False, copied=True, is_blank=is_blank)


async def probe_page(
    launch: Launch, page: str | None, url: str | None, warn: Callable[[str], None]
) -> Probed:
    copied = launch.copied()
    if copied and _is_call(copied):
        if not (launch.recipe or launch.handlers or url):
            return await _probe_call(launch, copied, page)
        page = page or copied.headers.get("Referer")
    elif copied:
        page = page or copied.url
    if page is None:
        raise UsageError("give a page to probe: a URL, a saved FILE or --curl FILE")
    options = launch.first_options()
    saved = "://" not in page and (url is not None or Path(page).exists() or page.endswith((".html", ".htm")))
    saved = saved and (Path(page).exists() or url is not None or "/" not in page.lstrip("./"))
    if url is not None and not saved:
        raise UsageError("--url goes with a saved FILE")
    body, address = _read_saved(Path(page), url, options.max_body, warn) if saved else (None, page)
    compiled, access = launch.prepare(options, offline=saved)
    seed = Seed(access.take_login(seed_url(address)))
    async with dry_run(unstored_crawl(compiled, [seed.url]), compiled, access, offline=saved) as dry:
        run = await dry.run(seed, body)
    if run.cascade is None or run.cascade.page.status != SUCCEEDED:
        raise PagesetError(f"cannot probe {seed.url}: {json.loads(run.result.errors)[0]['message']}")
    return Probed(run, run.cascade, saved)

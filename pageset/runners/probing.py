"""One page, live or saved, run as a crawl would run it, and the account of that run."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageset.cascade.cascade import Cascade
from pageset.cascade.desk import RESERVED_NAMES
from pageset.cascade.work import Work
from pageset.model.errors import PagesetError, UsageError
from pageset.model.job import PAGE
from pageset.model.layout import BROWSER
from pageset.model.page_set import FAILED, SKIPPED, SUCCEEDED
from pageset.model.requests import Seed
from pageset.model.response import Response
from pageset.model.urls import resolve
from pageset.recipes.seeds import seed_url
from pageset.runners.dry import DrySet, dry_run, unstored_crawl
from pageset.runners.launch import Launch

_UNKNOWN_URL = "https://saved.invalid/"


@dataclass(slots=True)
class Probed:
    run: DrySet
    cascade: Cascade
    saved: bool

    def _is_note(self, work: Work) -> bool:
        return (
            work.job.interface != PAGE
            and work.job.interface in RESERVED_NAMES
            and work.source in (None, "browser")
        )

    def _call(self, work: Work) -> dict[str, Any]:
        record = self.cascade.jobs.record_of(work)
        problem = f"{record.code}: {record.message}" if record.code and record.code != "not_stored" else None
        refused = work.status == SKIPPED or record.code in ("robots", "out_of_scope", "private_address")
        return {
            "method": record.method,
            "url": record.url,
            "interface": record.interface,
            "source": record.source or f"handler {work.job.made_by or record.interface}",
            "skipped": problem if refused else None,
            "httpStatus": record.http_status,
            "error": problem if work.status == FAILED and not refused else None,
        }

    def report(self, *, with_data: bool) -> dict[str, Any]:
        works, crawl = self.cascade.works[1:], self.cascade.crawl
        notes = [self.cascade.jobs.record_of(work) for work in works if self._is_note(work)]
        chose_all = crawl.detector and crawl.options.follow == "similar" and not crawl.follow_choices
        report = {
            "url": self.run.result.final_url,
            "calls": [self._call(work) for work in works if not self._is_note(work)],
            "links": self.run.links,
            "rendered": self.cascade.way.ran == BROWSER,
            "browserLinks": self.cascade.links.only_shown(),
            "follow": "all" if chose_all else crawl.options.follow,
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

    def responses(self) -> list[Response]:
        """The page's first."""
        return [work.response for work in self.cascade.works if work.response and work.status == SUCCEEDED]


def _read_saved(path: Path, url: str | None, limit: int, warn: Callable[[str], None]) -> tuple[bytes, str]:
    try:
        if path.stat().st_size > limit:
            raise UsageError(f"{path} is larger than {limit:,} bytes (--max-body)")
        body = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if url is None:
        tag = Response(_UNKNOWN_URL, body=body).tree.css_first('link[rel=canonical], meta[property="og:url"]')
        url = (tag and resolve(None, tag.attrs.get("href") or tag.attrs.get("content") or "")) or _UNKNOWN_URL
        warn(f"Taking the page's URL to be {url}; --url says otherwise")
    return body, url


async def probe_page(launch: Launch, page: str, url: str | None, warn: Callable[[str], None]) -> Probed:
    options = launch.first_options()
    saved = "://" not in page and (url is not None or Path(page).exists() or page.endswith((".html", ".htm")))
    saved = saved and (Path(page).exists() or url is not None or "/" not in page.lstrip("./"))
    if url is not None and not saved:
        raise UsageError("--url goes with a saved FILE")
    body, address = _read_saved(Path(page), url, options.max_body, warn) if saved else (None, page)
    blueprint, access = launch.prepare(options, offline=saved)
    seed = Seed(access.take_login(seed_url(address)))
    async with dry_run(unstored_crawl(blueprint, [seed.url]), blueprint, access, offline=saved) as dry:
        run = await dry.run(seed, body)
    if run.cascade is None or run.cascade.page.status != SUCCEEDED:
        raise PagesetError(f"cannot probe {seed.url}: {json.loads(run.result.errors)[0]['message']}")
    return Probed(run, run.cascade, saved)

"""Saves the files of a set's page: each once a crawl, under a name made of its content."""

import asyncio
import dataclasses
import hashlib
import json
import math
import mimetypes
import os
import platform
import tempfile
from functools import cache
from pathlib import Path
from typing import IO, Any

import filetype

from pageset.cascade.context import CrawlContext
from pageset.cascade.revalidating import fetch_unless_same
from pageset.discover.own_files import own_files
from pageset.fetch.exchange import Exchange, Request, Sink, Visit
from pageset.model.codes import LASTING
from pageset.model.errors import JobError, PagesetError
from pageset.model.identity import canonical, digest
from pageset.model.jsontext import dumps
from pageset.model.plan import PageKind
from pageset.model.received import Received
from pageset.model.records import ResponseRecord
from pageset.model.urls import resolve
from pageset.store import remote

FILES = "files"
_MOST_OF_A_SET = 500
_FAILURE_SECONDS = 10
_UNKNOWN = "application/octet-stream"
# These have no signature, so the site's word is taken. No other type gets an extension that way.
_TEXTS = ("image/svg+xml", "text/csv", "text/plain", "application/json", "application/xml", "text/xml")


@cache
def _types() -> mimetypes.MimeTypes:
    """Python's own table, which is the same on every machine."""
    return mimetypes.MimeTypes()


def _type_of(start: bytes, declared: str) -> tuple[str, str]:
    """With its extension."""
    if known := filetype.guess(start):
        return known.mime, f".{known.extension}"
    if declared == "text/html" or start.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        raise JobError("not_a_file", "the site sent a page in its place")
    if declared in _TEXTS:
        return declared, ".xml" if declared.endswith("/xml") else _types().guess_extension(declared) or ".bin"
    return _UNKNOWN, ".bin"


def _keep(content: IO[bytes], draft: Path, folder: str, declared: str) -> dict[str, Any]:
    size = content.tell()
    content.seek(0)
    media_type, extension = _type_of(content.read(8192), declared)
    content.seek(0)
    sha256 = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
    content.close()
    path = f"{folder.rstrip('/')}/{sha256}{extension}"
    if remote.is_remote(folder):
        remote.upload(str(draft), path)
    else:
        draft.replace(path)
    return {"path": path, "type": media_type, "bytes": size, "sha256": sha256}


async def _earlier(crawl: CrawlContext, url: str, folder: str) -> Exchange | None:
    """What the crawl of --since knew of a file, if the file is still there."""
    if crawl.options.since is None:
        return None
    earlier = await crawl.scripts.stored(digest(24, crawl.options.since, FILES, canonical(url)))
    path = json.loads(earlier.body)["path"] if earlier else ""
    exists = remote.exists if remote.is_remote(folder) else os.path.isfile
    return earlier if path.startswith(folder) and await asyncio.to_thread(exists, path) else None


async def _download(crawl: CrawlContext, url: str, key: str, page: Visit) -> Exchange:
    """The file's validators, with what is known of it in place of its body."""
    folder = crawl.files_folder
    if folder is None or crawl.offline:
        raise JobError("not_stored", "it is not saved yet, and the network is off")
    earlier = await _earlier(crawl, url, folder)
    # What a killed run left under this name is written over when the file is fetched again.
    draft = Path(
        tempfile.gettempdir() if remote.is_remote(folder) else folder, f".{key}.{platform.node()}.part"
    )
    try:
        with await asyncio.to_thread(draft.open, "w+b") as content:
            sink = Sink(content, crawl.options.max_body, "--max-body")
            request = Request(url, is_resource=True, is_anonymous=True, role="style", sink=sink)
            visit = Visit(page.page_url, page.proxy, loaded=True)
            outcome = await fetch_unless_same(crawl.fetcher, request, visit, earlier)
            if outcome.error:
                raise outcome.error
            assert outcome.exchange
            declared = outcome.exchange.header("content-type").partition(";")[0].strip().lower()
            # Only a 304 gives a body here: the earlier facts.
            facts = (
                outcome.exchange.body
                or dumps(await asyncio.to_thread(_keep, content, draft, folder, declared)).encode()
            )
            return dataclasses.replace(outcome.exchange, body=facts, cookies=[])
    except (OSError, PagesetError) as error:
        if isinstance(error, JobError):
            raise
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise JobError("not_saved", f"it cannot be saved in {folder}: {cause}") from None
    finally:
        draft.unlink(missing_ok=True)


async def _saved(crawl: CrawlContext, url: str, visit: Visit) -> dict[str, Any] | JobError:
    """What is known of a saved file is a resource of the crawl, so a later run does not fetch it again."""
    key = digest(24, crawl.crawl_id, FILES, canonical(url))

    async def save() -> tuple[ResponseRecord | JobError, float]:
        try:
            saved = await _download(crawl, url, key, visit)
        except JobError as error:
            is_lasting = error.code in LASTING
            return error, math.inf if is_lasting else _FAILURE_SECONDS
        return crawl.archive.store(saved, key), math.inf

    found = await crawl.runner.once(key, save, stored=True)
    return (
        found
        if isinstance(found, JobError)
        else {"url": url, **json.loads(crawl.archive.restore(found).body)}
    )


def _named(crawl: CrawlContext, kind: PageKind, page: Received, dom: str | None) -> list[str]:
    if kind.files:
        return [url for text in kind.files(page) if (url := page.resolve(text) or resolve(None, text))]
    if any(each.files for each in crawl.compiled.plan.kinds) or not page.is_html:
        return []
    return own_files(dom or page.text, page.url)


async def save_files(
    crawl: CrawlContext, kind: PageKind, page: Received, dom: str | None, visit: Visit
) -> dict[str, dict[str, Any] | JobError]:
    """For each file of a page, what is known of it or why it is not saved."""
    urls = list(dict.fromkeys(_named(crawl, kind, page, dom)))
    found = await asyncio.gather(*(_saved(crawl, url, visit) for url in urls[:_MOST_OF_A_SET]))
    too_many = JobError("too_many_files", f"the page has more than {_MOST_OF_A_SET} files")
    return dict(zip(urls, [*found, too_many], strict=False))

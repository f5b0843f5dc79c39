"""Reads the messages of `pageset:seeds`, and decides which of them can share a crawl."""

import codecs
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import ValidationError

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.errors import UsageError
from pageset.model.identity import canonical
from pageset.model.requests import Seed
from pageset.model.urls import site_of
from pageset.runners.seeding import Seeding
from pageset.seeds import patterns
from pageset.server.schemas import SeedMessage, describe
from pageset.server.vetting import check_seeds

MAX_MESSAGE_BYTES = 65_536


@dataclass(slots=True)
class Batch:
    """The messages that become one crawl."""

    depth: int | None
    seeds: list[Seed] = field(default_factory=list)
    messages: list[bytes] = field(default_factory=list)


def _parse(raw: bytes) -> SeedMessage:
    if len(raw) > MAX_MESSAGE_BYTES:
        raise UsageError(f"a message may hold {MAX_MESSAGE_BYTES:,} bytes at most")
    try:
        text = raw.removeprefix(codecs.BOM_UTF8).decode().strip()
        if text.startswith("{"):
            return SeedMessage.model_validate_json(text)
        # A producer that encodes all it sends makes a JSON string of a bare URL.
        if text.startswith('"'):
            return SeedMessage.model_validate_json(f'{{"url":{text}}}')
        return SeedMessage(url=text)
    except UnicodeDecodeError:
        raise UsageError("the message is not UTF-8 text") from None
    except ValidationError as error:
        raise UsageError(describe(error.errors())) from None


def _seed(message: SeedMessage, compiled: CompiledCrawl) -> Seed:
    if patterns.is_pattern(message.url):
        raise UsageError(
            "a message is one URL, not a pattern; push each URL, or write { and } as %7B and %7D"
        )
    check_seeds([message.url], 1)
    access = Access()
    (seed,) = Seeding(compiled, access).checked([Seed(message.url, message.context or {})])
    if access.logins:
        raise UsageError("a password in a URL is never stored, so a restart would lose it; give serve --auth")
    if patterns.is_pattern(seed.url):
        raise UsageError("the URL reads as a pattern; write { and } as %7B and %7D")
    return seed


def sort_out(
    messages: Iterable[bytes], compiled: CompiledCrawl
) -> tuple[list[Batch], list[tuple[bytes, str]]]:
    """The batches, and the bad messages with their causes.

    A crawl stores a page once, under one context, and lets its seeds lead to each other's sites. So messages
    share one only if they follow no links, are of one site and name different pages.
    """
    options, plan = compiled.options, compiled.plan
    usual_depth = options.depth or (1 if options.recipe_text is None else plan.depth)
    batches: dict[object, Batch] = {}
    rejected, seen = [], Counter[str]()
    for number, raw in enumerate(messages):
        try:
            message = _parse(raw)
            seed = _seed(message, compiled)
        except UsageError as error:
            rejected.append((raw, str(error)))
            continue
        depth, key = message.depth or usual_depth, (number, "")
        if depth == 1 and not (options.max_pages or plan.max_pages):
            page = canonical(seed.url)
            seen[page] += 1
            key = (seen[page], site_of(seed.url))
        batch = batches.setdefault(key, Batch(depth))
        batch.seeds.append(seed)
        batch.messages.append(raw)
    return list(batches.values()), rejected

"""Ids come from what a job asks for, so they survive resume, retry and reparse, whatever the order."""

import json
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

from pageset.model.urls import canonical

SET_ID_LENGTH = 20


def digest(length: int, *parts: str) -> str:
    text = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(text, digest_size=length // 2).hexdigest()


def set_id(crawl_id: str, url: str, *variant: str) -> str:
    """The id of the set for a page. `variant` tells apart what else makes it a page of its own."""
    return digest(SET_ID_LENGTH, crawl_id, canonical(url), *filter(None, variant))


def context_key(context: Mapping[str, Any]) -> str:
    return json.dumps(context, sort_keys=True, default=str) if context else ""

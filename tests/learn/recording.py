"""Makes real requests as a page would, and saves them as each browser's HAR export has them."""

import base64
import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock
from urllib.parse import urljoin

import httpx
from ruamel.yaml import YAML

import pageset
from tests.support.commands import run


class Recording:
    def __init__(self, site, dialect="chrome"):
        self.site, self.dialect = site, dialect
        self.pages, self.entries = [], []
        self._cookies = httpx.Cookies()
        self.at = None

    def open(self, path, method="GET", **request):
        self.at = self.site.url(path)
        self.pages.append(
            {"id": f"page_{len(self.pages)}", "title": "A page" if self.dialect == "firefox" else self.at}
        )
        headers = {"Accept": "text/html,application/xhtml+xml", "Upgrade-Insecure-Requests": "1"}
        return self._send("document", method, path, headers, request)

    def call(self, path, method=None, headers=None, kind="fetch", **request):
        method = method or ("POST" if request.keys() & {"json", "data", "content"} else "GET")
        return self._send(
            kind, method, path, {"Referer": self.at.partition("#")[0], **(headers or {})}, request
        )

    def _send(self, kind, method, path, headers, request):
        with httpx.Client(cookies=self._cookies, trust_env=False) as client:
            url = urljoin(self.site.origin, path.partition("#")[0])
            reply = client.request(method, url, headers=headers, **request)
            self._cookies = client.cookies
        asked = reply.request
        content = {"size": len(reply.content), "mimeType": reply.headers["content-type"], "text": reply.text}
        if self.dialect == "chrome" and len(self.entries) % 2:
            content |= {"text": base64.b64encode(reply.content).decode(), "encoding": "base64"}
        entry = {
            "pageref": self.pages[-1]["id"],
            "startedDateTime": (datetime.now(UTC) + timedelta(seconds=len(self.entries))).isoformat(),
            "request": {"method": method, "url": str(asked.url), "headers": _listed(asked.headers)},
            "response": {"status": reply.status_code, "headers": _listed(reply.headers), "content": content},
        }
        if asked.content:
            entry["request"]["postData"] = {
                "mimeType": asked.headers.get("content-type", ""),
                "text": asked.content.decode(),
            }
        if self.dialect == "chrome":
            entry["_resourceType"] = kind
            entry["request"]["headers"].insert(0, {"name": ":authority", "value": self.site.host})
        self.entries.append(entry)
        return reply

    def learn(self, *arguments, status=0):
        """Gives the recipe's text, and the interfaces of its last kind."""
        entries = self.entries[::-1] if self.dialect == "safari" else self.entries
        har = json.dumps({"log": {"version": "1.2", "pages": self.pages, "entries": entries}})
        Path("site.har").write_text(har, encoding="utf-8-sig" if self.dialect == "firefox" else "utf-8")
        asked = len(self.site.requests)
        self.done = run("learn", "--har", "site.har", "-o", "recipe.yaml", *arguments, status=status)
        assert len(self.site.requests) == asked
        text = Path("recipe.yaml").read_text()
        *_, kind = YAML(typ="safe").load(text)["pages"].values()
        return text, kind.get("interfaces") or {}

    def crawl(self, path, env=None):
        with mock.patch.dict(os.environ, env or {}):
            crawl = pageset.crawl(self.site.url(path), recipe="recipe.yaml", depth=1)
        (found,) = crawl.page_sets()
        assert found.status == "complete", found.errors
        return found.data


def _listed(headers):
    return [{"name": name, "value": value} for name, value in headers.multi_items()]

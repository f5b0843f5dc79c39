"""Which scripts a page has, which are worth reading, and in what order they run."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from selectolax.lexbor import LexborNode

from pageset.discover.markup import Markup, ancestry, markup_of
from pageset.heuristics.hosts import is_tracker
from pageset.js import LOAD, Reading, Source, callback_name, imports
from pageset.model.received import Received
from pageset.model.urls import host_of, hostname, is_address, resolve, site_of

MAX_SCRIPTS = 40
_MAX_ATTRIBUTES = 60
_HTTP_ONLY = re.compile(r";\s*httponly", re.IGNORECASE)
_SCRIPT_FILE = re.compile(r"\.m?js(?:$|[?,])")
_TYPES = re.compile(r"|module|(?:text|application)/(?:x-)?(?:java|ecma)script(?:;.*)?")
# Libraries that are modelled, or that ask for nothing by themselves.
_LIBRARY = re.compile(
    r"/(?:jquery(?:[.-](?:ui|migrate|slim|validate|cookie|fancybox))?|zepto|axios|htmx|turbo(?:links)?|alpine(?:js)?"
    r"|unpoly|datastar|vue|react(?:-dom)?|angular|bootstrap|popper|lodash|underscore|moment|modernizr|polyfills?"
    r"|swiper|slick|lazysizes|require|sea|core-js|(?:jquery\.)?datatables|bootstrap-table"
    r"|analytics|tracking|tracker|recaptcha\w*)"
    r"(?:[.@-](?:v?\d+|min|slim|bundle|umd|esm?|global|prod|production|runtime|browser|es20\d\d|[0-9a-f]{8,}))*\.m?js$"
    r"|/(?:alpinejs|htmx\.org|@hotwired/turbo|axios|jquery)(?:@[^/]*)?(?:/dist/[^/]*)?$|/cdn-cgi/",
    re.IGNORECASE,
)
# What these frameworks build takes seconds to read, and gives no call.
_FRAMEWORK_FILE = re.compile(r"/_next/static/|/_nuxt/|/_app/immutable/")
_FRAMEWORK_MARKS = (
    "___gatsby",
    "__remixcontext",
    "__reactrouter",
    "<astro-island",
    "ng-version=",
    "<app-root",
)
_FRAMEWORK_SCRIPT = re.compile(rb"""<script[^>]*(?:type=["']?module[^>]*/assets/|/static/js/main\.)""")
# Monitoring agents, as their makers have them pasted into a page. They are long, and ask for no data.
_MONITOR = re.compile(r"\bwindow\.(?:NREUM|BOOMR|ue_i\w\w|DD_RUM|dT_)\b|\bYa\.Rum\b")
_DELIVERY_HOST = re.compile(
    r"cdn|static|asset|img|image|media|cloudfront|akamai|amazonaws|azureedge|fastly|storage|localhost"
)
_OWN_FILE = re.compile(
    r"/(?:static|assets|dist|build|themes?)/|/(?:app|main|bundle|product|shop|site)[.\w-]*\.m?js$"
)
_ALPINE_LOADS = ("x-init", "x-effect", "x-intersect", "x-intersect.once", "x-text", "x-html")
_CALLS_OWN_FUNCTION = re.compile(
    r"(?<![\w.])(?!if\b|confirm\b|alert\b|ga\b|gtag\b)[\w$]+\(|ajax|\.load|\.get"
)


def runs_a_framework(page: Received) -> bool:
    if (markup := markup_of(page)) is None:
        return False
    marks = (*_FRAMEWORK_FILE.pattern.split("|"), *_FRAMEWORK_MARKS, "data-reactroot")
    return any(map(markup.has, marks)) or _FRAMEWORK_SCRIPT.search(markup.lowered) is not None


def _is_program(url: str) -> bool:
    """A .js file that takes a callback is a library that says when it has loaded."""
    return url.partition("?")[0].endswith(".js")


@lru_cache(maxsize=4096)
def _worth_reading(url: str, site: str) -> bool:
    path, host = url.partition("?")[0], hostname(host_of(url))
    if _LIBRARY.search(path) or _FRAMEWORK_FILE.search(path) or is_tracker(url, site):
        return False
    if site_of(url) == site:
        return True
    ours = _DELIVERY_HOST.search(host) or _OWN_FILE.search(path) or site.partition(".")[0] in host
    return bool(ours or is_address(host))


@dataclass(slots=True)
class PageScripts:
    """A page's code in the order in which it runs. The text of an external script is filled in later."""

    site: str
    base: str
    cookie: str | None
    sources: list[Source] = field(default_factory=list)
    attributes: list[Source] = field(default_factory=list)
    #: The scripts that code was seen to load, and how often that list grew.
    late: list[str] = field(default_factory=list)
    rounds: int = 0
    #: The last reading of them, until its calls are taken.
    reading: Reading | None = None

    def is_worth_reading(self, url: str) -> bool:
        return (
            url.startswith("http") and _SCRIPT_FILE.search(url) is not None and _worth_reading(url, self.site)
        )

    def external(self, texts: Mapping[str, str | None]) -> list[str]:
        """The URLs of external scripts, and of what those read so far import or load."""
        urls = list(dict.fromkeys(source.url for source in self.sources if source.url))
        urls += [url for url in self.late if url not in urls]
        modules = [(s.url, s.text) for s in self.sources if s.kind == "module"]
        modules += [(url, "") for url in self.late]
        for url, text in modules:
            for specifier in imports((texts.get(url) or "") if url else text):
                found = (
                    resolve(url or self.base, specifier) if specifier.startswith((".", "/", "http")) else None
                )
                is_new = (found, "") not in modules and len(modules) <= MAX_SCRIPTS
                if found and is_new and _worth_reading(found, self.site):
                    modules.append((found, ""))
                    urls += [found] * (found not in urls)
        return urls

    def filled(self, texts: Mapping[str, str | None], offset: int) -> list[Source]:
        """The sources that could be read, to stand after `offset` others."""
        sources = [
            Source(text, source.name, source.kind, source.url, source.element) if source.url else source
            for source in self.sources
            if (text := texts.get(source.url) if source.url else source.text)
        ]
        offset += len(sources)
        for s in self.attributes:
            inside = None if s.inside is None else s.inside + offset
            sources.append(Source(s.text, s.name, s.kind, None, s.element, s.trigger, inside))
        return sources


def _enclosing(node: LexborNode | None, components: dict[int, int]) -> int | None:
    around = ancestry(node) if components else ()
    return next((components[each.mem_id] for each in around if each.mem_id in components), None)


def _attribute_code(markup: Markup) -> Iterator[Source]:
    components: dict[int, int] = {}
    clicks: set[str] = set()
    count = 0
    for node, attributes in markup.marked:
        for name in ("x-data", *_ALPINE_LOADS, "onload", "onclick", "@click", "@click.prevent"):
            code = attributes.get(name)
            if not code or (name == "onload" and node.tag != "body"):
                continue
            where, inside = f"<{node.tag} {name}>", _enclosing(node, components)
            if name == "x-data":
                components[node.mem_id] = count
                yield Source(f"$data=({code}\n)", where, "component", None, node, LOAD, inside)
            elif "click" not in name:
                yield Source(code + "()" * code.isidentifier(), where, "attribute", None, node, LOAD, inside)
            else:
                # Click handlers are only reported, so one of a kind is enough.
                kind = code.partition("(")[0]
                if kind in clicks or len(clicks) >= _MAX_ATTRIBUTES or not _CALLS_OWN_FUNCTION.search(code):
                    continue
                clicks.add(kind)
                yield Source(code, where, "attribute", None, node, "click", inside)
            count += 1


def _visible_cookies(page: Received) -> str | None:
    """Those that the page itself set. With any others about, the user's among them, scripts are told nothing."""
    lines = [value for name, value in page.header_pairs if name.lower() == "set-cookie"]
    hidden = {line.partition("=")[0].strip(): bool(_HTTP_ONLY.search(line)) for line in lines}
    held = page.around.cookies(page.url) if hidden else {}
    if page.around.in_session or not held.keys() <= hidden.keys():
        return None
    return "; ".join(f"{name}={value}" for name, value in held.items() if not hidden[name])


def page_scripts(markup: Markup, page: Received) -> PageScripts:
    found = PageScripts(site_of(page.url), page.resolve("") or page.url, _visible_cookies(page))
    deferred: list[Source] = []
    number = 0
    for node, attributes in markup.marked:
        kind = (attributes.get("type") or "").strip().lower()
        if node.tag != "script" or not _TYPES.fullmatch(kind) or "nomodule" in attributes:
            continue
        is_module = kind == "module"
        runs_as: Literal["module", "script"] = "module" if is_module else "script"
        if reference := attributes.get("src"):
            url = page.resolve(reference)
            if url and callback_name(url) and not is_tracker(url, found.site) and not _is_program(url):
                # JSONP written as a tag is data, so it becomes a call like JSONP that a script injects.
                code = f"document.createElement('script').src={json.dumps(url)}"
                found.sources.append(Source(code, "<script src>", element=node))
            elif url and _worth_reading(url, found.site):
                late = is_module or "defer" in attributes or "async" in attributes
                source = Source("", url, runs_as, url, node)
                (deferred if late else found.sources).append(source)
        else:
            number += 1
            source = Source(node.text(), f"inline script {number}", runs_as, None, node)
            if not _MONITOR.search(source.text, 0, 60):
                (deferred if is_module else found.sources).append(source)
    found.sources += deferred
    found.attributes = list(_attribute_code(markup))
    return found

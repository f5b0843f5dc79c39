"""Interfaces that a page marks in its tags. Each family of markers is one function."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.discover import htmx
from pageset.discover.markup import URL_ATTRIBUTE, Markup, ancestry, json_object
from pageset.discover.verdicts import UNFILLED, judged, skip
from pageset.heuristics.actions import action_in_element
from pageset.heuristics.words import word_set, words
from pageset.model.identity import canonical
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.urls import origin_of, site_of, with_params

PLAIN = "placeholder"
_NOT_CONTAINERS = word_set(
    """a area audio body button canvas embed figure form html i iframe img input label link meta object
    option picture script select source svg textarea track use video amp-img"""
)
# Words of an attribute's name, a class or an id that show its URL to be for something else.
_OTHER_USES = word_set(
    """image images img photo thumb thumbnail bg background zoom video poster icon logo avatar lazyload
    lazyimage share sharing social facebook fb twitter pinterest addthis whatsapp lang language locale
    currency switch switcher redirect return canonical login btn button clickable modal popup iframe embed
    script css font base track tracking analytics search suggest autocomplete suggestions form submit
    upload tooltip popover"""
)
_OTHER_ATTRIBUTES = re.compile(
    "compare|cart|wish|remove|delete|update|share|image|img|login|redirect|return|base|root|context|prefix"
)
# A root, or a URL that a script is meant to complete.
_UNFINISHED = re.compile(r"^/?$|/(?:api|ajax|rest|graphql|v[\d.]+|admin-ajax\.php)/?$|[?=]$")
_SPINNER = re.compile(
    r"[\W_]*(?:\w+ )?(?:loading|please wait|laden|lädt|chargement|cargando|caricamento|.?加载).{0,40}|[\W_]*",
    re.I,
)
_REFERENCE = re.compile(
    r"(?:https?:)?//\S+|\.{0,2}/\S*|\?\S+=\S*|[\w.-]+(?:/\S*|\?\S+|\.(?:json|php|html?|aspx?))"
)
_HTMX_LOADS = re.compile(r"(?:^|,)\s*(?:load|revealed|intersect|every)(?=$|[\s,])")
_DATASTAR = re.compile(r"""@(get|post|put|patch|delete)\(\s*(['"`])(.*?)\2\s*([,)]?)""")
_MAGENTO_READS = ("productReviewUrl",)


@dataclass(slots=True)
class Tag:
    page: Received
    node: LexborNode
    name: str
    attributes: dict[str, str | None]

    def get(self, *names: str) -> str:
        return next((value for name in names if (value := self.attributes.get(name))), "")

    def call(
        self, marker: str, reference: str, *, method: str = "GET", headers: dict[str, str] | None = None
    ) -> PlannedCall | None:
        identity = f"#{self.get('id')}" if self.get("id") else ""
        if UNFILLED.search(reference):
            return None
        source = f"<{self.name}{identity} {marker}>"
        call = judged(self.page, reference.strip(), source, method=method.upper(), headers=headers)
        label = self.node.text() if self.name in ("a", "button") else ""
        if call and (word := action_in_element(self.attributes, label, call=True)):
            skip(call, "action", f'"{word}" on its element suggests that it changes something')
        return call


Found = Iterator[PlannedCall | None]


def _on_demand(call: PlannedCall | None, when: bool, detail: str) -> PlannedCall | None:
    if call:
        call.at_load = not when
    return skip(call, "user_action", detail) if call and when else call


def _htmx(tag: Tag) -> Found:
    for verb in ("get", "post", "put", "patch", "delete", "action"):
        if not (reference := tag.get(f"hx-{verb}", f"data-hx-{verb}")) or htmx.is_disabled(tag.node):
            continue
        headers, params = htmx.headers_of(tag.node, tag.page.url), htmx.params_of(tag.node)
        method = (tag.get("hx-method") or "GET") if verb == "action" else verb
        call = tag.call(f"hx-{verb}", with_params(reference, params), method=method, headers=headers)
        trigger = tag.get("hx-trigger", "data-hx-trigger")
        _on_demand(call, not _HTMX_LOADS.search(trigger), f"it waits for {trigger or 'a click'}")
        if call and params is None:
            skip(call, "unresolved", "its hx-vals or hx-include is worked out in the browser")
        yield call


def _turbo(tag: Tag) -> Found:
    if tag.name == "turbo-frame":
        headers = {"Turbo-Frame": tag.get("id"), "Accept": "text/html, application/xhtml+xml"}
        call = tag.call("src", tag.get("src"), headers=headers)
        yield _on_demand(call, "disabled" in tag.attributes, "the frame is disabled")


def _unpoly(tag: Tag) -> Found:
    if "up-defer" in tag.attributes:
        headers = {"X-Up-Version": "3", "X-Up-Target": tag.get("up-target") or f"#{tag.get('id')}"}
        call = tag.call("up-defer", tag.get("up-href", "href"), headers=headers)
        yield _on_demand(call, tag.get("up-defer") == "manual", "a script decides when it loads")


def _include_fragment(tag: Tag) -> Found:
    if tag.name == "include-fragment":
        yield tag.call("src", tag.get("src"), headers={"Accept": tag.get("accept") or "text/html"})


def _amp(tag: Tag) -> Found:
    if tag.name in ("amp-list", "amp-state") and tag.get("src"):
        reference = with_params(tag.get("src"), {"__amp_source_origin": origin_of(tag.page.url)})
        yield tag.call("src", reference, headers={"AMP-Same-Origin": "true", "Accept": "application/json"})


def _link(tag: Tag) -> Found:
    relations = tag.get("rel").lower().split() if tag.name == "link" else []
    if "preload" in relations and tag.get("as").lower() == "fetch":
        yield tag.call("rel=preload", tag.get("href"))
    elif "prefetch" in relations and tag.get("as").lower() == "fetch":
        yield _on_demand(tag.call("rel=prefetch", tag.get("href")), True, "it is for a later page")
    elif "alternate" in relations and tag.get("type").lower() == "application/json":
        yield tag.call("rel=alternate", tag.get("href"))


def _magento_urls(config: Any, depth: int = 0) -> Iterator[tuple[str, str]]:
    for key, value in config.items() if isinstance(config, dict) and depth < 6 else ():
        if key in _MAGENTO_READS and isinstance(value, str):
            yield key, value
        yield from _magento_urls(value, depth + 1)


def _script(tag: Tag) -> Found:
    if tag.name != "script":
        return
    if tag.get("id") == "__NUXT_DATA__" or "data-nuxt-data" in tag.attributes:
        yield tag.call("data-src", tag.get("data-src"))
    elif tag.get("type") == "text/x-magento-init" and any(key in tag.node.text() for key in _MAGENTO_READS):
        for key, url in _magento_urls(json_object(tag.node.text())):
            yield tag.call(key, url, headers={"X-Requested-With": "XMLHttpRequest"})


def _shopify(tag: Tag) -> Found:
    if tag.name == "product-recommendations" and (url := tag.get("data-url")):
        wanted = {"product_id": tag.get("data-product-id"), "section_id": tag.get("data-section-id")}
        yield tag.call(
            "data-url", with_params(url, {k: v for k, v in wanted.items() if v and f"{k}=" not in url})
        )


def _table(tag: Tag) -> Found:
    if tag.name == "table":
        for marker in ("data-url", "data-ajax"):
            given = json_object(tag.get(marker)) or {"url": tag.get(marker)}
            if isinstance(url := given.get("url"), str) and _REFERENCE.fullmatch(url):
                method = given.get("type") or given.get("method") or tag.get("data-method") or "GET"
                yield tag.call(
                    marker, url, method=str(method), headers={"X-Requested-With": "XMLHttpRequest"}
                )


def _datastar(tag: Tag) -> Found:
    for marker in ("data-init", "data-on-load"):
        for verb, _, reference, end in _DATASTAR.findall(tag.get(marker)):
            call = tag.call(marker, reference, method=verb, headers={"Datastar-Request": "true"})
            yield (
                skip(call, "unresolved", "its URL is worked out in the browser") if call and not end else call
            )


def _never(tag: Tag) -> Found:
    if tag.name in ("a", "form") and (
        method := tag.get("data-method", "data-turbo-method") or (tag.get("data-remote") and "GET")
    ):
        call = tag.call(
            "data-method" if method != "GET" else "data-remote", tag.get("href", "action"), method=method
        )
        yield _on_demand(call, True, "it waits for a click")
    elif action := (json_object(tag.get("data-post")) or {}).get("action"):
        yield tag.call("data-post", str(action), method="POST")
    elif "wire:init" in tag.attributes:
        yield tag.call("wire:init", "/livewire/update", method="POST")


def _is_placeholder(node: LexborNode) -> bool:
    inner = node.inner_html or ""
    if not inner.strip():
        return True
    if len(inner) > 3000 or node.css_first("a[href],button,input,select,form,iframe,video,picture"):
        return False
    pictures = [f"{image.attributes}" for image in node.css("img")]
    return bool(_SPINNER.fullmatch(" ".join(node.text().split()))) and all(
        re.search("load|spin|wait|skeleton", picture, re.IGNORECASE) for picture in pictures
    )


def _plain(tag: Tag) -> Found:
    """A data attribute is an interface when its element is an empty container, and nothing says otherwise."""
    if tag.name in _NOT_CONTAINERS or tag.name in ("table", "product-recommendations"):
        return
    for marker, reference in tag.attributes.items():
        if not (reference and URL_ATTRIBUTE.fullmatch(marker) and _REFERENCE.fullmatch(reference.strip())):
            continue
        naming = words(
            f"{marker} {tag.get('class')} {tag.get('id')} {tag.get('role')} {tag.get('data-toggle')}"
        )
        if (
            _OTHER_ATTRIBUTES.search(marker)
            or not _OTHER_USES.isdisjoint(naming)
            or "onclick" in tag.attributes
            or not _is_placeholder(tag.node)
        ):
            continue
        if any(node.tag in ("a", "button", "select", "label", "noscript") for node in ancestry(tag.node)):
            continue
        method = tag.get("data-method", "data-ajax-method") or "GET"
        call = tag.call(
            f"{marker} {PLAIN}", reference, method=method, headers={"X-Requested-With": "XMLHttpRequest"}
        )
        if call and _is_elsewhere(call.url, tag.page.url):
            yield call


def _is_elsewhere(url: str, page_url: str) -> bool:
    """Whether a URL may be an interface: not the page itself or its translation, a root or media."""
    path, own_path = (
        re.sub(r"^https?://[^/]*(/[a-z]{2}([-_]\w\w)?(?=/|$))?", "", u) for u in (url, page_url)
    )
    if site_of(url) != site_of(page_url) and not re.search(r"api|ajax|json", url):
        return False
    if re.search(
        r"/(?:images?|img|media|videos?|embed|photos?)/|\.js$|[?&](?:lang|locale|currency)=\w+$", path
    ):
        return bool(re.search(r"/api/|\.json|&", path))
    return not _UNFINISHED.search(path) and canonical(path) != canonical(own_path)


_FAMILIES: tuple[Callable[[Tag], Found], ...] = (
    *(_htmx, _turbo, _unpoly, _include_fragment, _amp),
    *(_shopify, _table, _datastar, _never, _plain),
)
_BY_TAG = {"link": (_link,), "script": (_script,), "img": ()}


def tag_calls(markup: Markup, page: Received) -> list[PlannedCall]:
    """References resolve against the page, also in a fragment, since that is where a browser puts it."""
    calls = []
    for node, attributes in markup.marked:
        tag = Tag(page, node, node.tag or "", attributes)
        for family in _BY_TAG.get(tag.name, _FAMILIES):
            if found := [call for call in family(tag) if call]:
                calls += found
                break
    return calls

"""Pages that stand in front of the one that was asked for: bot walls, and those that only lead on."""

import re

from pageset.fetch.exchange import Exchange
from pageset.model.errors import JobError
from pageset.model.received import Received

_WALL_HEADERS = {
    "x-amzn-waf-action": ("AWS WAF", ("challenge", "captcha")),
    "cf-mitigated": ("Cloudflare", ("challenge",)),
    "x-vercel-mitigated": ("Vercel", ("challenge", "deny")),
    "sg-captcha": ("SiteGround", ("challenge",)),
}
# Guarded sites load these makers' scripts on every page, so a mark counts only where there is little else.
_WALL_MARKS = {
    b"_cf_chl_opt": "Cloudflare",
    b"cf-browser-verification": "Cloudflare",
    b"Attention Required! | Cloudflare": "Cloudflare",
    b"captcha-delivery.com": "DataDome",
    b"px-captcha": "HUMAN",
    b"Incapsula incident": "Imperva",
    b"/_Incapsula_Resource?SWUDNSAI": "Imperva",
    b"/_Incapsula_Resource?CWUDNSAI": "Imperva",
    b"Pardon Our Interruption": "Imperva",
    b"gokuProps": "AWS WAF",
    b"/errors/validateCaptcha": "Amazon",
    b"errors&#46;edgesuite&#46;net": "Akamai",
    b"errors.edgesuite.net": "Akamai",
    b"sec-if-cpt-container": "Akamai",
    b"bm-verify": "Akamai",
    b"KPSDK.scriptStart": "Kasada",
    b"ddos-guard/js-challenge": "DDoS-Guard",
    b"sucuri_cloudproxy_js": "Sucuri",
    b"anubis_challenge": "Anubis",
    b"The requested URL was rejected. Please consult": "F5",
    b"/_fs-ch-": "Fastly",
    b"_____tmd_____/punish": "Alibaba",
}
_TITLE = re.compile(rb"<title[^>]*>\s*([^<]{0,80})", re.IGNORECASE)
_WALL_TITLE = re.compile(
    rb"(?:just a moment|checking your browser\b.*|(?:human|bot) verification|robot check|robot or human"
    rb"|are you a (?:robot|human)|(?:please )?verify (?:that )?you are (?:a )?human)\W*",
    re.IGNORECASE,
)
_LARGEST = 100_000
_WALLS_TEXT = 1500
_WALLS_LINKS = 100
_FORWARDERS_TEXT = 300
_REFRESH = re.compile(r"""\s*(\d+)[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.S)
_LONGEST_WAIT = 10
_LARGEST_FORWARDER = 4000
_SETS_LOCATION = re.compile(
    r"(?:(?:window|document|top|self)\.)*location(?:(?:\.href)?\s*=|\.(?:replace|assign)\()"
    r"""\s*(["'])((?:[^"'\\]|\\/)+)\1[\s);]*"""
)


def _shows_less_than(page: Received, characters: int) -> bool:
    if (body := page.tree.body) is None:
        return True
    hidden = sum(len(node.text(strip=True)) for node in body.css("script,style"))
    return len(body.text(strip=True)) - hidden < characters


def _page(exchange: Exchange) -> Received:
    return Received(exchange.url, body=exchange.body, headers=exchange.headers)


def _wall_maker(exchange: Exchange, *, is_page: bool) -> str | None:
    is_html = False
    for name, value in exchange.headers:
        if name == "content-type":
            is_html = "html" in value
        elif name in _WALL_HEADERS and value.strip().lower() in _WALL_HEADERS[name][1]:
            return _WALL_HEADERS[name][0]
    body, is_refusal = exchange.body, exchange.status >= 400
    if is_page and exchange.status == 202 and not body.strip():
        return "an empty 202"
    if len(body) > _LARGEST or not (is_html or is_refusal) or exchange.status in (404, 410):
        return None
    if not is_refusal and body.count(b"</a>") > _WALLS_LINKS:
        return None
    title = _TITLE.search(body, 0, 4000)
    maker = next((maker for mark, maker in _WALL_MARKS.items() if mark in body), None)
    if not maker and title and _WALL_TITLE.fullmatch(title[1]):
        maker = f'"{title[1].decode(errors="replace").strip()}"'
    return maker if maker and (is_refusal or _shows_less_than(_page(exchange), _WALLS_TEXT)) else None


def refuse_wall(exchange: Exchange, *, is_page: bool) -> None:
    if maker := _wall_maker(exchange, is_page=is_page):
        message = f"the site answered {exchange.status} with a bot check ({maker}), which pageset does not try to pass"
        raise JobError("bot_wall", message)


def _by_refresh(page: Received, told: str) -> str | None:
    # A browser that runs scripts does not see what is in <noscript>.
    tag = page.tree.css_first('meta[http-equiv="refresh" i][content]:not(noscript *)')
    found = _REFRESH.match(told or (tag and tag.attributes["content"]) or "")
    if not found or len(found[1]) > 5 or int(found[1]) > _LONGEST_WAIT:
        return None
    return (found[2] or found[3] or found[4] or "").strip()


def _by_script(page: Received) -> str | None:
    """Only where the page's one script does nothing else."""
    scripts = page.tree.css("script")
    is_plain = len(scripts) == 1 and not scripts[0].attributes.keys() - {"type", "language", "nonce"}
    found = _SETS_LOCATION.fullmatch(scripts[0].text().strip()) if is_plain else None
    return found[2].replace("\\/", "/") if found else None


def refresh_target(exchange: Exchange) -> str | None:
    """Where a page sends its visitor, if that is about all that it does."""
    body, told = exchange.body, exchange.header("refresh")
    is_scripted = len(body) < _LARGEST_FORWARDER and b"location" in body
    if len(body) > _LARGEST or not (told or is_scripted or b"efresh" in body or b"EFRESH" in body):
        return None
    if "html" not in (exchange.header("content-type") or "html"):
        return None
    page = _page(exchange)
    reference = _by_refresh(page, told) or (is_scripted and _by_script(page))
    target = page.resolve(reference) if reference and _shows_less_than(page, _FORWARDERS_TEXT) else None
    is_reload = target and target.partition("#")[0] == exchange.url.partition("#")[0]
    return None if is_reload else target

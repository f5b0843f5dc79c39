"""Tells a page's data from the other things that it loads: files, and other pages ahead of time."""

import re

from pageset.heuristics.volatile import is_receipt
from pageset.heuristics.words import split_extension, split_url, word_set
from pageset.model.received import Received
from pageset.model.traffic import Sent
from pageset.model.urls import CALLBACK, origin_of

ASSET_EXTENSIONS = word_set(
    """apk avi avif bmp css csv dmg doc docx eot exe flv gif glb gz heic ico jfif jpeg jpg m3u8 m4a map
    mjs mov mp3 mp4 mpd ogg otf pdf png ppt pptx rar svg swf tar tif tiff ttf usdz wasm wav webm
    webmanifest webp woff woff2 xls xlsx zip"""
)
_ASSET_TYPE = re.compile(
    r"(?:image|font|audio|video)/|text/css|wasm|event-stream|manifest|mpegurl|dash\+xml", re.IGNORECASE
)
_FILE = re.compile(
    r"/(?:locales?|i18n|l10n|translations?|lang|langs|messages)/(?:[^?]*/)?[a-z]{2}(?:[-_][a-z]{2,4})?(?:/[\w.-]+)?"
    r"(?:[.-]\w+)*(?:\?|$)|/(?:locales?|i18n|l10n|translations?)(?:/[^?]*)?\.json|/_nuxt/builds/|/_app/version\.json"
    r"|[/_-]manifest(?:\.\w+)?\.json",
    re.IGNORECASE,
)
_PROGRAM = re.compile(r"(?<!/products)/[^/]+\.m?js$")
#: How frameworks ask for the data of a route.
_ROUTE_DATA = re.compile(
    r"/(?:_payload|__data|page-data|q-data)\.json$|\.data$|^/_next/data/[^/]+|\.json$|^/page-data"
)
_IS_ROUTE_DATA = re.compile(r"/(?:_payload|__data|page-data|q-data)\.json$|^/_next/data/")


def path_of(url: str) -> str:
    return re.split("[?#]", url[len(origin_of(url)) :])[0]


def route_of(url: str) -> str:
    """The page whose data a framework asks for at this URL."""
    pairs = [pair for pair in url.partition("?")[2].split("&") if pair and not pair.startswith("_rsc=")]
    if not _IS_ROUTE_DATA.search(path_of(url)):
        return url.partition("?")[0] + "?" * bool(pairs) + "&".join(pairs)
    return origin_of(url) + (_ROUTE_DATA.sub("", path_of(url)).removesuffix("/index") or "/")


def is_prefetch(sent: Sent, page_url: str) -> bool:
    if any("prefetch" in name or ("purpose" in name and "prefetch" in v) for name, v in sent.headers.items()):
        return True
    is_routers = "rsc" in sent.headers or _IS_ROUTE_DATA.search(path_of(sent.url))
    return bool(is_routers) and path_of(route_of(sent.url)).rstrip("/") != path_of(page_url).rstrip("/")


def is_asset(url: str) -> bool:
    return split_extension(url.partition("#")[0].partition("?")[0])[1] in ASSET_EXTENSIONS


def is_program(url: str) -> bool:
    return _PROGRAM.search(path_of(url)) is not None


def is_file(sent: Sent) -> bool:
    path = path_of(sent.url)
    if sent.role == "script":
        is_jsonp = any(CALLBACK.fullmatch(name) for name, _ in split_url(sent.url)[2])
        return not is_jsonp or path.endswith(".js")
    is_static = (is_asset(sent.url) and not path.endswith(".csv")) or _FILE.search(sent.url)
    return sent.role == "style" or (sent.method == "GET" and bool(is_static or is_program(sent.url)))


def holds_data(reply: Received, role: str, nature: str) -> bool:
    """Whether a reply is data, and no file, nor mere word that a POST arrived."""
    content_type, data = reply.header("content-type"), reply.data
    if role == "script" or "javascript" in content_type:
        return isinstance(data, dict | list)
    if _ASSET_TYPE.search(content_type):
        return False
    return reply.status != 204 and not (nature == "unknown" and is_receipt(reply, data))

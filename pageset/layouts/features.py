"""The features by which a page or a reply looks unlike those seen before."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from pageset.heuristics.lists import first_page_of
from pageset.heuristics.shapes import is_id_key
from pageset.heuristics.volatile import lasting_names
from pageset.heuristics.words import split_url, squeezed, without_numbers
from pageset.model.layout import ANSWERED, NUMBER, URGENT, VALUE
from pageset.model.received import Received

_SCRIPTS = re.compile(r"""<script[^>]*? src=["']?([^"'?#> ]+)""")
# An element that holds nothing, or a few words and an ellipsis, is where a script will put something.
_PLACEHOLDERS = re.compile(
    r"<((?!script|option|img|source|textarea|td|path|use|svg|i\b)[a-z][\w-]*+) ([^<>]{1,600}+)>"
    r"(?:\s*+|(?=[^<>.…]*+[.…])[^<>]{0,30}(?:…|\.\.\.)\s*+)</"
)
_ATTRIBUTES = re.compile(r"""([\w:@.-]+)(?:=(?:"([^"]*)"|'([^']*)'|([^\s"']+)))?""")
# A key such as "product-Blue Lamp" names its page, and is no flag.
_FLAG = re.compile(
    r"""(?:(?<=["'])([A-Za-z_]{3,40}+|[a-z_-]{3,40}+)\\?["']|\b([A-Za-z_]{3,40}+))\s?[:=]\s?(?:true|false|![01])\Z"""
)
_FLAG_VALUES = re.compile(r"[:=]\s?(?:(true|!0)|false|!1)\b")
_WORD = re.compile(r"[a-z_-]{3,24}")
_REQUESTS = re.compile(
    r"""(?:fetch|get|getJSON|post|load|open)\(\s*(?:["']\w+["'],\s*)?["'`](/[A-Za-z/_-]*)"""
)
_INLINE = re.compile(r"<script(?![^>]* src=)[^>]*>((?:[^<]++|<(?!/script>))*+)</script>")
# A pattern that starts with a plain character is searched for several times as fast.
_ASKING = re.compile(r"""-(?:(?<= data-)|(?<= hx-))([\w-]++)=["'](/[^"']{1,200}+)["']""")
_BUTTONS = re.compile(r"<(button|select|details|summary) ([^<>]{1,600})>")
_STATEMENTS = re.compile(r"(?:^|[;{}])\s*([A-Za-z_$][\w$.]{2,40})\(")
_COUNT = r"""([A-Za-z_-]{3,30}+) ?= ?["']?(\d{1,4})["'; >]"""
_MARKED_COUNTS, _DECLARED_COUNTS = (
    re.compile(f"-(?<= data-){_COUNT}"),
    re.compile(rf"\b(?:var|let|const) {_COUNT}"),
)
_LONGEST_CALLER, _LONGEST_KEPT = 2000, 50_000
_DIGITS = str.maketrans("", "", "0123456789")
_OUTCOMES = ("success", "ok", "error", "errors")


def _outline(url: str) -> str:
    """A URL without what may be its page's id or slug."""
    _, segments, pairs = split_url(url)
    fixed = (part if part.isalpha() or "." in part else "*" for part in segments)
    return "/".join(fixed).translate(_DIGITS) + "?" + "&".join(sorted({name for name, _ in pairs}))


@lru_cache(maxsize=8192)
def _placeholder(tag: str, attributes: str) -> tuple[str, ...]:
    parts, values = [tag], []
    for name, *quoted in _ATTRIBUTES.findall(attributes):
        text = "".join(quoted)
        if name in ("id", "class"):
            parts += sorted(lasting_names(text))
        elif name == "src":
            parts.append(_outline(text))
        elif name.startswith(("data-", "hx-", "x-")):
            parts.append(name.translate(_DIGITS))
            values += [f"{tag} {name}{VALUE}{text}"] if _WORD.fullmatch(text) else []
    return (" ".join(parts), *values) if len(parts) > 1 else ()


def _size(place: str, name: str, number: Any) -> set[str]:
    """A script may ask for more where a count is small, as in `if (stock < 3)`."""
    if type(number) is not int or not 0 <= number < 10 or is_id_key(name):
        return set()
    return {f"{NUMBER}{place} below {next(limit for limit in (1, 3, 5, 10) if number < limit)}"}


def _flags(code: str) -> Iterator[tuple[str, bool]]:
    """Values are far fewer than names, so they are found first."""
    for value in _FLAG_VALUES.finditer(code):
        if name := _FLAG.search(code, max(value.start() - 44, 0), value.end()):
            yield name[1] or name[2], bool(value[1])


@lru_cache(maxsize=64)
def _in_script(code: str) -> tuple[list[tuple[str, bool]], set[str]]:
    """Its flags, and its other features."""
    features = {f"asks {path}" for path in _REQUESTS.findall(code)}
    if len(code) < _LONGEST_CALLER:
        features |= {f"runs {name.translate(_DIGITS)}" for name in _STATEMENTS.findall(code)}
        features.update(*(_size(name, name, int(number)) for name, number in _DECLARED_COUNTS.findall(code)))
    return list(_flags(code)), features


def markup_features(html: str, own_html: str = "") -> set[str]:
    """`own_html` is the page without its frame and its cards."""
    features = {f"script {url}" for url in _SCRIPTS.findall(html)}
    for tag, rest in {*_PLACEHOLDERS.findall(html), *_BUTTONS.findall(own_html)}:
        features.update(_placeholder(tag, rest))
    asking = {(name, without_numbers(f"http://host{url}")) for name, url in _ASKING.findall(html)}
    features |= {
        f"{name} {_outline(url)}" for name, url in asking if not re.search("src|im(?:a?g)|zoom", name)
    }
    flags: list[tuple[str, bool]] = []
    for code in _INLINE.findall(html):
        # A long script is mostly the page's own state, which is not worth keeping.
        own_flags, own = (_in_script if len(code) < _LONGEST_KEPT else _in_script.__wrapped__)(code)
        flags += own_flags
        features |= own
    for name, number in set(_MARKED_COUNTS.findall(own_html)):
        features |= _size(name, name, int(number))
    # Other items on the page may have the same flag, so its place among them counts.
    for place, some in (("any", flags), ("first", dict(flags[::-1]).items()), ("last", dict(flags).items())):
        features |= {f"{place} {name}" for name, is_true in some if is_true}
    return features - {""}


def state_features(state: Any, path: str = "state", depth: int = 0) -> set[str]:
    """The flags that are up and the counts that are small in a page's inline state, outside its lists."""
    features = set()
    for key, item in state.items() if isinstance(state, dict) and depth < 7 else ():
        inner = f"{path}.{key if key.isidentifier() and not re.search('[0-9]', key) else '*'}"
        features |= (
            {inner} if item is True else state_features(item, inner, depth + 1) | _size(inner, key, item)
        )
    return features


def query_features(url: str, calls: Iterable[str]) -> set[str]:
    """A page's parameters, and those that its calls send only with other values, as if a filter were not set."""
    own = split_url(first_page_of(url))[2]
    sent = {pair for call in calls for pair in split_url(call)[2]} if own else set()
    names = {name for name, _ in sent}
    unsent = {f"{URGENT}unsent {name}" for name, value in own if name in names and (name, value) not in sent}
    return unsent | {f"query {name.translate(_DIGITS)}" for name, _ in own}


def _said(text: str) -> str:
    """What a text may tell a script to ask for: a plain word, or a path."""
    return _outline(f"http://host{text}") if text[:1] == "/" else text if _WORD.fullmatch(text) else ""


def _keys(value: Any, path: str, depth: int, *, in_row: bool) -> Iterator[str]:
    if isinstance(value, list):
        texts = (item for item in value[:20] if isinstance(item, str) and not in_row)
        yield from (f"{path}[]{VALUE}{said}" for said in map(_said, texts) if said)
        if value and not in_row:
            yield from _keys(value[0], f"{path}[]", depth, in_row=True)
    elif isinstance(value, dict) and depth < 5:
        for key, item in value.items():
            if key.isidentifier() and not key[-1].isdigit():
                is_set = item not in (None, False)
                if (
                    squeezed(key) in _OUTCOMES
                    and depth == 0
                    and (item is not None and item is not False) == key.lower().startswith("e")
                ):
                    yield f"{URGENT}{key}"
                # A row's values differ from row to row, and a page is not like its first row.
                yield f"{path}.{key}" if is_set or in_row else f"{path}.{key} unset"
                yield from _size(f"{path}.{key}", key, item) if item and not in_row else ()
                yield from _keys(item, f"{path}.{key}", depth + 1, in_row=in_row)


def reply_features(interface: str, reply: Received) -> set[str]:
    if reply.is_json:
        found = {f"{URGENT}json", *_keys(reply.data, "", 0, in_row=False)}
    elif re.search(rb"<!doctype|<html", reply.body[:500], re.IGNORECASE):
        found = {f"{URGENT}page"}
    else:
        found = {f"{URGENT}text", *(markup_features(reply.text) if "<" in reply.text[:200] else ())}
    return {
        f"{ANSWERED}{interface} {each[1:]}"
        if each[0] == URGENT
        else f"{NUMBER * (each[0] == NUMBER)}{interface} {each}"
        for each in found
    }

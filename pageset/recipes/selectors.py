"""The eight ways to pick values out of a response, or out of one row of it."""

import random
import re
import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import unquote

import jmespath
import regex
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from selectolax.lexbor import LexborNode

from pageset.model.devalue import unflattened
from pageset.model.errors import BadReply, JobError
from pageset.model.jsontext import as_text
from pageset.model.received import Received, is_nothing
from pageset.recipes.css import PlainCss
from pageset.recipes.source import Place, suggestion
from pageset.recipes.templates import Missing, Names, Template

# An HTML5 parser drops table rows that come without their table.
_NOT_FOR_HTML5 = re.compile(
    r"\s*(?:<!--.{0,500}?-->\s*)?<(?:t[rdh]|tbody|thead)\b", re.IGNORECASE | re.DOTALL
)
_TBODY_STEP = re.compile(r"(?<![\w:@-])tbody(?:\[1\])?/(?!/)")
_PLAIN_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", re.ASCII)


@dataclass(slots=True)
class Scope:
    """What a selector reads: `node`, which is `response` itself, an element of it, or a JSON value."""

    response: Received
    node: Any
    names: Names
    #: Faults that fail the interface in the end, but do not stop its links and calls.
    problems: list[JobError]

    def within(self, node: Any, names: Names | None = None) -> "Scope":
        return Scope(self.response, node, self.names if names is None else names, self.problems)


Find = Callable[[Scope], Iterable[Any]]


def is_element(node: Any) -> bool:
    return isinstance(node, LexborNode) or hasattr(node, "xpath")


def plain(node: Any) -> Any:
    """A match as data: an element is its HTML."""
    if isinstance(node, LexborNode):
        return node.html
    if isinstance(node, Received):
        return node.text
    return node.get() if hasattr(node, "xpath") else node


def compile_regex(pattern: str, at: Place) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise at.error(f"bad regular expression {pattern!r}: {error}") from None


def with_variables(expression: str, at: Place) -> str:
    """A selector is compiled once, so of all names it can hold only the user's own `vars`."""
    if "${" not in expression:
        return expression
    template = Template(expression, at)
    for reference in template.references:
        if reference.root != "vars":
            raise at.error(
                f"a selector cannot hold {reference}, only ${{vars.…}}; compare with equals or less_than"
            )
    try:
        return as_text(template.value({"vars": at.variables}))
    except Missing as missing:
        raise at.error(f"{missing}; give it with --var") from None


def _document(node: Any, scope: Scope) -> Received:
    """A row or a matched string as a document of its own."""
    if isinstance(node, Received):
        return node
    body = as_text(plain(node)).encode(errors="replace")
    return Received(scope.response.url, body=body, headers=[("content-type", "text/html; charset=utf-8")])


def _from_parsel(matches: Any) -> Iterable[Any]:
    return (match if hasattr(match.root, "tag") else match.get() for match in matches)


def css(query: str, at: Place, *, for_parsel: bool = False) -> Find:
    """`for_parsel` gives elements that XPath can go on from."""
    fast = None if for_parsel else PlainCss.compile(query)
    if fast is None:
        from cssselect import SelectorError
        from parsel.csstranslator import css2xpath

        try:
            css2xpath(query)
        except SelectorError as error:
            hint = "; for XPath write {xpath: …}" if query.startswith(("/", "./")) else ""
            hint = "; write ::text or ::attr(name)" if re.search(r":(?:te?xt|att)", query) else hint
            raise at.error(f"bad CSS selector {query!r}: {error}{hint}") from None

    def find(scope: Scope) -> Iterable[Any]:
        node = scope.node
        if fast and isinstance(node, LexborNode):
            return fast.select(node)
        if not hasattr(node, "xpath"):
            node = _document(node, scope)
        if fast and isinstance(node, Received):
            content_type = node.header("content-type")
            if ("xml" not in content_type or "html" in content_type) and not _NOT_FOR_HTML5.match(node.text):
                return fast.select(node.tree)
        return _from_parsel(node.css(query))

    return find


def xpath(query: str, at: Place) -> Find:
    import parsel

    try:
        parsel.Selector("<p/>", type="html").xpath(query)
    except ValueError as error:
        hint = "; for a prefixed name use *[local-name()='name']" if "namespace" in str(error) else ""
        raise at.error(f"bad XPath: {error}{hint}") from None

    def find(scope: Scope) -> Iterable[Any]:
        node = scope.node if hasattr(scope.node, "xpath") else _document(scope.node, scope)
        found = node.xpath(query)
        if "tbody" in query and is_nothing(found) and not isinstance(node, Received):
            # In a row's own tree, a table has a <tbody> only if its source has one.
            found = node.xpath(_TBODY_STEP.sub("", query) or ".")
        return _from_parsel(found)

    return find


class _Functions(Functions):
    @signature({"types": []})
    def _func_devalue(self, flattened: Any) -> Any:
        return unflattened(flattened)


_WITH_OUR_FUNCTIONS = jmespath.Options(custom_functions=_Functions())


def _check_functions(node: Any, at: Place) -> None:
    """jmespath finds an unknown function only when it runs."""
    if isinstance(node, dict):
        known: Any = _Functions.FUNCTION_TABLE
        if node["type"] == "function_expression" and node["value"] not in known:
            raise at.error(f'JMESPath has no function "{node["value"]}"{suggestion(node["value"], known)}')
        for child in node["children"]:
            _check_functions(child, at)


def json(expression: str, at: Place) -> Find:
    try:
        compiled = jmespath.compile(expression)
    except JMESPathError as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        hint = "; start with the key, not $" if expression.startswith("$") else ""
        hint = (
            '; put "quotes" round a key that is not plain ASCII'
            if re.search(r"[^ -~]|\w-\w", expression)
            else hint
        )
        raise at.error(f"bad JMESPath {expression!r}: {cause}{hint}") from None
    _check_functions(compiled.parsed, at)
    path = expression.split(".") if _PLAIN_PATH.fullmatch(expression) else None

    def find(scope: Scope) -> Iterable[Any]:
        value = scope.node
        if isinstance(value, Received):
            value = value.json()
        elif is_element(value) or (isinstance(value, str) and (expression != "@" or value[:1] in "[{")):
            try:
                value = _document(inner_text(value), scope).json()
            except BadReply:
                value = plain(value)
        if path:
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            return [value]
        try:
            return [compiled.search(value, _WITH_OUR_FUNCTIONS)]
        except (JMESPathError, TypeError):
            # Such as length() of an absent key: the site's data is at fault, so there is no match.
            return []

    return find


def inner_text(node: Any) -> Any:
    if isinstance(node, LexborNode):
        return node.text()
    return node.xpath("string()").get() if hasattr(node, "xpath") else node


def js(path: str, at: Place) -> Find:
    return lambda scope: [_document(scope.node, scope).js(path)]


def _groups(match: "regex.Match[str]", clean: Callable[[str], str]) -> Any:
    if named := match.groupdict():
        return {name: text and clean(text) for name, text in named.items()}
    text = (
        next((group for group in match.groups() if group is not None), None) if match.re.groups else match[0]
    )
    return text and clean(text)


def text_regex(pattern: str, at: Place) -> Find:
    compiled = compile_regex(pattern, at)
    return lambda scope: (_groups(match, str) for match in compiled.finditer(as_text(plain(scope.node))))


def url_regex(pattern: str, at: Place) -> Find:
    compiled = compile_regex(pattern, at)
    # A group is a value, which is escaped again where it is used; a whole match is still a URL.
    clean = unquote if compiled.groups else str
    return lambda scope: (_groups(match, clean) for match in compiled.finditer(scope.response.url))


def header(name: str, at: Place) -> Find:
    wanted = name.lower()
    return lambda scope: (value for key, value in scope.response.header_pairs if key.lower() == wanted)


def cookie(name: str, at: Place) -> Find:
    def find(scope: Scope) -> Iterable[Any]:
        response = scope.response
        # The reply's own header comes first: unlike the jar, it is there on a replay too.
        for key, value in reversed(response.header_pairs):
            cookie_name, _, text = value.partition(";")[0].partition("=")
            if key.lower() == "set-cookie" and cookie_name.strip() == name:
                return [SimpleCookie().value_decode(text.strip())[0]]
        return [response.around.cookies(response.url).get(name)]

    return find


def random_id(form: str, at: Place) -> Find:
    digits = {"x": "0123456789abcdef", "#": string.digits, "*": string.ascii_lowercase + string.digits}
    return lambda scope: ["".join(random.choice(digits.get(mark, mark)) for mark in form)]


FINDERS: dict[str, Callable[[str, Place], Find]] = {
    "css": css,
    "xpath": xpath,
    "json": json,
    "js": js,
    "regex": text_regex,
    "url": url_regex,
    "header": header,
    "cookie": cookie,
    "random": random_id,
}

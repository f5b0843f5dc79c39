"""Warnings about a crawl's data. Each set is stored with its signs, and the catalogue says which add up to one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypedDict

#: For each code and subject that a set could show a sign of: 0 if it does not, else 1 or the cause in words.
Signs = dict[str, dict[str, int | str]]


class CrawlWarning(TypedDict):
    code: str
    #: An interface, a field, a host or a URL pattern.
    subject: str
    message: str
    advice: str
    #: How many sets it concerns, and one of them.
    sets: int
    url: str | None


class Kind(NamedTuple):
    #: On how many of the sets that could show the sign it takes.
    on: Literal["any", "most", "all"]
    message: str
    advice: str
    #: `retry` fetches the subject's replies again.
    is_retried: bool = False


_CHANGED = "has the site changed? `pageset show {url}` has one, and `pageset retry` asks again"
KINDS = {
    "interface_failed": Kind(
        "all", "{subject} failed on every page that calls it ({cause})", _CHANGED, is_retried=True
    ),
    "empty_field": Kind("most", "the field {subject} was empty on {share}", _CHANGED, is_retried=True),
    "no_rows": Kind("most", "{subject} had no rows on {share}", _CHANGED, is_retried=True),
    "reply_errors": Kind(
        "any", "{subject} gave errors beside its data on {sets}: {cause}", _CHANGED, is_retried=True
    ),
    "nothing_asked": Kind(
        "any",
        "no request was made for {sets} of the kind {subject}",
        "take `fetch: false` away, or give the kind an interface that applies",
    ),
    "idle_handler": Kind(
        "all",
        "the handler {subject} never ran, as {cause}",
        "its `after` must name an interface of the crawl",
    ),
    "out_of_scope": Kind(
        "any",
        "{subject} is outside the crawl, and was not asked on {sets}",
        "--allow-host {subject} lets it in",
    ),
    "needs_browser": Kind(
        "any", "{sets} may lack data: {cause}", "with a browser, `pageset retry` renders them"
    ),
    "call_refused": Kind("any", "{sets} may lack data: {cause}", "admit only what you know to be a read"),
    "host_blocked": Kind(
        "any",
        "{subject} refused every request, and was left",
        "`pageset resume` goes on later, more slowly or with a new session",
    ),
    "links_held": Kind(
        "any",
        "a seed on {subject} lacks a reply that may name similar pages, so its other links wait",
        "`pageset retry` fetches it and goes on; a crawl with --follow all does not wait",
    ),
    "sitemap_unread": Kind(
        "any",
        "the sitemap at {subject} could not be read: {cause}",
        "its pages may be missing; start a new crawl once it answers",
    ),
    "same_page": Kind(
        "any",
        "{sets} all showed the same page, {subject}, which seems to ask for consent or an age",
        "answer it in your browser, and start a new crawl with that browser's --cookies",
    ),
    "no_language": Kind(
        "any",
        "the site names no version in the language {subject}, so its own was taken",
        "give that version's URL",
    ),
    "trap": Kind(
        "any",
        "pages like {subject} are combinations of a few values, and may never end",
        "--follow auto leaves them out, and so does --exclude REGEX",
    ),
}
_REMEDIES: dict[str, list[dict[str, str | None]]] = {
    "nothing_asked": [{"action": "recipe"}],
    "host_blocked": [{"action": "resume"}, {"action": "set", "option": "rate"}],
    "links_held": [{"action": "retry"}],
    "trap": [{"action": "set", "option": "follow"}],
}
#: A job with one of these codes is a sign of that warning, with its interface as the subject.
NOTED = frozenset({"needs_browser", "call_refused"})
_MOST_OF_A_CODE = 20


class Group(NamedTuple):
    """The sets of one page kind that show the same signs."""

    kind: str
    signs: Signs
    sets: int
    url: str


def warning(code: str, subject: str, sets: int = 0, url: str | None = None, **words: str) -> CrawlWarning:
    kind = KINDS[code]
    words |= {"subject": subject, "url": url or "", "sets": f"{sets:,} page{'s' * (sets != 1)}"}
    message, advice = kind.message.format_map(words), kind.advice.format_map(words)
    return CrawlWarning(code=code, subject=subject, message=message, advice=advice, sets=sets, url=url)


def remedies_of(code: str, subject: str) -> list[dict[str, str | None]]:
    """A warning's advice as data, for a program that words it itself."""
    if code == "out_of_scope":
        return [{"action": "set", "option": "allowHosts", "value": subject}]
    kind = KINDS.get(code)
    return [{"action": "retry"}] if kind and kind.is_retried else [*_REMEDIES.get(code, ())]


def shown_in(signs: Signs) -> Iterator[tuple[str, str]]:
    return ((code, subject) for code, some in signs.items() for subject, sign in some.items() if sign)


def warnings_of(groups: Iterable[Group]) -> list[CrawlWarning]:
    seen: Counter[tuple[str, str, str]] = Counter()
    shown: Counter[tuple[str, str, str]] = Counter()
    examples: dict[tuple[str, str, str], tuple[str, str]] = {}
    for group in groups:
        for code in group.signs.keys() & KINDS.keys():
            for subject, sign in group.signs[code].items():
                # A recipe's fields belong to a page kind.
                key = (code, subject, group.kind if KINDS[code].on == "most" else "")
                seen[key] += group.sets
                if sign:
                    shown[key] += group.sets
                    example = (group.url, str(sign))
                    examples[key] = min(examples.get(key, example), example)
    found: list[CrawlWarning] = []
    told: Counter[str] = Counter()
    order = list(KINDS)
    for key in sorted(shown, key=lambda key: (order.index(key[0]), -shown[key], key)):
        (code, subject, kind), (url, cause), sets = key, examples[key], shown[key]
        least = {"any": 1, "most": seen[key] // 2 + 1, "all": seen[key]}[KINDS[code].on]
        if sets >= least and told[code] < _MOST_OF_A_CODE:
            told[code] += 1
            share = f"{sets:,} of {seen[key]:,} {kind} page{'s' * (seen[key] != 1)}"
            found.append(warning(code, subject, sets, url, cause=cause, share=share))
    return found

"""What an export has one of on each line: a page set, or a row of one interface."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode, SelectolaxError

from pageset.discover.listing import likelihood, lists_in
from pageset.export.columns import Path, value_at
from pageset.heuristics.json_walk import as_list, fragments
from pageset.model.errors import UsageError
from pageset.model.page_set import PageSet
from pageset.model.urls import resolve

_SETS_SAMPLED = 200
AUTO = "auto"

#: The path of a list in JSON, or a selector in HTML. With None each reply is a row.
Place = Path | str | None


def _row_lists(value: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield path
    elif isinstance(value, dict) and len(path) < 3:
        for key, item in value.items():
            yield from _row_lists(item, (*path, key))


def _bodies(replies: Iterable[Any]) -> Iterator[LexborNode]:
    from pageset.tables.document import parsed_fragment

    return (body for reply in replies for html in fragments(reply) if (body := parsed_fragment(html).body))


def _likeliest(replies: Iterable[Any], interface: str) -> Path | None:
    ranks: dict[Path, tuple[Any, ...]] = {}
    held: Counter[Path] = Counter()
    for reply in replies:
        for path, rows, is_marked in lists_in(reply):
            if rows and all(isinstance(row, dict) for row in rows):
                place = tuple(map(str, path))
                ranks[place] = max(ranks.get(place, ()), likelihood(path, rows, is_marked, interface)[:-1])
                held[place] += 1
    # Of two lists that are alike but for their names, such as colours and sizes, neither is the rows.
    best = sorted((((*rank, held[place]), place) for place, rank in ranks.items()), reverse=True)
    return best[0][1] if best and (len(best) == 1 or best[0][0] > best[1][0]) else None


def rows_place(page_sets: Iterable[PageSet], interface: str, asked: str | None) -> Place:
    """Where the rows lie in an interface's replies. Unless it is `asked`, only if one place stands out."""
    values = (each.data[interface] for each in page_sets if each.data.get(interface))
    replies = [reply for value in islice(values, _SETS_SAMPLED) for reply in as_list(value)]
    found: Counter[Path] = Counter()
    for reply in replies:
        found.update({path: len(value_at(reply, path)) for path in _row_lists(reply)})
    if asked is None:
        return next(iter(found)) if len(found) == 1 else _likeliest(replies, interface)
    if asked == AUTO:
        from pageset.tables.repeats import repeated

        if not found:
            return repeated(_bodies(replies))
        best = _likeliest(replies, interface)
        # A list that never has two rows is hardly what was asked for.
        return best if best is not None and found[best] > len(replies) else found.most_common(1)[0][0]
    path = tuple(asked.split("."))
    if not replies or any(
        isinstance(reply, dict) and isinstance(value_at(reply, path), list) for reply in replies
    ):
        return path
    with suppress(SelectolaxError):
        if any(body.css_first(asked) for body in _bodies(replies)):
            return asked
    lists = ", ".join(".".join(each) for each in found if each)
    hint = (
        f"they have {lists}" if lists else "give auto, the path of a list in JSON, or a CSS selector for HTML"
    )
    raise UsageError(f'--rows: the replies of {interface} have no "{asked}"; {hint}')


def _elements(page_set: PageSet, interface: str, selector: str) -> Iterator[tuple[Any, Any]]:
    from pageset.tables.repeats import as_record, outermost

    absolute = partial(resolve, page_set.final_url or page_set.url)
    for body in _bodies(as_list(page_set.data.get(interface))):
        yield from ((as_record(element, absolute), None) for element in outermost(body.css(selector)))


def _without(value: Any, path: Path) -> Any:
    if not isinstance(value, dict):
        return value
    if len(path) == 1:
        return {key: item for key, item in value.items() if key != path[0]}
    return {**value, path[0]: _without(value[path[0]], path[1:])}


def _rows(value: Any, path: Path | None) -> Iterator[tuple[Any, Any]]:
    """Each row, with whatever else its reply held."""
    for item in as_list(value):
        inner = value_at(item, path) if path is not None and (not path or isinstance(item, dict)) else None
        if isinstance(inner, list):
            rest = _without(item, path) if path else None
            yield from ((row, rest) for row in inner)
        elif not (path and isinstance(item, dict) and inner is None):
            yield item, None


def _beside(page_set: PageSet, interface: str, columns: Sequence[str]) -> dict[str, Any]:
    """The set's other fields and interfaces that the columns name."""
    heads = {name.removeprefix("data.").partition(".")[0] for name in columns} - {interface, "data"}
    data = {name: value for name, value in page_set.data.items() if name in heads}
    own = {name: value for name, value in page_set.to_dict().items() if name in heads - data.keys()}
    return own | ({"data": data} if data else {})


def interface_rows(
    page_set: PageSet, interface: str, place: Place, columns: Sequence[str] = ()
) -> Iterator[dict[str, Any]]:
    page = {
        "url": page_set.url,
        "jobId": page_set.job_id,
        "parentJobId": page_set.parent_job_id,
        "rootJobId": page_set.root_job_id,
        "context": page_set.context,
    }
    beside = _beside(page_set, interface, columns)
    rows = (
        _elements(page_set, interface, place)
        if isinstance(place, str)
        else _rows(page_set.data.get(interface), place)
    )
    for row, rest in rows:
        others = {"reply": rest} if rest else {}
        fields = row if isinstance(row, dict) else {"value": row}
        # A row's own `url` must not displace its page's.
        own = {
            f"{interface}.{key}" if key in page or key in others else key: item
            for key, item in fields.items()
        }
        yield page | beside | own | others

"""What an export has one of on each line: a page set, or a row of one interface."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pageset.discover.listing import likelihood, lists_in
from pageset.export.columns import Path, value_at
from pageset.model.page_set import PageSet

_SETS_SAMPLED = 200


def rows_path(page_sets: Iterable[PageSet], interface: str) -> Path | None:
    """Where the rows lie in the replies of a detected interface, if one place stands out."""
    values = (each.data[interface] for each in page_sets if each.data.get(interface))
    ranks: dict[Path, tuple[Any, ...]] = {}
    held: Counter[Path] = Counter()
    for reply in (reply for some in islice(values, _SETS_SAMPLED) for reply in some):
        for path, rows, is_marked in lists_in(reply):
            if rows and all(isinstance(row, dict) for row in rows):
                place = tuple(map(str, path))
                ranks[place] = max(ranks.get(place, ()), likelihood(path, rows, is_marked, interface)[:-1])
                held[place] += 1
    # Of two lists that are alike but for their names, such as colours and sizes, neither is the rows.
    best = sorted((((*rank, held[place]), place) for place, rank in ranks.items()), reverse=True)
    return best[0][1] if best and (len(best) == 1 or best[0][0] > best[1][0]) else None


def _without(value: Any, path: Path) -> Any:
    if len(path) == 1:
        return {key: item for key, item in value.items() if key != path[0]}
    return {**value, path[0]: _without(value[path[0]], path[1:])}


def _rows(value: Any, path: Path | None) -> Iterator[tuple[Any, Any]]:
    """Each row, with whatever else its reply held."""
    for item in value if isinstance(value, list) else [] if value is None else [value]:
        inner = value_at(item, path) if path is not None and (not path or isinstance(item, dict)) else None
        if isinstance(inner, list):
            rest = _without(item, path) if path else None
            yield from ((row, rest) for row in inner)
        elif not (path and isinstance(item, dict) and inner is None):
            yield item, None


def interface_rows(page_set: PageSet, interface: str, path: Path | None) -> Iterator[dict[str, Any]]:
    page = {
        "url": page_set.url,
        "jobId": page_set.job_id,
        "parentJobId": page_set.parent_job_id,
        "rootJobId": page_set.root_job_id,
        "context": page_set.context,
    }
    for row, rest in _rows(page_set.data.get(interface), path):
        others = {"reply": rest} if rest else {}
        fields = row if isinstance(row, dict) else {"value": row}
        # A row's own `url` must not displace its page's.
        own = {
            f"{interface}.{key}" if key in page or key in others else key: item
            for key, item in fields.items()
        }
        yield page | own | others

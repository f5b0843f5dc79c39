"""What a reply says about its list, read by the names that sites usually give these things."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pageset.heuristics.json_walk import last_key, value_at
from pageset.heuristics.words import squeezed, word_set
from pageset.model.jsontext import JsonPath, dumps
from pageset.model.paging_state import Said


def _names(text: str) -> tuple[str, ...]:
    """The likeliest first."""
    return tuple(text.split())


NEXT_URLS = _names("next nexturl nextpageurl nextlink odatanextlink nexthref nextpage nexturi more")
PAGE_COUNTS = _names(
    """totalpages totalpage pagecount maxpage maxpages lastpage pages numpages nbpages pagetotal pagestotal pagescount
    numberofpages xwptotalpages xtotalpages"""
)
ROW_COUNTS = _names(
    """total totalcount totalresults totalitems totalelements totalrecords totalhits totalnum totalrows
    recordstotal numfound nbhits odatacount xtotalcount xwptotal xtotal count"""
)
# As PostgREST and its like answer: `0-24/310`, `posts 0-24/310`.
_ROW_RANGE = re.compile(r"(?!bytes)(?:\w+ )?(?:\d+-\d+|\*)/([0-9]{1,12})")
SIZES = _names("pagesize perpage limit size pagelimit rows hitsperpage take itemsperpage first")
CURRENT = _names("page currentpage pageno pagenum pagenumber pageindex")
MORE = _names("hasmore hasnext hasnextpage hasmorepages more moreavailable")
LAST = _names("islast islastpage last isend")
#: The field of a reply that holds a cursor, and the parameter that usually takes it.
CURSORS = {
    "nextcursor": "cursor",
    "endcursor": "after",
    "nextpagetoken": "pageToken",
    "nexttoken": "nextToken",
    "continuationtoken": "continuationToken",
    "continuation": "continuation",
    "after": "after",
    "cursor": "cursor",
    "next": "cursor",
}
_SAYS_PAGED = {*CURSORS, *MORE, *NEXT_URLS, *PAGE_COUNTS, *ROW_COUNTS, "pageinfo", "pagination", "paging"}
#: A last page has these too, so they promise nothing.
PLAIN_CURSORS = ("cursor", "after", "endcursor")
_TELLING = frozenset((*_SAYS_PAGED, *LAST, "links", "nextoffset"))
_ROWS = word_set("items results rows list data edges nodes hits records entries docs content value objects")
_TOPICS = word_set("reviews comments products posts questions answers offers")
_ASIDE = re.compile(r"tags$|facet|filter|links$|errors|^sort|breadcrumb|histogram|distribution|aggregat")
_BLOCKS = re.compile(r"meta|pag(?:e|ing|ination|er)|links|cursors?$|^info$")
_BILL = re.compile(r"currency|subtotal|^tax|^vat$|shipping|discount")
#: The first step in the place of a field that is a header.
HEADER = -1
_MAX_DEPTH = 8
_MAX_KEYS = 200
_LINK = re.compile(r"""<([^<>]*)>((?:\s*;\s*[^\s=;,]+(?:\s*=\s*(?:"(?:[^"\\]|\\.)*"|[^\s;,]*))?)*)""")
_LINK_PARAMETER = re.compile(r"""([^\s=;,]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;,]*))""")


def next_link(header: str) -> str | None:
    """The target of rel="next" in a Link header, by RFC 8288."""
    for target, rest in _LINK.findall(header):
        named = _LINK_PARAMETER.findall(rest)
        relations = next((quoted or bare for name, quoted, bare in named if name.lower() == "rel"), "")
        if "next" in relations.lower().strip("'").split():
            return str(target).strip()
    return None


def whole(value: Any) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 12:
        return int(value)
    return value if type(value) is int and 0 <= value < 10**12 else None


def _wraps_a_list(rows: list[Any], is_marked: bool) -> bool:
    """Whether a list holds the answers to queries, and not rows: `results: [{hits: […], nbPages: 3}]`."""
    if not (rows and isinstance(first := rows[0], dict)) or "id" in first:
        return False
    inner = {squeezed(key) for key, item in first.items() if isinstance(item, list)}
    is_paged = any(squeezed(key) in PAGE_COUNTS for key in first)
    return bool(inner & _ROWS and is_paged) or bool(inner & _TOPICS and is_marked and len(rows) == 1)


def lists_in(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, list[Any], bool]]:
    """Each list that is not inside another, and whether a word on paging stands beside it."""
    if isinstance(value, list):
        yield path, value, False
    elif isinstance(value, dict) and len(path) < _MAX_DEPTH and len(value) <= _MAX_KEYS:
        is_paged = any(squeezed(key) in _SAYS_PAGED for key in value)
        for key, item in value.items():
            if isinstance(item, dict | list):
                for found, rows, is_marked in lists_in(item, (*path, key)):
                    yield found, rows, is_marked or (is_paged and rows is item)


def likelihood(path: JsonPath, rows: list[Any], is_marked: bool, name: str = "") -> tuple[Any, ...]:
    """Of a reply's lists, that with the greatest holds its rows. `name` is the interface's."""
    key = squeezed(last_key(path))
    is_named = key in _ROWS or key in _TOPICS or key.removesuffix("s") == squeezed(name).removesuffix("s")
    has_records = any(isinstance(row, dict) for row in rows[:3])
    return not _ASIDE.search(key), is_marked and is_named, is_marked, has_records, is_named, len(rows)


def _ids(rows: list[Any]) -> frozenset[Any] | None:
    records = [row.get("node", row) if isinstance(row, dict) else None for row in rows]
    ids = [record.get("id") if isinstance(record, dict) else None for record in records]
    found = frozenset(one for one in ids if type(one) in (str, int))
    return found if len(found) == len(rows) else None


class Listing:
    def __init__(
        self, data: Any, headers: Sequence[tuple[str, str]] = (), rows_path: JsonPath | None = None
    ) -> None:
        """`rows_path` is where other pages of the list have their rows."""
        if rows_path is None and (found := list(lists_in(data))):
            rows_path, outer, is_marked = max(found, key=lambda one: likelihood(*one))
            if _wraps_a_list(outer, is_marked):
                rows_path = max(lists_in(outer[0], (*rows_path, 0)), key=lambda one: likelihood(*one))[0]
        self.rows_path = rows_path
        rows = None if rows_path is None else value_at(data, rows_path)
        self.rows: list[Any] | None = rows if isinstance(rows, list) else None
        #: The place and the value of each field, by its squeezed name; of namesakes, the nearest to the rows.
        self.fields: dict[str, tuple[JsonPath, Any]] = {}
        self._beside = value_at(data, (rows_path or ())[:-1])
        for length in range(max(len(rows_path or ()), 1) - 1, -1, -1):
            self._take(value_at(data, (rows_path or ())[:length]), (rows_path or ())[:length])
        self.link = next_link(",".join(text for name, text in headers if name.lower() == "link"))
        self._range_total: int | None = None
        for name, text in headers:
            if name[:2] in ("x-", "X-"):
                self.fields.setdefault(squeezed(name), ((HEADER, name), text))
            elif name == "content-range" and (counted := _ROW_RANGE.fullmatch(text)):
                self._range_total = int(counted[1])

    def _take(self, value: Any, path: JsonPath) -> None:
        level = [(path, value)] if isinstance(value, dict) else []
        for _ in range(4):
            inner = []
            for at, block in level:
                for name, member in list(block.items())[:_MAX_KEYS]:
                    self.fields.setdefault(squeezed(name), ((*at, name), member))
                    # A block with a list of its own speaks of that list.
                    if isinstance(member, dict) and (self.rows is None or self._is_about_rows(name, member)):
                        inner.append(((*at, name), member))
            level = inner

    @staticmethod
    def _is_about_rows(name: str, block: dict[str, Any]) -> bool:
        return bool(_BLOCKS.search(squeezed(name))) or not any(type(v) is list for v in block.values())

    @property
    def is_silent(self) -> bool:
        return not (self.link or self._range_total) and _TELLING.isdisjoint(self.fields)

    @property
    def names_next(self) -> bool:
        values = (self.get(name) for name in (*NEXT_URLS, *CURSORS) if name not in (*PLAIN_CURSORS, "more"))
        return bool(self.link) or any(type(value) in (str, int) and value for value in values)

    def get(self, name: str) -> Any:
        return self.fields[name][1] if name in self.fields else None

    def numbered(self, names: Collection[str]) -> tuple[JsonPath, int] | None:
        for name in names:
            if name in self.fields:
                path, value = self.fields[name]
                if isinstance(value, dict) and "value" in value:
                    path, value = (*path, "value"), value["value"]
                if (number := whole(value)) is not None:
                    return path, number
        return None

    def number(self, names: Collection[str]) -> int | None:
        return found[1] if (found := self.numbered(names)) else None

    def flag(self) -> tuple[JsonPath, bool, bool] | None:
        """The field that tells whether there is more, what it tells, and whether true means more."""
        for names, meaning in ((MORE, True), (LAST, False)):
            for name in names:
                value = self.get(name)
                if type(value) is bool or (value in (0, 1) and name.startswith(("has", "is"))):
                    return self.fields[name][0], bool(value) is meaning, meaning
        return None

    def sure_total(self) -> int | None:
        """The total, where nothing but its place shows that it counts these rows and is no price or rating."""
        found, rows, beside = self.numbered(ROW_COUNTS), self.rows, self._beside
        if found is None and rows is not None:
            return self._range_total
        if found is None or rows is None or self.rows_path is None:
            return None
        (path, total), key = found, squeezed(last_key(self.rows_path))
        is_near = path[:-1] == self.rows_path[:-1] or _BLOCKS.search(squeezed(str(path[-2:][0])))
        is_named = key in _ROWS or key in _TOPICS
        if path[0] == HEADER:
            return total
        if _ASIDE.search(key) or not (is_near or path[-1] == "value"):
            return None
        if not is_named and (squeezed(last_key(path)) == "count" or not rows or type(rows[0]) is not dict):
            return None
        if isinstance(beside, dict) and any(_BILL.search(squeezed(name)) for name in beside):
            return None
        # The lines of a bill, or the bars of a histogram, add up to it.
        columns = [name for name in rows[0] if name != "id"] if rows and isinstance(rows[0], dict) else []
        amounts = [n for n in columns if re.search("count|qty|quantity|price|amount|total|stock", n.lower())]
        sums = (sum(whole(r.get(name)) or 0 for r in rows if isinstance(r, dict)) for name in amounts)
        return None if total != len(rows) and total in sums else total

    def said(self) -> Said:
        """All but the next URL or cursor, which depend on the request."""
        flag, rows = self.flag(), self.rows
        total = self._range_total or self.number(ROW_COUNTS)
        said = Said(total=total, pages=self.number(PAGE_COUNTS), more=flag and flag[1])
        if rows is not None:
            said.rows, said.ids, said.mark = len(rows), _ids(rows), hash(dumps(rows)) if rows else None
        return said

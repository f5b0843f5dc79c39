"""The table of a crawl's layouts, in the live view and in the summary."""

from collections.abc import Sequence

from rich.table import Table

from pageset.cli.terminal import plain, table

_SHOWN = 8


def layout_table(layouts: Sequence[tuple[str, int, int, str, str]]) -> Table:
    """Each has its name, its pages, those of them that were rendered, its way, and the reason for that."""
    rows = table("layout", "pages", "rendered", "ran by", "why", numbers=("pages", "rendered"))
    for name, pages, rendered, way, why in layouts[:_SHOWN]:
        rows.add_row(plain(name), f"{pages:,}", f"{rendered:,}", way, plain(why, "dim"))
    if rest := layouts[_SHOWN:]:
        pages, rendered = (sum(counts) for counts in zip(*(row[1:3] for row in rest), strict=True))
        rows.add_row(f"{len(rest):,} more", f"{pages:,}", f"{rendered:,}", "", "")
    return rows

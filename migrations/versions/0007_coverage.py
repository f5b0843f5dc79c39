"""Each page's outline and role, the links that wait for a decision, what is known of each site, and plans."""

import json

import sqlalchemy as sa
from alembic import op

from pageset.discover.names import name_candidates, own_candidates

revision = "0007"
down_revision = "0006"


_KEPT = ("name", "pattern", "structure", "version", "trusted_from", "engine", "pages")


def _renew_layouts(connection: sa.Connection) -> None:
    """A layout that ran without the browser is sampled anew. Its sets keep their recordings, which `reparse` plays."""
    connection.execute(sa.text("UPDATE page_sets SET ran = 'plan' WHERE ran = 'rules'"))
    for crawl_id, name, text in connection.execute(
        sa.text("SELECT crawl_id, name, state FROM layouts")
    ).all():
        old = json.loads(text)
        state: dict[str, object] = {key: old[key] for key in _KEPT} | {
            "samples": old["samples"],
            "browser_adds": old["adds"],
            "plans": {},
        }
        if old["way"] == "rules":
            state |= {"version": old["version"] + 1, "samples": [], "why": old["why"]}
        else:
            state |= {
                "mode": old["way"],
                "why": old["why"],
                "features": old["marks"],
                "markers": old["signs"],
            }
        change = sa.text("UPDATE layouts SET state = :state WHERE crawl_id = :id AND name = :name")
        connection.execute(change, {"state": json.dumps(state), "id": crawl_id, "name": name})


def _renew_crawls(connection: sa.Connection) -> None:
    """Each interface keeps its name under today's identity of its URL. A crawl from before rendering never renders."""
    examples = sa.text(
        "SELECT jobs.interface, min(jobs.url || ' ' || coalesce(final_url, page_sets.url)) FROM jobs"
        " JOIN page_sets ON page_sets.set_id = jobs.set_id"
        " WHERE crawl_id = :id AND jobs.source IS NOT NULL AND attempts > 0 GROUP BY jobs.interface ORDER BY 1"
    )
    for crawl_id, *texts in connection.execute(sa.text("SELECT crawl_id, options, state FROM crawls")).all():
        options, state = map(json.loads, texts)
        if options.get("detect", True) and not (options.get("recipe_text") or options.get("render")):
            options["render"] = "never"
        names = state.setdefault("interface_names", {})
        for name, example in connection.execute(examples, {"id": crawl_id}).all():
            for candidates in (own_candidates, name_candidates) if name in names.values() else ():
                names.setdefault(candidates(*example.rsplit(" ", 1))[-1], name)
        change = sa.text("UPDATE crawls SET options = :options, state = :state WHERE crawl_id = :id")
        connection.execute(
            change, {"options": json.dumps(options), "state": json.dumps(state), "id": crawl_id}
        )


def upgrade() -> None:
    _renew_layouts(op.get_bind())
    _renew_crawls(op.get_bind())
    op.add_column("page_sets", sa.Column("role", sa.Text))
    op.add_column("page_sets", sa.Column("counted", sa.Boolean))
    op.add_column("page_sets", sa.Column("named_by", sa.Text))
    op.add_column("page_sets", sa.Column("surveyed", sa.Boolean))
    op.add_column("links", sa.Column("zone", sa.Text))
    op.create_table(
        "outlines",
        sa.Column("set_id", sa.Text, primary_key=True),
        sa.Column("crawl_id", sa.Text, nullable=False),
        sa.Column("shape", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("sells", sa.Integer, nullable=False),
        sa.Column("lists", sa.Boolean, nullable=False),
        sa.Column("total", sa.Integer),
        sa.Column("list_key", sa.Text, nullable=False),
        sa.Column("language", sa.Text),
        sa.Column("is_translated", sa.Boolean, nullable=False),
        sa.Column("wall", sa.Text),
        sa.Column("is_entrance", sa.Boolean, nullable=False),
        sa.Column("is_foreign", sa.Boolean, nullable=False),
    )
    op.create_index("outlines_by_identity", "outlines", ["crawl_id", "identity"])
    op.create_index("outlines_by_digest", "outlines", ["digest"])
    op.create_table(
        "new_links",
        sa.Column("set_id", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("crawl_id", sa.Text, nullable=False),
        sa.Column("links", sa.Text, nullable=False),
    )
    op.create_index("new_links_by_crawl", "new_links", ["crawl_id"])
    op.create_table(
        "leads",
        sa.Column("lead_id", sa.Text, primary_key=True),
        sa.Column("crawl_id", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("batch", sa.Text),
        sa.Column("depth", sa.Integer),
        sa.Column("spread", sa.Integer),
        sa.Column("item_key", sa.Text),
        sa.Column("witnesses", sa.Integer, nullable=False),
        sa.Column("zone", sa.Text),
        sa.Column("from_set_id", sa.Text),
        sa.Column("job_id", sa.Text),
        sa.Column("via", sa.Text),
        sa.Column("list_key", sa.Text),
        sa.Column("label_count", sa.Integer),
    )
    op.create_index("leads_in_order", "leads", ["crawl_id", "state", "batch", "depth", "spread"])
    has_key = sa.text("item_key IS NOT NULL")
    op.create_index("leads_by_item", "leads", ["item_key"], sqlite_where=has_key, postgresql_where=has_key)
    op.create_table(
        "surveys",
        sa.Column("crawl_id", sa.Text, primary_key=True),
        sa.Column("survey_id", sa.Text, primary_key=True),
        sa.Column("is_done", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )

"""Each page's outline and role, the links that wait for a decision, and what is known of each site."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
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

"""The cache of table rows, when each set was stored, its saved files, and the URLs of sitemaps."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("page_sets", sa.Column("files", sa.Text))
    op.add_column("page_sets", sa.Column("stored_ns", sa.BigInteger))
    is_stored = sa.text("stored_ns IS NOT NULL")
    op.create_index(
        "page_sets_by_age",
        "page_sets",
        ["crawl_id", "stored_ns"],
        sqlite_where=is_stored,
        postgresql_where=is_stored,
    )
    op.create_table(
        "derived_rows",
        sa.Column("set_id", sa.Text, primary_key=True),
        sa.Column("part", sa.Text, primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("made", sa.Text, nullable=False),
    )
    op.create_table(
        "seed_lists",
        sa.Column("crawl_id", sa.Text, primary_key=True),
        sa.Column("first_order", sa.BigInteger, primary_key=True),
        sa.Column("urls", sa.LargeBinary, nullable=False),
    )

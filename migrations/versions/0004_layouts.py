"""Layouts, how each set ran, and the record of rendered pages."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("page_sets", sa.Column("layout", sa.Text))
    op.add_column("page_sets", sa.Column("ran", sa.Text))
    op.add_column("page_sets", sa.Column("layout_version", sa.Integer))
    op.create_table(
        "layouts",
        sa.Column("crawl_id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("pattern", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "renders",
        sa.Column("set_id", sa.Text, primary_key=True),
        sa.Column("record", sa.LargeBinary, nullable=False),
        sa.Column("dom", sa.LargeBinary, nullable=False),
    )

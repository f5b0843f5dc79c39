"""How each list ended, the rows of those that failed, and the signs that warnings are made of."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("page_sets", sa.Column("signs", sa.Text))
    op.add_column("page_sets", sa.Column("partial_rows", sa.Text))
    op.add_column("jobs", sa.Column("list_end", sa.Text))
    op.add_column("jobs", sa.Column("list_rows", sa.Integer))
    op.add_column("jobs", sa.Column("list_total", sa.BigInteger))

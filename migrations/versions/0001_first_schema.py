"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "aliases",
        sa.Column("alias_id", sa.Text(), nullable=False),
        sa.Column("set_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("alias_id"),
    )
    op.create_index("aliases_by_set", "aliases", ["set_id"])
    op.create_table(
        "crawls",
        sa.Column("crawl_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("created_ns", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.Text(), nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("first_seed", sa.Text(), nullable=False),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id"),
    )
    op.create_index("crawls_by_age", "crawls", ["created_ns"])
    op.create_table(
        "jobs",
        sa.Column("set_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("parent_job_id", sa.Text()),
        sa.Column("ordinal", sa.Integer(), nullable=False),
        sa.Column("interface", sa.Text(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("http_status", sa.Integer()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("code", sa.Text()),
        sa.Column("message", sa.Text()),
        sa.Column("source", sa.Text()),
        sa.Column("request_key", sa.Text(), nullable=False),
        sa.Column("response_id", sa.Text()),
        sa.Column("started", sa.Double()),
        sa.Column("elapsed", sa.Double()),
        sa.PrimaryKeyConstraint("set_id", "job_id"),
    )
    op.create_table(
        "links",
        sa.Column("from_set_id", sa.Text(), nullable=False),
        sa.Column("link_key", sa.Text(), nullable=False),
        sa.Column("to_set_id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("context", sa.Text()),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("held_for", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("request", sa.Text()),
        sa.PrimaryKeyConstraint("from_set_id", "link_key"),
    )
    op.create_index("links_by_target", "links", ["to_set_id"])
    op.create_table(
        "page_sets",
        sa.Column("set_id", sa.Text(), nullable=False),
        sa.Column("crawl_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("parent_set_id", sa.Text()),
        sa.Column("parent_job_id", sa.Text()),
        sa.Column("root_job_id", sa.Text(), nullable=False),
        sa.Column("seed_order", sa.BigInteger(), nullable=False),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("precedence", sa.Integer(), nullable=False),
        sa.Column("pending_run", sa.Integer()),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("canonical_url", sa.Text(), nullable=False),
        sa.Column("final_url", sa.Text()),
        sa.Column("request", sa.Text()),
        sa.Column("fetched_at", sa.Text()),
        sa.Column("diff_key", sa.Text()),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("errors", sa.Text()),
        sa.Column("data", sa.Text()),
        sa.PrimaryKeyConstraint("set_id"),
    )
    op.create_index(
        "page_sets_by_parent",
        "page_sets",
        ["parent_set_id"],
        sqlite_where=sa.text("parent_set_id IS NOT NULL"),
        postgresql_where=sa.text("parent_set_id IS NOT NULL"),
    )
    op.create_index("page_sets_by_status", "page_sets", ["crawl_id", "status"])
    op.create_index("page_sets_in_order", "page_sets", ["crawl_id", "depth", "seed_order", "via"])
    op.create_index(
        "page_sets_pending",
        "page_sets",
        ["crawl_id", "queue", "precedence", "depth", "seed_order", "via"],
        sqlite_where=sa.text("pending_run IS NOT NULL"),
        postgresql_where=sa.text("pending_run IS NOT NULL"),
    )
    op.create_table(
        "responses",
        sa.Column("response_id", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("http_status", sa.Integer(), nullable=False),
        sa.Column("headers", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("cookies", sa.Text()),
        sa.Column("fetched_at", sa.Text(), nullable=False),
        sa.Column("resource", sa.Text()),
        sa.PrimaryKeyConstraint("response_id"),
    )
    op.create_index(
        "responses_by_resource",
        "responses",
        ["resource"],
        sqlite_where=sa.text("resource IS NOT NULL"),
        postgresql_where=sa.text("resource IS NOT NULL"),
    )
    op.create_table(
        "seed_scopes",
        sa.Column("crawl_id", sa.Text(), nullable=False),
        sa.Column("hosts", sa.Text(), nullable=False),
        sa.Column("shapes", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("crawl_id"),
    )

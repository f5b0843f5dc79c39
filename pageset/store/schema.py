"""The tables, the same in SQLite and Postgres. docs/database.md describes each column.

JSON is kept as text: jsonb refuses NUL and reorders keys. No URL is indexed, since a B-tree entry in
Postgres ends at 2,704 bytes; ids are hashes of URLs and serve in their place. A partial index keeps its
condition in `info`, since `postgresql_where` would have every command import that dialect.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

HEAD_REVISION = "0007"

metadata = MetaData()

crawls = Table(
    "crawls",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("name", Text),
    Column("status", Text, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("updated_at", Text, nullable=False),
    Column("run", Integer, nullable=False),
    Column("first_seed", Text, nullable=False),
    Column("options", Text, nullable=False),
    Column("state", Text, nullable=False),
    Index("crawls_by_age", "created_ns"),
)

seed_scopes = Table(
    "seed_scopes",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("hosts", Text, nullable=False),
    Column("shapes", Text, nullable=False),
)

seed_lists = Table(
    "seed_lists",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("first_order", BigInteger, primary_key=True),
    Column("urls", LargeBinary, nullable=False),
)

_PENDING = text("pending_run IS NOT NULL")
_HAS_PARENT = text("parent_set_id IS NOT NULL")

page_sets = Table(
    "page_sets",
    metadata,
    Column("set_id", Text, primary_key=True),
    Column("crawl_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("parent_set_id", Text),
    Column("parent_job_id", Text),
    Column("root_job_id", Text, nullable=False),
    Column("seed_order", BigInteger, nullable=False),
    Column("via", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("precedence", Integer, nullable=False),
    Column("pending_run", Integer),
    Column("url", Text, nullable=False),
    Column("canonical_url", Text, nullable=False),
    Column("final_url", Text),
    Column("request", Text),
    Column("fetched_at", Text),
    Column("diff_key", Text),
    Column("context", Text, nullable=False),
    Column("errors", Text),
    Column("data", Text),
    Column("layout", Text),
    Column("ran", Text),
    Column("layout_version", Integer),
    Column("signs", Text),
    Column("partial_rows", Text),
    Column("files", Text),
    Column("stored_ns", BigInteger),
    Column("role", Text),
    Column("counted", Boolean),
    Column("named_by", Text),
    Column("surveyed", Boolean),
    Index("page_sets_by_age", "crawl_id", "stored_ns", info={"where": text("stored_ns IS NOT NULL")}),
    Index("page_sets_in_order", "crawl_id", "depth", "seed_order", "via"),
    Index("page_sets_by_status", "crawl_id", "status"),
    Index("page_sets_by_parent", "parent_set_id", info={"where": _HAS_PARENT}),
    Index(
        "page_sets_pending",
        *("crawl_id", "queue", "precedence", "depth", "seed_order", "via"),
        info={"where": _PENDING},
    ),
)

jobs = Table(
    "jobs",
    metadata,
    Column("set_id", Text, primary_key=True),
    Column("job_id", Text, primary_key=True),
    Column("parent_job_id", Text),
    Column("ordinal", Integer, nullable=False),
    Column("interface", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("http_status", Integer),
    Column("attempts", Integer, nullable=False),
    Column("code", Text),
    Column("message", Text),
    Column("source", Text),
    Column("request_key", Text, nullable=False),
    Column("response_id", Text),
    Column("started", Double),
    Column("elapsed", Double),
    Column("list_end", Text),
    Column("list_rows", Integer),
    Column("list_total", BigInteger),
)

_IS_RESOURCE = text("resource IS NOT NULL")

responses = Table(
    "responses",
    metadata,
    Column("response_id", Text, primary_key=True),
    Column("url", Text, nullable=False),
    Column("http_status", Integer, nullable=False),
    Column("headers", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("cookies", Text),
    Column("fetched_at", Text, nullable=False),
    Column("resource", Text),
    Index("responses_by_resource", "resource", info={"where": _IS_RESOURCE}),
)

links = Table(
    "links",
    metadata,
    Column("from_set_id", Text, primary_key=True),
    Column("link_key", Text, primary_key=True),
    Column("to_set_id", Text, nullable=False),
    Column("job_id", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("context", Text),
    Column("via", Text, nullable=False),
    Column("held_for", Text),
    Column("kind", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("request", Text),
    Column("zone", Text),
    Index("links_by_target", "to_set_id"),
)

outlines = Table(
    "outlines",
    metadata,
    Column("set_id", Text, primary_key=True),
    Column("crawl_id", Text, nullable=False),
    Column("shape", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("sells", Integer, nullable=False),
    Column("lists", Boolean, nullable=False),
    Column("total", Integer),
    Column("list_key", Text, nullable=False),
    Column("language", Text),
    Column("is_translated", Boolean, nullable=False),
    Column("wall", Text),
    Column("is_entrance", Boolean, nullable=False),
    Column("is_foreign", Boolean, nullable=False),
    Index("outlines_by_identity", "crawl_id", "identity"),
    Index("outlines_by_digest", "digest"),
)

new_links = Table(
    "new_links",
    metadata,
    Column("set_id", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("crawl_id", Text, nullable=False),
    Column("links", Text, nullable=False),
    Index("new_links_by_crawl", "crawl_id"),
)

leads = Table(
    "leads",
    metadata,
    Column("lead_id", Text, primary_key=True),
    Column("crawl_id", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("batch", Text),
    Column("depth", Integer),
    Column("spread", Integer),
    Column("item_key", Text),
    Column("witnesses", Integer, nullable=False),
    Column("zone", Text),
    Column("from_set_id", Text),
    Column("job_id", Text),
    Column("via", Text),
    Column("list_key", Text),
    Column("label_count", Integer),
    Index("leads_in_order", "crawl_id", "state", "batch", "depth", "spread"),
    Index("leads_by_item", "item_key", info={"where": text("item_key IS NOT NULL")}),
)

surveys = Table(
    "surveys",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("survey_id", Text, primary_key=True),
    Column("is_done", Boolean, nullable=False),
    Column("state", Text, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("alias_id", Text, primary_key=True),
    Column("set_id", Text, nullable=False),
    Index("aliases_by_set", "set_id"),
)

layouts = Table(
    "layouts",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("pattern", Text, nullable=False),
    Column("state", Text, nullable=False),
)

renders = Table(
    "renders",
    metadata,
    Column("set_id", Text, primary_key=True),
    Column("record", LargeBinary, nullable=False),
    Column("dom", LargeBinary, nullable=False),
)

derived_rows = Table(
    "derived_rows",
    metadata,
    Column("set_id", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("made", Text, nullable=False),
)

fleet_crawls = Table(
    "fleet_crawls",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("run", Integer, nullable=False),
    Column("mode", Text, nullable=False),
    Column("fills_outbox", Boolean, nullable=False),
    Column("cursor", Text, nullable=False),
    Column("closed_queues", Text, nullable=False),
    Column("progress", Text, nullable=False),
)

fleet_batches = Table(
    "fleet_batches",
    metadata,
    Column("batch_id", Text, primary_key=True),
    Column("crawl_id", Text, nullable=False),
    Column("run", Integer, nullable=False),
    Column("queue", Text, nullable=False),
    Column("set_ids", Text, nullable=False),
    Column("job_id", BigInteger, nullable=False),
    Column("deaths", Integer, nullable=False),
    Column("node", Text),
)

fleet_hosts = Table(
    "fleet_hosts",
    metadata,
    Column("host", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("used_at", Double, nullable=False),
)

fleet_nodes = Table(
    "fleet_nodes",
    metadata,
    Column("node", Text, primary_key=True),
    Column("worker_id", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("declined", Text, nullable=False),
)

served_crawls = Table(
    "served_crawls",
    metadata,
    Column("crawl_id", Text, primary_key=True),
    Column("source", Text, nullable=False),
    Column("due", Boolean, nullable=False),
    Column("mode", Text, nullable=False),
    Column("run", Integer, nullable=False),
    Column("not_before", Double, nullable=False),
    Column("problem", Text),
    Index("served_crawls_due", "due"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("entry_id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("set_id", Text, nullable=False),
)

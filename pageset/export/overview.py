"""Crawls, and trees of sets, as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from pageset.layouts.coverage import Coverage
from pageset.model.clock import timestamp
from pageset.model.crawl import INTERRUPTED, RUNNING, CrawlRecord, CrawlState
from pageset.model.page_set import SET_STATUSES
from pageset.store import fleet, tallies, trees
from pageset.store.database import Database
from pageset.store.locks import is_being_run
from pageset.store.trees import Node

_LEAST_SIBLINGS = 3


def crawl_overview(database: Database, connection: sa.Connection, crawl: CrawlRecord) -> dict[str, Any]:
    counts = tallies.sets_by_status(connection, crawl.crawl_id)
    # A run that was killed had no chance to say so.
    killed = crawl.status == RUNNING and not (
        fleet.is_running(connection, crawl.crawl_id)
        or is_being_run(connection, database.path, crawl.crawl_id)
    )
    return {
        "crawlId": crawl.crawl_id,
        "name": crawl.name,
        "status": INTERRUPTED if killed else crawl.status,
        "createdAt": crawl.created_at,
        "updatedAt": crawl.updated_at,
        "firstSeed": crawl.first_seed,
        "depth": crawl.depth,
        "sets": {status: counts.get(status, 0) for status in SET_STATUSES},
        "warnings": crawl.state.warnings,
        "coverage": (crawl.status != RUNNING and crawl.state.coverage) or _under_way(crawl.state),
    }


def _under_way(state: CrawlState) -> dict[str, Any]:
    """Only a run that has ended has counted. Until then, what is missing is what it still expects."""
    return Coverage(state.items).to_dict() | {"missing": max(state.expected - state.items, 0)}


def fleet_overview(connection: sa.Connection) -> list[dict[str, Any]]:
    def doing(member: fleet.Member) -> str:
        running = [f"{sets:,} sets of crawl {crawl_id}" for crawl_id, sets in member.sets.items()]
        declining = [f"declines crawl {crawl_id}: {cause}" for crawl_id, cause in member.declined.items()]
        return "; ".join(running + declining) or "idle"

    return [
        {
            "name": member.name,
            "alive": member.alive,
            "lastSeen": timestamp(member.last_seen.timestamp()),
            "doing": doing(member),
        }
        for member in fleet.members(connection)
    ]


def node_entry(node: Node) -> dict[str, Any]:
    return {
        "jobId": node.set_id,
        "parentSetId": node.parent_set_id,
        "url": node.url,
        "kind": node.kind,
        "depth": node.depth,
        "status": node.status,
        "errors": json.loads(node.errors or "[]"),
    }


def _branch(node: Node) -> dict[str, Any]:
    return node_entry(node) | {"children": [], "more": 0}


def set_tree(
    connection: sa.Connection, crawl_id: str, top: Node | None, *, max_depth: int | None, limit: int
) -> dict[str, Any]:
    """About `limit` sets, nearest first, as {"children": […], "more": the number left out}."""
    root: dict[str, Any] = {"children": [_branch(top)] if top else [], "more": 0}
    level = root["children"] or [root]
    while level:
        if level[0] is root:
            counts: dict[Any, int] = {None: trees.seed_count(connection, crawl_id)}
        else:
            counts = trees.child_counts(connection, [entry["jobId"] for entry in level])
        too_deep = max_depth is not None and level[0].get("depth", 0) >= max_depth
        # Where a level does not fit, each parent gets a like share of half the rest.
        share = limit if sum(counts.values()) <= limit else max(_LEAST_SIBLINGS, limit // 2 // len(counts))
        below = []
        for entry in level:
            count = counts.get(entry.get("jobId"), 0)
            if count and limit > 0 and not too_deep:
                found = trees.children(connection, crawl_id, entry.get("jobId"), min(share, limit))
                entry["children"] = [_branch(node) for node in found]
                below += entry["children"]
                limit -= len(found)
            entry["more"] = count - len(entry["children"])
        level = below
    return root


def filtered_tree(
    connection: sa.Connection,
    crawl_id: str,
    top: Node | None,
    statuses: Sequence[str],
    *,
    max_depth: int | None,
    limit: int,
) -> dict[str, Any]:
    """The sets of some statuses, each with the way that leads to it."""
    below = top and top.set_id
    level, total = trees.matching(
        connection, crawl_id, statuses=statuses, below=below, max_depth=max_depth, limit=limit
    )
    root: dict[str, Any] = {"children": [], "more": total - len(level)}
    entries: dict[str, dict[str, Any]] = {}
    while level:
        entries |= {node.set_id: _branch(node) for node in level}
        parents = {node.parent_set_id for node in level if node.parent_set_id and node.set_id != below}
        level = trees.nodes(connection, parents - entries.keys())
    for entry in entries.values():
        entries.get(entry["parentSetId"], root)["children"].append(entry)
    return root

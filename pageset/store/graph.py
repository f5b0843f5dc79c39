"""Where each page stands in its tree, whatever order the links arrive in.

A set's place is its best link: the shortest distance, then the fewest further pages of a list on its own level,
then the earlier seed, then the smaller parent URL. A seed is a set with no parent.
When a better link turns up, the change runs on along the stored links.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.model.identity import canonical, context_key, set_id
from pageset.model.outline import BY_SITE, BY_USER, NAMERS, namer_of
from pageset.model.page_set import COMPLETE, FAILED, FINISHED, PARTIAL, QUEUED, SKIPPED
from pageset.model.records import HOP, LinkRecord, Redirect, SeedRecord, SetResult, after_hops, hops_in
from pageset.store.bulk import chunks, insert, select_in, update_sets
from pageset.store.schema import aliases, jobs, links, new_links, outlines, page_sets

_sets = page_sets.c
_parents = page_sets.alias("parents")
_PLACES = sa.select(
    *(_sets.set_id, _sets.depth, _sets.seed_order, _sets.via, _sets.root_job_id, _sets.canonical_url),
    *(_sets.status, _sets.context, _sets.queue, _sets.pending_run, _sets.named_by, _sets.surveyed),
    _parents.c.canonical_url.label("parent_url"),
).outerjoin(_parents, _parents.c.set_id == _sets.parent_set_id)
#: The `held_for` of a link whose page the crawl's survey has not opened.
UNOPENED = "lead"
_OPEN_LINKS = sa.select(links).where(links.c.held_for.is_(None))


class _NewSet(NamedTuple):
    set_id: str
    crawl_id: str
    status: str
    kind: str
    depth: int
    parent_set_id: str | None
    parent_job_id: str | None
    root_job_id: str
    seed_order: int
    via: str
    queue: str
    precedence: int
    pending_run: int
    url: str
    canonical_url: str
    request: str | None
    context: str
    named_by: str = BY_USER
    surveyed: bool | None = None


class _Alias(NamedTuple):
    alias_id: str
    set_id: str


class Graph:
    """Changes to one crawl's graph within one transaction."""

    def __init__(self, connection: sa.Connection, crawl_id: str, run: int, max_depth: int | None) -> None:
        self.connection = connection
        self.crawl_id = crawl_id
        self._run = run
        self.max_depth = max_depth
        self.fed_queues: set[str] = set()
        self.sets_added = 0
        #: The URLs of the sets that links have opened.
        self.linked: list[str] = []

    def _select(self, query: Any, column: sa.ColumnElement[Any], keys: Iterable[str]) -> list[Any]:
        return select_in(self.connection, query, column, keys)

    def _aliases_of(self, ids: Iterable[str]) -> dict[str, str]:
        return dict(self._select(sa.select(aliases), aliases.c.alias_id, ids))

    def _add_sets(self, new: Sequence[_NewSet]) -> None:
        insert(self.connection, page_sets, new)
        self.fed_queues.update(row.queue for row in new)
        self.sets_added += len(new)

    def add_seeds(self, seeds: Sequence[SeedRecord], first_order: int) -> None:
        """A URL's first seed takes the id that links lead to. Each further context gets a set of its own."""
        ids = [set_id(self.crawl_id, seed.url, seed.placement.request or "") for seed in seeds]
        rows = self._select(sa.select(_sets.set_id, _sets.parent_set_id, _sets.context), _sets.set_id, ids)
        linked = {row.set_id for row in rows if row.parent_set_id}
        contexts: dict[str, str | None] = dict.fromkeys(self._aliases_of(ids))
        contexts |= {
            row.set_id: context_key(json.loads(row.context)) for row in rows if not row.parent_set_id
        }
        new, promoted = [], []
        for order, (seed, own_id) in enumerate(zip(seeds, ids, strict=True), first_order):
            context = context_key(json.loads(seed.context)) if seed.context else ""
            if own_id in contexts:
                if contexts[own_id] == context:
                    continue
                own_id = set_id(self.crawl_id, seed.url, seed.placement.request or "", "seed", context)
            contexts[own_id] = context
            if own_id in linked:
                place = {
                    "depth": 1,
                    "parent_set_id": None,
                    "parent_job_id": None,
                    "seed_order": order,
                    "via": "",
                    "named_by": BY_USER,
                }
                promoted.append({"id": own_id, "root_job_id": own_id, "url": seed.url, **place})
                continue
            kind, queue, priority, request = seed.placement
            new.append(
                _NewSet(
                    *(own_id, self.crawl_id, QUEUED, kind, 1, None, None, own_id, order, ""),
                    *(
                        queue,
                        -priority,
                        self._run,
                        seed.url,
                        canonical(seed.url),
                        request,
                        seed.context or "{}",
                    ),
                )
            )
        self._add_sets(new)
        update_sets(self.connection, page_sets, promoted)
        self._offer(self._links_from(str(row["id"]) for row in promoted))

    def add_links(self, found: Sequence[LinkRecord]) -> None:
        moved = self._aliases_of({link.to_set_id for link in found})
        if moved:
            found = [link._replace(to_set_id=moved.get(link.to_set_id, link.to_set_id)) for link in found]
        insert(self.connection, links, found, replace=True)
        self._offer([link for link in found if link.held_for is None])

    def open_leads(self, chosen: Sequence[LinkRecord], first: Collection[str]) -> None:
        """Open the sets of these links, with every stored link to them. Those of `first` go before the others."""
        held = self._select(sa.select(links), links.c.to_set_id, (link.to_set_id for link in chosen))
        found = {link[:2]: link for link in (*(LinkRecord(*row) for row in held), *chosen)}
        ranked = (
            link._replace(priority=int(link.link_key in first), held_for=None) for link in found.values()
        )
        self.add_links(list(ranked))

    def failed_among(self, ids: Iterable[str]) -> set[str]:
        query = sa.select(_sets.set_id, _sets.status)
        return {set_id for set_id, status in self._select(query, _sets.set_id, ids) if status == FAILED}

    def _links_from(self, ids: Iterable[str]) -> list[Any]:
        return self._select(_OPEN_LINKS, links.c.from_set_id, ids)

    def _offer(self, offered: Sequence[LinkRecord]) -> None:
        """Open a set for each link within the depth, or move the set there if this link is better."""
        while offered:
            sources = {
                row.set_id: row
                for row in self._select(_PLACES, _sets.set_id, {o.from_set_id for o in offered})
            }
            best: dict[str, tuple[tuple[int, int, int, str, str], LinkRecord]] = {}
            namers: dict[str, str] = {}
            for link in offered:
                source = sources.get(link.from_set_id)
                if source is None or (self.max_depth and source.depth >= self.max_depth):
                    continue
                namers[link.to_set_id] = min(
                    namer_of(link.zone), namers.get(link.to_set_id, BY_SITE), key=NAMERS.index
                )
                hops = hops_in(source.via) + 1 if link.via.startswith(HOP) else 0
                via = after_hops(hops, link.via) if hops else link.via
                rank = (source.depth + (not hops), hops, source.seed_order, source.canonical_url, via)
                if link.to_set_id not in best or rank < best[link.to_set_id][0]:
                    best[link.to_set_id] = (rank, link)
            known = {row.set_id: row for row in self._select(_PLACES, _sets.set_id, best)}
            new, bettered, moved = [], [], []
            for target, (rank, link) in best.items():
                depth, hops, seed_order, _, via = rank
                root, row = sources[link.from_set_id].root_job_id, known.get(target)
                if row is None:
                    new.append(
                        _NewSet(
                            *(
                                target,
                                self.crawl_id,
                                QUEUED,
                                link.kind,
                                depth,
                                link.from_set_id,
                                link.job_id,
                                root,
                            ),
                            *(seed_order, via, link.queue, -link.priority, self._run, link.url),
                            *(canonical(link.url), link.request, link.context or "{}"),
                            *(namers[target], sources[link.from_set_id].surveyed),
                        )
                    )
                    continue
                context = link.context or "{}"
                present = (row.depth, hops_in(row.via), row.seed_order, row.parent_url or "", row.via)
                if rank < present or (rank == present and context != row.context):
                    bettered.append(
                        {"id": target, "depth": depth, "seed_order": seed_order, "via": via}
                        | {"parent_set_id": link.from_set_id, "parent_job_id": link.job_id}
                        | {"root_job_id": root, "url": link.url, "context": context}
                        | {
                            "pending_run": self._rerun(row, row.status, context)
                            if row.pending_run is None
                            else row.pending_run
                        }
                    )
                    if (depth, hops, seed_order) != present[:3]:
                        moved.append(target)
            self._add_sets(new)
            self.linked += [row.canonical_url for row in new if not row.surveyed]
            update_sets(self.connection, page_sets, bettered)
            self._vouch_for([(row, namers[target]) for target, row in known.items()])
            offered = self._links_from(moved)

    def _vouch_for(self, named: Iterable[tuple[Any, str]]) -> None:
        """A set keeps its most trusted namer. One that was skipped, or read as a guest, runs again for a better one."""
        for row, namer in named:
            if NAMERS.index(namer) < NAMERS.index(row.named_by or BY_SITE):
                doubt = sa.select(jobs.c.code).where(
                    jobs.c.set_id == row.set_id, jobs.c.code == "doubtful_link"
                )
                is_again = row.status == SKIPPED or (row.status in FINISHED and self.connection.scalar(doubt))
                again = {"pending_run": self._run} if is_again else {}
                update_sets(self.connection, page_sets, [{"id": row.set_id, "named_by": namer} | again])
                self.fed_queues.update([row.queue] * len(again))
                self.sets_added += len(again)

    def _rerun(self, row: Any, status: str, context: str) -> int | None:
        """A set whose data came of another context than its best link's is replayed under that one."""
        if context == row.context or status not in (COMPLETE, PARTIAL):
            return None
        self.fed_queues.add(row.queue)
        self.sets_added += 1
        return self._run

    def still_pending(self, results: Sequence[SetResult]) -> dict[str, int | None]:
        """For each finished set that still exists, the run that is to replay it, if any."""
        query = sa.select(_sets.set_id, _sets.context, _sets.queue)
        rows = {
            row.set_id: row for row in self._select(query, _sets.set_id, (each.set_id for each in results))
        }
        return {
            each.set_id: self._rerun(rows[each.set_id], each.status, each.context)
            for each in results
            if each.set_id in rows
        }

    def keep_only_links(self, set_id: str, keys: Iterable[str]) -> None:
        """Drop the links that a set named in an earlier run. The pages that they led to stay."""
        own = links.c.from_set_id == set_id
        stale = set(self.connection.scalars(sa.select(links.c.link_key).where(own))) - set(keys)
        for chunk in chunks(stale):
            self.connection.execute(links.delete().where(own, links.c.link_key.in_(chunk)))
        if stale:
            # Any link that is left then counts as better.
            children = (_sets.parent_set_id == set_id, ~_sets.via.startswith(HOP))
            self.connection.execute(page_sets.update().where(*children).values(via="g"))
            self._offer(self._links_from([set_id]))

    def _offer_stored(self, *conditions: sa.ColumnElement[bool]) -> None:
        query = sa.select(_sets.set_id).where(
            _sets.crawl_id == self.crawl_id, _sets.status != QUEUED, *conditions
        )
        for chunk in chunks(self.connection.scalars(query).all(), 200):
            self._offer(self._links_from(chunk))

    def deepen(self, old_depth: int) -> None:
        """Follow the links that an earlier, lower depth left."""
        self._offer_stored(_sets.depth == old_depth)

    def _held(self) -> sa.ColumnElement[bool]:
        own = sa.select(_sets.set_id).where(_sets.crawl_id == self.crawl_id, _sets.status != QUEUED)
        return sa.and_(links.c.from_set_id.in_(own), links.c.held_for != UNOPENED)

    def settle_held_links(self, similar_sites: Iterable[str], waiting: Collection[str]) -> list[str]:
        """Drop the held links of sites with similar pages. Follow those of the others but `waiting`, and name these."""
        for chunk in chunks(similar_sites):
            self.connection.execute(links.delete().where(self._held(), links.c.held_for.in_(chunk)))
        held = self.connection.scalars(sa.select(links.c.held_for).where(self._held()).distinct())
        sites = [site for site in held if site not in waiting]
        for chunk in chunks(sites):
            opened = links.update().where(self._held(), links.c.held_for.in_(chunk))
            self.connection.execute(opened.values(held_for=None))
        if sites:
            self._offer_stored()
        return sites

    def redirect(self, redirect: Redirect) -> None:
        source, target = redirect.set_id, redirect.to_set_id
        known_as = self._aliases_of([target]).get(target)
        if redirect.page_job is None:
            is_seed = sa.select(_sets.set_id).where(_sets.set_id == target, _sets.parent_set_id.is_(None))
            if known_as is None and not self.connection.scalar(is_seed):
                self._merge(target, into=source)
            return
        if self._aliases_of([source]):
            return
        if known_as == source:
            # The site now redirects the other way.
            self.connection.execute(aliases.delete().where(aliases.c.alias_id == target))
        elif known_as:
            self._merge(source, into=known_as)
            return
        self._merge(source, into=target)
        insert(self.connection, jobs, [redirect.page_job])
        identity = {"id": target, "canonical_url": canonical(redirect.final_url)}
        update_sets(self.connection, page_sets, [identity])

    def _merge(self, old: str, *, into: str) -> None:
        execute = self.connection.execute
        insert(self.connection, aliases, [_Alias(old, into)])
        execute(aliases.update().where(aliases.c.set_id == old).values(set_id=into))
        inbound = [
            LinkRecord(*row)._replace(to_set_id=into)
            for row in self._select(_OPEN_LINKS, links.c.to_set_id, [old])
        ]
        execute(links.update().where(links.c.to_set_id == old).values(to_set_id=into))
        execute(
            page_sets.update()
            .where(_sets.parent_set_id == old)
            .values(parent_set_id=into, parent_job_id=into)
        )
        execute(page_sets.delete().where(_sets.set_id == old))
        self.forget([old])
        self._offer(inbound)

    def forget(self, merged: Iterable[str]) -> None:
        """Remove what was stored under the ids of sets that were merged into others."""
        for old in merged:
            for column in (jobs.c.set_id, links.c.from_set_id, outlines.c.set_id, new_links.c.set_id):
                self.connection.execute(sa.delete(column.table).where(column == old))

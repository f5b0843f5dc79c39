"""What passes between a running page set and the store. Field names are column names; JSON is text."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pageset.model.clock import timestamp
from pageset.model.errors import JobError
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.layout import Finding
from pageset.model.outline import BY_USER, Leads, Outline
from pageset.model.page_set import FAILED

#: Starts the `via` of a link to a further page, and of the set that it opens.
HOP = "h"


class ResponseRecord(NamedTuple):
    """One HTTP exchange. It never changes, so any number of jobs can point to it."""

    response_id: str
    url: str
    http_status: int
    headers: str
    body: bytes  # Zstandard
    cookies: str | None  # [[url, Set-Cookie], …], redirects included
    fetched_at: str
    resource: str | None = None  # the key of a script or robots.txt, which belong to the crawl


class JobRecord(NamedTuple):
    set_id: str
    job_id: str
    parent_job_id: str | None
    ordinal: int
    interface: str
    method: str
    url: str
    status: str
    http_status: int | None
    attempts: int
    code: str | None
    message: str | None
    source: str | None
    request_key: str
    response_id: str | None
    started: float | None
    elapsed: float | None
    # Of the list that it begins: see endings.py.
    list_end: str | None = None
    list_rows: int | None = None
    list_total: int | None = None


class Placement(NamedTuple):
    """Where a page waits for its turn, and how it is asked for."""

    kind: str
    queue: str
    priority: int
    request: str | None


class LinkRecord(NamedTuple):
    from_set_id: str
    link_key: str
    to_set_id: str
    job_id: str
    url: str
    context: str | None
    via: str  # orders the links of one set, the same in every run
    held_for: (
        str | None
    )  # a site for which --follow similar has not chosen yet, or "lead" until its page is opened
    kind: str
    queue: str
    priority: int
    request: str | None
    zone: str | None = None  # None for a handler's


def hops_in(via: str) -> int:
    """How many further pages lie between a set and the first of its list. They have the same depth."""
    return int(via[1:7], 16) if via.startswith(HOP) else 0


def after_hops(hops: int, via: str) -> str:
    """A further page sorts after every other set of its level, and after the pages before it."""
    return f"{HOP}{hops:06x}{via}"


class SeedRecord(NamedTuple):
    url: str
    context: str | None
    placement: Placement


class RenderRecord(NamedTuple):
    """What a page did in the browser or under rules, and the DOM that it left. Both are Zstandard, or empty."""

    set_id: str
    record: bytes
    dom: bytes


class Ran(NamedTuple):
    """How a set ran."""

    layout: str | None
    #: None is by detection, unchecked by any browser.
    mode: str | None
    version: int | None
    #: Its layout's reason for that mode.
    why: str = ""
    #: What it showed, if it was rendered for its layout's sake.
    finding: Finding | None = None


class SetResult(NamedTuple):
    set_id: str
    kind: str
    status: str
    final_url: str | None
    fetched_at: str | None
    context: str
    data: str
    errors: str
    diff_key: str | None = None
    #: Every job of the set, where an earlier run may have left others.
    job_ids: list[str] | None = None
    #: Likewise every link, if the set is complete and so can vouch that there are no others.
    link_keys: list[str] | None = None
    #: The code of a failure that looks like the site refusing the whole crawl.
    refusal: str | None = None
    #: See warnings.py.
    signs: str | None = None
    #: What did come of each list that failed half-way.
    partial_rows: str | None = None
    ran: Ran | None = None
    files: str | None = None
    outline: Outline | None = None
    #: The links of a page whose site is surveyed.
    leads: Leads | None = None


class Redirect(NamedTuple):
    """A page turned out to live at another URL. A link's set moves there; a seed's takes it over."""

    set_id: str
    to_set_id: str
    final_url: str
    #: The page's job under its new id, so that it is not fetched again. None for a seed.
    page_job: JobRecord | None


class SimilarSeen(NamedTuple):
    """A seed of this site names a page shaped like a seed, or lists items."""

    site: str
    #: The shapes to follow: the items', or that of the seed's page, which after a redirect is not that of its URL.
    shapes: list[str]
    #: The shape of a listing, whose like are not followed.
    listing: str | None = None


class Named(NamedTuple):
    """Some of the pages that a site's sitemaps or its catalogue name; or why one of those could not be read."""

    leads: Leads | None
    unread: dict[str, str]


class SetupDone(NamedTuple):
    """What a recipe's setup gave, with stand-ins for its secrets."""

    values: dict[str, Any]


Record = (
    ResponseRecord
    | JobRecord
    | LinkRecord
    | RenderRecord
    | SetResult
    | Redirect
    | SimilarSeen
    | Named
    | SetupDone
)


@dataclass(slots=True)
class Assignment:
    """A page set to run, with whatever earlier runs stored of it."""

    set_id: str
    url: str
    depth: int = 1
    kind: str = "page"
    status: str = "queued"
    queue: str = ""
    request: str | None = None
    context: str = "{}"
    parent_job_id: str | None = None
    root_job_id: str = ""
    via: str = ""
    #: Who vouches for its page, and whether its links wait for the crawl's survey.
    named_by: str = BY_USER
    surveyed: bool = False
    ran: Ran | None = None
    #: What it last ran by, which `reparse` goes by again.
    render: RenderRecord | None = None
    plan: str | None = None
    jobs: list[JobRecord] = field(default_factory=list)
    responses: dict[str, ResponseRecord] = field(default_factory=dict)
    #: Steps ("price.handle") that stalled or killed a worker on this set, and the code to record for each.
    barred: dict[str, str] = field(default_factory=dict)
    #: Interfaces whose stored replies drew a warning, and are to be fetched again.
    doubted: Collection[str] = ()
    #: The responses of the crawl of --since: the page's, and each call's by its request key.
    earlier: dict[str, ResponseRecord] = field(default_factory=dict)


def failure(assignment: Assignment, error: JobError) -> SetResult:
    """The result of a set that could not be run at all."""
    errors = dumps([{"interface": PAGE, "url": assignment.url, "code": error.code, "message": error.message}])
    return SetResult(
        assignment.set_id, assignment.kind, FAILED, None, timestamp(), assignment.context, "{}", errors
    )


def ends_set(record: Record) -> str | None:
    """The id of the set that this record is the last of, if it is."""
    if isinstance(record, SetResult) or (isinstance(record, Redirect) and record.page_job):
        return record.set_id
    return None


def finding_in(record: Record) -> Finding | None:
    return record.ran.finding if isinstance(record, SetResult) and record.ran else None

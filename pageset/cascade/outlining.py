"""Adds to a set's result its page's outline, and the links that wait for its site's survey."""

import re
from collections.abc import Iterator

from pageset.cascade.context import CrawlContext
from pageset.cascade.jobs import SetJobs
from pageset.cascade.links import SetLinks, via_of
from pageset.heuristics.lists import first_page_of, is_dated, is_home, is_page_of, list_shape, numbered
from pageset.heuristics.shapes import item_key, url_shape
from pageset.heuristics.words import split_url
from pageset.layouts.reading import Reading, version_in
from pageset.model import outline as zones
from pageset.model.identity import canonical, digest
from pageset.model.jsontext import dumps, storable
from pageset.model.options import AUTO
from pageset.model.outline import Lead, Leads, Outline
from pageset.model.page_set import SUCCEEDED
from pageset.model.records import Assignment, SetResult, hops_in
from pageset.model.urls import host_of, without_visit

_PRICED = re.compile(rb'"\w*price\w*"\s*:', re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d]+")
# A page with fewer words than this says little besides its numbers.
_FEWEST_WORDS = 40


def _identity(url: str, reading: Reading, replies: str, *, sells: bool) -> str:
    """A canonical link is believed for a product, and where it keeps the URL's own name."""
    home = reading.canonical
    is_alike = home and (item_key(home), numbered(home)[1]) == (item_key(url), numbered(url)[1])
    if home and not is_home(home) and (sells or is_alike) and reading.title:
        return f"{canonical(home)} {reading.title}"
    if reading.parts.is_thread and reading.title and not sells:
        # Its further pages have other posts, and are the same thread.
        return f"{item_key(first_page_of(url))} {reading.title}"
    if not sells:
        return f"{item_key(url)} {numbered(url)[1]} {reading.text} {replies} {sorted(reading.parts.zones)}"
    longest = reading.longest_text
    return f"{item_key(url)} {reading.title} {longest if len(longest) > len(reading.title) else replies}"


def _wording(url: str, reading: Reading, replies: str) -> str:
    """What a page says. A calendar's empty days all say the same."""
    words = set(_LETTERS.findall(reading.text))
    if len(words) >= _FEWEST_WORDS or replies:
        return f"{reading.text} {replies} {sorted(reading.parts.zones)}"
    cards = sorted(link for link in reading.parts.zones if not is_dated(link))
    return f"{'' if is_dated(url) else sorted(words)} {cards if reading.parts.groups else ''}"


def _names_its_language(url: str, language: str | None) -> bool:
    host, segments, pairs = split_url(url)
    said = [host.partition(".")[0], *segments[:1], *(text for _, text in pairs)]
    return language is not None and any(re.split("[-_]", each.lower())[0] == language[:2] for each in said)


def _leads(crawl: CrawlContext, links: SetLinks, url: str, hops: int) -> Iterator[Lead]:
    options, reading = crawl.options, links.zones.reading
    others = reading.translations if options.follow == AUTO else set()
    is_last = options.max_paging and hops + 1 >= options.max_paging
    for link, job, place in links.waiting or ():
        zone, target = links.zones.of(link, job, place), without_visit(link.url, links.page.around.cookies)
        # A card's own link is opened even if the product is called "basket".
        refusal = "" if zone == zones.CARD and link.url in reading.parts.zones else link.refusal
        if zone == zones.CARD and "{" in url_shape(document := target.partition("#")[0]):
            # The card leads to a page of its own, and what follows the # only picks a colour there.
            target = document if document != url.partition("#")[0] else target
        if zone == zones.CARD and numbered(target)[1] == numbered(url)[1] > 0 and "?" in target:
            # A listing may hand its page number on to its cards, where that would page an item's reviews.
            target = first_page_of(target)
        if not (link.further or numbered(target)[0] == target) and is_page_of(target, url):
            zone, target = (
                (zones.PAGER, target) if numbered(target)[1] else (zones.FRAME, first_page_of(target))
            )
        if not crawl.scope.admits(host_of(target)):
            refusal = zones.OFF_SITE
        elif canonical(target) in others:
            refusal = zones.LANGUAGES
        elif options.leaves_out(target) or (is_last and zone == zones.PAGER):
            refusal = refusal or zones.EXCLUDED
        via = "" if refusal else via_of(job, place, target, is_further=zone == zones.PAGER)
        job_id = job.job_id if job.parent else ""
        yield Lead(crawl.secrets.mask_data(target), zone, job_id, via, refusal, link.label_count)


def _each_once(leads: Iterator[Lead]) -> list[Lead]:
    """A card counts before a menu's entry for the same page, and the nearest job before the others."""
    order = (zones.PAGER, zones.CARD, zones.LIST, zones.VOUCHED, zones.BODY, zones.FRAME)
    best: dict[str, Lead] = {}
    for lead in sorted(leads, key=lambda lead: (bool(lead.refusal), order.index(lead.zone), lead.via)):
        first = best.setdefault(key := canonical(lead.url), lead)
        best[key] = first._replace(label_count=lead.label_count) if lead.label_count else first
    return sorted(best.values(), key=lambda lead: (lead.via, lead.url))


async def outlined(
    crawl: CrawlContext, assignment: Assignment, jobs: SetJobs, links: SetLinks, result: SetResult
) -> SetResult:
    served, shown = links.zones.reading, links.zones.rendered_reading or links.zones.reading
    url = result.final_url or assignment.url
    calls = [job for job in jobs.settled[1:] if job.status == SUCCEEDED and job.outcome.exchange]
    bodies = [job.outcome.exchange.body for job in calls if job.outcome.exchange]
    replies = digest(16, *sorted(body.decode("latin-1") for body in bodies)) if bodies else ""
    leads = _each_once(_leads(crawl, links, url, hops_in(assignment.via))) if links.is_surveyed else []
    cards = sum(lead.zone == zones.CARD for lead in leads)
    total = served.total or shown.total
    # A list that a call brought declares its total in that call's reply.
    endings = (job.ending for job in jobs.settled if job.ending and job.ending.rows)
    total = total or next((each.total for each in endings if each.rows == cards and not served.sells), None)
    # The prices in a paged list are those of its rows.
    listed = {job.interface for job in calls if job.ending and (job.ending.rows or 0) > 1}
    has_price = any(
        _PRICED.search(body, 0, 4000)
        for job, body in zip(calls, bodies, strict=True)
        if job.interface not in listed
    )
    sells = 0 if total else max(served.sells, shown.sells, has_price * zones.SHOWS_PRICE)
    lists = total is not None or (sells < zones.SELLS and shown.lists)
    page = jobs.page.outcome.exchange
    content = "" if page is None or served.html else digest(16, page.body.decode("latin-1"))
    outline = Outline(
        set_id=assignment.set_id,
        crawl_id=crawl.crawl_id,
        shape=list_shape(assignment.url),
        title=storable(crawl.secrets.mask_data(served.title[:200])),
        identity=digest(16, _identity(url, served, replies + content, sells=bool(sells) and not lists)),
        digest=digest(16, crawl.crawl_id, _wording(url, served, replies + content)),
        sells=sells,
        lists=lists,
        total=total,
        list_key=digest(16, crawl.crawl_id, canonical(first_page_of(url))),
        language=served.language and storable(served.language[:40]),
        is_translated=bool(served.alternates) or _names_its_language(url, served.language),
        wall=digest(16, shown.text, replies) if shown.is_wall else None,
        is_entrance=links.is_entrance,
    )
    if not links.is_surveyed:
        return result._replace(outline=outline)
    wanted = crawl.options.language
    version = version_in(wanted, served) if wanted and assignment.parent_job_id is None else None
    if version:
        # The seed only leads on to its translation, which stays at its depth.
        via = via_of(jobs.page, 0, version, is_further=True)
        leads, outline = [Lead(version, zones.PAGER, "", via)], outline._replace(is_foreign=True)
    if assignment.parent_job_id is None and crawl.options.table and not crawl.offline:
        from pageset.cascade.witnesses import hear_witnesses

        await hear_witnesses(crawl, assignment.set_id, links.page, wanted or served.language, version)
    text = dumps([tuple(lead) for lead in leads])
    return result._replace(outline=outline, leads=Leads(assignment.set_id, 0, crawl.crawl_id, text))

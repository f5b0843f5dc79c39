"""A page that redirects belongs to the set of the URL at which it lives."""

from pageset.cascade.context import CrawlContext
from pageset.cascade.jobs import SetJobs
from pageset.model.identity import canonical, set_id
from pageset.model.records import Assignment, Redirect
from pageset.model.urls import without_anchor, without_visit


def has_moved(crawl: CrawlContext, assignment: Assignment, jobs: SetJobs) -> bool:
    """Records the redirect, if there was one. True if the set goes on under another id, as a seed's never does."""
    page = jobs.page
    assert page.response
    url, home = page.response.url, without_visit(page.response.url, page.response.around.cookies)
    # Links to a seed have lost the session id or campaign tag that it may have been given with.
    if assignment.request or page.request.url == (url if assignment.parent_job_id else home):
        return False
    final_url = crawl.secrets.mask_data(without_anchor(home))
    target = set_id(crawl.crawl_id, final_url)
    if assignment.parent_job_id is None:
        if canonical(final_url) != canonical(assignment.url):
            crawl.runner.record(Redirect(assignment.set_id, target, final_url, None))
    elif target != assignment.set_id:
        record = jobs.record_of(page)._replace(set_id=target, job_id=target)
        crawl.runner.record(Redirect(assignment.set_id, target, final_url, record))
        return True
    return False

"""Judges what a job got, and gives it to the first handler of the chain that accepts it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from pageset.cascade.chain import Chain
from pageset.cascade.context import CrawlContext
from pageset.cascade.logins import is_login_page
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Exchange, Outcome
from pageset.model.contract import SetHandler
from pageset.model.errors import BadReply, JobError
from pageset.model.failures import errors_in, says_no
from pageset.model.received import Received, Surroundings
from pageset.model.records import Assignment

_VERDICTS = {
    "retry": ("reply_retry", "the reply says to try again, and still did at the last attempt"),
    "fail": ("reply_failed", "the reply says that the request failed"),
    "gone": ("gone", "the reply says that the page is gone"),
    "ignore": ("ignored", "the reply is to be ignored"),
}


class Router:
    def __init__(
        self,
        crawl: CrawlContext,
        assignment: Assignment,
        chain: Chain,
        context: Mapping[str, Any],
        around: Surroundings,
    ) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._chain = chain
        self._context = context
        self._around = around
        #: Handlers whose `accepts` raised, and on which job.
        self.faults: list[tuple[SetHandler, RunningJob, JobError]] = []

    def whole_reply(self, job: RunningJob, maker: SetHandler, exchange: Exchange) -> Received:
        """A batch's reply may ask for a retry or fail. Whether a page is gone or ignored is for its row to say."""
        whole = self._response(job, exchange, exchange.body)
        self._check(maker, whole, ("retry", "fail"))
        return whole

    def judge_late(self, job: RunningJob, outcome: Outcome, whole: Received | None = None) -> Outcome:
        """Judge a response that was not fetched for this job."""
        if outcome.exchange and not outcome.error:
            try:
                self.judge(job, outcome.exchange, whole)
            except JobError as error:
                outcome.error = error
        return outcome

    def judge(self, job: RunningJob, exchange: Exchange, whole: Received | None = None) -> None:
        maker = job.maker
        verdicts: Sequence[str] = tuple(_VERDICTS)
        if maker and maker.batch and job.call:
            call = dataclasses.replace(job.call, url=job.request.url, params=None)
            whole = whole or self.whole_reply(job, maker, exchange)
            row = self._call(maker, "split", maker.batch.split, call, whole)
            response = self._response(job, exchange, row)
            response.replace_text(row.decode())
            verdicts = ("gone", "ignore")
        else:
            response = self._response(job, exchange, exchange.body)
        job.response = response
        if is_login_page(job.request.url, response):
            doubt = "; is the session good?" * self._crawl.has_credentials
            raise JobError("login_page", f"the site sent its login page ({response.url}){doubt}")
        if job.parent is None and not response.body.strip():
            raise JobError("empty_page", f"the site answered {response.status} with an empty page")
        if job.parent is None and response.url != job.request.url:
            self._refuse_other_kind(response.url)
        self.route(job, response, verdicts)
        if job.parent:
            self._heed_errors(job, response)

    def _heed_errors(self, job: RunningJob, reply: Received) -> None:
        handler = job.handler
        if handler and handler.judges_replies:
            return  # The plugin has judged it.
        message, has_data = errors_in(reply) or (None, True)
        # A page that hears this asks again, with the query's text.
        if job.source == "browser" and message and "persisted" in message.lower():
            return
        if not has_data:
            raise JobError("reply_error", f"the reply holds only an error: {message}")
        job.says_no, job.errors_beside = says_no(reply), message

    def _refuse_other_kind(self, final_url: str) -> None:
        compiled, assignment = self._crawl.compiled, self._assignment
        found = compiled.chain_for(final_url)
        # Where pages are found as in any crawl, each goes on as the page that it leads to.
        if assignment.request or (compiled.finds_pages and (found or assignment.parent_job_id)):
            return
        if found is not self._chain:
            message = f'it redirects to {final_url}, which is no page of the kind "{self._chain.kind.name}"'
            raise JobError("redirected_away", message)

    def _response(self, job: RunningJob, exchange: Exchange, body: bytes) -> Received:
        return Received(
            exchange.url,
            body=body,
            status=exchange.status,
            headers=exchange.headers,
            job=job,
            context=self._context,
            parent=job.parent.response if job.parent else None,
            around=self._around,
        )

    def route(self, job: RunningJob, response: Received, verdicts: Sequence[str] = tuple(_VERDICTS)) -> None:
        """Give the response to the first handler that accepts it, and hear that handler's verdict."""
        chain = self._chain
        handler = next((h for h in chain.candidates(job.maker) if self._accepts(h, job, response)), None)
        if job.parent is None:
            if not chain.page.is_built_in:
                self._check(chain.page, response, verdicts)
        elif handler:
            job.interface = handler.name
        else:
            expects_json = job.detected and job.detected.expects_json
            is_json = expects_json or "json" in response.header("content-type")
            if is_json and response.status == 200 and not response.body.strip():
                raise JobError("not_data", "the reply is empty, as it is for any visitor")
            if expects_json and response.status not in (204, 205):
                response.json()
            handler = chain.decoder(response)
        job.handler = handler
        if handler:
            self._check(handler, response, verdicts)

    def _accepts(self, handler: SetHandler, job: RunningJob, response: Received) -> bool:
        if handler is job.maker and "accepts" not in handler.methods:
            return True
        try:
            return bool(self._call(handler, "accepts", handler.accepts, response))
        except BadReply:
            # It looked for JSON in a reply that is none, which therefore is not its own.
            return False
        except JobError as error:
            self.faults.append((handler, job, error))
            return False

    def _check(self, handler: SetHandler, response: Received, verdicts: Sequence[str]) -> None:
        if "check" not in handler.methods:
            return
        verdict = self._call(handler, "check", handler.check, response)
        if verdict in verdicts:
            raise JobError(*_VERDICTS[verdict])
        if verdict and verdict not in tuple(_VERDICTS):
            raise JobError(
                "handler_error", f"check() gave {verdict!r}, not one of {', '.join(_VERDICTS)} or None"
            )

    def _call(self, handler: SetHandler, method: str, function: Any, *arguments: Any) -> Any:
        return self._crawl.guarded.call(self._assignment, f"{handler.name}.{method}", function, *arguments)

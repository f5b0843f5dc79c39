"""A recipe from one page and the replies that detection got for it, studied as if a browser had got them."""

from collections.abc import Sequence

from pageset.learn.recipe_text import write_recipe
from pageset.learn.study import Study
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.received import Received
from pageset.model.requests import Link, PlannedCall
from pageset.model.traffic import Load, Role, Seen
from pageset.model.urls import CALLBACK, encode_params

_HEADING = "# A draft. Try it on another page: pageset probe URL --recipe FILE\n"


def _seen_of(reply: Received) -> Seen:
    """A job of detection's, as a browser would have recorded it."""
    call = reply.job.call or PlannedCall(reply.job.url)
    head, _, query = reply.job.url.partition("?")
    pairs = [pair for pair in query.split("&") if pair and pair.rpartition("=")[2] not in call.generated]
    is_padded = any(CALLBACK.fullmatch(pair.partition("=")[0]) for pair in query.split("&"))
    role: Role = "page" if reply.parent is None else "script" if is_padded else "call"
    headers = {name.lower(): text for name, text in (call.headers or {}).items()}
    if call.form is not None:
        headers.setdefault("content-type", "application/x-www-form-urlencoded")
    body = encode_params(call.form or ()) if call.json is None else dumps(call.json)
    if isinstance(call.body, str):
        body = call.body
    return Seen(role, call.method, head + "?" * bool(pairs) + "&".join(pairs), headers, body, reply)


def draft_recipe(responses: Sequence[Received], *, fetch: bool = True) -> str:
    """`responses` are the page's, and then its calls', each after the one that named it."""
    page, *replies = responses
    found = (one for response in responses for one in response.around.detected(response))
    links = [one.url for one in found if isinstance(one, Link)]
    calls = [_seen_of(reply) for reply in replies if reply.job.interface != PAGE]
    study = Study([Load(page.url, _seen_of(page), calls, links=links)])
    # Detection read this page's HTML, so it is no empty shell, however little it shows.
    study.is_shell, study.fetch = False, fetch
    return _HEADING + write_recipe([study], is_draft=True)[0]

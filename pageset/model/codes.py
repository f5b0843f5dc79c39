"""Every code that a job can end with, and what follows from it. docs/errors.md is held to this table."""

from enum import Flag, auto


class Trait(Flag):
    NONE = 0
    #: Another attempt may not have it, so the request is sent again.
    RETRIED = auto()
    #: The host turns us away. A run of sets that end so stops the crawl there.
    REFUSAL = auto()
    #: Another proxy of the pool might fare better.
    MOVES = auto()
    #: The session or the page's token may have run out.
    EXPIRY = auto()
    #: Such a page is gone.
    GONE = auto()
    #: A call or a script that was only inferred is not there for a visitor either, so its set lacks nothing.
    ABSENT = auto()
    #: No later run would get such a script, so its set is complete without it.
    LASTING = auto()
    #: The rows up to here are right as far as they go, and are kept.
    CUT = auto()
    #: The reply came, and is left out of the data.
    ASIDE = auto()
    #: Detection could not work the call out, which no longer matters once the page has been played.
    UNSOLVED = auto()
    #: `retry` may mend it, so --follow similar waits for that before it gives up on a seed.
    PASSES = auto()


_PASSING = Trait.RETRIED | Trait.PASSES
_NO_ANSWER = _PASSING | Trait.REFUSAL
_NOT_THERE = Trait.ABSENT | Trait.LASTING

_BY_TRAITS = {
    # Any other status has no trait.
    "http_400 http_405": _NOT_THERE,
    "http_404 http_410": _NOT_THERE | Trait.GONE,
    "http_401 http_419 login_page": Trait.REFUSAL | Trait.EXPIRY,
    "http_403": Trait.REFUSAL | Trait.EXPIRY | Trait.MOVES,
    "http_408 http_425 http_500 http_520 http_521 http_522 http_523 http_524 body_cut": _PASSING,
    "http_502 http_503 http_504 connection_error dns_error reply_retry": _NO_ANSWER,
    "http_429 timeout proxy_error": _NO_ANSWER | Trait.MOVES,
    "bot_wall robots_unavailable": Trait.REFUSAL | Trait.PASSES,
    "bad_reply reply_error script_unread empty_page": Trait.PASSES,
    "robots action private_address body_too_large not_a_file": Trait.LASTING,
    "gone": Trait.GONE,
    "paging_cap list_short too_many_calls too_deep": Trait.CUT,
    "ignored paging_repeat paging_end not_data": Trait.ASIDE,
    "unresolved not_get user_action unknown_trigger script_limit": Trait.UNSOLVED,
    """tls_error bad_encoding too_many_redirects url_too_long redirect_loop bad_redirect redirected_away
    out_of_scope bad_url bad_request no_kind reply_failed handler_error handler_timeout handler_crash worker_died
    several_replies missing_value missing_field missing_row missing_rows ambiguous_date bad_condition condition
    paging_limit setup_failed app_shell detection_error chain_limit needs_browser call_refused doubtful_link
    click_cap browser_crash render_timeout render_memory stream_unread not_stored not_recorded
    same_page not_saved too_many_files internal_error""": Trait.NONE,
}
CODES = {code: traits for codes, traits in _BY_TRAITS.items() for code in codes.split()}


def _having(trait: Trait) -> frozenset[str]:
    return frozenset(code for code, traits in CODES.items() if trait in traits)


RETRIED = _having(Trait.RETRIED)
REFUSALS = _having(Trait.REFUSAL)
MOVING = _having(Trait.MOVES)
EXPIRIES = _having(Trait.EXPIRY)
GONE = _having(Trait.GONE)
ABSENT = _having(Trait.ABSENT)
LASTING = _having(Trait.LASTING)
CUTS = _having(Trait.CUT)
SET_ASIDE = _having(Trait.ASIDE)
UNSOLVED = _having(Trait.UNSOLVED)
PASSING = _having(Trait.PASSES)

"""One request done well: transport, retries, pace, scope, robots.txt, proxies and sessions."""

import sys


def leave_out_httpx_command() -> None:
    """For pageset's own processes: httpx imports click, rich and pygments for its command line unless it cannot."""
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

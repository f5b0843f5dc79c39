"""Times are stored and exported as UTC text, which sorts and reads the same in both databases."""

import time
from functools import lru_cache


@lru_cache(maxsize=8)
def _text(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def timestamp(seconds: float | None = None) -> str:
    return _text(int(time.time() if seconds is None else seconds))

"""Times are stored and exported as UTC text, which sorts and reads the same in both databases."""

import time


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))

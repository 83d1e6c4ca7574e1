"""Times as they are stored and shown: ISO 8601, in UTC."""

import time

COARSEST_FILE_TICK_SECONDS = 2
"""On some file systems, two changes this far apart can give a file the same time."""
_LAST_SECOND = 253_402_300_799


def now() -> str:
    return format_time(time.time())


def format_time(seconds: float) -> str:
    # Git accepts dates that no calendar library does.
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(max(seconds, 0), _LAST_SECOND)))

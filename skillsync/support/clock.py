"""Times as they are stored and shown, which is ISO 8601 in UTC, and durations as typed."""

import re
import time

DAY = 86400
COARSEST_FILE_TICK_SECONDS = 2
"""On some file systems, two changes this far apart can give a file the same time."""
_LAST_SECOND = 253_402_300_799
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


def now() -> str:
    return format_time(time.time())


def format_time(seconds: float) -> str:
    # Git accepts dates that no calendar library does.
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(max(seconds, 0), _LAST_SECOND)))


def parse_time(text: str) -> int | None:
    """Return the seconds of a time as `format_time` writes it, or None for any other text."""
    from datetime import datetime  # few commands need it

    try:
        return int(datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp())
    except ValueError:
        return None


def parse_duration(text: str) -> int | None:
    """Return the seconds of a duration such as `8s` or `2d`, or None for any other text."""
    found = re.fullmatch(r"([1-9][0-9]{0,5})([smhdwy])", text.strip())
    return int(found[1]) * _SECONDS[found[2]] if found else None

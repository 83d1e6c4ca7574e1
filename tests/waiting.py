"""Let a server that tests share poll seldom, except while a test waits for something.

A poll of a Git host starts about ten processes, and a shared server runs for minutes.
"""

import functools
import os
import threading
import time

VARIABLE = "TEST_WAITS"
"""Names a file that is touched for as long as a test waits."""
_LONGEST_REST = 3


def poll_seldom(path):
    """In a server's process, lengthen the rests between polls while nobody touches `path`."""
    from skillsync.hosting.served_registry import ServedRegistry

    def rest(event, timeout, real=threading.Event.wait):
        deadline = time.monotonic() + _LONGEST_REST
        real(event, timeout)
        touched = os.stat(path).st_mtime_ns
        while not event.is_set() and time.monotonic() < deadline:
            if os.stat(path).st_mtime_ns != touched:
                break
            real(event, 0.05)
        return event.is_set()

    def repeat(self, name, job, interval, wake, real=ServedRegistry.repeat):
        wake.wait = functools.partial(rest, wake)
        real(self, name, job, interval, wake)

    ServedRegistry.repeat = repeat

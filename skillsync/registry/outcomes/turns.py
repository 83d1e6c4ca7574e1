"""When a machine may push its counts in the background.

GitHub recommends at most 6 pushes a minute for one repository, and people need some of them.
So machines take turns as on Ethernet: one that finds a recent push gives way, and backs off.
The few whose news a roll-out is waiting for take quicker turns among themselves.
"""

import random
from typing import NamedTuple

SHORTEST_WAIT = 60
_LONGEST_BACKOFF = 12 * 3600
_SECONDS_A_MACHINE = 60
_QUIET_SECONDS = 45
_LAPSE_SECONDS = 600
_URGENT_SECONDS_A_MACHINE = 30
_URGENT_QUIET_SECONDS = 30


class Turn(NamedTuple):
    due: int = 0
    """In seconds since 1970, so that it outlives the process."""
    backoff: int = SHORTEST_WAIT


class Queue(NamedTuple):
    """The machines among which one takes turns."""

    machines: int
    is_urgent: bool = False

    def planned(self, turn: Turn, now: float) -> Turn:
        """Return `turn`, or a new one if it has lapsed or the clock has been put back.

        Without that, every laptop that slept through its turn would push at the start of the day.
        """
        period = self._period(turn.backoff)
        if now - _LAPSE_SECONDS <= turn.due <= now + 2 * period:
            return turn
        return Turn(int(now + random.uniform(0, period - SHORTEST_WAIT)), turn.backoff)

    def taken(self, turn: Turn, now: float) -> Turn:
        """Return the turn that follows a push."""
        backoff = max(turn.backoff // 2, SHORTEST_WAIT)
        return Turn(_after(now, self._period(backoff)), backoff)

    def lost(self, turn: Turn, now: float) -> Turn:
        """Return the turn that follows giving way, or a failure.

        An urgent queue's length is known and only shrinks, so nobody in it need back off further.
        """
        if self.is_urgent:
            return Turn(_after(now, self._period(SHORTEST_WAIT) // 2))
        backoff = min(turn.backoff * 4, _LONGEST_BACKOFF)
        return Turn(_after(now, backoff), backoff)

    def gives_way(self, pushed: float, now: float) -> bool:
        """Return whether a push is too recent. A date far ahead must not keep everyone waiting."""
        return abs(now - pushed) < (_URGENT_QUIET_SECONDS if self.is_urgent else _QUIET_SECONDS)

    def _period(self, backoff: int) -> int:
        each = _URGENT_SECONDS_A_MACHINE if self.is_urgent else _SECONDS_A_MACHINE
        return max(backoff, self.machines * each)


def _after(now: float, seconds: int) -> int:
    return int(now + seconds * random.uniform(0.5, 1.5))

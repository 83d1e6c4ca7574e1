"""How often background work asks a registry's host, so that a whole company does not overrun it.

GitHub recommends at most 15 reads a second for one repository. Polls take about 6 of those,
which leaves the rest to people, CI and the team's counts. Pushes are in `outcomes/turns.py`.
"""

import random
from dataclasses import dataclass

from skillsync.git.failures import Overloaded
from skillsync.support.errors import AccessDenied

DEFAULT_INTERVAL = 30.0
SERVER_INTERVAL = 5.0
POLLS_A_FETCH = 10
"""How many polls go by between two fetches of what a poll does not see, such as counts."""
_SECONDS_A_MACHINE = 0.18
_SECONDS_A_RELEASE_CHECK = 6
_LONGEST_AFTER_FAILURE = 300
_LONGEST_WHEN_OVERLOADED = 600
_LONGEST_WHEN_REFUSED = 3600
_RECOVERY = 0.002
_LOWEST_RATE = 0.05


def interval(machines: int, requests: int = 1) -> float:
    """Return the seconds between polls, where each machine's poll makes that many requests."""
    return max(DEFAULT_INTERVAL, machines * requests * _SECONDS_A_MACHINE)


def release_spread(machines: int) -> float:
    """Return the seconds over which machines ask for the outcomes, once a delay has ended.

    Most daemons of a large fleet come to their usual fetch of the counts sooner than that.
    """
    return (machines - 1) * _SECONDS_A_RELEASE_CHECK


@dataclass
class Backoff:
    """Lengthens the wait between requests by how the host has answered.

    Failures in a row double it until the next success. An overloaded host is remembered for
    longer, or every machine would be back at once: as in TCP, the rate is halved and then
    recovers a little with each success, which shares the host fairly.
    """

    failures: int = 0
    is_refused: bool = False
    rate: float = 1.0
    """The share of the usual rate at which to ask."""

    def succeeded(self) -> None:
        self.failures, self.is_refused = 0, False
        # A slowed machine succeeds less often, so each of its successes counts for more.
        self.rate = min(self.rate + _RECOVERY / self.rate, 1.0)

    def failed(self, error: BaseException) -> None:
        # Once for a run of failures, or an hour's maintenance would slow the whole day.
        if isinstance(error, Overloaded) and not self.failures:
            self.rate = max(self.rate / 2, _LOWEST_RATE)
        self.failures += 1
        self.is_refused = isinstance(error, AccessDenied)

    def slowed(self, usual: float) -> float:
        """Return the usual wait, lengthened for a host that has been overloaded."""
        return min(usual / self.rate, max(usual, _LONGEST_WHEN_OVERLOADED))

    def wait(self, usual: float) -> float:
        """Return the seconds to wait. A refusal makes that far longer, lest accounts lock."""
        slowed = self.slowed(usual)
        doubled: float = slowed * 2 ** min(self.failures, 20)
        if self.is_refused:
            seconds = min(doubled * 15, max(slowed, _LONGEST_WHEN_REFUSED))
        else:
            seconds = min(doubled, max(slowed, _LONGEST_AFTER_FAILURE))
        return seconds * random.uniform(0.8, 1)

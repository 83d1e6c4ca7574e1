"""When the daemon next fetches the outcomes that can halt a roll-out."""

import math
import random
import time

from skillsync.git.source import Source
from skillsync.registry import pace
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.rollouts import checks


class ReleaseWatch:
    """Follows one registry's delays, so that a revision arrives soon after its own has ended."""

    def __init__(self) -> None:
        self.has_stages = False
        self._started = time.time()
        self._checked = 0
        self._due = math.inf
        self._share = random.random()

    def look(self, registry: Registry) -> None:
        """Note when the next delay ends."""
        self.has_stages = registry.rollouts.has_stages
        # A fleet that is started all at once finds every earlier delay over at the same moment.
        self._due = max(checks.next_due(registry, self._checked), self._started)

    def is_due(self, machines: int) -> bool:
        return self._due + self._share * pace.release_spread(machines) <= time.time()

    def check(self, source: Source) -> None:
        self._checked, self._share = checks.check(source), random.random()
        self.look(Pool(cached=True).open(source))

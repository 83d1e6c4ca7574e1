"""A fleet whose registry has stages and an inventory, following one revision that all will hold."""

import random
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field

from benchmarks.fleets.simulation import EPOCH, READS_A_PULL, Fleet, Process
from skillsync.daemon.schedule import PollSchedule
from skillsync.git.failures import Overloaded
from skillsync.registry import pace
from skillsync.registry.outcomes.turns import Queue, Turn

DELAY = 3600
FIRST_GROUP = 20
CHANGED_AT = 1800
"""When the revision is published or yanked. Other skills are published all the while."""


@dataclass
class RolloutFleet(Fleet):
    holders: int = 0
    """With any, the change is a yank of what these machines hold. With none, it is a publish."""
    moved: dict[int, float] = field(default_factory=dict)
    """By machine, how long after the change its copy moved."""
    reported: dict[int, float] = field(default_factory=dict)
    """By machine, how long after the change the registry heard of that."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._checked = [0.0] * self.scenario.machines
        self._crowd = [self.holders] * self.scenario.machines
        """How many still hold the yanked revision, as each machine last heard."""

    def _processes(self) -> list[Process]:
        return [*super()._processes(), self._change()]

    def _change(self) -> Process:
        yield CHANGED_AT
        self._push_commit()

    def _polled(self, number: int) -> None:
        is_early = number < (self.holders or FIRST_GROUP)
        if is_early and self.now > CHANGED_AT and number not in self.moved:
            self.moved[number] = self.now - CHANGED_AT
            self._start(self._report_urgently(number))

    def _pulled(self, number: int) -> None:
        self._crowd[number] = self.holders - len(self.reported)

    def _pushed(self, number: int) -> None:
        if number in self.moved:
            self.reported.setdefault(number, self.now - CHANGED_AT)

    def _started_session(self, number: int) -> None:
        is_rested = self.now - self._checked[number] >= pace.release_spread(self.scenario.machines)
        if is_rested and self._next_due(number) <= self.now:
            self._check(number)

    def _pull(self, number: int, schedule: PollSchedule) -> Process:
        """Fetch the outcomes now and then, and soon after any delay has ended."""
        usual = self.now + schedule.counts_wait(first=True)
        lag = random.random() * pace.release_spread(schedule.machines)
        yield random.uniform(0, pace.DEFAULT_INTERVAL)
        while True:
            if min(usual, self._next_due(number) + lag) <= self.now:
                with suppress(Overloaded):
                    self._check(number)
                usual = self.now + schedule.counts_wait()
                lag = random.random() * pace.release_spread(schedule.machines)
            yield pace.DEFAULT_INTERVAL

    def _next_due(self, number: int) -> float:
        later = self._published[bisect_right(self._published, self._checked[number] - DELAY) :]
        return later[0] + DELAY if later else float("inf")

    def _check(self, number: int) -> None:
        self._read(READS_A_PULL)
        self._checked[number] = self.now
        self._pulled(number)
        if not self.holders and self.now >= CHANGED_AT + DELAY:
            self.moved.setdefault(number, self.now - CHANGED_AT)

    def _report_urgently(self, number: int) -> Process:
        turn = Turn()
        while number not in self.reported:
            yield pace.DEFAULT_INTERVAL * random.uniform(0.99, 1.01)
            crowd = max(self._crowd[number], 1) if self.holders else FIRST_GROUP
            queue = Queue(crowd, is_urgent=True)
            turn = queue.planned(turn, EPOCH + self.now)
            if turn.due <= EPOCH + self.now:
                turn = yield from self._take_turn(number, queue, turn)

"""A company's daemons on a virtual clock.

The waits come from the daemon's own `PollSchedule` and `Queue`. Git is replaced by the requests
that it would make, and `tests/registry/outcomes/test_turns.py` holds their numbers to the
real ones.
"""

import heapq
import random
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Self

from benchmarks.fleets.host import Host
from skillsync.daemon.schedule import PollSchedule
from skillsync.git.failures import Overloaded
from skillsync.registry import pace
from skillsync.registry.outcomes import fleet
from skillsync.registry.outcomes.turns import Queue, Turn

READS_A_PULL = 2  # a listing of the refs, and a fetch of those that changed
READS_BEFORE_A_PUSH = 2  # whether `registry.toml` still allows sharing, and a last listing
SECONDS_A_REQUEST = 1.0
SECONDS_BETWEEN_PUBLISHES = 600
SECONDS_BETWEEN_SESSIONS = 900
EPOCH = 1_800_000_000
Process = Iterator[float]
"""Yields each time for how long to sleep."""


@dataclass(frozen=True)
class Scenario:
    machines: int
    seconds: int
    is_stated: bool
    """Whether `registry.toml` has `machines`."""
    enforced: bool
    """Whether the host answers 429."""
    shares: bool = True
    """Whether the machines share outcomes."""
    interval: float | None = None


@dataclass
class Fleet:
    """Every daemon starts in the same second, and always has new counts to share."""

    scenario: Scenario
    now: float = 0
    delays: list[tuple[float, float]] = field(default_factory=list)
    """For each commit and machine: when it was pushed, and how long it took to arrive."""
    shared: dict[int, int] = field(default_factory=dict)
    """By machine, how often it has pushed its counts."""

    def __post_init__(self) -> None:
        self.host = Host(enforced=self.scenario.enforced)
        self._published: list[float] = []
        self._waiting: list[tuple[float, int, Process]] = []
        self._order = count()

    def run(self, seed: int) -> Self:
        random.seed(seed)
        for process in self._processes():
            self._start(process)
        while self._waiting[0][0] < self.scenario.seconds:
            self.now, _, process = heapq.heappop(self._waiting)
            with suppress(StopIteration):
                self._start(process, next(process))
        return self

    def _processes(self) -> list[Process]:
        processes = [self._publish(), self._start_sessions()]
        for number in range(self.scenario.machines):
            schedule = PollSchedule(self.scenario.interval)
            schedule.machines = self._size()
            processes += [self._poll(number, schedule), self._pull(number, schedule)]
            if self.scenario.shares:
                processes.append(self._push(number))
        return processes

    def _start(self, process: Process, delay: float = 0) -> None:
        heapq.heappush(self._waiting, (self.now + delay, next(self._order), process))

    # What a machine has just done, for a fleet that does more because of it.
    def _polled(self, number: int) -> None: ...
    def _pulled(self, number: int) -> None: ...
    def _pushed(self, number: int) -> None: ...
    def _started_session(self, number: int) -> None: ...

    def _size(self) -> int:
        stated = self.scenario.machines if self.scenario.is_stated else None
        return stated or fleet.estimate(len(self.shared))

    def _read(self, requests: int = 1) -> None:
        for _ in range(requests):
            self.host.reads.request(self.now)

    def _publish(self) -> Process:
        """Push a change now and then. A yank is one, and travels as any other."""
        while True:
            yield random.expovariate(1 / SECONDS_BETWEEN_PUBLISHES)
            self._push_commit()

    def _push_commit(self) -> None:
        with suppress(Overloaded):
            self.host.pushes.request(self.now)
            self.host.tip += 1
            self._published.append(self.now)

    def _start_sessions(self) -> Process:
        """Fetch as the session hook does. This adds load, and is not counted as an arrival."""
        while True:
            yield random.expovariate(self.scenario.machines / SECONDS_BETWEEN_SESSIONS)
            with suppress(Overloaded):
                self._read()
                self._started_session(random.randrange(self.scenario.machines))

    def _poll(self, number: int, schedule: PollSchedule) -> Process:
        tip, unfetched = 0, 0
        yield schedule.first_wait()
        while True:
            unfetched += 1
            has_news = tip != self.host.tip or schedule.backoff.failures
            fetches = schedule.fetches_at_once or has_news or unfetched >= pace.POLLS_A_FETCH
            requests = int(not schedule.fetches_at_once) + int(bool(fetches))
            try:
                self._read(requests)
            except Overloaded as error:
                schedule.backoff.failed(error)
            else:
                schedule.backoff.succeeded()
                if fetches:
                    arrival = self.now + requests * SECONDS_A_REQUEST
                    self.delays += [(at, arrival - at) for at in self._published[tip:]]
                    tip, unfetched = self.host.tip, 0
                    self._polled(number)
            yield schedule.next_wait(requests)

    def _pull(self, number: int, schedule: PollSchedule) -> Process:
        yield schedule.counts_wait(first=True)
        while True:
            if not schedule.backoff.failures:
                with suppress(Overloaded):
                    self._read(READS_A_PULL)
                    schedule.machines = self._size()
            yield schedule.counts_wait()

    def _push(self, number: int) -> Process:
        turn, tick = Turn(), self.scenario.interval or pace.DEFAULT_INTERVAL
        while True:
            yield tick
            queue = None if self.scenario.interval else Queue(self._size())
            if queue:
                turn = queue.planned(turn, EPOCH + self.now)
                # The daemon looks at every tick, and its own work shifts the ticks a little.
                yield max(turn.due - EPOCH - self.now, 0) + random.uniform(0, tick)
                queue = Queue(self._size())
            turn = yield from self._take_turn(number, queue, turn)

    def _take_turn(
        self, number: int, queue: Queue | None, turn: Turn
    ) -> Generator[float, None, Turn]:
        """Push unless another machine just has, and return the next turn. None never gives way."""

        def gives_way() -> bool:
            return bool(queue and queue.gives_way(self.host.last_counts, self.now))

        lost = queue.lost(turn, EPOCH + self.now) if queue else turn
        with suppress(Overloaded):
            self._read(READS_A_PULL)
            self._pulled(number)
            if gives_way():
                return lost
            yield (READS_A_PULL + READS_BEFORE_A_PUSH - 1) * SECONDS_A_REQUEST
            self._read(READS_BEFORE_A_PUSH)
            if gives_way():
                return lost
            # Others who look during the next two requests see no push, and make theirs too.
            yield SECONDS_A_REQUEST
            committed = self.now
            self.host.pushes.request(self.now)
            yield SECONDS_A_REQUEST
            self.host.last_counts = max(self.host.last_counts, committed)
            self.shared[number] = self.shared.get(number, 0) + 1
            self._pushed(number)
            return queue.taken(turn, EPOCH + self.now) if queue else turn
        return lost

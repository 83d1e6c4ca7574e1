"""The waits of background work, alone and as a fleet on a virtual clock."""

import pytest

from benchmarks.fleets.rollouts import RolloutFleet
from benchmarks.fleets.simulation import Fleet, Scenario
from skillsync.daemon.schedule import PollSchedule
from skillsync.git.failures import Overloaded
from skillsync.registry.outcomes.turns import Queue, Turn
from skillsync.registry.pace import Backoff
from skillsync.support.errors import AccessDenied, RemoteError

NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("kind", "failures", "longest", "afterwards"),
    [
        (RemoteError, 0, 30, 30),
        (RemoteError, 2, 120, 30),
        (RemoteError, 9999, 300, 30),
        (AccessDenied, 1, 900, 30),
        (AccessDenied, 9999, 3600, 30),
        (Overloaded, 1, 120, 60),
        (Overloaded, 9999, 300, 60),
    ],
)
def test_waits_are_jittered_and_back_off(kind, failures, longest, afterwards):
    backoff = Backoff()
    for _ in range(failures):
        backoff.failed(kind("no"))
    waits = {backoff.wait(30) for _ in range(20)}
    assert len(waits) > 1 and all(0.8 * longest <= one <= longest for one in waits)
    backoff.succeeded()
    assert backoff.slowed(30) == pytest.approx(afterwards, rel=0.02)
    for _ in range(200):
        backoff.succeeded()
    assert backoff.slowed(30) == 30


def test_a_machine_that_costs_the_host_more_asks_less_often():
    schedule = PollSchedule(None)
    schedule.machines, schedule.pollers = 1000, 2
    assert schedule.fetches_at_once and 0.8 * 1080 <= schedule.next_wait(3) <= 1080
    schedule.fetched(3)
    assert not schedule.fetches_at_once


def test_a_turn_that_lapsed_or_lies_far_ahead_is_drawn_again():
    alone, many = Queue(1), Queue(1000)
    assert alone.planned(Turn(), NOW).due == NOW
    assert many.planned(Turn(NOW + 9000), NOW).due == NOW + 9000
    assert alone.planned(Turn(NOW + 9000), NOW).due == NOW
    assert len({many.planned(Turn(NOW - 9000), NOW).due for _ in range(20)}) > 10
    assert many.gives_way(NOW - 5, NOW) and not many.gives_way(NOW + 9000, NOW)


def test_a_thousand_machines_stay_inside_the_rates_when_the_registry_says_how_many():
    fleet = Fleet(Scenario(1000, 3600, is_stated=True, enforced=False)).run(seed=1)
    assert fleet.host.reads.peak(0) <= 15 * 10 and fleet.host.pushes.peak(0) <= 6
    assert max(delay for _, delay in fleet.delays) <= 181 and len(fleet.shared) > 30


def test_a_yank_from_a_thousand_machines_stays_inside_the_rates():
    fleet = RolloutFleet(Scenario(1000, 3600, is_stated=True, enforced=False), holders=1000).run(1)
    assert fleet.host.reads.peak(0) <= 15 * 10 and fleet.host.pushes.peak(0) <= 6
    assert len(fleet.moved) == 1000 and max(fleet.moved.values()) <= 181
    assert len(fleet.reported) > 30


def test_without_the_setting_they_settle_once_the_host_refuses():
    fleet = Fleet(Scenario(1000, 3600, is_stated=False, enforced=True)).run(seed=1)
    reads, pushes = fleet.host.reads, fleet.host.pushes
    assert reads.peak(0) > 1000
    assert reads.count(1800, 3600) <= 15 * 1800 and reads.share_refused(1800) < 0.06
    assert pushes.count(1800, 3600) <= 6 * 30

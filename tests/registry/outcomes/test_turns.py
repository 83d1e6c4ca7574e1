"""Pushing counts in the background, to a host that counts its requests."""

import os
from contextlib import contextmanager
from functools import partial
from unittest import mock

import pytest

from benchmarks.fleets import simulation
from skillsync.git.source import Source
from skillsync.registry.outcomes import background, fleet, ledger, ledger_state
from skillsync.registry.outcomes.turns import Turn
from tests.harness import eventually
from tests.servers import GitServer
from tests.serving import Server


@pytest.fixture
def host(registry):
    with GitServer(registry.parent) as running:
        yield running


@contextmanager
def acting_as(person):
    with mock.patch.dict(os.environ, person.env, clear=True):
        yield Source(person.address)


def member(person, host, name):
    made = person(name, host.url("team.git"))
    made.address = host.url("team.git")
    made.do("outcome", "a", "--success")
    return made


def begun(host, service):
    """Count the Git commands that have asked for a service, `upload` or `receive`."""
    return sum(one.endswith(f"service=git-{service}-pack") for one in host.requests)


def test_machines_take_turns_and_a_person_does_not_wait(person, host):
    ann, bob, cy = (member(person, host, name) for name in ("ann", "bob", "cy"))
    ann.plant("old%40example.com/1", {"main:skills/a": [0, 0]})
    host.requests.clear()
    with acting_as(ann) as source:
        assert background.exchange(source).sent == 1
        assert begun(host, "receive") == 1
        assert begun(host, "upload") == simulation.READS_A_PULL + simulation.READS_BEFORE_A_PUSH
    ann.do("outcome", "a", "--success")
    with acting_as(ann) as source:
        assert not background.is_due(source)
        assert background.exchange(source)[1:] == (0, 1, None)
    with acting_as(bob) as source:
        assert background.is_due(source)
        assert background.exchange(source)[1:] == (0, 1, None)
        assert not background.is_due(source) and ledger.load(source).turn.backoff > Turn().backoff
    assert begun(host, "receive") == 1
    cy.do("outcome", "--push")
    assert ann.shared() == 2


def test_a_use_that_is_recorded_during_a_push_waits_for_the_next_turn(person, host):
    ann = member(person, host, "ann")

    def record_meanwhile(request):
        if request.startswith("POST") and request.endswith("git-receive-pack"):
            with ledger.editing(Source(ann.address)) as mine:
                mine.record(ledger_state.ME, "a", "0" * 40, success=True)

    host.refuses = record_meanwhile
    with acting_as(ann) as source:
        assert background.exchange(source)[1:] == (1, 1, None)
    assert begun(host, "receive") == 1


def test_the_fleet_is_estimated_from_people_who_share_unless_it_is_stated(person, host):
    ann = member(person, host, "ann")
    ann.plant("first/0", {"main:skills/a": [1, 0]})
    commit = ann.there("rev-parse", ann.refs()[0])

    def size_with(writers):
        lines = (f"update refs/skillsync/outcomes/{one} {commit}\n" for one in writers)
        ann.there("update-ref", "--stdin", stdin="".join(lines).encode())
        ann.do("list")
        with acting_as(ann) as source:
            return fleet.size(source)

    assert size_with(f"ci/{number}" for number in range(250)) == 1
    assert size_with(f"person{number}/{number}" for number in range(250)) == 200


def test_a_server_sends_everyones_counts_in_one_push_a_minute(person, host):
    machine = member(person, host, "server")
    with acting_as(machine) as source, ledger.editing(source) as mine:
        for name in "xyz":
            mine.record(f"{name} <{name}@example.com>", "a", "0" * 40, success=True)
    with Server(machine, interval=None) as server:
        eventually(lambda: machine.shared() == 4)

        def has_looked_again(asked):
            """Each use wakes the thread that shares."""
            server.call(None, "record_outcome", name="a", success=True)
            return begun(host, "upload") > asked + 4

        eventually(partial(has_looked_again, begun(host, "upload")))
        assert (begun(host, "receive"), len(machine.refs()), machine.shared()) == (1, 4, 4)
    assert machine.shared() > 4 and begun(host, "receive") == 2

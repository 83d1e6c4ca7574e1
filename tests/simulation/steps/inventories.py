"""Asking who holds which revision, and damaging what a machine has reported."""

import json

from tests.simulation import leaks, sheets, stages
from tests.simulation.steps import installs
from tests.simulation.steps.kinds import published, step
from tests.simulation.steps.rollouts import with_rollouts

_DAMAGED = (
    b"<html>",
    b'{"format": 1, "counts": {}, "report": {"time": 1, "inventory": {"alpha": ["no tree"]}}}',
    b'{"format": 1, "counts": {}, "report": {"time": "noon", "loads": {}}}',
)


def _askable(world, person):
    return [] if world.obstacle(person) else published(world, person)


def _counted(world, person):
    names = _askable(world, person)
    return [name for name in names if stages.takes_inventory(world.registry, name)]


@step(4, with_rollouts(_askable))
def ask_for_progress(world, person, name, rng):
    """Check an owner's answer against the model's stages and the inventories on the refs."""
    registry, answer = world.registry, _progress(world, person, name)
    revisions = answer["revisions"][::-1]
    if standings := stages.standings(world, person, name):
        told, true = [one["stage"] for one in revisions], [one.stage for one in standings]
        assert told == true, f"false answer: the stages are {true}, not {told}"
    told = {(who["person"], one["tree"]) for one in revisions for who in one["holders"]}
    true = _holders(world, person, name)
    assert told == true, f"false answer: the holders are {sorted(true)}, not {told}"
    if stages.takes_inventory(registry, name):
        unnamed = [ref for ref in sheets.damaged(registry) if ref not in str(answer["skipped"])]
        assert not unnamed, f"false answer: it does not say that it skipped {unnamed}"


@step(1, lambda world, person: _counted(world, world.people["robot"]))
def reader_asks_for_progress(world, person, name, rng):
    """Someone who may read everything through the server, and owns nothing, gets no names."""
    robot = world.people["robot"]
    answer = _progress(world, robot, name)
    holders = [who for one in answer["revisions"] for who in one["holders"]]
    told = str([holders, answer["unconfirmed"]])
    named = [word for writer in sheets.contents(world.registry) for word in writer if word in told]
    assert not named, f"no leak: a reader is told of {named}"
    assert sheets.PREFIX not in str(answer["skipped"]), "no leak: a reader is told a ref's name"
    assert bool(holders) == bool(_holders(world, robot, name)), "false answer: nobody is counted"
    leaks.check_home(world, robot)


@step(1, _counted)
def report_is_damaged(world, person, name, rng):
    sheets.spoil(world.registry, rng.choice(world.team), rng.choice(_DAMAGED))
    ask_for_progress(world, person, name, rng)
    installs.sync(world, person, "", rng)


def _progress(world, person, name):
    ran = world.run(person, "rollout", f"team:{name}", "--json")
    assert ran.code == 0, "dead end: it failed for no visible reason"
    return json.loads(ran.out)


def _holders(world, person, name):
    if not stages.takes_inventory(world.registry, name):
        return set()
    held = sheets.holdings(world.registry)
    return {(who, tree) for who, one, tree in held if one == name and world.sees(person, one, tree)}

"""Retiring a skill in favour of another, and being told of that."""

from tests.simulation import stages
from tests.simulation.steps import pushing
from tests.simulation.steps.kinds import published, step


def _deprecated(world, person):
    return [name for name in published(world, person) if stages.deprecation(world, person, name)]


def _held(world, person):
    names = [] if world.obstacle(person) else _deprecated(world, person)
    return [name for name in names if name in person.lock and name in person.installed_names()]


@step(2, published, killable=True)
def deprecate(world, person, name, rng):
    heir = rng.choice([None, *(one for one in published(world, person) if one != name)])
    reason = world.mark("note", person)
    options = ["--reason", reason, *(["--successor", heir] if heir else [])]
    if pushing.push(world, person, rng, "deprecate", name, *options).code == 0:
        entry = stages.deprecation(world, person, name) or {}
        is_marked = (entry.get("reason"), entry.get("successor")) == (reason, heir)
        assert is_marked, f"false ok: the registry says {entry}"


@step(1, _deprecated, killable=True)
def undo_deprecation(world, person, name, rng):
    if pushing.push(world, person, rng, "deprecate", name, "--undo").code == 0:
        assert not stages.deprecation(world, person, name), "false ok: still deprecated"


@step(2, _held)
def status_of_deprecated(world, person, name, rng):
    world.run(person, "outdated")  # `status` reads only the cache
    said, heir = world.run(person, "status").out, stages.deprecation(world, person, name)
    assert "deprecated" in said, f"retired: status does not say that {name} is deprecated"
    if world.sees_all(person) and (heir := heir.get("successor")) in world.registry.published():
        assert f"use {heir} instead" in said, "retired: status does not name the successor"

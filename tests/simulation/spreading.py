"""What no command may do to a project: take a revision early, or take up a retired skill."""

from typing import NamedTuple

from tests.simulation import stages
from tests.simulation.people import LOCK
from tests.simulation.stages import STAGED, YANKED

_AHEAD = "ahead of its roll-out"


class Before(NamedTuple):
    """A project just before a command."""

    lock_text: str
    """The whole of it, since a merge conflict names two revisions."""
    lock: dict
    copies: dict


def look(person):
    path = person.project / LOCK
    person.read_project()
    text = path.read_text() if path.exists() else ""
    if "<<<<<<<" in text:  # Git may have dropped lines, which each side's own lock still has
        text += "".join(person.git("show", f":{side}:{LOCK}") for side in (2, 3))
    return Before(text, person.lock, person.copies)


def check(world, person, before, command, ran=None):
    """Check what a command, finished or not, has changed in a person's lock and copies."""
    for name in sorted({*person.lock, *person.installed_names()}):
        standings = stages.standings(world, person, name)
        _check_may_be_taken_in(world, person, before, name)
        if standings is not None and stages.holds_back(world.registry, name):
            _check_lock(world, person, before, name, standings, ran)
            _check_copies(world, person, before, name, standings, command)
        _note_what_was_given(world, person, name, standings, command)


def _may_be_behind(world, person):
    """Return whether a command may have had to go by the cache, which lacks the latest news."""
    return world.obstacle(person) or (person.token and world.server.is_losing)


def _check_lock(world, person, before, name, standings, ran):
    tree = person.lock.get(name, {}).get("tree")
    if tree is None or tree in before.lock_text or _may_be_behind(world, person):
        return
    stage = {one.tree: one.stage for one in standings}.get(tree)
    is_named = person.wanted().get(name, "*") != "*"
    if stage != stages.RELEASED and not is_named:
        allowed = stages.lockable(standings, before.lock.get(name, {}).get("tree"))
        assert tree == allowed, f"never early: a {stage} revision of {name} was locked unasked"
    if stage in (STAGED, stages.HALTED, stages.REVERTED) and ran and ran.code == 0:
        assert _AHEAD in ran.err, f"never early: no warning that a {stage} {name} was locked"


def _check_copies(world, person, before, name, standings, command):
    locked = person.lock.get(name, {}).get("tree")
    allowed = {locked, *person.given, *(one.tree for one in standings if one.reaches)}
    allowed |= _stand_ins(world, person, standings)
    if command == "daemon":  # its first pass goes by the cache, and the next sync must undo these
        allowed |= {one.tree for one in standings if one.stage in (YANKED, stages.REVERTED)}
        # Nor can that pass know of a halt since, so the first group may get what the cache holds.
        allowed |= {one.tree for one in standings if one.stage == stages.HALTED and one.is_early}
    for key, copy in person.copies.items():
        old = before.copies.get(key)
        if key[1] != name or (old and old.tree == copy.tree):
            continue
        stage = {one.tree: one.stage for one in standings}.get(copy.tree)
        if command != "publish" and not _may_be_behind(world, person):
            assert copy.tree in allowed, f"never early: {copy.path} got a {stage} revision"
        if command in ("sync", "daemon") and old and _only_follows(world, person, name, old):
            is_onward = copy.tree in stages.onward_from(standings, old.tree)
            assert is_onward, f"never back: {copy.path} lost a revision that it had"


def _stand_ins(world, person, standings):
    """Return the staged trees that may replace a yanked one, since nothing else could."""
    had_yanked = any(one.stage == YANKED and one.tree in person.given for one in standings)
    had_yanked |= any(pin["tree"] in world.registry.yanked for pin in person.lock.values())
    if not had_yanked or any(one.reaches for one in standings):
        return set()
    return {one.tree for one in standings if one.stage == STAGED}


def _only_follows(world, person, name, old):
    """Return whether nothing but a roll-out could have moved this copy."""
    is_unsettled = person.lock_may_be_stale or person.was_killed or person.frozen or old.editing
    is_usable = old.tree not in world.registry.yanked and world.sees(person, name, old.tree)
    return person.wanted().get(name) == "*" and is_usable and not is_unsettled


def _note_what_was_given(world, person, name, standings, command):
    """Remember what this machine has chosen, which an open edit or a kill may keep off its disk."""
    person.given |= {copy.tree for key, copy in person.copies.items() if key[1] == name}
    if command not in ("sync", "daemon"):
        return
    if standings is None or (_may_be_behind(world, person) and name in person.edits()):
        is_damaged = stages.is_damaged(world.registry)
        person.given |= set() if is_damaged else set(world.registry.trees(name))
    else:
        person.given |= set([one.tree for one in standings if one.reaches][-1:])


def _check_may_be_taken_in(world, person, before, name):
    is_known = f'"{name}"' in before.lock_text or name in person.wanted()
    was_here = not person.given.isdisjoint(world.registry.trees(name))
    if not (is_known or was_here or _may_be_behind(world, person) or person.was_killed):
        retired = stages.deprecation(world, person, name)
        assert not retired, f"retired: a subscription took in {name}, which is deprecated"

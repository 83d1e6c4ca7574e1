"""Running a command on a project, and checking its exit code against what is on disk."""

from tests.simulation import checks, marks, sheets, stages
from tests.simulation.commands import KILLED
from tests.simulation.people import TARGETS

NOT_SHARED = "removed, or no longer shared with you"


def run(world, person, *arguments, asks_host=False, may_fail=False, cwd=None):
    """Run a command, and return it if it succeeded. It may fail only for a visible reason."""
    must_succeed, copies, locked = nothing_is_wrong(world, person), person.copies, person.lock
    wants_something = locked.keys() & person.wanted().keys()
    ran = world.run(person, *arguments, cwd=cwd)
    assert ran.code in (0, KILLED) or may_fail or not must_succeed, (
        "dead end: it failed for no visible reason"
    )
    obstacle = world.obstacle(person)
    if obstacle and asks_host and wants_something:
        assert ran.code != 0, f"false ok: it succeeded while {obstacle}"
    if obstacle and arguments[0] in ("update", "sync"):
        gone = {
            name for name in locked.keys() - person.lock.keys() if _is_wanted(person, locked[name])
        }
        assert not gone, f"false answer: {sorted(gone)} left the lock while {obstacle}"
    for key in copies.keys() - person.copies.keys():
        if key[1] in locked and key[1] in person.lock and _is_wanted(person, locked[key[1]]):
            assert has_yanks(world, key[1]), f"never half: {copies[key].path} has vanished"
    if ran.code != KILLED and arguments[0] in ("install", "update", "sync"):
        _check_hidden_skills(world, person, arguments, ran, locked, copies)
    return ran if ran.code == 0 else None


def _check_hidden_skills(world, person, arguments, ran, locked, copies):
    """Check that a skill which is no longer shared stays as it was, and that the person is told."""
    for name, pin in locked.items():
        if world.sees(person, name) or not _is_wanted(person, pin) or person.lock_may_be_stale:
            continue
        is_named = any(f":{name}@" in argument for argument in arguments)
        if is_named or world.obstacle(person) or world.server.is_lagging:
            continue
        assert person.lock.get(name) == pin, f"hidden: the lock's entry of {name} was not kept"
        for key, copy in copies.items():
            if key[1] == name and not has_yanks(world, name):
                assert person.copies[key].tree == copy.tree, f"hidden: {copy.path} did not stay"
        if arguments[0] != "install" and ran.code == 0 and name not in person.edits():
            assert NOT_SHARED in ran.out + ran.err, f"hidden: nothing says that {name} is gone"


def nothing_is_wrong(world, person):
    names = {*person.lock, *person.wanted(), *person.installed_names()}
    names |= set(world.registry.history) if person.manifest.get("subscriptions") else set()
    troubled = any(has_yanks(world, name) or not world.registry.now(name).tree for name in names)
    troubled |= any(is_stopped(world, person, name) for name in names)
    held = [(name, pin["tree"]) for name, pin in person.lock.items()]
    held += [(name, copy.tree) for (_, name), copy in person.copies.items()]
    held += [
        (name, world.registry.revisions(name).get(one)) for name, one in person.wanted().items()
    ]
    is_hidden = not all(world.sees(person, *one) for one in held)
    return not (world.obstacle(person) or troubled or is_hidden or person.edits())


def is_stopped(world, person, name):
    """Return whether a roll-out may leave this person no revision of a skill to lock."""
    standings = stages.standings(world, person, name)
    return standings is None or (bool(standings) and not stages.lockable(standings))


def match_lock(world, person, names, *, exactly=False):
    """Check the copies against the lock. Unless `exactly`, they may be edited or synced ahead."""
    registry = world.registry
    for name in names:
        pin = person.lock[name]
        held = registry.git[pin["commit"]].tree[pin["path"]].id
        assert str(held) == pin["tree"], f"same bytes: the lock's commit does not hold its {name}"
        trees = registry.trees(name)
        is_yanked = pin["tree"] in registry.yanked
        allowed = trees if has_yanks(world, name) else trees[trees.index(pin["tree"]) :]
        for target in TARGETS:
            copy = person.copies.get((target, name))
            if not exactly and (copy.editing if copy else is_yanked):
                continue
            assert copy, f"same bytes: {target}/{name} is missing"
            fits = copy.tree == pin["tree"] or (not exactly and copy.tree in allowed)
            assert fits, f"same bytes: {copy.path} is not the locked revision"
            assert checks.is_intact(world, person, copy), f"same bytes: {copy.path} differs"


def unsynced(world, person):
    """Say what a sync has yet to do, if anything."""
    registry = world.registry
    for copy in (copy for copy in person.copies.values() if not copy.editing):
        if copy.tree in registry.yanked and world.sees(person, copy.path.name, copy.tree):
            return f"{copy.path} holds a yanked revision"
        if copy.path.name in person.lock and not checks.is_intact(world, person, copy):
            return f"{copy.path} is not repaired"
    for name, which in person.wanted().items():
        follows = which == "*" and person.lock.get(name, {}).get("requested") == name
        if follows and name not in person.edits() and (due := _due(world, person, name)):
            for copy in (person.copies.get((target, name)) for target in TARGETS):
                if not (copy and copy.tree in due):
                    return f"{name} is not at the newest revision that has come to this person"
    return None


def _due(world, person, name):
    """Return the trees of which a synced copy must hold one, or none if nothing is promised.

    Those are the newest that has reached this person, and any later one that they were given.
    """
    registry, standings = world.registry, stages.standings(world, person, name)
    newest = registry.now(name).tree
    if not (standings and newest):
        return set()
    if not stages.holds_back(registry, name):
        return {newest} - registry.yanked
    locked = person.lock[name]["tree"]
    usable = [one for one in standings if one.stage != stages.YANKED]
    if reached := [one for one in usable if one.reaches or one.tree == locked]:
        return stages.onward_from(standings, reached[-1].tree)
    stand_ins = [one for one in usable if one.stage == stages.STAGED]
    return {one.tree for one in usable} if stand_ins and world.sees(person, name, locked) else set()


def check_inventory(world, person):
    """Check that a person's ref lists their copies of the skills whose rule asks, and no others."""
    registry = world.registry
    if world.obstacle(person) or not (person.lock and registry.folders[person.name]):
        return
    asked = {name for name in registry.history if stages.takes_inventory(registry, name)}
    held = {one for one in person.held() if one[0] in asked and world.sees(person, one[0])}
    told = {(name, tree) for who, name, tree in sheets.holdings(registry) if who == person.email}
    if person.has_moved:  # the old place may only be unmounted, so what it had still counts
        told &= held
    assert told == held, f"false report: it lacks {held - told}, and wrongly has {told - held}"


def expect_edits_backed_up(person):
    for copy in person.edits().values():
        held = marks.of_files(copy.files)
        person.backed_up |= held - marks.private(held)


def has_yanks(world, name):
    return not world.registry.ever_yanked.isdisjoint(world.registry.trees(name))


def _is_wanted(person, pin):
    subscriptions = person.manifest.get("subscriptions", [])
    subscribed = any(pin["name"] not in one.get("exclude", []) for one in subscriptions)
    return subscribed or pin["name"] in person.wanted()

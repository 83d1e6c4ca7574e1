"""The commands that change or judge a project's copies."""

import shutil
import time

from tests.harness import eventually
from tests.simulation import checks, commands, leaks, spreading, stages
from tests.simulation.people import LOCK, MANIFEST
from tests.simulation.steps import results
from tests.simulation.steps.kinds import published, step, when

_DAEMON_SECONDS = 0.05
_DAEMON_TIMEOUT = 20


@step(4, published, killable=True)
def install_skill(world, person, name, rng):
    revisions = world.registry.revisions(name)
    label = rng.choice(list(revisions)) if rng.random() < 0.25 else "latest"
    tree = revisions.get(label) or _to_lock(world, person, name)
    troubled = results.has_yanks(world, name) or not (tree and world.sees(person, name, tree))
    ran = results.run(world, person, "install", f"team:{name}@{label}", may_fail=troubled)
    if ran:
        results.match_lock(world, person, [name])
    if ran and not world.obstacle(person):
        if tree and tree not in world.registry.yanked:
            assert person.lock[name]["tree"] == tree, "false ok: another revision is locked"
        is_told = f"{name} is deprecated" in ran.err
        is_retired = bool(stages.deprecation(world, person, name))
        assert is_told == is_retired, f"retired: the notice of {name} is missing or false"


@step(1, when(lambda world, person: not person.manifest.get("subscriptions")), killable=True)
def subscribe(world, person, _, rng):
    world.run(person, "install", "--all")


@step(2, lambda world, person: sorted(person.lock), killable=True)
def uninstall(world, person, name, rng):
    if world.run(person, "uninstall", name).code == 0:
        left = {*person.lock, *person.installed_names()} - person.edits().keys()
        assert name not in left, f"false ok: {name} is still installed"


@step(4, killable=True)
def install(world, person, _, rng):
    if results.run(world, person, "install"):
        results.match_lock(world, person, person.lock)
        person.was_killed = person.lock_may_be_stale = False


@step(3, killable=True)
def install_frozen(world, person, _, rng):
    files = _project_files(person)
    person.frozen = True
    if results.run(
        world, person, "install", "--frozen", asks_host=True, may_fail=person.lock_may_be_stale
    ):
        results.match_lock(world, person, person.lock, exactly=True)
        _check_no_yank_is_locked(world, person)
    assert _project_files(person) == files, "--frozen wrote the manifest or the lock"


@step(1, when(lambda world, person: person.lock))
def install_in_fresh_clone(world, person, _, rng):
    """Install this person's lock on a machine with Git, or on one that has only a token."""
    ci = world.people[rng.choice(["ci", "robot"])]
    empty(ci)
    for name in (MANIFEST, LOCK):
        shutil.copy(person.project / name, ci.project)
    ci.read_project()
    ci.lock_may_be_stale = person.lock_may_be_stale
    install_frozen(world, ci, _, rng)
    if ci.token:
        leaks.check_home(world, ci)


@step(3, killable=True)
def update(world, person, _, rng):
    due = {name: _to_lock(world, person, name) for name in person.wanted()}
    if results.run(world, person, "update", asks_host=True):
        results.match_lock(world, person, person.lock)
        for name, which in person.wanted().items():
            if which == "*" and due[name]:
                assert person.lock[name]["tree"] == due[name], f"false ok: {name} was not updated"


@step(6, killable=True)
def sync(world, person, _, rng):
    files = _project_files(person)
    everywhere = rng.random() < 0.3 and bool(person.copies)
    arguments, cwd = (["sync", "--all"], person.home) if everywhere else (["sync"], None)
    stale = person.lock_may_be_stale
    may_fail = stale or everywhere
    if results.run(world, person, *arguments, asks_host=True, may_fail=may_fail, cwd=cwd):
        undone = not (world.obstacle(person) or stale) and results.unsynced(world, person)
        assert not undone, f"false ok: {undone}"
        person.has_moved &= not everywhere
        results.check_inventory(world, person)
        results.expect_edits_backed_up(person)
        person.was_killed = person.frozen = False
    assert _project_files(person) == files, "sync wrote the manifest or the lock"


@step(1)
def daemon(world, person, _, rng):
    """Run the daemon briefly, then sync, since it is stopped at no fixed point of its work."""
    world.log(f"{person.name}$ skillsync daemon run")
    is_held = person.lock_may_be_stale or person.frozen or world.obstacle(person)
    # Nothing can repair a copy of what is no longer shared. The sync below must then fail.
    can_repair = all(world.sees(person, key[1], person.copies[key].tree) for key in person.touched)
    must_sync = person.copies and can_repair and not is_held
    if person.token:
        world.prepare_server()
    before = spreading.look(person)
    # It looks for the end of a delay once an interval, which is otherwise half a minute.
    pace = ["--interval", 0.2] if stages.rules(world.registry) else []
    with commands.running(person, "daemon", "run", *pace) as output:
        eventually(lambda: output() is not None and (person.data / "daemon/status.json").exists())
        deadline = time.monotonic() + _DAEMON_TIMEOUT
        time.sleep(_DAEMON_SECONDS)
        while must_sync and (undone := _left_for_daemon(world, person)):
            assert time.monotonic() < deadline, f"the daemon idles: {undone}\n{person.daemon_log()}"
            time.sleep(0.02)
    assert "a bug in skillsync" not in person.daemon_log(), person.daemon_log()
    checks.after_step(world, person)
    spreading.check(world, person, before, "daemon")
    sync(world, person, _, rng)


@step(3)
def status_check(world, person, _, rng):
    copies = person.copies
    if world.run(person, "status", "--check").code == 0:
        assert not person.edits(), "false ok: a copy is being edited"
        assert person.wanted().keys() <= person.lock.keys(), "false ok: a skill is not locked"
        results.match_lock(world, person, person.lock)
    assert person.copies == copies, "status changed a copy"


@step(2, when(lambda world, person: world.obstacle(person) and person.lock))
def ask_during_outage(world, person, _, rng):
    results.run(world, person, rng.choice(["outdated", "doctor"]), asks_host=True)


def empty(machine):
    """Delete a build machine's project, cache and data, but not its note of where its token is."""
    for path in (machine.project, machine.cache, *machine.data.glob("*/")):
        shutil.rmtree(path, ignore_errors=True)
    machine.project.mkdir()
    machine.given.clear()


def _to_lock(world, person, name):
    """Return the tree that asking for a skill's newest revision must lock, if that is certain."""
    newest, standings = world.registry.now(name).tree, stages.standings(world, person, name)
    if not (newest and standings) or newest in world.registry.yanked:
        return None
    return stages.lockable(standings, person.lock.get(name, {}).get("tree"))


def _left_for_daemon(world, person):
    try:
        person.read_project()
    except FileNotFoundError:
        return "a copy is being swapped"
    if any(copy.tree is None for copy in person.copies.values() if copy.path.name in person.lock):
        return "a copy has no marker"  # as when it is removed while it is being read
    return results.unsynced(world, person)


def _project_files(person):
    return [(person.project / name).read_bytes() for name in (MANIFEST, LOCK)]


def _check_no_yank_is_locked(world, person):
    yanked = [name for name, pin in person.lock.items() if pin["tree"] in world.registry.yanked]
    assert not yanked, f"false ok: the lock names a yanked revision of {yanked}"

"""Working through the server while it lags, loses Git or an answer, or hides a skill."""

from tests.simulation import leaks
from tests.simulation.people import LOCK, MANIFEST
from tests.simulation.registry import BRANCH, OPEN
from tests.simulation.steps import drafts, faults, installs, maintenance, pushing, results
from tests.simulation.steps.kinds import published, step, when

_EVERY_TRY = 3


def _is_served(world, person):
    return person.token and not world.obstacle(person)


def _has_laggard(world, person):
    laggard = world.server.replicas[1]
    is_behind = laggard.is_running and laggard.tip != world.registry.tip
    return _is_served(world, person) and is_behind and not laggard.is_stale


def _writable(world, person):
    registry = world.registry
    names = published(world, person) if _is_served(world, person) else []
    return [name for name in names if registry.now(name).tree not in registry.yanked]


def _hideable(world, person):
    """Return the installed skills that a move to the vault would hide from this person."""
    if not _is_served(world, person) or world.sees_all(person):
        return []
    names = set(published(world, person)) & person.lock.keys()
    return [name for name in sorted(names) if world.registry.now(name).folder == OPEN]


@step(3, lambda world, person: sorted(world.registry.history) if person.token else [])
def browse(world, person, name, rng):
    """Ask about a skill, hidden or not. `World.run` checks the answers for hidden text."""
    label = rng.choice(list(world.registry.revisions(name)))
    questions = [["list"], ["search", "thing"], ["log"], ["log", name], ["show", f"{name}@{label}"]]
    questions += [["rollout"], ["rollout", name]]
    for question in rng.sample([*questions, ["diff", f"{name}@{label}", name]], 2):
        world.run(person, *question)


@step(2, _hideable)
def skill_is_hidden(world, person, name, rng):
    """Have a colleague move a skill to the vault, and sometimes change it and move it back."""
    colleague = world.people["ann"]
    maintenance.move_with_git(world, colleague, name, rng)
    rng.choice([installs.sync, installs.update, installs.install_frozen])(world, person, "", rng)
    leaks.check_cache_has_dropped(world, person, name)
    if rng.random() < 0.5:
        maintenance.move_with_git(world, colleague, name, rng, message="Share it again")
        installs.sync(world, person, "", rng)


@step(2, _writable)
def server_loses_git(world, person, name, rng):
    """While the host is down, the server still installs, but nothing may pass for up to date."""
    may_fail = results.has_yanks(world, name) or not results.nothing_is_wrong(world, person)
    may_fail |= results.is_stopped(world, person, name)
    world.prepare_server()
    faults.host_fails(world, person, rng.choice(world.host.OUTAGES), rng)
    ran = world.run(person, "install", f"team:{name}@latest")
    assert ran.code == 0 or may_fail, "dead end: a server that cannot reach Git did not install"
    if ran.code == 0:
        assert "has not been able to read its repository" in ran.err, "false ok: it did not warn"
        results.match_lock(world, person, [name])
    results.run(world, person, rng.choice(["sync", "update", "outdated"]), asks_host=True)
    faults.host_recovers(world, person, "", rng)


@step(1, _writable)
def lock_on_both_sides(world, person, name, rng):
    """Install a skill on an empty machine with Git and on one with a token, and compare."""
    label, written = rng.choice(["latest", *world.registry.revisions(name)]), []
    for machine in map(world.people.get, ("ci", "robot")):
        installs.empty(machine)
        code = world.run(machine, "install", f"team:{name}@{label}").code
        written.append(code or [(machine.project / one).read_text() for one in (MANIFEST, LOCK)])
    assert written[0] == written[1], f"same lock: Git and the server differ\n{written}"


@step(4, when(_has_laggard))
def ask_replica_that_is_behind(world, person, _, rng):
    """Having seen the newest commit, a person must get no older answer from any replica."""
    newest = world.run(person, "list", "--json")
    with world.server.lagging():
        if rng.random() < 0.5:
            rng.choice([installs.sync, installs.update])(world, person, _, rng)
        again = world.run(person, "list", "--json")
    same = (newest.code, newest.out) == (again.code, again.out)
    assert same, f"never back: a replica gave an older answer\n{newest.out}\n{again.out}"


@step(4, when(lambda world, person: _has_laggard(world, person) and not world.registry.roles_moved))
def install_from_replica_that_is_behind(world, person, _, rng):
    """Take a lock that may be newer than the replica that answers."""
    with world.server.lagging():
        may_fail = person.lock_may_be_stale or not world.sees_all(person)
        person.frozen = True
        if results.run(world, person, "install", "--frozen", may_fail=may_fail):
            results.match_lock(world, person, person.lock, exactly=True)


@step(3, _writable)
def answer_to_write_is_lost(world, person, name, rng):
    """Publish or yank. Unless every answer is lost, the command must learn that it succeeded."""
    registry, times = world.registry, _EVERY_TRY if rng.random() < 0.1 else 1
    tip, before = registry.tip, len(registry.commits)
    label = list(registry.revisions(name))[-1]

    def has_landed(request):  # and so is not the trial that some writes begin with
        return "/changes" in request and registry.git.references[BRANCH].target != tip

    with world.server.losing(times, has_landed):
        if times == _EVERY_TRY:
            ran = world.run(person, "yank", f"{name}@{label}", "--reason", "Unsure")
            assert ran.code != 0 and "not known" in ran.err, "false answer: it cannot have known"
        elif rng.random() < 0.3:
            ran = maintenance.yank(world, person, f"{name}@{label}", rng)
        else:
            drafts.draft_from_registry(world, person, name, rng)
            folder = person.drafts[name]
            ran = pushing.publish(world, person, rng, name, folder, folder, "--base", label)
            del person.bases[name]
    assert ran.code == 0 or times == _EVERY_TRY, "dead end: one lost answer failed the write"
    made = len(registry.commits) - before
    assert made == 1, f"once: a write whose answer was lost made {made} commits"


@step(1, when(_is_served))
def answer_to_read_is_lost(world, person, _, rng):
    route = rng.choice(["/listing", "/trees"])
    with world.server.losing(1, lambda request: route in request):
        succeeded = results.run(world, person, "sync", may_fail=True)
    undone = succeeded and not person.lock_may_be_stale and results.unsynced(world, person)
    assert not undone, f"false ok: {undone}"
    installs.sync(world, person, _, rng)

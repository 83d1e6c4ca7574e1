"""Rules that delay new revisions, the time that ends a delay, and what halts or hurries one."""

import json

from tests.simulation import sheets, stages
from tests.simulation.registry import OPEN, ROOT, VAULT
from tests.simulation.stages import DELAYS, HALTED, HOUR, RELEASED, STAGED
from tests.simulation.steps import installs, maintenance, pushing, results
from tests.simulation.steps.kinds import published, step
from tests.simulation.world import FIRST_GROUP

_FIRST = ([FIRST_GROUP], ["bob@example.com"], [FIRST_GROUP, "cy@example.com"], ["dee@example.com"])
_HOURS = (5, 13, 30, 50, 50, 125)
_ODD_SECONDS = 200
"""Added to each wait, so that no delay ends within the real seconds that an episode takes."""
_USES = 4
"""Four failures after four successes come about by chance once in 70 times."""
_DAMAGE = (("delay", "two days"), ("first", ["group:nobody"]))


def with_rollouts(subjects):
    """Return `subjects` for the episodes that have had a rule. The others stay without one."""
    return lambda world, person: subjects(world, person) if world.registry.has_had_rules else []


def _delayed(world, person):
    return [name for name in published(world, person) if stages.rule_of(world.registry, name)]


def _followed(world, person):
    """Return the delayed skills that a sync of this person's should keep at their newest."""
    if world.obstacle(person) or person.lock_may_be_stale:
        return []
    names = _delayed(world, person)
    return [name for name in names if person.wanted().get(name) == "*" and name in person.lock]


def _undecided(world, person):
    return [
        f"{name}@{one.label}"
        for name in _delayed(world, person)
        for one in (stages.standings(world, person, name) or [])[-2:]
        if one.stage in (STAGED, HALTED)
    ]


def _earlier(world, person):
    registry = world.registry
    return [
        f"{name}@{one.label}"
        for name in published(world, person)
        for one in registry.made[name][-3:-1]
        if one.tree not in (registry.now(name).tree, *registry.yanked)
    ]


@step(0)
def begin_rollouts(world, person, _, rng):
    """Delay every skill. It has no weight, since `episodes` opens half of its episodes with it."""
    _set_rule(world, person, rng, ROOT, "--delay", "2d", *_first(rng), "--inventory")


@step(2, with_rollouts(lambda world, person: [ROOT, OPEN, VAULT]), killable=True)
def set_rule(world, person, folder, rng):
    delay = ["--delay", rng.choice(list(DELAYS)), *_first(rng)]
    inventory = [rng.choice(["--inventory", "--inventory", "--no-inventory"])]
    _set_rule(world, person, rng, folder, *rng.choice([delay, delay + inventory, inventory]))


@step(1, lambda world, _: [rule["folder"] for rule in stages.rules(world.registry)], killable=True)
def remove_rule(world, person, folder, rng):
    before = _standings(world, person)
    if pushing.push(world, person, rng, "rollout", "--off", "--folder", folder).code == 0:
        _check_nothing_is_undone(world, person, before)
        left = [rule["folder"] for rule in stages.rules(world.registry)]
        assert folder not in left or not world.sees_all(person), "false ok: the rule is still there"


@step(5, with_rollouts(lambda world, person: [""]))
def time_passes(world, person, _, rng):
    _wait(world, rng.choice(_HOURS))


@step(3, _undecided, killable=True)
def halt_or_release(world, person, revision, rng):
    name, label = revision.split("@")
    halt = ["--halt", "--reason", world.mark("note", person)]
    options, key = rng.choice([(halt, "halted"), (halt, "halted"), (["--release"], "released")])
    if pushing.push(world, person, rng, "rollout", revision, *options).code == 0:
        tree, settings = world.registry.revisions(name)[label], world.registry.settings
        lists = ("halted", "released")
        listed = [one for one in lists if tree in (two["tree"] for two in settings.get(one, []))]
        assert listed == [key], f"false ok: {revision} is listed as {listed}"


@step(2, with_rollouts(_earlier), killable=True)
def revert(world, person, revision, rng):
    name, label = revision.split("@")
    if pushing.push(world, person, rng, "revert", revision).code == 0:
        tree = world.registry.revisions(name)[label]
        assert world.registry.now(name).tree == tree, "false ok: the content is not back"


@step(7, _followed)
def revision_rolls_out(world, person, name, rng):
    """Have a colleague commit and perhaps think again, with a sync or an update on either side."""
    colleague = world.people[rng.choice(["ann", "bob", "cy"])]
    maintenance.commit_with_git(world, colleague, name, rng)
    if rng.random() < 0.7:
        rng.choice([installs.sync, installs.update])(world, person, "", rng)
    *_, old, new = (f"{name}@{label}" for label in world.registry.revisions(name))
    second_thoughts = [(halt_or_release, new), (revert, old), (maintenance.yank, old)]
    if rng.random() < 0.6:
        act, revision = rng.choice(second_thoughts)
        act(world, colleague, revision, rng)
    if rng.random() < 0.6:
        time_passes(world, person, "", rng)
    if rng.random() < 0.2:
        maintenance.commit_with_git(world, colleague, name, rng)
    rng.choice([installs.sync, installs.sync, installs.update])(world, person, "", rng)


@step(3, _followed)
def revision_is_halted(world, person, name, rng):
    """Halt a new revision, and look for it once every delay is over."""
    colleague = world.people["ann"]
    maintenance.commit_with_git(world, colleague, name, rng)
    revision = f"{name}@{world.registry.made[name][-1].label}"
    ran = pushing.push(world, colleague, rng, "rollout", revision, "--halt")
    assert ran.code == 0, "dead end: an owner could not halt a revision"
    _wait(world, max(_HOURS))
    rng.choice([installs.sync, installs.update])(world, person, "", rng)


@step(2, _followed)
def revision_fails_in_use(world, person, name, rng):
    """Record that a revision works and the next fails. Only the first group halts it so."""
    registry = world.registry
    if not sheets.counts(registry).get(registry.now(name).tree):
        _record(world, person, name, "--success", rng)
    maintenance.commit_with_git(world, world.people["ann"], name, rng)
    _record(world, person, name, "--fail", rng)
    time_passes(world, person, "", rng)
    others = [one for one in world.team if one is not person and name in _followed(world, one)]
    if others:
        installs.sync(world, rng.choice(others), "", rng)


@step(2, lambda world, person: _followed(world, person) if world.sees_all(person) else [])
def rule_is_damaged(world, person, name, rng):
    """Spoil a rule by hand and mend it. Meanwhile, only a yank may move a copy forward or away."""
    registry, colleague = world.registry, world.people["ann"]
    installs.sync(world, person, "", rng)
    folder, (key, value) = stages.rule_of(registry, name)["folder"], rng.choice(_DAMAGE)
    at = [rule["folder"] for rule in stages.rules(registry)].index(folder)
    sound = stages.rules(registry)[at][key]

    def write(value):
        world.log(f"the rule of {folder} gets {key} = {value}")
        with registry.editing_settings(colleague, "Edit a rule") as settings:
            settings["rollouts"][at][key] = value

    write(value)
    maintenance.commit_with_git(world, colleague, name, rng)
    time_passes(world, person, "", rng)
    held, newest = _trees_held(person, name), registry.now(name).tree
    assert not results.run(world, person, "sync"), "false ok: it synced under a damaged rule"
    assert newest not in _trees_held(person, name), "never early: a damaged rule let a copy move"
    labels = [label for label, tree in registry.revisions(name).items() if tree in held]
    if labels and rng.random() < 0.5:
        ran = maintenance.yank(world, colleague, f"{name}@{labels[-1]}", rng)
        assert ran.code == 0, "dead end: a damaged rule stopped a yank"
        results.run(world, person, "sync")
        left = _trees_held(person, name) & registry.yanked
        assert not left, "a yank never waits: a damaged rule kept a yanked copy"
    write(sound)


@step(
    2,
    with_rollouts(lambda world, person: [] if world.obstacle(person) else published(world, person)),
)
def read_log(world, person, name, rng):
    """Check the log's pushers. Here everyone pushes only their own commits."""
    ran = world.run(person, "log", name, "--json")
    assert ran.code == 0, "dead end: it failed for no visible reason"
    pushers = {one["pushed_by"] for one in json.loads(ran.out)}
    assert pushers == {None}, f"false answer: the log says that {pushers} pushed for someone else"


def _wait(world, hours):
    world.log(f"{hours} hours pass")
    world.pass_time(hours * HOUR + _ODD_SECONDS)


def _first(rng):
    return [word for who in rng.choice(_FIRST) for word in ("--first", who)]


def _set_rule(world, person, rng, folder, *options):
    registry, before = world.registry, _standings(world, person)
    ran = pushing.push(world, person, rng, "rollout", "--folder", folder, *options)
    if ran.code != 0:
        may_fail = ran.code != 1 or world.obstacle(person) or not world.sees_all(person)
        assert may_fail, "dead end: an owner could not set a rule"
        return
    rule = {one["folder"]: one for one in stages.rules(registry)}[folder]
    assert "--delay" not in options or rule["delay"] in options, "false ok: the delay is not set"
    _check_nothing_is_undone(world, person, before)


def _standings(world, person):
    return {name: stages.standings(world, person, name) for name in published(world, person)}


def _check_nothing_is_undone(world, person, before):
    """Check that a changed rule has taken back no release, and lifted no halt."""
    for name, old in before.items():
        new = stages.standings(world, person, name)
        pairs = list(zip(old, new, strict=True)) if old and new else []
        # Another first group may have outcomes that halt what the last one let through.
        taken = [
            a.label for a, b in pairs if a.stage == RELEASED and b.stage not in (RELEASED, HALTED)
        ]
        assert not taken, f"never back: the rule took back the release of {name} {taken}"
        lifted = [a.label for a, b in pairs if a.stage == HALTED and b.stage != HALTED]
        assert not lifted, f"never early: the rule lifted the halt of {name} {lifted}"


def _record(world, person, name, verdict, rng):
    """Record outcomes of a skill's newest revision, and have a sync share them."""
    registry = world.registry
    label, tree = list(registry.revisions(name).items())[-1]
    if tree in registry.yanked:
        return
    for _ in range(_USES):
        ran = world.run(person, "outcome", f"team:{name}@{label}", verdict)
        assert ran.code == 0, "dead end: an outcome was not recorded"
    installs.sync(world, person, "", rng)
    shared = sum(sheets.counts(registry, [person.email]).get(tree, sheets.UNUSED))
    assert shared == _USES, f"once: {shared} of {_USES} outcomes were shared"


def _trees_held(person, name):
    return {copy.tree for key, copy in person.copies.items() if key[1] == name and not copy.editing}

"""Which revisions a roll-out has given to whom, worked out from the registry's files and Git."""

from datetime import datetime
from typing import NamedTuple

from tests.simulation import sheets
from tests.simulation.registry import ROOT

HOUR, DAY = 3600, 24 * 3600
DELAYS = {"12h": 12 * HOUR, "2d": 2 * DAY, "5d": 5 * DAY}
RELEASED, STAGED, HALTED, REVERTED, YANKED = "released", "staged", "halted", "reverted", "yanked"


class Standing(NamedTuple):
    """Where one revision stands for one person."""

    label: str
    tree: str
    stage: str
    is_early: bool
    """Whether this person gets it while it is staged."""

    @property
    def reaches(self):
        return self.stage == RELEASED or (self.stage == STAGED and self.is_early)


def standings(world, person, name):
    """Return the revisions that a person sees, oldest first, or None if their stages are in doubt.

    They are in doubt while the rule is damaged, and where they depend on when a machine first read
    a commit with a false date, or on outcomes that a lagging replica may lack. Nor can someone tell
    a revert from new content, if what it restores was published in a folder that is hidden.
    """
    registry = world.registry
    rule = rule_of(registry, name)
    if is_damaged(registry):
        return None
    if rule and person.token and world.server.is_lagging and sheets.counts(registry):
        return None
    shown = [one for one in registry.made[name] if world.sees(person, name, one.tree)]
    has_moved = len({one.folder for one in registry.history[name]} - {None}) > 1
    has_reverts = len({one.tree for one in shown}) < len(shown)
    if rule and has_moved and has_reverts and not world.sees_all(person):
        return None
    first = first_group(registry, rule) if rule else set()
    now, landings = registry.time() + person.clock_error, _landings(registry, person)
    soonest, latest = (
        _stages(registry, name, shown, rule, now, [pick(one) for one in landings])
        for pick in (min, max)
    )
    if soonest != latest:
        return None
    return [
        Standing(one.label, one.tree, stage, person.email in {*first, one.author})
        for one, stage in zip(shown, soonest, strict=True)
    ]


def lockable(standings, locked=None):
    """Return the tree that `update` locks in place of the tree `locked`, if there is one."""
    usable = [one for one in standings if one.stage != YANKED]
    fitting = [one for one in usable if one.stage == RELEASED or one.tree == locked]
    fitting = fitting or [one for one in usable if one.stage == STAGED]
    return fitting[-1].tree if fitting else None


def onward_from(standings, tree):
    """Return a tree and those of the revisions after the last one that has it."""
    trees = [one.tree for one in standings]
    last = max((at for at, one in enumerate(trees) if one == tree), default=0)
    return {tree, *trees[last:]}


def rules(registry):
    return registry.settings.get("rollouts", [])


def rule_of(registry, name):
    """Return the nearest rule that delays a skill, if any."""
    return _nearest(registry, name, "delay")


def holds_back(registry, name):
    """Return whether a rule or a halt may keep a revision of a skill from anyone."""
    halted = {one["name"] for one in registry.settings.get("halted", [])}
    return bool(rule_of(registry, name)) or name in halted


def takes_inventory(registry, name):
    return (_nearest(registry, name, "inventory") or {}).get("inventory", False)


def first_group(registry, rule):
    groups = {name: one["members"] for name, one in registry.settings["groups"].items()}
    named = (groups.get(who.removeprefix("group:"), [who]) for who in rule.get("first", []))
    return {email for members in named for email in members}


def is_damaged(registry):
    return any(
        rule.get("delay", "2d") not in DELAYS
        or not all("@" in who for who in first_group(registry, rule))
        for rule in rules(registry)
    )


def deprecation(world, person, name):
    """Return the entry that marks a skill as deprecated, if this person is shown one."""
    listed = (one for one in world.registry.settings.get("deprecated", []) if one["name"] == name)
    return next((one for one in listed if world.sees(person, name, one["tree"])), None)


def _nearest(registry, name, key):
    folders = [version.folder for version in registry.history[name] if version.folder]
    stating = {rule["folder"]: rule for rule in rules(registry) if key in rule}
    return stating.get(folders[-1]) or stating.get(ROOT) if folders else None


def _landings(registry, person):
    """Return, for each commit, the times from which this person's machine may count its delay.

    A commit is no earlier than the one before, unless that one's date was still to come when the
    machine read it. That may have been at any time since, by any clock that the machine has had.
    """
    errors, found, before = person.clock_errors, [], {0}
    last_reading = registry.time() + max(errors)
    for date, arrival in registry.dates:
        times = {max(date, one) for one in before if one <= last_reading}
        before = times | ({date} if max(before) > arrival + min(errors) else set())
        found.append(before := before or {date})
    return found


def _stages(registry, name, revisions, rule, now, landed):
    if rule is None:
        return [_without_rule(registry, name, one) for one in revisions]
    due = {one: _due(registry, name, rule, one, landed[one.position]) for one in revisions}
    origins, reverted = _origins(revisions, due, landed)
    stages, sound = {}, []
    for one in revisions:
        if one.tree in registry.yanked:
            stages[one] = YANKED
        elif origins[one] != one:
            stages[one] = stages[origins[one]]
        elif _is_listed(registry, "halted", name, one):
            stages[one] = HALTED
        elif one in reverted:
            stages[one] = REVERTED
        elif due[one] and _fell(registry, rule, one, sound):
            stages[one] = HALTED
        else:
            stages[one] = STAGED if due[one] > now else RELEASED
        sound += [one] if stages[one] in (STAGED, RELEASED) else []
    return list(stages.values())


def _without_rule(registry, name, revision):
    if revision.tree in registry.yanked:
        return YANKED
    return HALTED if _is_listed(registry, "halted", name, revision) else RELEASED


def _due(registry, name, rule, revision, landed):
    """Return when a revision's delay ends, or 0 if it never had one or was released by hand."""
    earlier = map(str, registry.commits[revision.position :])
    if rule.get("after") in earlier or _is_listed(registry, "released", name, revision):
        return 0
    since = datetime.fromisoformat(rule["since"]).timestamp() if "since" in rule else 0
    end = landed + DELAYS[rule["delay"]]
    return min(end, since) if landed <= since else end


def _origins(revisions, due, landed):
    """Return the revision whose trial each one shares, and those that a revert cut short."""
    origins, reverted = {}, set()
    for at, one in enumerate(revisions):
        live = [old for old in revisions[:at] if origins[old] == old and old not in reverted]
        origins[one] = next((old for old in live if old.tree == one.tree), one)
        passed_over = (old for old in live if old.position > origins[one].position)
        reverted |= {old for old in passed_over if due[old] > landed[one.position]}
    return origins, reverted


def _fell(registry, rule, revision, earlier):
    """Return whether the first group saw a revision fail, after the last one in use had worked.

    The steps record only successes or only failures of a tree, and enough to leave no doubt.
    """
    everyone = sheets.counts(registry)
    first = sheets.counts(registry, first_group(registry, rule))
    used = [everyone[one.tree] for one in earlier if one.tree in everyone]
    return bool(used and used[-1].successes and first.get(revision.tree, sheets.UNUSED).failures)


def _is_listed(registry, key, name, revision):
    listed = registry.settings.get(key, [])
    return any((one["name"], one["tree"]) == (name, revision.tree) for one in listed)
